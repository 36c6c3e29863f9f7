"""Where and at what precision networks run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from vos.core.errors import VosError
from vos.core.processes import local_rank
from vos.core.settings.base import Device, Precision
from vos.core.types import Frame

Network = TypeVar("Network", bound=torch.nn.Module)


@dataclass(frozen=True)
class Compute:
    """A device, and the type that heavy arithmetic runs in there."""

    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, device: Device = "auto", precision: Precision = "auto") -> "Compute":
        place = _device(device)
        reduced = precision == "bf16" or (precision == "auto" and _bf16_is_faster(place))
        return cls(place, torch.bfloat16 if reduced else torch.float32)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def freeze(self, network: Network) -> Network:
        """Prepare `network` in place for inference on this device and type, without autocast."""
        network.to(self.device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return network.eval().requires_grad_(False)

    def image(self, frame: Frame) -> torch.Tensor:
        """(H, W, 3) bytes to (1, 3, H, W) floats in [0, 1], channels last."""
        return torch.from_numpy(frame.copy()).to(self.device)[None].permute(0, 3, 1, 2).float().div_(255)


@contextmanager
def changing_shapes() -> Iterator[None]:
    """Disable cuDNN, which plans anew for each input shape. That takes longer than small inputs take to run."""
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    with torch.backends.cudnn.flags(enabled=False), sdpa_kernel(others):
        yield


@contextmanager
def sharing_threads(workers: int) -> Iterator[None]:
    """Give each of this many threads that start in the block an equal part of torch's CPU threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // workers))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _device(name: Device) -> torch.device:
    if name in ("auto", "cuda") and torch.cuda.is_available():
        return torch.device("cuda", local_rank() % torch.cuda.device_count())
    if name == "auto":
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise VosError(f"the device '{name}' is not available", "Use --device auto or --device cpu.") from error


def _bf16_is_faster(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Other CPUs emulate bf16, several times slower than fp32.
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
