"""One fruit's record."""

from dataclasses import dataclass, field

MISS = 0.05
"""What a miss takes from a track's score, as a share of what a detection adds."""


@dataclass
class Track:
    """What has been seen of one fruit. Frames are the tracker's steps, from 0."""

    id: int
    first_frame: int
    position: float
    """How far the camera travels along the row to have the fruit in the middle, in picture widths."""
    template: bytes = b""
    """How it looked when last detected, from `cut_templates`."""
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
