"""Models on disk: `model.safetensors` beside a `model.json` that describes it. Loading runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.atomic import atomic, write_text

FORMAT = 1
DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"
MADE_BY = {"encoder": "vos pretrain", "segmenter": "vos train", "fusion": "vos fuse"}
RETRAIN = "Copy it again, or train again."
Config = TypeVar("Config", bound=BaseModel)


def save_model(folder: Path, kind: str, config: Mapping[str, Any], state: Mapping[str, Tensor]) -> None:
    """`config` is whatever the kind's loader needs to rebuild the network."""
    with atomic(folder / WEIGHTS) as partial:
        partial.write_bytes(save({name: value.detach().cpu().contiguous() for name, value in state.items()}))
    write_text(folder / DESCRIPTION, json.dumps({"format": FORMAT, "kind": kind, "config": config}, indent=2) + "\n")


def read_config(folder: PathArg, kind: str, shape: type[Config]) -> Config:
    remedy = f"Give the --out folder of `{MADE_BY[kind]}`."
    try:
        description = json.loads((Path(folder) / DESCRIPTION).read_bytes())
        version, found, config = description["format"], description["kind"], description["config"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise VosError(f"has no readable {DESCRIPTION}", remedy, path=folder) from error
    if version != FORMAT:
        raise VosError(f"has model format {version}", "Upgrade citrus-vos.", path=folder)
    if found != kind:
        raise VosError(f"holds a model of kind '{found}', not '{kind}'", remedy, path=folder)
    try:
        return shape.model_validate(config)
    except ValidationError as error:
        raise VosError("is damaged", RETRAIN, path=Path(folder) / DESCRIPTION) from error


def load_weights(folder: PathArg, network: nn.Module) -> None:
    """Fill every tensor of `network` from the folder."""
    path = Path(folder) / WEIGHTS
    try:
        network.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise VosError("is missing, damaged or from another model", RETRAIN, path=path) from error
