"""Which of a video's frames a command works on."""

import re
from bisect import bisect_left
from datetime import time
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from vos.core.errors import VosError
from vos.core.settings.base import Settings

if TYPE_CHECKING:
    from vos.io.video import Video

_FRAME_OR_TIME = re.compile(r"\d+|(\d+\.?\d*|\.\d+)s|\d+(:[0-5]?\d){1,2}(\.\d+)?s?")
_ROUNDING = 0.0006  # Tables and Matroska files round times to milliseconds.


class FrameRange(Settings):
    """A part of each video: `FrameRange(start="1:05", end=4000, every=2).select(video)`."""

    start: str | None = None
    """Where to start: a frame number from 0, or a time such as 12.5s or 1:05."""
    end: str | None = None
    """The frame number or time to stop before."""
    every: Annotated[int, Field(ge=1)] = 1
    """Use one frame in this many."""

    @field_validator("start", "end", mode="before")
    @classmethod
    def _parse_frame_or_time(cls, given: Any, info: ValidationInfo) -> str | None:
        if given is None:
            return None
        word = "".join(str(given).lower().split())
        if not isinstance(given, str | Real | time) or not _FRAME_OR_TIME.fullmatch(word):
            remedy = "Write a frame number such as 300, or a time such as 12.5s or 1:05."
            raise VosError(f"--{info.field_name} {given} is neither a frame number nor a time", remedy)
        return word

    def select(self, video: "Video") -> "Video":
        """The chosen frames of a whole video. They keep their names and times, and `positions` says which they are."""
        start, stop = _position(self.start, video, 0), _position(self.end, video, len(video))
        if start >= min(stop, len(video)):
            asked = " ".join(f"--{flag} {word}" for flag, word in (("start", self.start), ("end", self.end)) if word)
            remedy = f"It has frames 0 to {len(video) - 1}, the last at {video.times[-1]:.2f}s."
            raise VosError(f"has no frames within {asked}", remedy, path=video.path)
        return video[start : stop : self.every]


def frames_recipe(video: "Video") -> dict[str, list[int]]:
    """A slice's part of a rerun's recipe: `{"frames": [start, stop, step]}`, or nothing for a whole video."""
    chosen = video.positions
    return {} if video is video.whole else {"frames": [chosen.start, chosen.stop, chosen.step]}


def _position(word: str | None, video: "Video", default: int) -> int:
    """A time stands for the first frame that is shown at or after it."""
    if word is None or word.isdecimal():
        return int(word or default)
    seconds = sum(float(part) * 60**power for power, part in enumerate(reversed(word.removesuffix("s").split(":"))))
    return bisect_left(video.times, seconds - _ROUNDING)
