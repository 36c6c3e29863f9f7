"""Quicker 3×3 convolutions for frozen networks on a CPU without bf16."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# F(4×4, 3×3) of Lavin and Gray 2016: the transforms of a 6×6 input tile, of the kernel, and back to 4×4 outputs.
_INPUT = torch.tensor(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = torch.tensor([[6.0, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = torch.tensor([[1.0, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
_OUTPUT_2D = torch.kron(_OUTPUT, _OUTPUT)

LEAST_CHANNELS = 64
"""With fewer, the transforms cost more than they save."""
CELLS_AT_ONCE = 2048
"""Rows are taken in strips of about this many cells, which stay in the cache."""


class WinogradConv(nn.Module):
    """A padded 3×3 convolution in a quarter of the multiplications. Results differ only by rounding."""

    kernel: Tensor

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        kernel = torch.einsum("ai,bj,ocij->baco", _KERNEL, _KERNEL, conv.weight.detach())
        self.register_buffer("kernel", kernel.flatten(0, 1).contiguous())  # (36, C, C')

    def forward(self, maps: Tensor) -> Tensor:
        batch, channels, height, width = maps.shape
        rows, columns = -(-height // 4), -(-width // 4)
        padded = F.pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 4 * columns + 1 - width, 1, 4 * rows + 1 - height))
        result = maps.new_empty(batch, rows, 4, columns, 4, self.kernel.shape[2])
        step = max(1, CELLS_AT_ONCE // (16 * columns))
        for picture, target in zip(padded, result, strict=True):
            for bands, part in zip(picture.flatten(1).unfold(0, 6, 4).mT.split(step), target.split(step), strict=True):
                tiles = (_INPUT @ bands).unflatten(2, (-1, channels)).unfold(2, 6, 4)  # (rows, 6, columns, C, 6)
                spectra = _INPUT @ tiles.permute(4, 1, 0, 2, 3).reshape(6, -1)
                products = torch.bmm(spectra.view(36, -1, channels), self.kernel)
                part.copy_(
                    (_OUTPUT_2D @ products.view(36, -1)).view(4, 4, len(part), columns, -1).permute(2, 1, 3, 0, 4)
                )
        return result.view(batch, 4 * rows, 4 * columns, -1)[:, :height, :width].permute(0, 3, 1, 2)


def use_winograd(network: nn.Module) -> None:
    """Swap the convolutions that gain by it. The network must be fp32 on the CPU, and can then only be run."""
    for name, layer in network.named_children():
        if _suits(layer):
            setattr(network, name, WinogradConv(layer))  # type: ignore[arg-type]
        else:
            use_winograd(layer)


def _suits(layer: nn.Module) -> bool:
    if type(layer) is not nn.Conv2d or layer.bias is not None or layer.in_channels < LEAST_CHANNELS:
        return False
    shape = layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups, layer.padding_mode
    return shape == ((3, 3), (1, 1), (1, 1), (1, 1), 1, "zeros")
