"""One fruit's record, and the estimates of where the fruit are."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from vos.track.appearance import CHANNELS
from vos.vision.boxes import centres, moved
from vos.vision.motion import Motion

MISS = 0.05
ESTIMATE = np.dtype(
    [
        ("id", np.int64),
        ("box", np.float64, 4),  # The latest detection, moved with the scene.
        ("width", np.float64),  # The whole fruit's, in pixels. A detection may be only a sliver of it.
        ("variance", np.float64),  # Of its place, in square pixels.
        ("shift", np.float64, 2),  # By flow alone, since the latest frame with detections. NaN if unknown.
        ("seconds", np.float64),  # When it was last detected.
        ("template", np.float16, CHANNELS),  # How it looked then.
    ]
)
Estimates = NDArray[np.void]
"""(K,) of `ESTIMATE`: where tracks are in one picture, whether they show or not."""


@dataclass
class Track:
    """What has been seen of one fruit. Frames are the tracker's steps, from 0."""

    id: int
    first_frame: int
    position: float
    """How far the camera travels along the row to have the fruit in the middle, in picture widths."""
    shown: int = 0
    """Bit n is set if it showed n frames after the first."""
    evidence: float = 0.0
    """The time for which it was detected, as a share of the time needed to count."""
    hits: int = 0
    scores: float = 0.0
    """The sum over its `hits`, which are its detections."""
    misses: int = 0
    """How often it was in the picture and not detected, soon after it had been."""
    counted_at: int | None = None
    given: bool = False
    """The user marked it, so it counts, and is never merged into another."""
    votes: dict[str, float] = field(default_factory=dict)
    """The summed scores of its detections, by class."""

    @property
    def frames(self) -> int:
        return self.shown.bit_count()

    @property
    def class_name(self) -> str:
        return max(self.votes, key=self.votes.__getitem__, default="")

    @property
    def score(self) -> float:
        """Its detections' mean, less a little for each miss, unless the detector is sure: leaves hide fruit too."""
        mean = self.scores / self.hits
        return mean - MISS * self.misses / self.hits * max(0, 1 - mean)

    def show(self, frame: int) -> None:
        self.shown |= 1 << (frame - self.first_frame)

    def frames_with(self, other: "Track") -> int:
        """On how many frames both showed."""
        first = min(self.first_frame, other.first_frame)
        return (self.shown << (self.first_frame - first) & other.shown << (other.first_frame - first)).bit_count()

    def absorb(self, other: "Track") -> None:
        """Take over the record of a duplicate track."""
        first = min(self.first_frame, other.first_frame)
        self.shown = self.shown << (self.first_frame - first) | other.shown << (other.first_frame - first)
        self.first_frame, self.evidence = first, self.evidence + other.evidence
        self.hits, self.scores = self.hits + other.hits, self.scores + other.scores
        self.misses = min(self.misses, other.misses)  # One was missed while the other was found.
        self.counted_at = min((at for at in (self.counted_at, other.counted_at) if at is not None), default=None)
        for name, votes in other.votes.items():
            self.votes[name] = self.votes.get(name, 0) + votes


def carry(estimates: Estimates, motion: Motion, zoom: float) -> NDArray[np.float64]:
    """Move the estimates with the scene. Returns each one's shift."""
    shifts = motion.around(estimates["box"])
    estimates["shift"] += shifts - (zoom - 1) * centres(estimates["box"])  # Zoom is the same for every layer.
    estimates["box"] = moved(estimates["box"], shifts, zoom)
    estimates["width"] *= zoom
    return shifts


def from_bytes(stored: bytes) -> Estimates:
    return np.frombuffer(stored, ESTIMATE).copy()
