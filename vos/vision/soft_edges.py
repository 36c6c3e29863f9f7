"""Tells soft edges and JPEG noise from small objects, and removes them. A picture is (H, W) packed colours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vos.vision.palette import WHITE, known_colours, pack, unpack

Picture = NDArray[np.int32]

NOISE = 48
"""JPEG moves a channel by less than this, away from edges; the palette's first 63 colours are further apart."""
_CALM = 16
_TINY = 9


def _neighbours(picture: Picture) -> tuple[Picture, Picture]:
    """The two sides of every place where the colour changes."""
    across, down = picture[:, :-1] != picture[:, 1:], picture[:-1] != picture[1:]
    first = np.concatenate([picture[:, :-1][across], picture[:-1][down]])
    return first, np.concatenate([picture[:, 1:][across], picture[1:][down]])


def is_photo(picture: Picture) -> bool:
    """Whether most of what is not black changes from pixel to pixel, in many colours."""
    pairs = (picture[:, :-1] > 0) & (picture[:, 1:] > 0)
    changes = pairs & (picture[:, :-1] != picture[:, 1:])
    return bool(changes.sum() > 0.5 * pairs.sum() and len(np.unique(picture[:, 1:][changes])) > 64)


def is_soft(picture: Picture) -> bool:
    """Whether edges pass through colours that fill no area of their own.

    This is judged for the picture as a whole, so that a sliver among cleanly drawn objects stays an object.
    """
    first, second = _neighbours(picture)
    inner = (first > 0) & (second > 0)
    if inner.sum() <= 0.25 * len(first):
        return False
    centre = picture[1:-1, 1:-1]
    inside = centre > 0
    for side in picture[:-2, 1:-1], picture[2:, 1:-1], picture[1:-1, :-2], picture[1:-1, 2:]:
        inside &= centre == side
    colours, areas = np.unique(picture[picture > 0], return_counts=True)
    interiors = np.bincount(np.searchsorted(colours, centre[inside]), minlength=len(colours))
    solid = [*colours[interiors >= 0.4 * areas], *known_colours()]
    blends = inner & ~(np.isin(first, solid) & np.isin(second, solid))
    return bool(blends.sum() > 0.25 * len(first))


def is_feathered(brightness: NDArray[np.uint8]) -> bool:
    """Whether the strongest edges take several pixels. JPEG smears colour, but keeps steps in brightness."""
    from scipy import ndimage

    rise = ndimage.morphological_gradient(brightness, 5)
    step = ndimage.maximum_filter(ndimage.morphological_gradient(brightness, 2), 4)
    edges = rise > rise.max() // 2
    return bool(step[edges].sum() < 0.5 * rise[edges].sum())


def harden(picture: Picture, *, lossy: bool) -> Picture:
    """Give each pixel the colour of the nearest core of an object if it is at least half as bright, or else black."""
    from scipy import ndimage  # slow to import, and clean masks never need it

    rgb = unpack(picture).astype(np.uint8)
    brightness = rgb.max(axis=2)
    spread = ndimage.morphological_gradient(rgb, size=(3, 3, 1)).max(axis=2)
    is_calm = (spread <= _CALM) & (brightness > NOISE) | (spread == 0) & (brightness > NOISE // 2)
    cores, count = ndimage.label(is_calm, np.ones((3, 3)))
    # Where two colours meet, their blend can be calm for a few pixels.
    is_large = (np.bincount(cores.ravel()) > _TINY)[cores] & (cores > 0)
    cores[~is_large & ndimage.maximum_filter(is_large, 9)] = 0
    # An object too small to have a calm inside starts from its brightest pixel. Ringing is never half as bright.
    blobs, blob_count = ndimage.label(brightness > max(NOISE, brightness.max() // 2), np.ones((3, 3)))
    coreless = np.setdiff1d(np.arange(1, blob_count + 1), blobs[cores > 0])
    for number, place in enumerate(ndimage.maximum_position(brightness, blobs, coreless) if len(coreless) else []):
        cores[place] = count + number + 1
    if not cores.any():
        return np.zeros_like(picture)
    places = ndimage.value_indices(cores, ignore_value=0)
    colours = np.zeros(cores.max() + 1, np.int32)
    colours[list(places)] = _merge([picture[where] for where in places.values()], lossy=lossy)
    owner = cores[tuple(ndimage.distance_transform_edt(cores == 0, return_distances=False, return_indices=True))]
    half = (unpack(colours).max(axis=1) + 1) // 2
    kept = brightness >= half[owner]
    # Ringing round a bright object can pass for the rim of a dim one, but does not touch it.
    kept = ndimage.binary_propagation(kept & (cores > 0), np.ones((3, 3)), mask=kept)
    return np.where(kept, colours[owner], 0).astype(np.int32)


def _merge(cores: list[NDArray[Any]], *, lossy: bool) -> list[int]:
    """The colour that each core was meant to have: its commonest, or that of a larger core that looks the same."""
    known = unpack(np.array([colour for colour in known_colours() if colour]))
    found = np.empty((0, 3), np.int32)
    meant = [0] * len(cores)
    for index in sorted(range(len(cores)), key=lambda index: -len(cores[index])):
        values, counts = np.unique(cores[index], return_counts=True)
        colour = unpack(values[counts.argmax()])
        # Little of a tiny object reaches its full colour, so it is believed less.
        is_noisy = lossy or counts.max() < counts.sum() / 2
        tolerance = 2 * NOISE if len(cores[index]) <= _TINY else NOISE // 2 if is_noisy else 4
        if (gap := np.abs(found - colour).max(axis=1)).min(initial=255) <= tolerance:
            colour = found[gap.argmin()]
        else:
            gap = np.abs(known - colour).max(axis=1)
            if colour.min() > 255 - NOISE:
                colour = unpack(np.array(WHITE))
            elif (lossy and np.ptp(colour) > 0) or (is_noisy and gap.min() <= NOISE // 2):
                colour = known[gap.argmin()]
            found = np.vstack([found, colour])
        meant[index] = int(pack(colour))
    return meant
