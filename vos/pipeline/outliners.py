"""Outlines at many points of a frame, for learning from examples: by SAM 2 with the sam2 extra, else by colour."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec

import numpy as np
import torch
from numpy.typing import NDArray

from vos.core.types import Frame, Mask
from vos.io.labels.patch import Patch
from vos.io.labels.prompts import Marks
from vos.nn.device import Compute
from vos.propagate.sam2.checkpoint import DEFAULT, load_checkpoint
from vos.propagate.sam2.decoder import FOREGROUND, decode, to_pixels
from vos.propagate.sam2.encoder import STRIDE, Features, encode
from vos.propagate.sam2.prompts import outline
from vos.propagate.sam2.windows import is_cut_off, whole_frame
from vos.segment.teacher.search import Outline, tight_patch
from vos.vision.outline import colour_outline

COLOUR = "colour"
MARGIN, BATCH = 7.5, 16
"""The feature cells decoded on each side of a point, and the points in a batch."""


def outliner_name(asked: str) -> str:
    """The `outliner` setting with `auto` resolved."""
    return asked if asked != "auto" else DEFAULT if find_spec("transformers") else COLOUR


class ColourOutliner:
    def marked(self, frame: Frame, marks: Marks) -> Mask:
        """The outlined objects as they are, and an outline for each click or box."""
        mask = marks.outlined.astype(np.uint16)
        for prompt in marks.prompts:
            mask[colour_outline(frame, prompt.points, marks.background, prompt.box)] = prompt.id
        return mask

    def of(self, frame: Frame) -> Outline:
        return lambda points: ((tight_patch(colour_outline(frame, [(x, y)], [], None)), 1.0) for x, y in points)


class SamOutliner:
    """As `ColourOutliner`. A frame is encoded once, when its first point comes."""

    def __init__(self, name: str, compute: Compute) -> None:
        self.model, self.compute = load_checkpoint(name, compute), compute

    def marked(self, frame: Frame, marks: Marks) -> Mask:
        return outline(self.model, self.compute, frame, marks) if marks.prompts else marks.outlined.astype(np.uint16)

    def of(self, frame: Frame) -> Outline:
        size = frame.shape[0], frame.shape[1]
        view = whole_frame(size, STRIDE)

        @cache
        def features() -> Features:
            return encode(self.model, self.compute, frame, view)

        @torch.no_grad()
        def read(points: NDArray[np.float64], margin: float = MARGIN) -> Iterator[tuple[Patch, float]]:
            for start in range(0, len(points), BATCH):
                batch, too_large = points[start : start + BATCH], []
                windows = [view.around(np.tile(point, 2), margin) for point in batch]
                prompts = np.c_[batch + 0.5, np.full(len(batch), FOREGROUND)][:, None]
                for point, window, found in zip(
                    batch, windows, decode(self.model, features(), windows, points=prompts), strict=True
                ):
                    left, top = window.origin.tolist()
                    cut_off = [is_cut_off(logits > 0, window, view) for logits in found.logits]
                    if cut_off[found.quality.argmax()] and margin == MARGIN:
                        too_large.append(point)
                    for logits, quality, is_cut in zip(found.logits, found.quality.tolist(), cut_off, strict=True):
                        if not is_cut:
                            yield tight_patch(to_pixels(logits, window, size) > 0, top, left), quality
                yield from read(np.array(too_large), 2 * margin)

        return read
