"""Writing video that plays in a browser."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2

from vos.core.types import Frame
from vos.io.atomic import atomic

_CLOCK = Fraction(1, 90_000)
_BT601, _LIMITED_RANGE = 6, 1  # What OpenCV converts to. Untagged, players assume BT.709 for large frames.


def write_video(
    path: Path, frames: Iterable[Frame], *, fps: float, times: Sequence[float] | None = None, aspect: Fraction | int = 1
) -> None:
    """Write an H.264 MP4, showing each frame at its time in seconds. An odd side grows by a pixel, as 4:2:0 needs."""
    with (
        atomic(path) as partial,
        av.open(str(partial.absolute()), "w", options={"movflags": "+faststart"}) as container,
    ):
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "27"}, time_base=_CLOCK)
        encoder = stream.codec_context
        encoder.colorspace, encoder.color_range = _BT601, _LIMITED_RANGE
        encoder.thread_count, encoder.gop_size, encoder.sample_aspect_ratio = 1, 60, Fraction(aspect)
        for position, frame in enumerate(frames):
            even = cv2.copyMakeBorder(frame, 0, frame.shape[0] % 2, 0, frame.shape[1] % 2, cv2.BORDER_REPLICATE)
            if position == 0:
                encoder.height, encoder.width = even.shape[:2]
            picture = av.VideoFrame.from_ndarray(cv2.cvtColor(even, cv2.COLOR_RGB2YUV_I420), "yuv420p")
            seconds = times[position] - times[0] if times else position / fps
            picture.pts, picture.time_base = round(seconds / _CLOCK), _CLOCK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
