"""From a few examples to the rest: score places, outline the likeliest, learn from the best outlines, and repeat."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from vos.io.labels.patch import Patch
from vos.segment.teacher.likeness import Likeness
from vos.segment.teacher.views import PATCH, View

Outline = Callable[[NDArray[np.float64]], Iterable[tuple[Patch, float]]]
"""For (N, 2) points of one view: the outlines that they may mean, each with its expected IoU."""

ROUNDS = 6
WORTH_OUTLINING, MOST_PROMPTS = 0.25, 60
"""The least likeness at which a place is outlined, and how many a view and round."""
CLEAR, SURE, DOUBTFUL = 0.6, 0.5, 0.35
"""Scores, where a typical fruit has 1: it teaches the teacher, it is taken for fruit, and it is left unknown."""
EXAMPLES_SHARE = 0.2
"""What the user's examples keep of the fruit's mean, so that it cannot drift away from them."""
SIZE_SPREAD, SIZE_BALANCE = 0.25, 0.7
"""Finds within this logarithmic distance are of one size, and each counts less by this power of their number."""
MOST_OVERLAP = 0.4
SMALL = 0.7
"""Outlines narrower than this share of the typical width lose score in proportion."""


@dataclass(eq=False)
class Find:
    """One outline that may be a fruit."""

    view: int
    patch: Patch
    cells: NDArray[np.intp]
    shares: NDArray[np.float32]
    """How much each of its feature cells counts. They sum to 1."""
    shape: float
    """From 0 to 1: how sure the outline is, and how well it fills an ellipse."""
    width: float
    example: int = 0
    """Its id in the view, if the user gave it."""
    score: float = 0


class Search:
    """The finds in some views. `features` are those of `likeness.describe`, and `outlines` has one for each view."""

    def __init__(self, views: Sequence[View], features: Tensor, outlines: Sequence[Outline]) -> None:
        self.views, self.features, self.outlines = views, features, outlines
        self.starts = np.cumsum([0] + [view.examples.size // PATCH**2 for view in views])
        self.examples = [
            self._find(number, tight_patch(view.examples == key), 1, int(key))
            for number, view in enumerate(views)
            for key in np.unique(view.examples[view.examples > 0])
        ]
        points = [self._cells(number, *view.background.astype(int).T[::-1]) for number, view in enumerate(views)]
        self.likeness = Likeness(features, np.concatenate(points))
        self.tried = np.zeros(len(features), bool)
        self.width = min(example.width for example in self.examples)
        """A typical fruit's, as far as is known."""
        self.candidates: list[Find] = []
        self.finds = list(self.examples)
        """Those that do not overlap, the examples first and then by falling score."""

    def run(self, progress: Callable[[int, int], None]) -> list[Find]:
        given = fruit = self.mean(self.examples)
        taken = np.zeros(0, np.intp)
        for turn in range(ROUNDS):
            scores = self.likeness(fruit, taken)
            for number in range(len(self.views)):
                progress(turn * len(self.views) + number, ROUNDS * len(self.views))
                self._propose(number, scores)
            self._rank(scores)
            clear = [find for find in self.finds if find.example or find.score > CLEAR]
            fruit = torch.lerp(self._mean_over_sizes(clear), given, EXAMPLES_SHARE)
            possible = [find for find in self.finds if find.example or find.score > DOUBTFUL]
            taken = np.unique(np.concatenate([find.cells for find in possible]))
        return possible

    def mean(self, finds: Sequence[Find]) -> Tensor:
        """Their mean features."""
        cells, shares = (np.concatenate(parts) for parts in zip(*((f.cells, f.shares) for f in finds), strict=True))
        return torch.from_numpy(shares) @ self.features[cells] / len(finds)

    def classes(self, finds: Sequence[Find]) -> list[str]:
        """For each find, the class of the example that is most like it."""
        own, given = (torch.stack([self.mean([find]) for find in some]) for some in (finds, self.examples))
        middle = given.mean(dim=0)  # What all fruit share says nothing about classes.
        nearest = (F.normalize(own - middle) @ F.normalize(given - middle).T).argmax(dim=1)
        return [self.views[(one := self.examples[at]).view].classes.get(one.example, "") for at in nearest.tolist()]

    def _mean_over_sizes(self, finds: Sequence[Find]) -> Tensor:
        """Rare sizes count more, so that many far fruit lead on to the few near ones, which look otherwise."""
        widths = torch.tensor([find.width for find in finds]).log()
        alike = torch.exp(-0.5 * ((widths[:, None] - widths) / SIZE_SPREAD) ** 2).sum(dim=1)
        return F.normalize(alike**-SIZE_BALANCE, p=1, dim=0) @ torch.stack([self.mean([find]) for find in finds])

    def _propose(self, number: int, scores: NDArray[np.float32]) -> None:
        """Outline the peaks of likeness that no earlier round has tried or explained."""
        view, own = self.views[number], slice(*self.starts[number : number + 2])
        shape = view.examples.shape[0] // PATCH, view.examples.shape[1] // PATCH
        explained = np.zeros(view.examples.shape, np.float32)
        for find in self.finds:
            if find.view == number and (find.example or find.score > SURE):
                explained[find.patch.window] += find.patch.pixels
        likeness, tried = scores[own].reshape(shape), self.tried[own].reshape(shape)
        left = likeness * ~tried * (cv2.resize(explained, shape[::-1], interpolation=cv2.INTER_AREA) < 0.3)
        peaks = np.argwhere((left > WORTH_OUTLINING) & (left >= cv2.dilate(left, np.ones((3, 3), np.uint8))))
        peaks = peaks[np.argsort(-left[tuple(peaks.T)])[:MOST_PROMPTS]]
        if not len(peaks):
            return
        tried[tuple(peaks.T)] = True
        fine = cv2.resize(likeness, view.examples.shape[::-1], interpolation=cv2.INTER_CUBIC) * (explained == 0)
        points = [np.add(cv2.minMaxLoc(fine[y : y + PATCH, x : x + PATCH])[3], (x, y)) for y, x in peaks * PATCH]
        refused = np.zeros(view.examples.shape, bool)
        refused[tuple(view.background.astype(int).T[::-1])] = True
        for patch, quality in self.outlines[number](np.array(points, float)):
            if patch.pixels.sum() >= 3 * PATCH and not refused[patch.window][patch.pixels].any():
                self.candidates.append(self._find(number, patch, quality))

    def _rank(self, scores: NDArray[np.float32]) -> None:
        """Score every candidate, and keep the best of those that overlap."""
        for find in self.examples + self.candidates:
            find.score = float(scores[find.cells] @ find.shares) * find.shape * min(1, find.width / self.width / SMALL)
        covered = [np.zeros(view.examples.shape, bool) for view in self.views]
        self.finds = []
        for find in self.examples + sorted(self.candidates, key=lambda find: -find.score):
            under = covered[find.view][find.patch.window]
            if find.example or under[find.patch.pixels].mean() < MOST_OVERLAP:
                under |= find.patch.pixels
                self.finds.append(find)
        ranked = sorted(self.finds, key=lambda find: -find.score)
        best = np.mean([find.score for find in ranked[: 2 * len(self.examples)]])
        typical = [find for find in ranked if find.score >= best / 2] or ranked[:1]
        unit, self.width = max(fmean(f.score for f in typical), 1e-3), float(np.median([f.width for f in typical]))
        for find in self.finds:
            find.score /= unit

    def _find(self, number: int, patch: Patch, quality: float, example: int = 0) -> Find:
        rows, columns = np.nonzero(patch.pixels)
        cells, areas = np.unique(self._cells(number, rows + patch.top, columns + patch.left), return_counts=True)
        shares = np.square(areas, dtype=np.float32)  # Cells on the rim mostly show something else.
        ellipse = 4 * math.pi * math.sqrt(np.linalg.det(np.cov(columns, rows, bias=True) + np.eye(2) / 12))
        shape, width = max(quality, 0) ** 1.5 * len(rows) / ellipse, 2 * math.sqrt(len(rows) / math.pi)
        return Find(number, patch, cells, shares / shares.sum(), shape, width, example)

    def _cells(self, number: int, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.intp]:
        return self.starts[number] + rows // PATCH * (self.views[number].examples.shape[1] // PATCH) + columns // PATCH


def tight_patch(pixels: NDArray[np.bool_], top: int = 0, left: int = 0) -> Patch:
    """The pixels cut down to their box."""
    x, y, width, height = cv2.boundingRect(pixels.view(np.uint8))
    return Patch(top + y, left + x, pixels[y : y + height, x : x + width].copy())
