"""Pseudo-objects to track in an unlabelled frame: blobs of a rare tint, and drawn fruit in the video's own colours."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.feature import peak_local_max
from skimage.segmentation import felzenszwalb, watershed

from vos.core.types import Frame, Mask
from vos.vision.regions import measure_regions

RADII = 10, 34
COVERAGE = 0.22
"""The share of the picture that drawn fruit would cover, were none hidden."""
OWN_COLOURS = 0.7
"""How often they take the blobs' colours rather than a ripe or unripe one at random."""
OCCLUDING = 0.3
"""The share of the frame's patches that lie in front of them."""
SHADOW, MOTTLE, BLUR = 0.25, 0.07, 0.7
WIDEST_BLOB = 90
AREA_A_LEAF = 9000, 20000
"""The range of the picture's area for each leaf, in pixels."""
WARMTH = 6
"""How strongly the blobs' tint is drawn towards red and orange."""


class Sprites(NamedTuple):
    """A layer of a scene."""

    picture: NDArray[np.uint8]
    """(H, W, 4), with the colours multiplied by the opacity."""
    ids: Mask


def smooth_noise(size: tuple[int, ...], cell: float, channels: int, random: np.random.Generator) -> NDArray[np.float32]:
    """(H, W, channels) smooth noise of order 1, which varies over about `cell` pixels."""
    coarse = random.standard_normal((int(size[0] / cell) + 2, int(size[1] / cell) + 2, channels), np.float32)
    return np.asarray(cv2.resize(coarse, size[1::-1], interpolation=cv2.INTER_CUBIC)).reshape(*size[:2], channels)


