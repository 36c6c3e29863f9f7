"""`Video`: one interface to a video file, a folder of frames and a photo."""

import copy
import operator
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, get_args, overload

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import Frame, PathArg
from vos.io.images import IMAGE_SUFFIXES
from vos.io.paths import require_input
from vos.io.video.decoding import FileFrames
from vos.io.video.decord_reader import DecordFrames, reads_exactly
from vos.io.video.folder import FolderFrames
from vos.io.video.index import build_index
from vos.io.video.search import video_name

Reader = Literal["av", "decord"]


class Video:
    """A video file or a folder of frames, as a sequence of upright (H, W, 3) uint8 RGB frames with exact indexing.

        video = vos.Video("row7.mp4")
        len(video), video.size, video.fps  # 300, (1080, 1920), 30.0
        for frame, seconds in zip(video, video.times): ...

    `video[100:400:2]` is a `Video` of those frames, which keep their names and times. It holds no open file, so it may
    be shared between threads and sent to other processes. `reader="decord"` applies only to the files that decord reads
    exactly; `.reader` says which is in use. `files` are a folder's frames, where it holds other images too.
    """

    @takes_paths
    def __init__(self, path: PathArg, *, reader: Reader = "av", files: Sequence[Path] | None = None) -> None:
        self.path = Path(path)
        if reader not in get_args(Reader):
            raise VosError(f"there is no reader '{reader}'", f"Use one of: {', '.join(get_args(Reader))}.")
        require_input(self.path)
        self.path = self.path / "img1" if (self.path / "img1").is_dir() else self.path  # MOTChallenge's layout.
        self._source: FolderFrames | FileFrames
        if self.path.is_dir() or self.path.suffix.lower() in IMAGE_SUFFIXES:
            self._source = FolderFrames(self.path, files)
        else:
            index = build_index(self.path)
            self._source = (DecordFrames if reader == "decord" and reads_exactly(index) else FileFrames)(index)
        self.reader: str = self._source.reader
        self.name: str = video_name(self.path)
        self.files: list[Path] = self._source.files
        """The file, or each frame's file."""
        self.frame_names: list[str] = self._source.names
        self.size: tuple[int, int] = self._source.size
        """(H, W), upright."""
        self.pixel_aspect = self._source.pixel_aspect
        """A pixel's width over its height, as a player shows it. Frames and masks keep the stored pixels."""
        self.fps: float = self._source.fps
        """The mean rate."""
        self.times: list[float] = self._source.times
        """Seconds from the whole video's first frame to each."""
        self.whole, self.positions = self, range(len(self))
        """The video that this is a slice of, and each frame's position in it."""

    def __fspath__(self) -> str:
        """So that it may be given wherever a path is wanted."""
        if self is not self.whole:
            raise VosError("a slice of it has no path", "Pass the path, with start=, end= or every=.", path=self.path)
        return str(self.path)

    def __len__(self) -> int:
        return len(self.frame_names)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> "Video": ...
    def __getitem__(self, index: int | slice) -> "Frame | Video":
        if not isinstance(index, slice):
            (frame,) = self.read([index])
            return frame
        if (index.step is not None and index.step < 1) or not self.positions[index]:
            raise VosError("a slice must run forward over some frames", "`read` takes any order.", path=self.path)
        part = copy.copy(self)
        part.positions, part.frame_names, part.times = self.positions[index], self.frame_names[index], self.times[index]
        part.files, part.fps = self.files[index] if self.files[1:] else self.files, self.fps / (index.step or 1)
        return self if len(part) == len(self) else part

    def __iter__(self) -> Iterator[Frame]:
        return self.read(range(len(self)))

    def __repr__(self) -> str:
        return f"Video({str(self.path)!r}: {len(self)} frames of {self.size[1]}×{self.size[0]} at {self.fps:.4g} fps)"

    def read(self, indices: Iterable[int]) -> Iterator[Frame]:
        """Stream the frames at these positions, in any order. Runs forward or backward are far quicker than `[i]`."""
        positions = [operator.index(index) for index in indices]
        for position in positions:
            if not -len(self) <= position < len(self):
                raise IndexError(f"{self.path} has {len(self)} frames, so no frame {position}")
        return self._source.read([self.positions[position] for position in positions])
