"""What format 1 stored must open, and give the same numbers, in every later release."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from vos.core.settings.fuse import FuseSettings
from vos.core.settings.pretrain import PretrainSettings
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Evidence
from vos.fuse.fusers import NetworkFuser
from vos.io.output import SequenceOutput
from vos.nn.device import Compute
from vos.nn.encoders import load_run

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
WAVES = (np.sin(np.arange(8 * 32 * 32, dtype=np.float32) / 7).reshape(8, 32, 32) + 1) / 2


def encoded(folder):
    with torch.no_grad():
        return load_run(str(folder)).eval()(torch.from_numpy(WAVES[None, :3]))[0].numpy()


def refined(folder):
    with torch.no_grad():
        return load_run(str(folder)).eval().refiner(torch.from_numpy(np.uint8(255 * np.resize(WAVES, (1, 16, 16, 14)))))


def fused(folder):
    evidence = Evidence(np.uint8(255 * WAVES[5:].transpose(1, 2, 0)), *WAVES[:5])
    return NetworkFuser(folder, Compute.choose("cpu", "fp32"))(evidence)


@pytest.mark.parametrize(
    ("name", "apply"), [("encoder-format-1", encoded), ("refiner-format-1", refined), ("fusion-format-1", fused)]
)
def test_stored_models_give_their_numbers(name, apply):
    np.testing.assert_allclose(apply(FIXTURES / name), np.load(FIXTURES / name / "expected.npy"), atol=1e-4)


def test_stored_settings_open():
    settings = PropagateSettings.load(FIXTURES / "settings-format-1.toml")
    assert (settings.preset, settings.layers, settings.anchor_bonus) == ("accurate", (1, 2), 0.2)
    assert settings.with_preset().older_frames == 3


def test_a_stored_result_record_opens(tmp_path):
    output = SequenceOutput(tmp_path, "row")
    output.record.parent.mkdir(parents=True)
    shutil.copy(FIXTURES / "record-format-1.json", output.record)
    assert output.read_summary("run") == {"frames": 1, "objects": 3, "review": []}


@pytest.mark.parametrize(("pattern", "kind"), [("pretrain/*.toml", PretrainSettings), ("fuse/fusion*", FuseSettings)])
def test_recipes_open(pattern, kind):
    loaded = [kind.load(path) for path in ROOT.glob(pattern)]
    assert loaded
    assert kind() not in loaded
