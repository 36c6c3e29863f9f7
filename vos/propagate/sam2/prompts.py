"""Clicks and boxes to outlines, by SAM 2's decoder."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from vos.core.types import Frame, Mask
from vos.io.labels.prompts import Marks, Prompt
from vos.nn.device import Compute
from vos.propagate.sam2.decoder import BOTTOM_RIGHT, FOREGROUND, TOP_LEFT, decode, to_pixels
from vos.propagate.sam2.encoder import GRID, Features, encode
from vos.propagate.sam2.windows import Window, cell_for, choose_view, side, whole_frame

VIEW_CELLS = 7000
"""More than the tracker's budget: it is spent once, and the whole video rests on it."""
MARGIN = 6
TRESPASS = 0.5
"""What a reading loses, in expected IoU, if it covers another object's click or a background point."""
_GIVEN = 1000.0  # A logit that no reading reaches.


@torch.inference_mode()
def outline(model: Any, compute: Compute, frame: Frame, marks: Marks) -> Mask:
    """The outlined objects as they are, and an outline for each prompt."""
    size = frame.shape[0], frame.shape[1]
    boxes = {prompt.id: np.array(prompt.box, float) for prompt in marks.prompts if prompt.box}
    # A click tells no size. A look at the whole frame finds that, and a closer one the outline.
    whole = whole_frame(size, cell_for(size[0] * size[1], GRID**2))
    if clicked := {prompt: whole for prompt in marks.prompts if not prompt.box}:
        for prompt, logits in _read(model, encode(model, compute, frame, whole), clicked, marks):
            left, top, width, height = cv2.boundingRect((logits > 0).view(np.uint8))
            boxes[prompt.id] = np.array([left, top, left + width, top + height], float)
    view = choose_view(size, list(boxes.values()), [side(box) / 2 for box in boxes.values()], VIEW_CELLS)
    windows = {prompt: view.around(boxes[prompt.id], MARGIN, side(boxes[prompt.id]) / 2) for prompt in marks.prompts}

    mask, best = marks.outlined.astype(np.uint16), np.float32(_GIVEN / 2) * (marks.outlined > 0)
    for prompt, logits in _read(model, encode(model, compute, frame, view), windows, marks):
        area = windows[prompt].pixels
        mask[area][logits > best[area]] = prompt.id
        np.maximum(best[area], logits, out=best[area])
    return mask


def _read(
    model: Any, features: Features, windows: dict[Prompt, Window], marks: Marks
) -> Iterator[tuple[Prompt, NDArray[np.float32]]]:
    """Each prompt's logits over its window, at the frame's resolution."""
    size = marks.outlined.shape[0], marks.outlined.shape[1]
    for prompt, window in windows.items():
        points = [(x + 0.5, y + 0.5, FOREGROUND) for x, y in prompt.points]
        if prompt.box:
            points = [(*prompt.box[:2], TOP_LEFT), (*prompt.box[2:], BOTTOM_RIGHT), *points]
        (found,) = decode(model, features, [window], points=np.array([points]), ambiguous=len(points) == 1)
        readings = [to_pixels(logits, window, size) for logits in found.logits]

        # One click may mean a fruit or its whole cluster. The other clicks tell which.
        foreign = [point for other in marks.prompts if other is not prompt for point in other.points]
        others = np.reshape([*foreign, *marks.background], (-1, 2)) - window.origin
        x, y = others[((others >= 0) & (others < readings[0].shape[::-1])).all(1)].astype(int).T
        logits = readings[np.argmax(found.quality - TRESPASS * np.array([(each[y, x] > 0).any() for each in readings]))]

        # No object that the user marked is lost: it has at least its clicks, or the likeliest pixel of its box.
        if prompt.box:
            left, top, right, bottom = np.rint(prompt.box - np.tile(window.origin, 2)).astype(int)
            inside = logits[top : max(bottom, top + 1), left : max(right, left + 1)]
            inside.flat[inside.argmax()] = _GIVEN
        for point in prompt.points:
            cv2.circle(logits, (point - window.origin).astype(int).tolist(), 1, _GIVEN, -1)
        yield prompt, logits
