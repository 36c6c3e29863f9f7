import re

import pytest
import torch

import vos
from vos.cli import build_app, main


@pytest.mark.parametrize(
    ("command", "everyday", "expert"),
    [
        ("propagate", ["--mask", "--preset", "--encoder", "--click", "--direction"], ["--topk", "--zoom", "--stride"]),
        ("run", ["--segmenter", "--min-frames", "--fruit-size"], ["--topk", "--zoom"]),
        ("train", ["--steps", "--labels", "--network", "--stride"], ["--warmup", "--learning-rate", "--dice-weight"]),
        ("fuse", ["--steps", "--preset"], ["--optimizer", "--learning-rate"]),
    ],
)
def test_help_lists_everyday_flags_before_expert_ones(command, everyday, expert, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert main([command, "--help"]) == 0
    first, rest = (set(re.findall(r"--[\w-]+", part)) for part in capsys.readouterr().out.split("Expert:", 1))
    assert set(everyday) <= first
    assert set(expert) <= rest - first


def test_expert_flags_reach_the_settings_and_leave_the_others_unset():
    words = ["propagate", "row.mp4", "--out", "out", "--topk", "7", "--layers", "1", "2", "--dilate", "--no-overlay"]
    settings = build_app(words[:1]).parse_args(words)[1].arguments["settings"]
    assert settings.model_dump(exclude_unset=True) == {"topk": 7, "layers": (1, 2), "dilate": True, "overlay": False}


def test_a_full_gpu_is_one_line(capsys, monkeypatch):
    def exhaust(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setitem(vars(vos), "train", exhaust)
    assert main(["train", "photos", "--out", "run"]) == 1
    assert capsys.readouterr().err.startswith("error: the GPU is out of memory.")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train photos --out run --learning-rate -1", "--learning-rate -1 is not valid. Input should be greater"),
        ("run row.mp4 --segmenter apples", "no --out was given. See `vos run --help`."),
        ("frames IMG 0042.MOV --out photos", "0042.MOV was not expected. Put its flag before it, or quotes"),
        ("trian photos", 'Did you mean "train"?'),
    ],
)
def test_a_mistyped_command_is_one_line(line, message, capsys):
    assert main(line.split()) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert said.startswith("error: ") and message in said
