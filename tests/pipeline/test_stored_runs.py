"""Run folders from examples, from mending and from random weights, as format 1 stored them. All data is drawn."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import vos
from vos.core.settings.segment import TrainSettings
from vos.nn.encoders import load_run

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = FIXTURES / "examples-runs-format-1"
PHOTO = STORED / "ash.jpg"
SCORES = {"clicked": [0.604, 0.578, 0.694, 0.716, 0.734, 0.730], "mended": [0.601, 0.599, 0.220, 0.450, 0.707]}


@pytest.mark.parametrize(("name", "mend"), [("clicked", None), ("mended", STORED / "clicked")])
def test_a_stored_run_is_known_as_finished_and_finds_its_fruit(name, mend, tmp_path):
    run = shutil.copytree(STORED / name, tmp_path / name)
    settings = TrainSettings(**json.loads((run / "run.json").read_text())["settings"])
    summary = vos.train(PHOTO, run, examples=STORED / f"{name}.csv", mend=mend, settings=settings)
    assert summary.skipped and summary.steps == settings.steps
    assert vos.read_doubts(run) == ["It found only 6 fruit to learn from. Give more pictures."]
    found = vos.FrameModel(run, precision="fp32").detect(vos.Video(PHOTO)[0])
    np.testing.assert_allclose(found.scores, SCORES[name], atol=0.01)


@torch.no_grad()
def test_a_stored_encoder_trained_from_scratch_gives_its_features():
    run = FIXTURES / "scratch-encoder-format-1"
    waves = (torch.arange(3 * 32 * 32).div(7).sin().view(1, 3, 32, 32) + 1) / 2
    np.testing.assert_allclose(load_run(str(run), stride=8).eval()(waves)[0], np.load(run / "expected.npy"), atol=1e-4)
