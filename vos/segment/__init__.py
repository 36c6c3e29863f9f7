"""Frame models, trained from masks or from points."""

from vos.segment.instances import FruitMaps
from vos.segment.model import FrameModel

__all__ = ["FrameModel", "FruitMaps"]
