import cv2
import numpy as np
import pytest
import torch

from vos.core.settings.fuse import FuseSettings
from vos.core.types import Evidence
from vos.fuse.fusers import KIND, NetworkFuser, WeightedMean
from vos.fuse.network import FusionNetwork
from vos.fuse.task import build_task, cut_crops
from vos.nn.device import Compute
from vos.nn.weights import save_model
from vos.training import fit

CPU = Compute.choose("cpu", "fp32")


def evidence(static, temporal, given=0.0):
    static, temporal = np.float32(static), np.float32(temporal)
    return Evidence(np.zeros((*static.shape, 3), np.uint8), static, static, temporal, temporal, static * 0 + given)


@pytest.fixture(params=["mean", "network"])
def fuser(request, tmp_path):
    save_model(tmp_path, KIND, {"width": 16}, FusionNetwork(16).state_dict())
    return WeightedMean() if request.param == "mean" else NetworkFuser(tmp_path, CPU)


@pytest.mark.parametrize("size", [(1, 1), (37, 201), (64, 128)])
def test_contract_any_size_and_a_start_at_the_weighted_mean(fuser, size):
    static, temporal = np.random.default_rng(0).random((2, *size))
    fused = fuser(evidence(static, temporal))
    assert (fused.shape, fused.dtype) == (size, np.float32)
    assert 0 <= fused.min() <= fused.max() <= 1
    assert np.array_equal(fused > 0.5, 0.6 * static + 0.4 * temporal > 0.5)


def test_larger_fruit_are_fused_at_the_width_that_was_learnt(tmp_path):
    torch.manual_seed(0)
    network = FusionNetwork(16)
    torch.nn.init.normal_(network.mix[-1].weight)
    save_model(tmp_path, KIND, {"width": 16, "fruit_size": 20}, network.state_dict())
    maps = np.random.default_rng(0).random((2, 40, 60))
    usual = NetworkFuser(tmp_path, CPU, fruit_size=20)(evidence(*maps))
    doubled = NetworkFuser(tmp_path, CPU, fruit_size=40)(evidence(*np.kron(maps, np.ones((2, 2)))))
    np.testing.assert_allclose(doubled, cv2.resize(usual, (120, 80)), atol=1e-5)


def test_the_network_learns_when_to_trust_which_source(tmp_path):
    random = np.random.default_rng(0)

    def example(given):
        static, temporal = np.kron(random.random((2, 8, 8)) > 0.5, np.ones((16, 16)))
        return evidence(static, temporal, given), np.uint8(temporal if given else static)

    crops = torch.cat([cut_crops(*example(number % 2), random)[:1] for number in range(24)])
    settings = FuseSettings(steps=60, batch=2, width=16, probes=1, device="cpu")
    fit(lambda compute: build_task(crops[4:], crops[:4], settings, compute), settings, tmp_path, inputs={})
    for inputs, truth in (example(0), example(1)):
        assert ((NetworkFuser(tmp_path, CPU)(inputs) > 0.5) == truth).mean() > 0.95
