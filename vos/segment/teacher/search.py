"""Self-training from a few examples: score cells, outline the peaks, refit on the best outlines, and repeat."""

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
from vos.segment.teacher.discriminant import Discriminant
from vos.segment.teacher.views import PATCH, View

Outline = Callable[[NDArray[np.float64]], Iterable[tuple[Patch, float]]]
"""For (N, 2) points of one view: the outlines that they may mean, each with its expected IoU."""

ROUNDS = 6
LEAST_PEAK, MOST_PROMPTS = 0.25, 60
"""The least similarity at which a place is outlined, and how many a view and round."""
CLEAR, SURE, DOUBTFUL = 0.6, 0.5, 0.35
"""Score thresholds, where a typical fruit has 1: to refit the discriminant, to be labelled fruit, and to be ignored."""
EXAMPLES_SHARE = 0.2
"""The weight of the user's examples in the fruit's mean features, which stops it from drifting."""
SIZE_SPREAD, SIZE_BALANCE = 0.25, 0.7
"""Proposals within this log distance are of one size, and each is weighted by their number to minus this power."""
MOST_OVERLAP = 0.4
SMALL = 0.7
"""Outlines narrower than this share of the typical width lose score in proportion."""


@dataclass(eq=False)
class Proposal:
    """One outline that may be a fruit."""

    view: int
    patch: Patch
    cells: NDArray[np.intp]
    weights: NDArray[np.float32]
    """The weights of its feature cells, which sum to 1."""
    quality: float
    """From 0 to 1: how sure the outline is, and how well it fills an ellipse."""
    width: float
    example: int = 0
    """Its id in the view, if the user gave it."""
    score: float = 0


