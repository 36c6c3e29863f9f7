import csv
import errno
import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate import PartialState
from safetensors.torch import load_file
from torch import nn

from vos.cli.training import print_summary
from vos.core.clock import in_time, timed
from vos.core.errors import VosError
from vos.core.settings.fuse import FuseSettings
from vos.core.settings.training import TrainingSettings
from vos.nn.weights import save_model
from vos.training import Task, fit
from vos.training.folder import read_summary

FIXTURES = Path(__file__).parents[1] / "fixtures"


def batches(seed, step, rank):
    x = torch.from_numpy(np.random.default_rng([seed, step, rank]).normal(size=(4, 3, 5, 5))).float()
    return {"x": x, "y": x[:, :1] - x[:, 1:2]}


def toy(*, plain=False, **changes):
    def build(compute):
        noisy = [] if plain else [nn.BatchNorm2d(4), nn.Dropout(0.1)]
        module = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), *noisy, nn.Conv2d(4, 1, 1))
        module.to(memory_format=torch.channels_last)

        def objective(batch):
            return {"error": (module(batch["x"]) - batch["y"]).square().mean()}

        task = Task(
            module=module,
            objective=objective,
            batches=batches,
            probe=lambda: -objective(batches(99, 0, 0))["error"].item(),
            save=lambda folder: save_model(folder, "encoder", {}, module.state_dict()),
            picture=lambda: np.zeros((8, 8, 3), np.uint8),
        )
        return replace(task, **changes)

    return build


def run(out, build=None, *, inputs=None, overwrite=False, stop_at=None, **values):
    def progress(task, done, total):
        if done == stop_at:
            raise KeyboardInterrupt

    defaults = {"steps": 24, "probes": 2, "learning_rate": 0.05, "device": "cpu", "precision": "fp32"}
    settings = TrainingSettings(**defaults | values)
    return fit(build or toy(), settings, out, inputs=inputs or {}, overwrite=overwrite, progress=progress)


def weights(folder):
    return load_file(folder / "model.safetensors")


def losses(folder):
    return [(row["step"], row["loss"], row["score"]) for row in csv.DictReader((folder / "metrics.csv").open())]


@pytest.fixture(autouse=True)
def quick_curves(request, monkeypatch):
    if "learns" not in request.node.name:
        monkeypatch.setattr("vos.training.history.History.write_curves", lambda *_: None)


def test_it_learns_and_leaves_a_whole_run_folder(tmp_path):
    summary = run(tmp_path, seed=3, steps=60)
    assert summary.first_score < -1 and summary.best_score > -0.2
    assert summary.steps == 60
    assert 0 <= summary.data_wait < 1
    names = {path.name for path in tmp_path.iterdir()} - {".lock", ".vos"}
    assert names == {"run.json", "summary.json", "metrics.csv", "curves.png", "samples.jpg"} | {
        "model.json",
        "model.safetensors",
    }
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["settings"]["seed"] == 3
    assert torch.__version__.startswith(record["versions"]["torch"])


@pytest.mark.parametrize(
    ("optimizer", "precision", "seconds"), [("adamw", "fp32", 0), ("adam", "bf16", 60), ("sgd", "fp32", 0)]
)
def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, optimizer, precision, seconds):
    values = {"optimizer": optimizer, "precision": precision, "checkpoint_seconds": seconds}
    run(tmp_path / "whole", **values)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", stop_at=16, **values)
    (tmp_path / "cut" / ".partial-1-checkpoint.safetensors").write_text("left by a kill")
    asked = []
    run(tmp_path / "cut", toy(batches=lambda *key: asked.append(key[1]) or batches(*key)), **values)
    assert asked[0] == (12 if seconds else 15)
    torch.testing.assert_close(weights(tmp_path / "cut"), weights(tmp_path / "whole"), rtol=0, atol=0)
    assert losses(tmp_path / "cut") == losses(tmp_path / "whole")
    assert not list((tmp_path / "cut").glob(".partial*"))


