"""A researcher's own weights for a timm architecture, read without running any code."""

import argparse
import pickle
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from vos.core.errors import VosError

REMEDY = "Save the network's own tensors with torch.save(model.state_dict(), FILE), or as safetensors."


def read_state_dict(path: Path, names: Collection[str]) -> dict[str, Tensor]:
    """The file's tensors under an architecture's `names`.

    Training checkpoints nest and prefix them, as in `{"model": {"module.encoder.conv1.weight": ...}}`. The prefix
    that gives the most of the names is dropped.
    """
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):  # Plain data, which many checkpoints hold.
            is_safetensors = path.suffix.lower() == ".safetensors"
            stored = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, EOFError, LookupError, ValueError, RuntimeError, pickle.UnpicklingError, SafetensorError) as error:
        raise VosError("is no state dict that can be read without running its code", REMEDY, path=path) from error
    tensors, first = dict(_flatten(stored, "")), next(iter(names))
    prefixes = [key.removesuffix(first) for key in tensors if f".{key}".endswith(f".{first}")]
    found = {
        prefix: {name: tensors[prefix + name] for name in names if prefix + name in tensors} for prefix in prefixes
    }
    most = max(map(len, found.values()), default=0)
    best = [prefix for prefix in found if len(found[prefix]) == most]
    if len(best) > 1:
        raise VosError(f"holds several networks: {', '.join(prefix[:-1] for prefix in best)}", REMEDY, path=path)
    return found[best[0]] if best else {}


def _flatten(stored: object, prefix: str) -> Iterator[tuple[str, Tensor]]:
    if isinstance(stored, Tensor):
        yield prefix[:-1], stored
    elif isinstance(stored, Mapping):
        for key, value in stored.items():
            yield from _flatten(value, f"{prefix}{key}.")
