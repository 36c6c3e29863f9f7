"""A torch network as an ONNX graph, and that graph run by ONNX Runtime, which on a CPU is twice as quick."""

import io
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

OPSET = 18
Axes = Mapping[str, Mapping[int, str]]
"""For each input or output in turn, the names of its axes of any length."""


def to_onnx(network: nn.Module, example: Tensor, inputs: Axes, outputs: Axes) -> bytes:
    """Trace a network in eval mode. torch's newer exporter takes twenty times as long, which no command can spare."""
    file, axes = io.BytesIO(), {name: dict(named) for name, named in {**inputs, **outputs}.items()}
    names = {"input_names": list(inputs), "output_names": list(outputs), "dynamic_axes": axes}
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), torch.autocast("cpu", enabled=False):
        torch.onnx.export(network, (example,), file, dynamo=False, opset_version=OPSET, **names)  # type: ignore[arg-type]
    return file.getvalue()


def quickened(network: nn.Module, fixed_side: int | None = None) -> Callable[[Tensor], Any]:
    """A stand-in for a network from (1, 3, H, W) to a (1, C, h, w) map or a list of them, on torch's number of threads.

    It is the network itself if its graph cannot be had, or differs from it at another size: users choose encoders.
    """
    example, other = (noise(fixed_side or height, fixed_side or width) for height, width in ((64, 64), (96, 128)))
    with suppress(Exception), torch.no_grad(), torch.autocast("cpu", enabled=False):  # Their faults share no base.
        expected = network(other)
        names = [f"maps{number}" for number in range(1 if isinstance(expected, Tensor) else len(expected))]
        outputs = {name: {2: f"{name}_h", 3: f"{name}_w"} for name in names}
        session = _session(to_onnx(network, example, {"images": {2: "H", 3: "W"}}, outputs))

        def run(images: Tensor) -> Any:
            maps = [torch.from_numpy(each) for each in session.run(None, {"images": images.contiguous().numpy()})]
            return maps[0] if isinstance(expected, Tensor) else maps

        torch.testing.assert_close(run(other), expected, rtol=1e-3, atol=1e-2)
        return run
    return network


def _session(graph: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    # Waiting threads would take the cores from decoding and tracking.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def noise(height: int, width: int) -> Tensor:
    """A (1, 3, H, W) picture that is always the same, and leaves torch's global generator alone."""
    return torch.rand(1, 3, height, width, generator=torch.Generator().manual_seed(0))
