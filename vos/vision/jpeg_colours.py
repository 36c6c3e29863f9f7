"""The flat colours that a JPEG colour mask was saved from.

JPEG blurs colour over several pixels, so a small object shows its own nowhere and an edge shows others. A guess is
therefore compressed as the file was, and compared with it. Colours are YCbCr, in which JPEG's errors are not clipped.
"""

from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin
from scipy import ndimage

from vos.core.errors import VosError
from vos.vision.palette import known_colours, unpack

Bytes = NDArray[np.uint8]
Values = NDArray[np.float32]
Codec = Callable[[Values], Values]

_TILE, _MARGIN = 48, 16  # Multiples of JPEG's 16-pixel blocks, so that a window compresses as it did in the file.
_WEIGHTS = np.array([1, 0.3, 0.3], np.float32)  # Colour is stored far more coarsely than brightness.
_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
_STEPS = np.array([0.3, 0.6, 0.6], np.float32)
_BRIGHT, _COMMON = 27, 83  # `known_colours` starts with the pure colours, and goes on with ids 8 to 63.
_ALIKE = 12  # Nearer colours are one.
_UNEXPLAINED = 11  # The dimmest object, id 32, is 33 from black.
_FEWEST_PIXELS = 9  # A colour with fewer in the whole mask cannot be told from noise.
_SMOOTHNESS = 400  # The squared error that is worth having all neighbours agree.


class _Fit(NamedTuple):
    colours: Values  # (K, 3)
    labels: NDArray[np.intp]  # (H, W)
    compressed: Values  # (H, W, 3)
    error: float


def restore(data: bytes) -> Bytes:
    """(H, W, 3) RGB, as stored, in the nearest colours that have an id of their own."""
    image = JpegImagePlugin.JpegImageFile(BytesIO(data))
    tables, subsampling = image.quantization, JpegImagePlugin.get_sampling(image)

    def codec(picture: Values) -> Values:
        guess = Image.frombytes("YCbCr", picture.shape[1::-1], picture.astype(np.uint8).tobytes())
        guess.save(file := BytesIO(), "JPEG", qtables=tables, subsampling=subsampling)
        return _decode(Image.open(file))

    seen = _decode(image)
    known_rgb = unpack(np.array(list(known_colours()))).astype(np.uint8)
    known = (known_rgb @ _TO_YCC.T + [0, 128, 128]).round().clip(0, 255).astype(np.float32)
    colours, labels = _flat_areas(seen, known)
    for y, x in product(range(0, seen.shape[0], _TILE), range(0, seen.shape[1], _TILE)):
        window = np.s_[max(y - _MARGIN, 0) : y + _TILE + _MARGIN, max(x - _MARGIN, 0) : x + _TILE + _MARGIN]
        tile = np.s_[min(y, _MARGIN) : min(y, _MARGIN) + _TILE, min(x, _MARGIN) : min(x, _MARGIN) + _TILE]
        if labels[window][tile].min() == labels[window][tile].max() >= 0:
            continue
        present = np.unique(labels[window].clip(0))
        fit = _explain(seen[window], colours[present], colours, known, codec)
        if (misfit := _misfit(seen[window], fit, reach=9)[tile]).max() > 2 * _UNEXPLAINED:
            down, across = np.unravel_index(misfit.argmax(), misfit.shape)
            problem = f"is a JPEG, too coarse to tell the colours near x {x + across}, y {y + down}"
            raise VosError(problem, "Export the mask again as PNG.")
        colours = np.vstack([colours, *(new for new in fit.colours if not (colours == new).all(1).any())])
        labels[window][tile] = _nearest(fit.colours, colours)[fit.labels[tile]]
    areas = np.bincount(labels.ravel(), minlength=len(colours))
    kept = colours[areas >= min(_FEWEST_PIXELS, areas.max())]
    return known_rgb[_nearest(kept, known)[_nearest(colours, kept)]][labels]


def _decode(image: Image.Image) -> Values:
    image.draft("YCbCr", None)
    return np.asarray(image, np.float32)


def _nearest(colours: Values, among: Values) -> NDArray[np.intp]:
    return np.square(colours[:, None] - among).sum(2).argmin(1)


def _flat_areas(seen: Values, known: Values) -> tuple[Values, NDArray[np.int32]]:
    """The colours of the large flat areas, the commonest first, and which each pixel has; -1 outside those areas."""
    areas, _ = ndimage.label(ndimage.morphological_gradient(seen, size=(5, 5, 1)).max(2) <= 6)
    colours, labels = known[:0], np.full(areas.shape, -1, np.int32)
    for where in sorted(ndimage.value_indices(areas, ignore_value=0).values(), key=lambda where: -len(where[0])):
        if len(where[0]) >= 100:
            colour = np.median(seen[where], axis=0).round()[None]
            if np.abs((exact := known[_nearest(colour, known)]) - colour).max() <= _ALIKE / 2:
                colour = exact
            if np.abs(colours - colour).max(1).min(initial=255) > _ALIKE:
                colours = np.concatenate([colours, colour])
            near = np.abs(seen[where] - colour).max(1) <= _ALIKE
            labels[where] = np.where(near, _nearest(colour, colours)[0], -1)
    return colours if len(colours) else known[:1], labels