class Search:
    """Searches views for more fruit, given their `extract_features` and an outliner for each."""

    def __init__(self, views: Sequence[View], features: Tensor, outlines: Sequence[Outline]) -> None:
        self.views, self.features, self.outlines = views, features, outlines
        self.starts = np.cumsum([0] + [view.examples.size // PATCH**2 for view in views])
        self.examples = [
            self._proposal(number, tight_patch(view.examples == key), 1, int(key))
            for number, view in enumerate(views)
            for key in np.unique(view.examples[view.examples > 0])
        ]
        points = [self._cells(number, *view.background.astype(int).T[::-1]) for number, view in enumerate(views)]
        self.discriminant = Discriminant(features, np.concatenate(points))
        self.tried = np.zeros(len(features), bool)
        self.width = min(example.width for example in self.examples)
        """A typical fruit's width in pixels, as far as is known."""
        self.candidates: list[Proposal] = []
        self.proposals = list(self.examples)
        """The candidates that survive non-maximum suppression, the examples first and then by falling score."""

    def run(self, progress: Callable[[int, int], None]) -> list[Proposal]:
        given = fruit = self.mean(self.examples)
        taken = np.zeros(0, np.intp)
        for round_number in range(ROUNDS):
            scores = self.discriminant(fruit, taken)
            for number in range(len(self.views)):
                progress(round_number * len(self.views) + number, ROUNDS * len(self.views))
                self._propose(number, scores)
            self._rank(scores)
            clear = [proposal for proposal in self.proposals if proposal.example or proposal.score > CLEAR]
            fruit = torch.lerp(self._mean_over_sizes(clear), given, EXAMPLES_SHARE)
            possible = [proposal for proposal in self.proposals if proposal.example or proposal.score > DOUBTFUL]
            taken = np.unique(np.concatenate([proposal.cells for proposal in possible]))
        return possible

    def mean(self, proposals: Sequence[Proposal]) -> Tensor:
        """Their mean features."""
        cells = np.concatenate([proposal.cells for proposal in proposals])
        weights = np.concatenate([proposal.weights for proposal in proposals])
        return torch.from_numpy(weights) @ self.features[cells] / len(proposals)

    def classes(self, proposals: Sequence[Proposal]) -> list[str]:
        """For each proposal, the class of the example that is most like it."""
        own, given = (torch.stack([self.mean([proposal]) for proposal in some]) for some in (proposals, self.examples))
        middle = given.mean(dim=0)  # What all fruit share says nothing about classes.
        nearest = (F.normalize(own - middle) @ F.normalize(given - middle).T).argmax(dim=1)
        return [self.views[(one := self.examples[at]).view].classes.get(one.example, "") for at in nearest.tolist()]

    def _mean_over_sizes(self, proposals: Sequence[Proposal]) -> Tensor:
        """Mean features balanced over sizes, so that many far fruit do not hide the few near ones, which differ."""
        widths = torch.tensor([proposal.width for proposal in proposals]).log()
        alike = torch.exp(-0.5 * ((widths[:, None] - widths) / SIZE_SPREAD) ** 2).sum(dim=1)
        means = torch.stack([self.mean([proposal]) for proposal in proposals])
        return F.normalize(alike**-SIZE_BALANCE, p=1, dim=0) @ means

    def _propose(self, number: int, scores: NDArray[np.float32]) -> None:
        """Outline the peaks of similarity that no earlier round has tried or explained."""
        view, own = self.views[number], slice(*self.starts[number : number + 2])
        shape = view.examples.shape[0] // PATCH, view.examples.shape[1] // PATCH
        explained = np.zeros(view.examples.shape, np.float32)
        for proposal in self.proposals:
            if proposal.view == number and (proposal.example or proposal.score > SURE):
                explained[proposal.patch.window] += proposal.patch.pixels
        similarity, tried = scores[own].reshape(shape), self.tried[own].reshape(shape)
        left = similarity * ~tried * (cv2.resize(explained, shape[::-1], interpolation=cv2.INTER_AREA) < 0.3)
        peaks = np.argwhere((left > LEAST_PEAK) & (left >= cv2.dilate(left, np.ones((3, 3), np.uint8))))
        peaks = peaks[np.argsort(-left[tuple(peaks.T)])[:MOST_PROMPTS]]
        if not len(peaks):
            return
        tried[tuple(peaks.T)] = True
        fine = cv2.resize(similarity, view.examples.shape[::-1], interpolation=cv2.INTER_CUBIC) * (explained == 0)
        points = [np.add(cv2.minMaxLoc(fine[y : y + PATCH, x : x + PATCH])[3], (x, y)) for y, x in peaks * PATCH]
        refused = np.zeros(view.examples.shape, bool)
        refused[tuple(view.background.astype(int).T[::-1])] = True
        for patch, quality in self.outlines[number](np.array(points, float)):
            if patch.pixels.sum() >= 3 * PATCH and not refused[patch.window][patch.pixels].any():
                self.candidates.append(self._proposal(number, patch, quality))

    def _rank(self, scores: NDArray[np.float32]) -> None:
        """Score every candidate, and keep the best of those that overlap."""
        for proposal in self.examples + self.candidates:
            similarity = float(scores[proposal.cells] @ proposal.weights)
            proposal.score = similarity * proposal.quality * min(1, proposal.width / self.width / SMALL)
        covered = [np.zeros(view.examples.shape, bool) for view in self.views]
        self.proposals = []
        for proposal in self.examples + sorted(self.candidates, key=lambda proposal: -proposal.score):
            under = covered[proposal.view][proposal.patch.window]
            if proposal.example or under[proposal.patch.pixels].mean() < MOST_OVERLAP:
                under |= proposal.patch.pixels
                self.proposals.append(proposal)
        ranked = sorted(self.proposals, key=lambda proposal: -proposal.score)
        best = np.mean([proposal.score for proposal in ranked[: 2 * len(self.examples)]])
        typical = [proposal for proposal in ranked if proposal.score >= best / 2] or ranked[:1]
        unit, self.width = max(fmean(f.score for f in typical), 1e-3), float(np.median([f.width for f in typical]))
        for proposal in self.proposals:
            proposal.score /= unit

    def _proposal(self, number: int, patch: Patch, quality: float, example: int = 0) -> Proposal:
        rows, columns = np.nonzero(patch.pixels)
        cells, areas = np.unique(self._cells(number, rows + patch.top, columns + patch.left), return_counts=True)
        weights = np.square(areas, dtype=np.float32)  # Cells on the rim mostly show something else.
        ellipse = 4 * math.pi * math.sqrt(np.linalg.det(np.cov(columns, rows, bias=True) + np.eye(2) / 12))
        quality, width = max(quality, 0) ** 1.5 * len(rows) / ellipse, 2 * math.sqrt(len(rows) / math.pi)
        return Proposal(number, patch, cells, weights / weights.sum(), quality, width, example)

    def _cells(self, number: int, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.intp]:
        return self.starts[number] + rows // PATCH * (self.views[number].examples.shape[1] // PATCH) + columns // PATCH


def tight_patch(pixels: NDArray[np.bool_], top: int = 0, left: int = 0) -> Patch:
    """The pixels cut down to their box."""
    x, y, width, height = cv2.boundingRect(pixels.view(np.uint8))
    return Patch(top + y, left + x, pixels[y : y + height, x : x + width].copy())
