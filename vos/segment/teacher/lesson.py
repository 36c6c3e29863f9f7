"""What the teacher found, as material for a frame model and as an account for the user."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from vos.core.types import Frame
from vos.segment.examples import Example, working_size
from vos.segment.model import rescale
from vos.segment.targets import UNKNOWN
from vos.segment.task import Material
from vos.segment.teacher.search import SURE, Find, Search
from vos.segment.teacher.views import View
from vos.vision.regions import measure_regions

LEAST_CONTRAST = 4.5
"""How far an example must stand out from the pictures, in standard deviations, when only the others are known."""
MOST_DOUBTFUL, MOST_COVER = 1.0, 0.4
"""Doubtful finds for each sure one, and the share of the pictures that is fruit, beyond which the user is told."""
PANEL, COLUMNS, PANELS = 480, 4, 12
COLOURS = {"example": (255, 255, 0), "fruit": (0, 255, 255), "unknown": (255, 0, 255)}


def is_fruit(find: Find) -> bool:
    return bool(find.example) or find.score > SURE


def material(search: Search, finds: Sequence[Find], scale: float, fruit_size: float | None) -> Material:
    """`scale` is that of the views against the user's pictures."""
    fruit = [find for find in finds if is_fruit(find)]
    fruit_size = fruit_size or round(float(np.median([find.width for find in fruit])) / scale, 1)
    zoom = working_size(fruit_size) / fruit_size / scale
    named = dict(zip(fruit, search.classes(fruit), strict=True))
    names = sorted(set(named.values()) - {""})
    positions = {name: position for position, name in enumerate(names)} if len(names) > 1 else {}
    examples = []
    for number, view in enumerate(search.views):
        ids, classes = np.zeros(view.examples.shape, np.uint16), [-1]
        for find in reversed([find for find in finds if find.view == number]):
            classes += [positions.get(named[find], -1)] if is_fruit(find) else []
            ids[find.patch.window][find.patch.pixels] = len(classes) - 1 if is_fruit(find) else UNKNOWN
        frame = rescale(view.frame, zoom)
        ids = cv2.resize(ids, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        points = np.array([(r.x, r.y) for r in measure_regions(ids) if r.id != UNKNOWN], np.float32).reshape(-1, 2)
        examples.append(Example(frame, ids, points, view.background * zoom, np.array(classes)))
    return Material(training=examples, labels="examples", fruit_size=fruit_size, classes=list(positions))


def contrasts(search: Search) -> list[float]:
    """How far each example stands out from the pictures, by what the other examples teach."""
    found = []
    for example in search.examples[:12] if len(search.examples) > 1 else ():
        others = search.mean([other for other in search.examples if other is not example])
        scores = search.likeness(others, np.zeros(0, np.intp))
        middle, low = np.percentile(scores, [50, 16])  # Fruit swell the upper half, so the lower gives the spread.
        found.append(float((scores[example.cells] @ example.shares - middle) / max(middle - low, 1e-6)))
    return found


def doubts(search: Search, finds: Sequence[Find]) -> list[str]:
    """Why the result may be wrong, in sentences for the user. None if nothing speaks against it."""
    fruit, said = [find for find in finds if is_fruit(find)], []
    weak = [contrast < LEAST_CONTRAST for contrast in contrasts(search)]
    cover = sum(find.patch.pixels.sum() for find in fruit) / sum(view.examples.size for view in search.views)
    unsure, mend = len(finds) - len(fruit), "Mark what is not fruit as background"
    if len(search.examples) < 3:
        said.append("One or two examples cannot be checked against each other. Give five or more.")
    elif np.mean(weak) > 0.3:
        problem = f"{sum(weak)} of {len(weak)} examples hardly stand out, so leaves may be counted"
        said.append(f"{problem}. Click in the middle of clear fruit.")
    if cover > MOST_COVER:
        said.append(f"It took {cover:.0%} of the pictures for fruit. {mend}.")
    if unsure > MOST_DOUBTFUL * len(fruit):
        said.append(f"It was sure of {len(fruit)} fruit and unsure of {unsure} more. {mend}, and add examples.")
    if len(fruit) < min(2 * len(search.examples), 20):
        said.append(f"It found only {len(fruit)} fruit to learn from. Give more pictures.")
    return said


def picture(views: Sequence[View], finds: Sequence[Find]) -> Frame:
    """The views with the most finds, outlined: examples yellow, fruit cyan, and what was left unknown magenta."""
    weight = np.bincount([f.view for f in finds], [1 + 1000 * bool(f.example) for f in finds], minlength=len(views))
    shown = np.argsort(-weight, kind="stable")[:PANELS]
    columns = min(COLUMNS, len(shown))
    sheet = np.zeros((math.ceil(len(shown) / columns) * PANEL, columns * PANEL, 3), np.uint8)
    for place, number in enumerate(shown):
        frame = views[number].frame.copy()
        for find in (find for find in finds if find.view == number):
            colour = COLOURS["example" if find.example else "fruit" if is_fruit(find) else "unknown"]
            contours = cv2.findContours(find.patch.pixels.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(frame, contours[0], -1, colour, 2, offset=(find.patch.left, find.patch.top))
        for point in views[number].background.astype(int).tolist():
            cv2.drawMarker(frame, point, (255, 0, 0), cv2.MARKER_TILTED_CROSS, 16, 3)
        panel = rescale(frame, (PANEL - 4) / max(frame.shape[:2]))
        top, left = (PANEL * at for at in divmod(place, columns))
        sheet[top : top + panel.shape[0], left : left + panel.shape[1]] = panel
    return sheet
