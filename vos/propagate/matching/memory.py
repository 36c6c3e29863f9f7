"""The few frames that a tracker remembers."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from vos.propagate.matching.labels import Labels
from vos.propagate.matching.view import View

OLDER_EVERY = 5
MOST_ANCHORS = 6


@dataclass(frozen=True)
class Encoded:
    """One frame's view, encoded."""

    frame: int
    view: View
    features: Tensor
    """(h w, C)."""
    tiles: Tensor
    """From `describe_tiles`."""


@dataclass(frozen=True)
class MemoryFrame:
    encoded: Encoded
    labels: Labels
    centres: dict[int, list[float]]
    """Where each object was, or was expected."""
    is_anchor: bool
    """Whether a mask was given here."""

    def state_dict(self) -> dict[str, Any]:
        encoded = vars(self.encoded) | {"view": tuple(self.encoded.view)}
        return vars(self) | {"encoded": encoded, "labels": tuple(self.labels)}

    @classmethod
    def from_state(cls, state: dict[str, Any], device: torch.device) -> "MemoryFrame":
        kept = state["encoded"]
        encoded = Encoded(kept["frame"], View(*kept["view"]), kept["features"].to(device), kept["tiles"].to(device))
        labels = Labels(*(part.to(device) for part in state["labels"]))
        return cls(encoded, labels, state["centres"], state["is_anchor"])


def prune(frames: list[MemoryFrame], *, recent: int, older: int, starts: Collection[int]) -> list[MemoryFrame]:
    """Keep the anchors of the objects that started on the frames `starts`, the latest frames, and a few older ones."""
    anchors = [kept for kept in frames if kept.is_anchor and kept.encoded.frame in starts][-MOST_ANCHORS:]
    others = [kept for kept in frames if not any(kept is anchor for anchor in anchors)]
    spaced = [kept for kept in others[:-recent] if kept.encoded.frame % OLDER_EVERY == 0]
    return sorted([*anchors, *spaced[::-1][:older], *others[-recent:]], key=lambda kept: kept.encoded.frame)
