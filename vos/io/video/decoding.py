"""Exact reads from a video file, in any order, with PyAV."""

import warnings
from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from vos.core.errors import VosError
from vos.core.types import Frame
from vos.io.orientation import Orientation
from vos.io.video.container import REPAIR_REMEDY, open_stream
from vos.io.video.index import FileIndex, decode, packets

_HELD_PIXELS = 64_000_000  # How much is decoded at once to go backward: 30 frames of 1080p, about 100 MB.


class FileFrames:
    """The frames of an indexed file."""

    reader = "av"

    def __init__(self, index: FileIndex) -> None:
        self.index, self.files, self.times, self.fps = index, [index.path], index.times, index.fps
        self.names = [f"{position:05d}" for position in range(len(index.packet_numbers))]
        self.size = index.orientation.size(index.stored_size)
        self.pixel_aspect = index.pixel_aspect ** (-1 if index.orientation.transpose else 1)

    def read(self, positions: Sequence[int]) -> Iterator[Frame]:
        converter = VideoReformatter()
        with closing(_Cursor(self.index, positions)) as cursor:
            for run in self.descending_runs(positions):
                held = {position: cursor.fetch(position) for position in sorted(set(run))}
                for position in run:
                    yield _upright(self._fitted(held[position], converter), self.index.orientation)

    def _fitted(self, frame: av.VideoFrame, converter: VideoReformatter) -> Frame:
        """RGB at the first frame's size, letterboxed if the aspect ratio changes."""
        (height, width), own = self.index.stored_size, np.array([frame.height, frame.width])
        rows, columns = (own * min(height / own[0], width / own[1])).round().clip(1).astype(int).tolist()
        picture = np.asarray(converter.reformat(frame, columns, rows, "rgb24", threads=1).to_ndarray(), np.uint8)
        if (frame.height, frame.width) == (height, width):
            return picture
        change = f"{self.index.path} changes from {width}×{height} to {frame.width}×{frame.height}"
        warnings.warn(f"{change}. Those frames are scaled to fit the first.", stacklevel=1)
        top, left = (height - rows) // 2, (width - columns) // 2
        return np.pad(picture, ((top, height - rows - top), (left, width - columns - left), (0, 0)))

    def descending_runs(self, positions: Sequence[int]) -> Iterator[list[int]]:
        """Split into descending runs, each short enough to decode forward and buffer."""
        longest = max(2, _HELD_PIXELS // (self.size[0] * self.size[1]))
        run: list[int] = []
        for position in positions:
            if run and (position > run[-1] or len(run) == longest):
                yield run
                run = []
            run.append(position)
        if run:
            yield run


def _upright(picture: Frame, orientation: Orientation) -> Frame:
    """The same as `orientation.picture`, but faster."""
    if orientation.transpose:
        picture = cv2.transpose(picture)
    if orientation.mirror or orientation.flip:
        picture = cv2.flip(picture, -1 if orientation.mirror and orientation.flip else int(orientation.mirror))
    return np.ascontiguousarray(picture)


class _Cursor:
    """A decoder that reaches a frame by decoding on, or by seeking if that is quicker."""

    def __init__(self, index: FileIndex, wanted: Sequence[int]) -> None:
        self._index = index
        self._wanted = {index.packet_numbers[position] for position in wanted}
        self._starts = {keyframe.offset: keyframe.number for keyframe in index.keyframes if keyframe.offset is not None}
        self._frames = self._decode()
        self._position: int | None = None
        self._key = -1

    def close(self) -> None:
        self._frames.close()

    def fetch(self, position: int) -> av.VideoFrame:
        key = bisect_right(self._index.keyframes, position, key=lambda keyframe: keyframe.position) - 1
        start = self._index.keyframes[key].position if key >= 0 else 0
        if self._position is None or not start - 1 <= self._position < position:
            self._restart(key)
        frame = self._find(position)
        if frame is None and self._key > 0:  # Some files mark packets as keyframes that are none.
            self._restart(-1)
            frame = self._find(position)
        if frame is None or frame.is_corrupt:
            raise VosError(f"is damaged at frame {position}", REPAIR_REMEDY, path=self._index.path)
        self._position = position
        return frame

    def _find(self, position: int) -> av.VideoFrame | None:
        number = self._index.packet_numbers[position]
        for frame in self._frames:
            if frame.pts == number:
                return frame
            if (frame.pts or 0) > number + 64:  # Far past any codec's reordering: the frame was dropped.
                break
        return None

    def _restart(self, key: int) -> None:
        self.close()
        self._key, self._frames = key, self._decode()

    def _decode(self) -> Generator[av.VideoFrame, None, None]:
        with ExitStack() as stack:
            stream, numbered = self._seek(stack)
            # No frame depends on an H.264 non-reference frame. HEVC's may serve a higher temporal layer.
            skipping = self._index.codec == "h264" and self._index.regular
            for number, packet in numbered:
                if skipping:
                    stream.codec_context.skip_frame = "DEFAULT" if number in self._wanted else "NONREF"
                yield from decode(stream, packet, number)
            yield from stream.decode(None)

    def _seek(self, stack: ExitStack) -> tuple[av.VideoStream, Iterator[tuple[int, av.Packet]]]:
        """Numbered packets from the chosen keyframe. Where a seek lands is checked, since it is often elsewhere."""
        keyframes = self._index.keyframes
        if self._key > 0:
            container, stream = stack.enter_context(open_stream(self._index.path))
            goal = keyframes[self._key].number
            for aim in (self._key, self._key - 1):
                with suppress(av.FFmpegError):  # Bare streams cannot seek.
                    container.seek(keyframes[aim].timestamp, stream=stream)
                    rest = packets(container, stream)
                    landed = next((packet for packet in rest if packet.pos in self._starts), None)
                    if landed is not None and (number := self._starts[landed.pos or 0]) <= goal:
                        return stream, islice(enumerate(chain([landed], rest), number), goal - number, None)
        container, stream = stack.enter_context(open_stream(self._index.path))
        return stream, enumerate(packets(container, stream))
