"""The DAVIS palette, and the id that any colour stands for. Colours are packed as 0xRRGGBB."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

VOID = 255
MAX_ID = 2**16 - 1
WHITE = 0xFFFFFF

# An id's bits are dealt to red, green and blue in turn, from each channel's top bit down.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, count=9, bitorder="little")
PALETTE: NDArray[np.uint8] = (_BITS.reshape(256, 3, 3) * [[128], [64], [32]]).sum(axis=1).astype(np.uint8)


def pack(rgb: NDArray[Any]) -> NDArray[np.int32]:
    return rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2].astype(np.int32)


def unpack(colours: NDArray[Any]) -> NDArray[np.int32]:
    return np.stack([colours >> 16, colours >> 8 & 255, colours & 255], axis=-1).astype(np.int32)


@cache
def known_colours() -> dict[int, int]:
    """The palette's colours, and a paint program's pure ones under the id of the palette colour most like them."""
    pure = np.array(list(product((0, 128, 255), repeat=3)))
    nearest = np.abs(pure[:, None] - PALETTE[:VOID]).sum(axis=2).argmin(axis=1)
    ids = dict(zip(pack(pure).tolist(), nearest.tolist(), strict=True)) | {WHITE: 1}
    return ids | {colour: index for index, colour in enumerate(pack(PALETTE).tolist())}


def colour_ids(colours: list[int]) -> list[int]:
    """Give each of at most 65,000 colours an id. It depends on the colour alone, so it is the same on every frame.

    Only where two colours of one frame ask for the same id does the later take the next free one.
    """
    known = known_colours()
    ids: dict[int, int] = {}
    taken: set[int] = set()
    for colour in sorted(colours, key=lambda colour: (colour not in known, colour)):
        is_grey = colour == (colour & 255) * 0x010101
        wanted = known.get(colour, colour & 255 if is_grey else 256 + (colour * 2654435761 >> 8) % (MAX_ID - 255))
        while wanted in taken:
            wanted = wanted % MAX_ID + 1
            wanted += wanted == VOID
        ids[colour] = wanted
        taken.add(wanted)
    return [ids[colour] for colour in colours]
