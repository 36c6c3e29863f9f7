"""A data set as single labelled pictures, for training."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from vos.core.errors import VosError
from vos.core.types import Frame, PathArg, Size
from vos.io.dataset.clip import Clip
from vos.io.dataset.layouts import Dataset, list_splits
from vos.io.images import image_size, read_image
from vos.io.labels.base import ImageLabels


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """A photo or a frame, and its labels."""

    clip: Clip
    position: int
    group: str
    """The photo or video that it came from. Hold out whole groups, or validation sees what training saw."""

    @property
    def labels(self) -> ImageLabels:
        return self.clip.labels[self.position]

    @cached_property
    def size(self) -> Size:
        files = self.clip.frame_files
        return image_size(files[self.position]) if files else self.clip.video.size

    def read(self) -> Frame:
        files = self.clip.frame_files
        return read_image(files[self.position]) if files else self.clip.video[self.position]


def training_images(
    path: PathArg, split: str | None = None, *, classes: Collection[str] | None = None
) -> list[LabelledImage]:
    """Every labelled picture. Without `split`, a data set that has a `train` split gives just that."""
    if split is None and "train" in list_splits(path):
        split = "train"
    dataset = Dataset(path, split, classes=classes)
    images = []
    for clip in dataset.sequences:
        if clip.labels and not clip.has_frames:
            problem = f"'{clip.name}' has labels but no pictures"
            raise VosError(problem, "Put the pictures beside their labels, or in `images`.", path=clip.source)
        images += [LabelledImage(clip, position, dataset.group(clip, position)) for position in clip.labels]
    if not images:
        raise VosError("holds no labelled pictures", "Run `vos check` on it to see what it holds.", path=path)
    return images