def _explain(seen: Values, present: Values, found: Values, known: Values, codec: Codec) -> _Fit:
    """Add a colour to those `present` for each misfit, the worst first, if it brings the guess much nearer."""
    fit, tried = _settle(seen, present, codec), np.zeros(seen.shape[:2], bool)
    while (misfit := _misfit(seen, fit) * ~tried).max() > _UNEXPLAINED:
        spots, _ = ndimage.label(misfit > 0.7 * misfit.max())
        spot = spots == spots.flat[misfit.argmax()]
        near = ndimage.maximum_filter(spot, 9)
        best, least = fit, 0.7 * _error(seen, fit, near)
        for colour, doubt in _candidates(seen, fit, spot, found, known):
            trial = _settle(seen, np.vstack([fit.colours, colour]), codec)
            if not _thick(trial.labels == len(fit.colours))[near].any():
                doubt = np.inf if len(fit.colours) in _blends(trial.colours) else doubt**3
            if (error := doubt * _error(seen, trial, near)) < least:
                best, least = trial, error
        if best is fit:
            tried |= near
        fit = best
    for colour in fit.colours[len(present) :]:  # An early guess may have stood in for a colour that came later.
        without = _settle(seen, fit.colours[(fit.colours != colour).any(1)], codec)
        own = ndimage.maximum_filter((fit.colours[fit.labels] == colour).all(2), 5)
        if 0.7 * _error(seen, without, own) <= _error(seen, fit, own):
            fit = without
    return fit


def _candidates(
    seen: Values, fit: _Fit, spot: NDArray[np.bool_], found: Values, known: Values
) -> Iterator[tuple[Values, float]]:
    """Colours that the spot may have had, each with a factor on its error. Blur makes dim and odd colours."""
    drawn, lacking = fit.colours[fit.labels[spot]].mean(0), (seen - fit.compressed)[spot].mean(0)
    hints = np.array([seen[spot].mean(0), drawn + lacking * [1, 1.5, 1.5], drawn + lacking * [1.5, 2.5, 2.5]])
    taken = set()
    painted = np.median(seen[spot], axis=0).round()[None]
    tiers = (0.9, found, 1), (1, known[:_BRIGHT], 2), (1.3, known[:_COMMON], 2), (1.7, known, 1), (1.7, painted, 1)
    for doubt, among, count in tiers:
        for colour in among[np.unique(np.square(hints[:, None] - among).sum(2).argsort(1)[:, :count])]:
            if np.abs(fit.colours - colour).max(1).min() > _ALIKE and tuple(colour) not in taken:
                taken.add(tuple(colour))
                yield colour, doubt


def _error(seen: Values, fit: _Fit, where: NDArray[np.bool_]) -> float:
    return float(np.square(seen - fit.compressed)[where].sum())


def _thick(pixels: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The surroundings of the parts that are too wide to be a blurred edge."""
    return ndimage.maximum_filter(ndimage.minimum_filter(pixels, 5), 11)


def _blends(colours: Values) -> list[int]:
    """The colours that lie between two others."""
    gaps = np.linalg.norm(colours[:, None] - colours, axis=2)
    np.fill_diagonal(gaps, 1e6)
    detour = (gaps[:, :, None] + gaps[:, None]) / gaps
    detour[:, np.arange(len(gaps)), np.arange(len(gaps))] = np.inf
    return np.flatnonzero(detour.min((1, 2)) < 1.15).tolist()


def _settle(seen: Values, colours: Values, codec: Codec) -> _Fit:
    """Give each pixel one of `colours`, each round making up for what compression did to the last round's guess."""
    fits: list[_Fit] = []
    sharp, agreement, blends = seen, np.zeros((len(colours), 1, 1), np.float32), _blends(colours)
    for _ in range(6 if len(colours) > 1 else 1):
        closeness = np.tensordot(2 * colours * _WEIGHTS, sharp, (1, 2)) - (colours**2 @ _WEIGHTS)[:, None, None]
        closeness += _SMOOTHNESS * agreement
        labels = closeness.argmax(0)
        for blend in blends:
            closeness[blend][~_thick(labels == blend)] -= _SMOOTHNESS * 3
        labels = closeness.argmax(0) if blends else labels
        compressed = codec(colours[labels])
        fits.append(_Fit(colours, labels, compressed, float(np.square(seen - compressed).sum())))
        sharp = sharp + (seen - compressed) * _STEPS
        chosen = (labels == np.arange(len(colours))[:, None, None]).astype(np.float32)
        agreement = ndimage.uniform_filter(chosen, (1, 3, 3))
    return min(fits, key=lambda fit: fit.error)


def _misfit(seen: Values, fit: _Fit, reach: int = 5) -> Values:
    """(H, W): how far the file is from any blend of the guess's colours nearby. Soft edges are such blends."""
    low, high = (
        extreme(fit.compressed, (reach, reach, 1)) for extreme in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    return np.linalg.norm(ndimage.uniform_filter(seen - seen.clip(low, high), (2, 2, 1)), axis=2)
