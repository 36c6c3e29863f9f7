import cv2
import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import default_collate

from vos.core.settings.pretrain import PretrainSettings
from vos.io.synthetic import orchard_clip
from vos.nn.maps import unit
from vos.pretrain.clips import Clip
from vos.pretrain.task import build_objective
from vos.pretrain.timecycle import TimeCycle
from vos.pretrain.walk import RandomWalk

CLIP = Clip([frame for frame, _ in orchard_clip(frames=4, size=(256, 288), fruit=6)], np.zeros((4, 2)))


class Small(nn.Module):
    stride = 8

    def __init__(self):
        super().__init__()
        self.convolution = nn.Conv2d(3, 24, 16, stride=8, padding=4, bias=False)

    def forward(self, images):
        return unit(self.convolution(images - 0.5))


def descend(objective, batches, steps, rate):
    optimizer, totals = torch.optim.Adam(objective.parameters(), rate), []
    for _ in range(steps):
        optimizer.zero_grad()
        (total := sum(objective(batches()).values())).backward()
        optimizer.step()
        totals.append(total.item())
    return totals


@pytest.mark.parametrize("name", ["timecycle", "walk"])
def test_contract_the_losses_train_the_encoder(name):
    torch.manual_seed(0)
    encoder, random = Small(), np.random.default_rng(0)
    objective = build_objective(encoder, PretrainSettings(objective=name, edge_dropout=0))
    batch = default_collate([objective.sample(CLIP, random) for _ in range(2)])
    totals = descend(objective, lambda: batch, 12, 2e-3)
    assert totals[-1] < 0.95 * totals[0]
    assert encoder.convolution.weight.grad.abs().sum() > 0


def test_timecycle_learns_to_follow_a_patch_with_known_motion():
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    objective = TimeCycle(Small(), temperature=0.05, frames=2, side=64, patch=24)

    def moving(shift):
        texture = cv2.resize(random.integers(256, size=(6, 6, 3), dtype=np.uint8), (96, 96))
        x, y = 16 + shift
        return objective.sample(Clip([texture[y : y + 64, x : x + 64], texture[16:80, 16:80]], None), random)

    @torch.no_grad()
    def error(batch, shifts):
        found = objective.track(objective.encode(batch["patch"]), objective.encode(batch["frames"][:, 0]))[0]
        truth = batch["pose"][:, :2] - torch.from_numpy(shifts) / 32
        return 32 * (found[:, :2] - truth).norm(dim=1).median().item()

    shifts = random.choice([-8, 8], (64, 2))
    test = default_collate([moving(shift) for shift in shifts])
    before = error(test, shifts)
    descend(objective, lambda: default_collate([moving(random.integers(-8, 9, 2)) for _ in range(16)]), 200, 3e-3)
    assert error(test, shifts) < min(5, before / 2)  # Standing still would be 11 pixels off.


def test_a_walk_that_goes_by_position_pays_for_the_moved_copy():
    class Position(nn.Module):
        stride = 8

        def forward(self, images):
            return torch.eye(256).view(1, 256, 16, 16).expand(len(images), -1, -1, -1)

    objective = RandomWalk(Position(), temperature=0.05, frames=3, edge_dropout=0, side=128)
    random = np.random.default_rng(0)
    batch = default_collate([objective.sample(CLIP, random) for _ in range(4)])
    assert objective(batch)["walk"] > 1
    assert objective(batch | {"warp": torch.eye(2, 3).expand(4, 2, 3)})["walk"] < 0.01
