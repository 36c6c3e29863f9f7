"""Frame models, trained from masks or from points."""

from vos.segment.instances import FruitMaps, split_instances
from vos.segment.model import FrameModel, load_segmenter

__all__ = ["FrameModel", "FruitMaps", "load_segmenter", "split_instances"]
