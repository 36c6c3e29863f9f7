"""When and how far from its box SAM 2 looks for an object, and how what it finds moves the box."""

from dataclasses import replace

import numpy as np

from vos.propagate.sam2.windows import Size, side
from vos.propagate.tracks import Box, Track, box_of, grown
from vos.vision.regions import Region

SHRINK = 0.25
"""How fast the box closes in on the visible part. Slowly, as the rest is often just behind a leaf."""
NUDGE = 0.3
"""How far the box moves toward a doubtful sighting."""
DRIFT_OF_OBJECT, DRIFT_OF_FRAME, DRIFT_FRAMES = 0.02, 0.0012, 20
"""How fast a hidden object strays from its box, in sides of each a frame, and for how long that adds up."""
SPEED_NOISE, FLOW_NOISE = 0.002, 0.005
"""The speed and the flow error, in sides of the frame, that a window's margin covers anyway."""
EAGER_FRAMES, SEARCH_EVERY = 30, 3
"""A lost object is looked for on every frame at first, then less often."""


def drift(track: Track, size: Size) -> float:
    """How many pixels its box may be out, having been carried by the flow alone."""
    hidden = (DRIFT_OF_OBJECT * side(track.box) + DRIFT_OF_FRAME * max(size)) * min(track.missing, DRIFT_FRAMES)
    return max(hidden, track.flow_error - FLOW_NOISE * max(size))


def roam(track: Track, size: Size) -> float:
    """How many pixels it may have gone by itself."""
    return max(0, track.speed - SPEED_NOISE * max(size)) * (track.missing + 1)


def is_due(track: Track, time: int, size: Size, slack: float) -> bool:
    """Whether to look for it on this frame, given that it may have gone `slack` pixels by itself."""
    reach = grown(track.box, slack + track.flow_error)
    in_picture = (reach[2:] > 0).all() and (reach[:2] < size[::-1]).all()
    return bool(in_picture and (track.missing < EAGER_FRAMES or time % SEARCH_EVERY == 0))


def confirmed(track: Track, region: Region) -> Track:
    """The track after a sure find. Its box keeps most of what has just been hidden."""
    box = box_of(region)
    moved = track.box + np.tile(track.offset(box), 2)
    hull = np.concatenate([np.minimum(box[:2], moved[:2]), np.maximum(box[2:], moved[2:])])
    return replace(track.found(region), box=hull + SHRINK * (box - hull))


def glimpsed(track: Track, box: Box) -> Track:
    """The track after a doubtful find. Its box edges toward it, without growing."""
    overhang = np.minimum(box[:2] - track.box[:2], 0) + np.maximum(box[2:] - track.box[2:], 0)
    return replace(track.missed(), box=track.box + np.tile(NUDGE * overhang, 2))
