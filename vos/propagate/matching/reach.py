"""How far from its expected box an object is looked for."""

import numpy as np

from vos.propagate.motion import STEP, roam, sizes, stray
from vos.vision.boxes import sides
from vos.vision.estimates import Estimates, Floats

REACH = 0.3
"""In the object's own size."""
LEAST_REACH = 4
"""In cells, for small objects."""


def drift(estimates: Estimates) -> Floats:
    """How many pixels each object may be from its box."""
    # What has shrunk while moving is passing behind something, and will come out on its far side.
    covered = (sizes(estimates) - np.sqrt(sides(estimates["box"]).prod(1))).clip(0)
    return stray(estimates) + roam(estimates) + np.minimum(2 * covered, 4 * STEP * estimates["speed"])


def reach(estimates: Estimates, cell: float) -> Floats:
    """How many pixels outside its box any part of each may turn up, with cells of `cell` pixels."""
    return np.maximum(REACH * sizes(estimates), LEAST_REACH * cell) + drift(estimates)