def find_blobs(frame: Frame, random: np.random.Generator) -> Mask:
    """Blobs of one tint that few pixels have, cut apart at their necks. In an orchard, most are fruit."""
    smooth = cv2.GaussianBlur(frame, (0, 0), 1).astype(np.float32)
    tints = smooth @ np.array([[1, 0.5], [-1, 0.5], [0, -1]], np.float32) / (smooth.mean(2, keepdims=True) + 40)
    tints -= np.median(tints[::4, ::4], (0, 1))
    sample, angles = tints[::4, ::4].reshape(-1, 2), np.linspace(0, 2 * np.pi, 16, endpoint=False)
    spread, axes = np.linalg.eigh(np.cov(sample.T))
    directions = axes / np.sqrt(spread.clip(0) + 1e-6) @ axes.T @ np.stack([np.cos(angles), np.sin(angles)])
    usual, rare, rarest = np.quantile(sample @ directions, [0.75, 0.97, 0.985], axis=0)
    warmth = np.array([0.9, 0.44]) @ directions / np.linalg.norm(directions, axis=0)
    tails = ((rare + 1e-3) / (usual + 1e-3)).clip(max=6) ** 6 * np.exp(WARMTH * warmth)
    chosen = random.choice(len(angles), p=tails / tails.sum())
    tinted = (tints @ directions[:, chosen] > rarest[chosen] * random.uniform(0.35, 0.55)).view(np.uint8)
    tinted = cv2.morphologyEx(tinted, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))

    whole = cv2.morphologyEx(tinted, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    depth = cv2.GaussianBlur(cv2.distanceTransform(whole, cv2.DIST_L2, 3).clip(max=WIDEST_BLOB), (0, 0), 2)
    peaks = peak_local_max(depth, min_distance=14, threshold_abs=1.5, exclude_border=False, num_peaks=200)
    seeds = np.zeros(depth.shape, np.int32)
    seeds[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    blobs = (watershed(-depth, seeds, mask=depth > 0.3) * tinted).astype(np.uint16)
    wide = [region.id for region in measure_regions(blobs) if max(region.width, region.height) > WIDEST_BLOB]
    return np.asarray(blobs * ~np.isin(blobs, wide))


def draw_fruit(frame: Frame, blobs: Mask, random: np.random.Generator) -> Sprites:
    """Shaded balls, alone and in bunches, behind some of the frame's own patches of like colour."""
    size, colours = frame.shape[:2], frame[blobs > 0]
    if len(colours) < 50 or random.random() > OWN_COLOURS:
        hsv = np.array([random.uniform(-15, 45), random.uniform(50, 220), 220])
        shades = hsv + random.normal(0, (3, 20, 0), (50, 3))
        shades[:, 0] %= 180
        colours = cv2.cvtColor(shades.clip(0, 255).astype(np.uint8)[None], cv2.COLOR_HSV2RGB)[0]
    patches = felzenszwalb(frame[::2, ::2], random.uniform(100, 300), sigma=0.6, min_size=30)
    is_large = np.bincount(patches.ravel()) > patches.size / 4  # Sky or ground, which must not hide everything.
    behind = ((random.random(len(is_large)) > OCCLUDING) | is_large)[patches].astype(np.float32)
    behind = cv2.GaussianBlur(cv2.resize(behind, size[::-1]), (0, 0), 1) > 0.5
    light = cv2.resize(cv2.GaussianBlur(frame[::8, ::8].mean(2, dtype=np.float32), (0, 0), 3), size[::-1])[..., None]
    skin = 1 + random.uniform(0.4, 1.4) * MOTTLE * smooth_noise(size, 30, 3, random)
    skin += 0.015 * smooth_noise(size, 4, 3, random)
    skin *= (1 + SHADOW * np.tanh(3 * smooth_noise(size, 40, 1, random))) * light / 130

    picture, ids = np.zeros((*size, 4), np.float32), np.zeros(size, np.uint16)
    typical, centre = random.uniform(*RADII), np.zeros(2)
    for number in range(1, min(80, 2 + int(COVERAGE * ids.size / (np.pi * typical**2)))):
        alone = number == 1 or random.random() < 0.65
        centre = random.uniform(0, size) if alone else (centre + random.normal(0, 1.2 * typical, 2)).clip(0, size)
        radii = typical * random.uniform(0.6, 1.2) * random.uniform(0.9, 1.1, 2)
        low, high = (centre - radii - 3).clip(0).astype(int), (centre + radii + 3).clip(max=size).astype(int)
        window = slice(low[0], high[0]), slice(low[1], high[1])
        offsets = (np.moveaxis(np.mgrid[window], 0, -1) - centre) / radii
        bulge = 1 - (offsets**2).sum(2)
        inside = (bulge > 0) & behind[window]
        shade = 0.6 + 0.35 * np.sqrt(bulge.clip(0)) + offsets @ random.normal(0, 0.12, 2)
        colour = random.choice(colours, 3).mean(0) + 1
        colour *= random.uniform(120, 290) / colour.max()
        ball = np.dstack([(colour * shade[..., None] * skin[window]).clip(0, 255), np.full(inside.shape, 255)])
        picture[window] += cv2.GaussianBlur(np.float32(inside), (0, 0), BLUR)[..., None] * (ball - picture[window])
        ids[window][inside] = number
    return Sprites(picture.astype(np.uint8), ids)


def cut_leaves(frame: Frame, blobs: Mask, random: np.random.Generator) -> Sprites:
    """Oval cut-outs of the frame, from away from its blobs."""
    size = frame.shape[:2]
    crowding = cv2.blur(np.float32(blobs > 0), (41, 41))[::4, ::4]
    sources = np.argwhere(crowding <= max(0.03, crowding.min()))[:, ::-1] * 4.0
    picture = np.zeros((*size, 4), np.uint8)
    for _ in range(int(blobs.size / random.uniform(*AREA_A_LEAF))):
        length, outline = random.uniform(50, 120), np.zeros(size, np.uint8)
        oval = (
            random.uniform(0, size[::-1]).tolist(),
            (length, length * random.uniform(0.25, 0.55)),
            random.uniform(0, 180),
        )
        left, top, width, height = cv2.boundingRect(cv2.ellipse(outline, oval, 1, -1))
        extent = np.ceil(np.array([width, height]) / random.uniform(1, 3.5)).astype(int).tolist()
        leaf = cv2.resize(cv2.getRectSubPix(frame, extent, random.choice(sources).tolist()), (width, height))
        window = slice(top, top + height), slice(left, left + width)
        picture[window][outline[window] > 0] = cv2.cvtColor(leaf, cv2.COLOR_RGB2RGBA)[outline[window] > 0]
    return Sprites(picture, np.zeros(size, np.uint16))
