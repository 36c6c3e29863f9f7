"""The outline cycle, our default objective.

The `fast` tracker propagates an episode's masks away from its first frame and back. Wherever the cycle closes, the
refiner is trained to turn the tracker's mask into the true one.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vos.nn.refiner import FIRST_PICTURE, HISTORY, PICTURE, Refiner
from vos.pretrain.clips import Clip, ClipPool
from vos.pretrain.episodes import Episode, make_episode

TrackEpisode = Callable[[Episode], Tensor]
"""Tracks an episode, and returns its (n, SIDE, SIDE, CHANNELS + 1) close-ups at the returns, each with its truth."""

STEPS_AN_EPISODE = 24
CLOSEUPS_AN_EPISODE = 224
REPLAYED = 24
"""Tracking costs far more than a step, so each batch is drawn from this many of the latest episodes."""
TINTING = 0.1
STALE = 0.08
"""The share of close-ups given another's first frame, to imitate fruit that have changed beyond recognition."""


def episode_samples(clip: Clip, track: TrackEpisode, random: np.random.Generator) -> Tensor:
    """The close-ups of an episode made from `clip`. Now and then one has no objects in sight, and another is made."""
    while not len(closeups := track(make_episode(clip, random))):
        pass
    return closeups


class OutlineCycle(nn.Module):
    """Trains the refiner from a replay buffer of episodes. A batch holds only the newest episode's key."""

    def __init__(self, refiner: Refiner, pool: ClipPool, track: TrackEpisode, *, batch: int) -> None:
        super().__init__()
        self.refiner, self._pool, self._track, self._batch = refiner, pool, track, batch
        self._episodes: dict[tuple[int, int, int], tuple[Tensor, ...]] = {}

    def sample(self, seed: int, step: int, rank: int) -> dict[str, Tensor]:
        """Waits for the step's video to be decoded."""
        newest = step // STEPS_AN_EPISODE
        self._pool.clips(seed, rank, range(max(0, newest - 1), newest + 1))
        return {"key": torch.tensor([seed, rank, newest])}

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        seed, rank, newest = batch["key"].tolist()
        keys = [(seed, rank, number) for number in range(max(0, newest + 1 - REPLAYED), newest + 1)]
        self._episodes = {key: self._episodes.get(key) or self._make_samples(key) for key in keys}
        samples = [sample for episode in self._episodes.values() for sample in episode]
        chosen = [samples[index] for index in torch.randint(len(samples), (self._batch,)).tolist()]
        closeups = _augment(torch.stack(chosen).to(batch["key"].device))
        logits, truth = self.refiner(closeups[..., :-1]), closeups[..., -1] / 255
        probability = logits.sigmoid()
        shared = (probability * truth).sum((1, 2))
        # Each object counts alike in J&F, however small.
        overlap = (shared + 3) / ((probability + truth).sum((1, 2)) - shared + 3)
        return {"pixels": 3 * F.binary_cross_entropy_with_logits(logits, truth), "overlap": 1 - overlap.mean()}

    def _make_samples(self, key: tuple[int, int, int]) -> tuple[Tensor, ...]:
        random = np.random.default_rng([*key, 2])
        clip = self._pool.clip(key)
        with torch.autocast(self.refiner.out.weight.device.type, enabled=False):
            closeups = episode_samples(clip, self._track, random)
        return closeups[random.permutation(len(closeups))[:CLOSEUPS_AN_EPISODE]].unbind()


def _augment(closeups: Tensor) -> Tensor:
    """Turn, mirror and tint a batch, so that no direction or colour is learnt."""
    turns, mirror = torch.randint(4, (2,)).tolist()
    closeups = closeups.rot90(turns, (1, 2))
    closeups = (closeups.flip(2) if mirror % 2 else closeups).contiguous()
    mixing = TINTING * torch.randn(len(closeups), 3, 3)
    mixing = (torch.eye(3) + mixing - mixing.mean(1, keepdim=True)).to(closeups.device)
    for channels in PICTURE, FIRST_PICTURE:
        pixels = closeups[..., channels]
        pixels.copy_((pixels.flatten(1, 2).float() @ mixing).clamp(0, 255).view_as(pixels))
    stale = round(STALE * len(closeups))
    first_frame = closeups[..., FIRST_PICTURE.start : HISTORY]
    first_frame[:stale] = first_frame[stale : 2 * stale]
    return closeups
