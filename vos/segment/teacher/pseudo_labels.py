"""The teacher's proposals as training data for a frame model, and as warnings and a picture for the user."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from vos.core.types import Frame
from vos.segment.model import rescale
from vos.segment.samples import Sample, centroids, working_size
from vos.segment.targets import UNKNOWN
from vos.segment.task import TrainingData
from vos.segment.teacher.search import SURE, Proposal, Search
from vos.segment.teacher.views import View

LEAST_CONTRAST = 4.5
"""How far an example must stand out from the pictures, in standard deviations, when only the others are known."""
MOST_DOUBTFUL, MOST_COVER = 1.0, 0.4
"""Doubtful proposals for each sure one, and the share of the pictures that is fruit, beyond which the user is told."""
PANEL, COLUMNS, PANELS = 480, 4, 12
COLOURS = {"example": (255, 255, 0), "fruit": (0, 255, 255), "unknown": (255, 0, 255)}


def is_fruit(proposal: Proposal) -> bool:
    return bool(proposal.example) or proposal.score > SURE


def training_data(
    search: Search, proposals: Sequence[Proposal], scale: float, fruit_size: float | None
) -> TrainingData:
    """Sure proposals become fruit, and the rest are ignored. The views are the user's pictures times `scale`."""
    fruit = [proposal for proposal in proposals if is_fruit(proposal)]
    fruit_size = fruit_size or round(float(np.median([proposal.width for proposal in fruit])) / scale, 1)
    zoom = working_size(fruit_size) / fruit_size / scale
    named = dict(zip(fruit, search.classes(fruit), strict=True))
    names = sorted(set(named.values()) - {""})
    positions = {name: position for position, name in enumerate(names)} if len(names) > 1 else {}
    samples = []
    for number, view in enumerate(search.views):
        ids, classes = np.zeros(view.examples.shape, np.uint16), [-1]
        for proposal in reversed([proposal for proposal in proposals if proposal.view == number]):
            classes += [positions.get(named[proposal], -1)] if is_fruit(proposal) else []
            ids[proposal.patch.window][proposal.patch.pixels] = len(classes) - 1 if is_fruit(proposal) else UNKNOWN
        frame = rescale(view.frame, zoom)
        ids = cv2.resize(ids, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        samples.append(Sample(frame, ids, centroids(ids), view.background * zoom, np.array(classes)))
    return TrainingData(training=samples, labels="examples", fruit_size=fruit_size, classes=list(positions))


def contrasts(search: Search) -> list[float]:
    """How far each example stands out from the pictures, under a discriminant fitted to the other examples."""
    found = []
    for example in search.examples[:12] if len(search.examples) > 1 else ():
        others = search.mean([other for other in search.examples if other is not example])
        scores = search.discriminant(others, np.zeros(0, np.intp))
        middle, low = np.percentile(scores, [50, 16])  # Fruit skew the upper half, so the lower gives the spread.
        found.append(float((scores[example.cells] @ example.weights - middle) / max(middle - low, 1e-6)))
    return found


def doubts(search: Search, proposals: Sequence[Proposal]) -> list[str]:
    """Why the result may be wrong, in sentences for the user. Empty if there is no sign of it."""
    fruit, said = [proposal for proposal in proposals if is_fruit(proposal)], []
    weak = [contrast < LEAST_CONTRAST for contrast in contrasts(search)]
    cover = sum(proposal.patch.pixels.sum() for proposal in fruit) / sum(view.examples.size for view in search.views)
    unsure, mend = len(proposals) - len(fruit), "Mark what is not fruit as background"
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


def picture(views: Sequence[View], proposals: Sequence[Proposal]) -> Frame:
    """The views with the most proposals, outlined: examples yellow, fruit cyan, and what was left unknown magenta."""
    weights = [1 + 1000 * bool(proposal.example) for proposal in proposals]
    weight = np.bincount([proposal.view for proposal in proposals], weights, minlength=len(views))
    shown = np.argsort(-weight, kind="stable")[:PANELS]
    columns = min(COLUMNS, len(shown))
    sheet = np.zeros((math.ceil(len(shown) / columns) * PANEL, columns * PANEL, 3), np.uint8)
    for place, number in enumerate(shown):
        frame = views[number].frame.copy()
        for proposal in (proposal for proposal in proposals if proposal.view == number):
            colour = COLOURS["example" if proposal.example else "fruit" if is_fruit(proposal) else "unknown"]
            patch = proposal.patch
            contours = cv2.findContours(patch.pixels.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
            cv2.drawContours(frame, contours, -1, colour, 2, offset=(patch.left, patch.top))
        for point in views[number].background.astype(int).tolist():
            cv2.drawMarker(frame, point, (255, 0, 0), cv2.MARKER_TILTED_CROSS, 16, 3)
        panel = rescale(frame, (PANEL - 4) / max(frame.shape[:2]))
        top, left = (PANEL * at for at in divmod(place, columns))
        sheet[top : top + panel.shape[0], left : left + panel.shape[1]] = panel
    return sheet
