import pytest
import torch

from vos import VosError
from vos.core.settings.base import LIGHT_BACKBONE
from vos.nn.device import Compute
from vos.nn.encoders import Description, PyramidEncoder, load_run
from vos.nn.layers import Branch, Layers

RESNET, DINO = "resnet18.a1_in1k", "vit_small_patch14_reg4_dinov2.lvd142m"
IMAGES = torch.rand(2, 3, 64, 96, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(
    ("about", "stride"),
    [
        (Description(branch=Branch(backbone=RESNET), head=8), 4),
        (Description(branch=Branch(backbone=RESNET, layers=(3,), dilate=True), colour=0), 8),
        (Description(branch=Branch(backbone=RESNET, layers=(3,), unstride=True), colour=0), 8),
        (Description(branch=Branch(backbone=DINO, layers=(1,))), 16),
    ],
)
@torch.no_grad()
def test_contract_unit_maps_that_survive_saving(about, stride, tmp_path):
    encoder = PyramidEncoder(about, stride=stride).eval()
    maps = encoder(IMAGES)
    assert maps.shape[2:] == (64 // stride, 96 // stride)
    torch.testing.assert_close(maps.norm(dim=1), torch.ones_like(maps[:, 0]))
    torch.testing.assert_close(encoder(IMAGES[1:]), maps[1:], atol=1e-4, rtol=0)
    encoder.save(tmp_path)
    assert torch.equal(load_run(str(tmp_path), stride=stride).eval()(IMAGES), maps)


@torch.no_grad()
def test_an_untrained_head_changes_nothing_even_in_training_mode():
    plain, headed = (PyramidEncoder(Description(branch=Branch(backbone=RESNET), head=head)) for head in (0, 8))
    assert torch.equal(headed.train()(IMAGES), plain.eval()(IMAGES))


def test_a_layer_that_is_not_there_is_named():
    with pytest.raises(VosError, match="from 0 to 4"):
        PyramidEncoder(Description(branch=Branch(backbone=RESNET, layers=(7,))))


@torch.no_grad()
def test_exported_layers_give_torchs_maps_without_calling_it():
    layers = Layers(Branch(backbone=LIGHT_BACKBONE)).eval()
    expected = layers(IMAGES[:1])
    layers.export(Compute.choose("cpu", "fp32"))
    layers.network = None
    assert [level.shape[-1] for level in expected] == [24, 12, 6, 3]
    torch.testing.assert_close(layers(IMAGES[:1]), expected, atol=1e-3, rtol=1e-3)
