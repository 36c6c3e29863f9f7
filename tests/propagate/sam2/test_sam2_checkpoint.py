import json
import sys

import pytest
import torch
from safetensors.torch import save_file

from vos.core.errors import VosError
from vos.nn.device import Compute
from vos.propagate.sam2 import checkpoint

CPU = Compute.choose("cpu", "fp32")
load = checkpoint.load_checkpoint.__wrapped__


@pytest.fixture
def folder(model, tmp_path):
    model.config.save_pretrained(tmp_path)
    return tmp_path


def test_missing_weights_are_never_made_up(folder):
    save_file({"no_memory_embedding": torch.zeros(1, 1, 256)}, folder / "model.safetensors")
    with pytest.raises(VosError, match=r"lacks \d+ of"):
        load(str(folder), CPU)


def test_a_damaged_file_is_named(folder):
    (folder / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(VosError, match="damaged"):
        load(str(folder), CPU)


@pytest.mark.parametrize("name, content", [("config.json", {"model_type": "resnet"}), ("model.json", {})])
def test_another_kind_of_model_is_refused(tmp_path, name, content):
    (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(VosError, match="not a SAM 2"):
        load(str(tmp_path), CPU)


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(VosError, match=r'pip install "\.\[sam2\]"'):
        load(checkpoint.DEFAULT, CPU)
