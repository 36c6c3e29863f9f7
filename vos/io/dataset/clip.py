"""One sequence of a data set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vos.core.errors import VosError
from vos.io.dataset.frames import place_labels
from vos.io.digest import digest_files
from vos.io.labels.base import ImageLabels
from vos.io.labels.names import video_name
from vos.io.labels.read import OnFault, stop
from vos.io.output import recipe_of

if TYPE_CHECKING:
    from vos.io.video import Video


@dataclass(frozen=True, eq=False)
class Clip:
    """A video or a folder of pictures, with labels for some of its frames. Nothing is opened until it is used."""

    name: str
    source: Path
    """The video file or the folder of frames, which a data set of masks alone lacks."""
    find_labels: Callable[[], Sequence[ImageLabels]]
    find_frames: Callable[[], Sequence[Path]] | None = None
    """Lists the pictures. None for a video file."""
    on_fault: OnFault = stop

    @cached_property
    def frame_files(self) -> Sequence[Path]:
        """Empty for a video file."""
        return self.find_frames() if self.find_frames else []

    @property
    def is_video_file(self) -> bool:
        return self.find_frames is None

    @property
    def has_frames(self) -> bool:
        return self.is_video_file or bool(self.frame_files)

    @cached_property
    def video(self) -> "Video":
        from vos.io.video import Video  # It loads PyAV and OpenCV, which scoring DAVIS does not need.

        if not self.has_frames:
            remedy = "Add them, or choose a split whose frames are there."
            raise VosError(f"sequence '{self.name}' has labels but no frames", remedy, path=self.source)
        return Video(self.source, files=self.frame_files or None)

    @cached_property
    def frame_names(self) -> Sequence[str]:
        """The names that results take. Where the frames are absent, they are those of the labels."""
        if self.is_video_file:
            return self.video.frame_names
        return [file.stem for file in self.frame_files] or [labels.name for labels in self.find_labels()]

    @cached_property
    def labels(self) -> Mapping[int, ImageLabels]:
        """By position in `frame_names`, in rising order."""
        return place_labels(self.find_labels(), self.frame_names, video_name(self.source), self.on_fault)

    def require_motion(self) -> None:
        """Refuse a folder from `vos frames --every N`, whose frames are not consecutive."""
        if (every := recipe_of(self.source).get("every", 1)) > 1:
            problem = f"holds only one in {every} of its video's frames, and this needs them all"
            raise VosError(problem, f"Copy the video into {self.source.parent}.", path=self.source)

    def digest(self) -> str:
        """Identifies the frames and their labels by content."""
        return digest_files(dict.fromkeys([*self.video.files, *(found.source for found in self.labels.values())]))
