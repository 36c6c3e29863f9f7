"""The one place where pretrained timm networks are loaded."""

import json
import logging
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from vos.core.errors import VosError
from vos.nn.hub import fetch
from vos.nn.state_dicts import read_state_dict

WEIGHTS = "model.safetensors"
FOLDER_REMEDY = f"Give a folder with a timm model's config.json and {WEIGHTS}."

# timm warns of the classifier's tensors, which a backbone never uses.
logging.getLogger("timm.models._builder").addFilter(lambda record: "Unexpected keys" not in record.getMessage())


def load_backbone(name: str, **timm_arguments: Any) -> nn.Module:
    """Build the network called `name` (a timm name, or a folder in timm's hub layout) with its pretrained weights."""
    model = architecture(name)
    is_folder = Path(name).is_dir()
    weights = Path(name) / WEIGHTS if is_folder else _fetch(model)
    source = {"pretrained": True, "pretrained_cfg_overlay": {"file": str(weights), "custom_load": False}}
    try:
        if is_folder:
            # timm leaves missing tensors random once the classifier is dropped, so load the whole network first.
            timm.create_model(f"local-dir:{name}", pretrained=False, checkpoint_path=weights)
        network: nn.Module = timm.create_model(model, **source, **timm_arguments)
    except (OSError, SafetensorError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0]
        raise VosError(f"cannot be loaded as {model} ({cause})", FOLDER_REMEDY, path=weights) from error
    return network


def load_own_weights(name: str, file: Path, **timm_arguments: Any) -> nn.Module:
    """Build the timm architecture `name` with the state dict in `file`, which may lack the layers that are not used."""
    state = timm.create_model(name).state_dict()
    given = read_state_dict(file, state)
    for key, value in state.items():
        if key in given and given[key].shape == value.shape:
            value.copy_(given[key])
        elif value.is_floating_point():
            value.fill_(torch.nan)  # timm renames the tensors that it keeps, so the missing ones are marked.
    source = {"pretrained": True, "pretrained_cfg_overlay": {"state_dict": state, "custom_load": False}}
    network: nn.Module = timm.create_model(name, **source, **timm_arguments)
    if missing := [key for key, value in network.state_dict().items() if value.isnan().any()]:
        problem = f"lacks {len(missing)} tensors of {name}, such as {missing[0]}, or has them in another shape"
        raise VosError(problem, "Give --architecture the timm name of the network that was saved.", path=file)
    return network


def architecture(name: str) -> str:
    """The timm name behind `name`. Store it, and `timm.create_model` rebuilds the network with no folder or hub."""
    if Path(name).is_dir():
        try:
            config = json.loads((Path(name) / "config.json").read_bytes())
            tag = config.get("pretrained_cfg", {}).get("tag")
            tagged = f"{config['architecture']}.{tag}"
            name = tagged if tagged in timm.list_pretrained() else config["architecture"]
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise VosError("has no readable config.json from timm", FOLDER_REMEDY, path=name) from error
    name = name.removeprefix("timm/")
    if not timm.is_model(name) or ("." in name and name not in timm.list_pretrained()):
        raise VosError(f"'{name}' is neither a folder nor a timm model", "Use a name such as resnet18.a1_in1k.")
    return name


def _fetch(model: str) -> Path:
    repository = getattr(timm.models.get_pretrained_cfg(model), "hf_hub_id", None)
    if not repository:
        raise VosError(f"'{model}' has no pretrained weights on the hub", "Use a name such as resnet18.a1_in1k.")
    return fetch(repository, WEIGHTS) / WEIGHTS


def drop_unused_stages(encoder: Any) -> None:
    """Remove the stages past the last output, which timm's MobileNets and EfficientNets would still run."""
    if not isinstance(encoder, timm.models.MobileNetV3Features | timm.models.EfficientNetFeatures):
        return
    used = max(stage["stage"] for stage in encoder.feature_info.get_dicts())
    unused = tuple(f"blocks.{number}." for number in range(used, len(encoder.blocks)))
    encoder.blocks = encoder.blocks[:used]

    def forget(module: nn.Module, state: dict[str, Tensor], prefix: str, *others: Any) -> None:
        for name in [name for name in state if name.removeprefix(prefix).startswith(unused)]:
            del state[name]

    encoder.register_load_state_dict_pre_hook(forget)  # Models of version 0.1 stored them.


def freeze_layers(encoder: nn.Module, stride: int, side: int) -> None:
    """Freeze the layers that run at `stride` or finer, and the depthwise filters, whose gradients are slow.

    `side` is that of a picture that the encoder takes. It is left in eval mode.
    """
    ran: list[tuple[nn.Module, bool]] = []

    def note(layer: nn.Module, inputs: Any, output: Any) -> None:
        ran.append((layer, isinstance(layer, nn.Conv2d | nn.BatchNorm2d) and output.shape[-1] * stride > 0.75 * side))

    hooks = [layer.register_forward_hook(note) for layer in encoder.modules() if list(layer.parameters(recurse=False))]
    with torch.no_grad():
        encoder.eval()(torch.zeros(1, 3, side, side))
    for hook in hooks:
        hook.remove()
    last = max((number for number, (_, is_fine) in enumerate(ran) if is_fine), default=-1)
    for number, (layer, _) in enumerate(ran):
        if number <= last or (isinstance(layer, nn.Conv2d) and 1 < layer.groups == layer.in_channels):
            layer.requires_grad_(False)