def test_runs_stored_in_format_1_still_open(tmp_path):
    asked = []
    stopped = shutil.copytree(FIXTURES / "stopped-run-format-1", tmp_path / "run")
    summary = run(stopped, toy(batches=lambda *key: asked.append(key[1]) or batches(*key)))
    assert (asked[0], summary.steps) == (12, 24)
    assert summary.best_score > summary.first_score / 2
    assert read_summary(FIXTURES / "segmenter-format-1").steps == 300


def wide(compute):
    """Its middle layer is wide enough for Muon."""
    module = nn.Sequential(nn.Conv2d(3, 16, 1), nn.Conv2d(16, 16, 1), nn.Conv2d(16, 1, 1))
    return Task(
        module=module,
        objective=lambda batch: {"error": (module(batch["x"]) - batch["y"]).square().mean()},
        batches=batches,
        save=lambda folder: save_model(folder, "encoder", {}, module.state_dict()),
    )


def test_a_stored_muon_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path):
    asked, values = [], {"optimizer": "muon", "learning_rate": 0.01}
    stopped = shutil.copytree(FIXTURES / "stopped-muon-run-format-1", tmp_path / "cut")
    run(stopped, lambda _: replace(wide(_), batches=lambda *key: asked.append(key[1]) or batches(*key)), **values)
    run(tmp_path / "whole", wide, **values)
    assert asked[0] == 12
    torch.testing.assert_close(weights(stopped), weights(tmp_path / "whole"), rtol=0, atol=1e-4)


def test_the_starting_weights_are_kept_when_nothing_is_gained(tmp_path, capsys):
    scores = iter([0.5, 0.4, 0.5])
    print_summary(run(tmp_path, toy(probe=lambda: next(scores))))
    torch.manual_seed(0)
    torch.testing.assert_close(weights(tmp_path), dict(toy()(None).module.state_dict()), rtol=0, atol=0)
    assert "Nothing was gained" in capsys.readouterr().out


def test_a_rate_factor_reaches_only_its_parameters(tmp_path):
    summary = run(tmp_path, toy(probe=None, rate_factors={"0.": 0}))
    torch.manual_seed(0)
    first = toy()(None).module.state_dict()
    assert (summary.best_step, summary.best_score) == (24, None)
    assert weights(tmp_path)["0.weight"].equal(first["0.weight"])
    assert not weights(tmp_path)["3.weight"].equal(first["3.weight"])


@pytest.mark.parametrize(("preparing", "probing", "steps"), [(0, 0, 58), (20, 1, 25), (10, 5, 17), (70, 1, 1)])
def test_a_budget_in_minutes_covers_the_whole_command(tmp_path, monkeypatch, preparing, probing, steps):
    now = [0.0]
    monkeypatch.setattr("vos.core.clock.perf_counter", lambda: now[0])

    def take(seconds):
        now[0] += seconds

    def build(compute):
        task = toy(picture=None, calibrate=lambda: [take(probing) for _ in in_time(range(50))])(compute)
        take(preparing / 2)
        task.module.register_forward_hook(lambda module, *_: take(1 if module.training else probing))
        return task

    with timed():
        take(preparing / 2)
        summary = run(tmp_path, build, steps=3, minutes=1, probes=8)
    assert summary.seconds == now[0] and summary.learning_seconds == summary.steps >= steps
    assert preparing > 60 or 57 <= summary.seconds <= 60
    rates = [float(row["learning_rate"] or 0) for row in csv.DictReader((tmp_path / "metrics.csv").open())]
    assert preparing > 60 or rates[-1] < max(rates) / 3


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_checkpoint(tmp_path):
    def poisoned(seed, step, rank):
        return {name: value * (np.nan if step == 15 else 1) for name, value in batches(seed, step, rank).items()}

    with pytest.raises(VosError, match="error loss became nan after 15 steps"):
        run(tmp_path, toy(batches=poisoned))
    assert all(value.isfinite().all() for value in load_file(tmp_path / "checkpoint.safetensors").values())
    assert all(value.isfinite().all() for value in weights(tmp_path).values())


