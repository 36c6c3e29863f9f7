"""The command in real processes: killed, interrupted, out of disk, and shared under `accelerate launch`."""

import errno
import itertools
import multiprocessing
import os
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests import squares
from tests.squares import SquareTracker, snapshot, truth, write_frames
from vos.cli import main
from vos.io.masks import write_mask
from vos.io.synthetic import write_orchard
from vos.pipeline import propagation, tracking

ROOT = Path(__file__).parents[2]
FAULTS = [("SIGKILL", -9, ""), ("SIGINT", 130, "Run the same command again"), ("full", 1, "free space")]
WRITERS = {
    "objects.csv": (propagation, "write_table"),
    "overlay.mp4": (propagation, "write_overlay"),
    "checkpoint.pt": (tracking, "_save"),
}


def cut_short(write):
    """Make the system fail this write part-way through its file, inside libraries too."""

    def limited(*arguments, **options):
        resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))
        return write(*arguments, **options)

    return limited


def child(words, fault, moment, log):
    """Run the command, with the fault at its n-th file operation in the output folder."""
    sys.stderr = log.open("w")
    propagation.build_tracker, tracking.CHECKPOINT_SECONDS = SquareTracker, 0
    signal.signal(signal.SIGINT, signal.default_int_handler)
    operations = itertools.count()

    def strike(event, arguments):
        if event in ("open", "os.rename", "os.remove", "os.mkdir") and str(arguments[0]).startswith(words[-1]):
            number = next(operations)
            if fault == "full" and number >= moment and event == "open" and arguments[2] & os.O_CREAT:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if fault in ("SIGKILL", "SIGINT") and number == moment:
                os.kill(os.getpid(), signal.Signals[fault])

    if fault in WRITERS:
        module, name = WRITERS[fault]
        setattr(module, name, cut_short(getattr(module, name)))
    sys.addaudithook(strike)
    sys.exit(main(words))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    root = tmp_path_factory.mktemp("inputs")
    for name in "abc":
        write_frames(root / "videos" / name)
        write_mask(root / f"masks/{name}/00003.png", truth(3, (1, 0, 0)))
        write_mask(root / f"masks/{name}/00006.png", truth(6, (0, ord(name), 0)))
    write_orchard(root / "orchard", frames=6, size=(96, 128), fruit=3)
    return root


@pytest.fixture
def command(inputs, tmp_path, monkeypatch):
    """Runs the command in a forked process, and returns its status and its last words."""
    monkeypatch.syspath_prepend(ROOT)
    processes = multiprocessing.get_context("forkserver")
    jobs = ["vos.pipeline.propagation", "vos.pipeline.counting", "vos.pipeline.segmenting", "vos.pipeline.training"]
    processes.set_forkserver_preload([*jobs, "vos.cli.propagate", "pytest"])
    model = ROOT / "tests/fixtures/segmenter-format-1"
    orchard = [inputs / "orchard", "--split", "val", "--device", "cpu"]  # Only a CPU repeats a run exactly.
    arguments = {
        "propagate": [inputs / "videos/a", "--mask", inputs / "masks/a", "--direction", "both"],
        "frames": [inputs / "videos/a", "--every", 1],
        "segment": [*orchard, "--model", model],
        "run": [*orchard, "--segmenter", model, "--pixels", 96 * 128],
        "export": [inputs / "orchard/Annotations/480p"],
        "train": [*orchard, "--config", ROOT / "fuse/frames-smoke.toml", "--steps", 4],
    }

    def run(verb, out, fault=None, moment=0):
        words = list(map(str, [verb, *arguments[verb], "--out", tmp_path / out]))
        process = processes.Process(target=child, args=(words, fault, moment, tmp_path / "log"), daemon=True)
        process.start()
        process.join(60)
        return process.exitcode, (tmp_path / "log").read_text().strip()

    return run


@pytest.mark.parametrize(("fault", "status", "message"), FAULTS)
@pytest.mark.parametrize(("verb", "operations"), [("propagate", 150), ("frames", 50)])
def test_a_rerun_after_a_fault_gives_the_same_files(command, tmp_path, verb, operations, fault, status, message):
    assert command(verb, "whole")[0] == 0
    whole = snapshot(tmp_path / "whole")
    for moment in np.random.default_rng(abs(status)).choice(operations, 3, replace=False).tolist():
        out = f"out{moment}"
        code, words = command(verb, out, fault, moment)
        assert code == status and message in words and "\n" not in words
        shown = {name: data for name, data in snapshot(tmp_path / out).items() if "/." not in f"/{name}"}
        assert shown.items() <= whole.items()
        assert command(verb, out)[0] == 0
        assert snapshot(tmp_path / out) == whole


@pytest.mark.parametrize(("verb", "operations"), [("segment", 60), ("run", 150), ("train", 55)])
def test_commands_with_a_network_end_the_same_after_one_fault_upon_another(command, tmp_path, verb, operations):
    """`train` stands for `pretrain` and `fuse` too, whose files the same loop writes."""

    def files(out):
        timed = "metrics.csv", "summary.json"
        return {name: name in timed or data for name, data in snapshot(tmp_path / out).items()}

    moments = np.random.default_rng(operations).integers(operations // 4, operations // 2, len(FAULTS)).tolist()
    for (fault, status, message), moment in zip(FAULTS, moments, strict=True):
        code, words = command(verb, "out", fault, moment)
        assert code == status and message in words and "\n" not in words
    assert command(verb, "out")[0] == command(verb, "whole")[0] == 0
    assert files("out") == files("whole")


@pytest.mark.parametrize(("fault", "status", "message"), FAULTS)
def test_an_export_is_whole_or_absent(command, tmp_path, fault, status, message):
    code, words = command("export", "out", fault, moment=1 if fault == "full" else 2)  # As it opens, or renames.
    assert code == status and message in words
    assert not (tmp_path / "out/annotations.json").exists()
    assert command("export", "out")[0] == command("export", "whole")[0] == 0
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "whole")


@pytest.mark.parametrize("file", WRITERS)
def test_a_write_that_fails_part_way_leaves_nothing(command, tmp_path, file):
    code, words = command("propagate", "out", file)
    assert code == 1 and f"{file}: cannot be written" in words
    assert not [name for name in snapshot(tmp_path / "out") if name.endswith(file)]
    assert command("propagate", "out")[0] == command("propagate", "whole")[0] == 0
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "whole")


def test_a_closed_pipe_ends_the_command_quietly(inputs, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-m", "vos", "frames", inputs / "videos/a", "--out", tmp_path]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.stderr.strip() == "" and len(list(tmp_path.glob("a/*.jpg"))) == 3


def test_two_processes_write_what_one_does(inputs, tmp_path, monkeypatch):
    words = ["propagate", str(inputs / "videos"), "--mask", str(inputs / "masks"), "--out"]
    monkeypatch.setattr(propagation, "build_tracker", SquareTracker)
    assert main([*words, str(tmp_path / "one")]) == 0
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    done = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.launch", *launch, squares.__file__, *words, tmp_path / "two"],
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stderr
    assert [done.stdout.count(text) for text in ("1 of 2", "2 of 2", "12 frames.")] == [1, 1, 3]
    assert snapshot(tmp_path / "two") == snapshot(tmp_path / "one")
