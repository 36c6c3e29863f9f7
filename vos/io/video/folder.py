"""Frames that are one image file each."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import Frame
from vos.io.images import IMAGE_SUFFIXES, image_size, list_files, read_image
from vos.io.video.search import stated_fps


class FolderFrames:
    """A folder of images in natural order, or one photo."""

    reader, pixel_aspect = "pillow", Fraction(1)

    def __init__(self, path: Path, files: Sequence[Path] | None) -> None:
        if files is None:
            files = list_files(path, IMAGE_SUFFIXES) if path.is_dir() else [path]
        self.files = list(files)
        if not self.files:
            raise VosError("holds no frames", "Give a video file, or a folder of JPEG or PNG images.", path=path)
        owners: dict[str, Path] = {}
        for file in self.files:
            if (twin := owners.setdefault(file.stem.lower(), file)) != file:
                remedy = "Keep one image a frame in this folder, and masks in another."
                raise VosError(f"holds two frames of one name, {twin.name} and {file.name}", remedy, path=path)
        self.names = [file.stem for file in self.files]
        self.fps = stated_fps(self.files[0].parent) or 24.0  # Images carry no rate. This is DAVIS's.
        self.times = [position / self.fps for position in range(len(self.files))]
        self.size = image_size(self.files[0])

    def read(self, positions: Sequence[int]) -> Iterator[Frame]:
        for position in positions:
            frame = read_image(self.files[position])
            if frame.shape[:2] != self.size:
                problem = f"is {frame.shape[1]}×{frame.shape[0]}, but the first frame is {self.size[1]}×{self.size[0]}"
                raise VosError(problem, "Give every frame of a video one size.", path=self.files[position])
            yield frame
