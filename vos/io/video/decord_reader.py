"""decord as an optional reader. It gives wrong frames on HEVC and cannot open AV1, so few files qualify."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import numpy as np

from vos.core.errors import VosError
from vos.core.types import Frame
from vos.io.orientation import Orientation
from vos.io.video.container import REPAIR_REMEDY
from vos.io.video.decoding import FileFrames
from vos.io.video.index import FileIndex


def reads_exactly(index: FileIndex) -> bool:
    """Whether the file is plain: 8-bit H.264 in MP4 or MOV, upright, untrimmed and at a steady rate."""
    steady = np.allclose(np.diff(index.times), 1 / index.fps, rtol=0.05)
    plain = (index.container, index.codec, index.pixel_format, index.orientation) == (
        "mov",
        "h264",
        "yuv420p",
        Orientation(),
    )
    return plain and steady and index.regular


class DecordFrames(FileFrames):
    """The same index, with decord doing the decoding."""

    reader = "decord"

    def __init__(self, index: FileIndex) -> None:
        if find_spec("decord") is None:
            raise VosError("decord is not installed", 'In the citrus-vos folder, run `pip install ".[decord]"`.')
        super().__init__(index)

    def read(self, positions: Sequence[int]) -> Iterator[Frame]:
        import decord

        try:
            reader = decord.VideoReader(str(self.index.path.absolute()), num_threads=1)
            for run in self.descending_runs(positions):
                held = {position: reader[position].asnumpy() for position in sorted(set(run))}
                yield from (held[position].copy() for position in run)
        except (decord.DECORDError, RuntimeError, IndexError) as error:
            raise VosError("cannot be decoded by decord", REPAIR_REMEDY, path=self.index.path) from error
