"""All that a run needs to resume, in one safetensors file, so that replacing it is atomic."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from vos.core.errors import VosError
from vos.io.atomic import atomic
from vos.training.history import History

FORMAT = "1"


def snapshot(module: nn.Module) -> dict[str, Tensor]:
    return {name: value.detach().to("cpu", copy=True).contiguous() for name, value in module.state_dict().items()}


@dataclass
class Checkpoint:
    history: History
    weights: dict[str, Tensor]
    best: dict[str, Tensor]
    moments: dict[str, Tensor]
    """The optimiser's state, as `moment/parameter name`."""

    @classmethod
    def capture(
        cls, history: History, module: nn.Module, optimizer: torch.optim.Optimizer, best: dict[str, Tensor]
    ) -> "Checkpoint":
        moments = {
            f"{moment}/{name}": value.cpu().contiguous()
            for name, parameter in module.named_parameters()
            for moment, value in optimizer.state.get(parameter, {}).items()
        }
        return cls(history, snapshot(module), best, moments)

    def restore(self, module: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        module.load_state_dict(self.weights)
        for key, value in self.moments.items():
            moment, name = key.split("/", 1)
            parameter = module.get_parameter(name)
            # Fused optimisers walk raw memory, so a moment must have its parameter's layout.
            place = (
                torch.empty_like(value, device=parameter.device) if moment == "step" else torch.empty_like(parameter)
            )
            optimizer.state[parameter][moment] = place.copy_(value)

    def write(self, path: Path) -> None:
        parts = {"weights": self.weights, "best": self.best, "moments": self.moments}
        tensors = {f"{part}/{name}": value for part, values in parts.items() for name, value in values.items()}
        with atomic(path) as partial:
            partial.write_bytes(save(tensors, {"format": FORMAT, "history": json.dumps(asdict(self.history))}))

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        parts: dict[str, dict[str, Tensor]] = {"weights": {}, "best": {}, "moments": {}}
        try:
            with safe_open(path, "pt") as file:
                notes = file.metadata()
                if notes["format"] != FORMAT:
                    raise VosError(f"has checkpoint format {notes['format']}", "Upgrade citrus-vos.", path=path)
                for key in file.keys():  # noqa: SIM118
                    part, name = key.split("/", 1)
                    parts[part][name] = file.get_tensor(key).clone()
            return cls(History(**json.loads(notes["history"])), **parts)
        except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
            raise VosError("is damaged", "Delete it to train again from the start.", path=path) from error
