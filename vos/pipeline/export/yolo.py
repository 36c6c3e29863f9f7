"""A data set for Ultralytics YOLO: one text file a frame, of polygons or of boxes, and `data.yaml`."""

from collections.abc import Iterator, Sequence

import numpy as np
import yaml
from numpy.typing import NDArray

from vos.core.types import Progress
from vos.eval.outputs import Results
from vos.pipeline.export.frames import ExportedFrame, Files, class_names, read_frames
from vos.vision.regions import measure_regions

_INSET = 0.05
"""How far inside its pixel a corner lies, so that tools which round coordinates down find that pixel."""


def yolo_files(sequences: Sequence[Results], category: str, boxes: bool, progress: Progress) -> Files:
    """A data set is all polygons or all boxes, so one sequence without masks makes it boxes."""
    classes = {name: number for number, name in enumerate(class_names(sequences, category))}
    boxes = boxes or not all(sequence.has_masks for sequence in sequences)
    for sequence in sequences:
        for frame in read_frames(sequence, progress, boxes=boxes):
            numbers = [classes.setdefault(name or category, len(classes)) for name in frame.objects.classes]
            lines = (
                f"{number} {' '.join(f'{value:.6f}' for value in (points / frame.size[::-1]).ravel().tolist())}\n"
                for number, points in zip(numbers, _shapes(frame), strict=True)
            )
            yield f"labels/{sequence.name}/{frame.objects.name}.txt", list(lines)
    settings = {"train": "images", "val": "images", "names": dict(enumerate(classes))}
    yield "data.yaml", [yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)]


def _shapes(frame: ExportedFrame) -> Iterator[NDArray[np.float64]]:
    """Each object's (N, 2) numbers in pixels: its outline, or its box's centre and size."""
    if frame.mask is None:
        for first, last in frame.objects.boxes.reshape(-1, 2, 2).clip(0, frame.size[::-1]):
            yield np.array([(first + last) / 2, last - first])
        return
    for each in measure_regions(frame.mask):
        pixels = frame.mask[each.top : each.top + each.height, each.left : each.left + each.width] == each.id
        yield outline(pixels) + np.array([each.left, each.top])


def outline(pixels: NDArray[np.bool_]) -> NDArray[np.float64]:
    """One (N, 2) x, y polygon along a mask's outer pixel edges. Its other pieces and its holes are joined by seams."""
    import cv2

    # Contours run through pixels, so at twice the size they run through the original pixels' corners.
    doubled = pixels.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    polygon, *others = sorted((contour[:, 0] for contour in contours), key=len, reverse=True)
    for other in others:
        gaps = np.square(polygon[:, None] - other).sum(axis=2)
        here, there = np.unravel_index(gaps.argmin(), gaps.shape)
        polygon = np.concatenate([polygon[: here + 1], other[there:], other[: there + 1], polygon[here:]])
    return polygon // 2 + np.where(polygon % 2, 1 - _INSET, _INSET)