def test_reruns_skip_refuse_or_replace(tmp_path):
    def broken(compute):
        raise VosError("bad data", "Mend it.")

    first = run(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert run(tmp_path, broken, checkpoint_seconds=5) == replace(first, skipped=True)
    with pytest.raises(VosError, match="changed: seed"):
        run(tmp_path, seed=1)
    with pytest.raises(VosError, match="changed: videos"):
        run(tmp_path, inputs={"videos": "other"})
    with pytest.raises(VosError, match="bad data"):
        run(tmp_path, broken, seed=1, overwrite=True)
    assert run(tmp_path).skipped
    assert run(tmp_path, seed=1, overwrite=True).first_score != first.first_score
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_another_commands_run_is_not_offered_for_overwriting(tmp_path):
    fit(toy(), FuseSettings(steps=1, device="cpu"), tmp_path, inputs={"segmenter": "abc"})
    with pytest.raises(VosError, match="run of another command") as refusal:
        run(tmp_path)
    assert "--overwrite" not in str(refusal.value)


def test_files_of_others_are_never_replaced(tmp_path):
    (tmp_path / "metrics.csv").write_text("mine")
    with pytest.raises(VosError, match=r"holds a metrics\.csv"):
        run(tmp_path, overwrite=True)
    with pytest.raises(VosError, match="--out is a folder"):
        run(tmp_path / "metrics.csv")
    assert (tmp_path / "metrics.csv").read_text() == "mine"


def test_a_second_command_is_turned_away(tmp_path):
    with pytest.raises(VosError, match="another command"):
        run(tmp_path, lambda compute: run(tmp_path))


def test_a_full_disk_keeps_the_checkpoint_and_the_rerun_ends_the_same(tmp_path, monkeypatch):
    def fill(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    run(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", stop_at=5)
    with monkeypatch.context() as patch, pytest.raises(VosError, match="No space left"):
        patch.setattr(Path, "write_bytes", fill)
        run(tmp_path / "cut")
    run(tmp_path / "cut")
    torch.testing.assert_close(weights(tmp_path / "cut"), weights(tmp_path / "whole"), rtol=0, atol=0)


def test_a_damaged_checkpoint_is_named(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, stop_at=3)
    (tmp_path / "checkpoint.safetensors").write_bytes(b"cut short")
    with pytest.raises(VosError, match=r"checkpoint\.safetensors: is damaged"):
        run(tmp_path)


def test_a_full_disk_stops_an_overwrite_before_the_old_run_is_removed(tmp_path, monkeypatch):
    def fill(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    first = run(tmp_path, steps=2)
    with monkeypatch.context() as patch, pytest.raises(VosError, match="No space left"):
        patch.setattr(Path, "write_text", fill)
        run(tmp_path, steps=3, overwrite=True)
    assert run(tmp_path, steps=2) == replace(first, skipped=True)


def test_a_checkpoint_of_another_network_is_named(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, stop_at=3)
    with pytest.raises(VosError, match=r"checkpoint\.safetensors: is of another network"):
        run(tmp_path, toy(plain=True))


def test_one_process_leaves_accelerate_free_for_another_device(tmp_path):
    run(tmp_path, steps=2)
    assert PartialState._shared_state == {}


def test_two_processes_resume_and_learn_what_one_learns_from_both_batches(tmp_path):
    def both(seed, step, rank):
        return {name: torch.cat([batches(seed, step, rank)[name] for rank in (0, 1)]) for name in "xy"}

    # The two processes take over at step 0, from a checkpoint that only the leader reads.
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "0", toy(plain=True), stop_at=1)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    shared |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    processes = [
        subprocess.Popen([sys.executable, __file__, tmp_path / rank], env=shared | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]
    try:
        run(tmp_path / "one", toy(plain=True, batches=both))
        assert [process.wait(180) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    torch.testing.assert_close(weights(tmp_path / "0"), weights(tmp_path / "one"), rtol=0, atol=1e-4)
    assert json.loads((tmp_path / "0" / "run.json").read_text())["processes"] == 2
    assert not (tmp_path / "1").exists()


if __name__ == "__main__":
    assert run(sys.argv[1], toy(plain=True)).best_step == 24
    torch.distributed.destroy_process_group()
