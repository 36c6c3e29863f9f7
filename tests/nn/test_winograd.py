import pytest
import torch
from torch import nn

from vos.nn.winograd import WinogradConv, use_winograd


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 7, 13), (1, 70, 64)])
@torch.no_grad()
def test_a_network_gives_the_same_maps(shape):
    torch.manual_seed(0)
    others = [{"stride": 2, "padding": 1}, {"dilation": 2, "padding": 2}, {"padding": 1, "padding_mode": "replicate"}]
    network = nn.Sequential(
        nn.Sequential(nn.Conv2d(64, 72, 3, padding=1, bias=False)),
        *(nn.Conv2d(72, 72, 3, bias=False, **options) for options in others),
    )
    maps = torch.randn(shape[0], 64, *shape[1:])
    expected = network(maps)
    use_winograd(network)
    assert isinstance(network[0][0], WinogradConv)
    torch.testing.assert_close(network(maps), expected, atol=1e-4, rtol=0)
