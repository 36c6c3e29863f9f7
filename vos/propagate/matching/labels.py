"""Soft labels on a view's cells. A cell keeps only its likeliest objects, so their number hardly matters."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from scipy.ndimage import find_objects
from torch import Tensor

from vos.core.types import Mask, Probability
from vos.propagate.matching.view import View

SLOTS = 3


class Labels(NamedTuple):
    ids: Tensor
    """(N, SLOTS) users' ids; 0 in an empty slot."""
    shares: Tensor
    """(N, SLOTS); what is left of 1 is background."""

    @classmethod
    def empty(cls, cells: int, device: torch.device) -> "Labels":
        return cls(torch.zeros(cells, SLOTS, dtype=torch.long, device=device), torch.zeros(cells, SLOTS, device=device))

    @classmethod
    def tally(cls, cells: int, where: Tensor, ids: Tensor, votes: Tensor) -> "Labels":
        """Add up (n, V) `votes` for (n, V) `ids` in the cells `where`."""
        labels = cls.empty(cells, ids.device)
        votes = votes * (ids > 0)
        voted = (votes.sum(1) > 1e-3).nonzero()[:, 0]
        where, ids, votes = where[voted], ids[voted], votes[voted]
        if len(voted):
            present = torch.bincount(ids.flatten()) > 0
            channel, names = present.cumsum(0) - 1, torch.nn.functional.pad(present.nonzero()[:, 0], (0, SLOTS))
            shares, best = votes.new_zeros(len(ids), len(names)).scatter_add_(1, channel[ids], votes).topk(SLOTS)
            labels.ids[where], labels.shares[where] = names[best] * (shares > 0), shares
        return labels

    @classmethod
    def from_mask(cls, mask: Mask, view: View, device: torch.device) -> "Labels":
        """Each object's share of each cell's area."""
        side = int(np.clip(np.ceil(view.cell.max()), 4, 8))
        crop = mask[view.top : view.bottom, view.left : view.right].astype(np.uint16)
        fine = cv2.resize(crop, (view.columns * side, view.rows * side), interpolation=cv2.INTER_NEAREST_EXACT)
        samples = fine.reshape(view.rows, side, view.columns, side).transpose(0, 2, 1, 3).reshape(-1, side * side)
        where = np.flatnonzero(samples.any(1))
        ids = torch.from_numpy(samples[where].astype(np.int64)).to(device)
        votes = torch.full(ids.shape, 1 / side**2, device=device)
        return cls.tally(len(samples), torch.from_numpy(where).to(device), ids, votes)

    @classmethod
    def sampled(cls, mask: Mask, view: View, device: torch.device) -> "Labels":
        """The mask interpolated at each cell's centre, as CRW's code does."""
        places = view.centres() - 0.5
        corners = np.floor(places)[:, None] + np.array([(0, 0), (1, 0), (0, 1), (1, 1)])  # (N, 4, 2)
        votes = torch.from_numpy((1 - np.abs(corners - places[:, None])).prod(2)).float().to(device)
        x, y = np.moveaxis(corners.clip(0, np.array(mask.shape[::-1]) - 1).astype(int), -1, 0)
        ids = torch.from_numpy(mask[y, x].astype(np.int64)).to(device)
        return cls.tally(len(ids), torch.arange(len(ids), device=device), ids, votes)

    def occupied(self) -> Tensor:
        """The cells in which any object has a share."""
        return self.shares.sum(1).nonzero()[:, 0]

    def only(self, ids: Collection[int]) -> "Labels":
        """A copy without the other objects."""
        kept = torch.isin(self.ids, self.ids.new_tensor(list(ids)))
        return Labels(self.ids * kept, self.shares * kept)

    def balanced_sample(self, count: int, *, seed: int = 0) -> Tensor:
        """Random cells, of which objects have a fair part however small they are."""
        share = self.shares.sum(1).cpu()
        weights = 1 + 0.4 * share * ((1 - share).sum() / (share.sum() + 1e-6)).clamp(0, 30)
        return torch.multinomial(weights, count, replacement=True, generator=torch.Generator().manual_seed(seed))

    def maps(self, view: View) -> Iterator[tuple[int, tuple[slice, slice], Probability]]:
        """Each object's id, the cells round it, and its share of them."""
        ids, shares = (part.cpu().numpy().reshape(view.rows, view.columns, SLOTS) for part in self)
        for number, found in enumerate(find_objects(np.where(shares > 0.05, ids, 0)), 1):
            if found is not None:
                rows, columns = (slice(max(0, span.start - 2), span.stop + 2) for span in found[:2])
                own = shares[rows, columns] * (ids[rows, columns] == number)
                yield number, (rows, columns), own @ np.ones(SLOTS, np.float32)
