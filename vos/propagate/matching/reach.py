"""How far from its expected box an object is looked for."""

import math

from vos.propagate.tracks import Track
from vos.vision.boxes import sides

REACH = 0.4
"""In the object's own size."""
LEAST_REACH = 4
"""In cells, for small objects."""
PATIENCE = 8
"""The search for a hidden object widens for this many frames."""


def drift(track: Track) -> float:
    """How many pixels its own motion and the flow's error may have taken it from its box."""
    # What has shrunk while moving is passing behind something, and will come out on its far side.
    hidden = min(2 * max(0, track.size - math.sqrt(sides(track.box).prod())), 4 * track.speed)
    return track.speed * min(track.missing + 1, 2 * PATIENCE) + hidden + track.flow_error


def reach(track: Track, cell: float) -> float:
    """How many pixels outside its box any part of it may turn up, with cells of `cell` pixels."""
    return max(REACH * track.size, LEAST_REACH * cell) * (1 + 2 * min(track.missing / PATIENCE, 1)) + drift(track)
