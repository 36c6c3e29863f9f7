from pathlib import Path

import numpy as np
import pytest
import timm
import torch

import vos
from vos.core.errors import VosError
from vos.nn.device import Compute
from vos.segment.decoders import DECODERS
from vos.segment.network import Architecture, FrameNetwork
from vos.segment.tiling import run_tiled

CPU = Compute.choose("cpu", "fp32")


def build(**changes):
    torch.manual_seed(0)
    values = {"network": "unet", "encoder": "test_resnet", "stride": 16, "dilated": False, "width": 4, "crop": 64}
    return FrameNetwork(Architecture(**values | changes))


@pytest.mark.parametrize("network", DECODERS)
@pytest.mark.parametrize(
    "encoder",
    [{}, {"stride": 32, "dilated": True}, {"encoder": "test_convnext"}, {"encoder": "test_vit"}],
    ids=["resnet", "dilated", "convnext", "vit"],
)
def test_every_decoder_trains_and_predicts_on_every_kind_of_encoder(network, encoder):
    model = build(network=network, **encoder)
    maps = model(torch.rand(2, 3, 64, 64))
    maps.sum().backward()
    assert maps.shape == (2, 4, 32, 32)
    assert all(parameter.grad is not None for parameter in model.decoder.parameters())
    for size, cells in {(1, 3): (1, 2), (71, 130): (36, 65)}.items():
        found = run_tiled(model.eval(), np.zeros((*size, 3), np.uint8), CPU)
        assert found.shape == (4, *cells)
        assert np.isfinite(found).all()


@pytest.mark.parametrize(
    "changes",
    [{"network": name} for name in DECODERS]
    + [{"encoder": "test_vit"}, {"encoder": "test_convnext", "network": "fpn"}],
    ids=str,
)
def test_onnx_runtime_gives_what_torch_gives_at_another_size(changes):
    model = build(**changes).eval()
    assert model.exported is not model
    frame = np.random.default_rng(0).integers(256, size=(91, 150, 3), dtype=np.uint8)
    np.testing.assert_allclose(run_tiled(model, frame, CPU, exported=True), run_tiled(model, frame, CPU), atol=1e-4)


def test_stages_past_the_stride_are_dropped_and_their_stored_weights_ignored():
    model = build(encoder="mobilenetv4_conv_small")
    whole = timm.create_model("mobilenetv4_conv_small", features_only=True).state_dict(prefix="encoder.")
    assert len(model.encoder.blocks) == 3
    model.load_state_dict(model.state_dict() | whole)


@pytest.mark.parametrize("network", DECODERS)
def test_tiles_leave_no_seam(network):
    model = build(network=network).eval()
    frame = np.random.default_rng(0).integers(256, size=(330, 610, 3), dtype=np.uint8)
    whole, tiled = (run_tiled(model, frame, CPU, tile=tile)[0, :-24, :-24] for tile in (1024, 256))
    # A cut would show as a step in the difference, as large as the map's own contrast.
    steps = [np.abs(np.diff(whole - tiled, axis=axis)).max() for axis in (0, 1)]
    assert max(steps) < 0.15 * np.ptp(whole)
    assert np.abs(whole - tiled).mean() < 0.02 * np.ptp(whole)


def test_flips_make_the_outputs_mirror_with_the_picture():
    model = build().eval()
    frame = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
    plain, mirrored = (run_tiled(model, picture, CPU, flips=True) for picture in (frame, frame[:, ::-1]))
    np.testing.assert_allclose(mirrored[..., ::-1], plain * np.array([1, 1, -1, 1])[:, None, None], atol=1e-4)


def test_an_encoder_that_cannot_be_dilated_is_named():
    with pytest.raises(VosError, match=r"test_vit.*--no-dilated"):
        build(encoder="test_vit", dilated=True)


def test_the_four_turns_are_the_four_mirrorings_that_flips_average():
    model = vos.FrameModel(Path(__file__).parents[1] / "fixtures" / "segmenter-format-1", precision="fp32")
    frame = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
    turns = [model.maps(frame, turn=turn).offsets for turn in range(4)]
    assert not np.array_equal(turns[0], turns[1])
    np.testing.assert_allclose(np.mean(turns, axis=0), model.maps(frame, flips=True).offsets, atol=1e-3)


def test_frozen_layers_depthwise_filters_and_statistics_stay_while_the_rest_learns():
    model = build(encoder="mobilenetv3_large_100", network="fpn")
    model.freeze(4)
    before = {name: value.clone() for name, value in model.encoder.state_dict().items()}
    model.train()(torch.rand(2, 3, 64, 64)).sum().backward()
    learning = {name for name, value in model.encoder.named_parameters() if value.grad is not None}
    assert {name.split(".")[1] for name in learning} == {"2", "3", "4"}
    assert not any("conv_dw" in name for name in learning)
    assert all(torch.equal(value, before[name]) for name, value in model.encoder.state_dict().items())
    assert model.decoder.training
