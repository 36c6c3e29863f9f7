"""Counting, reviewing, reporting and following, stopped at one write after another and then run again."""

import errno
import os
import shutil
from contextlib import contextmanager
from itertools import count as numbers
from pathlib import Path

import pytest

from tests.app.conftest import FedTracker
from tests.counted import count
from tests.squares import frame, truth
from vos import Review, Video, VosError, run_to, write_report
from vos.cli import main
from vos.io.video import write_video
from vos.pipeline import propagation
from vos.pipeline.following import follow
from vos.pipeline.marks import FrameMarks, MarkFolder
from vos.pipeline.review_request import Step, apply_request

FRAMES = 3


class Killed(BaseException):
    pass


FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def failing(fault, after):
    """Let `after` files be replaced or deleted, and then no more."""
    left = iter(range(after))

    def guard(operation):
        def guarded(path, *arguments, **options):
            is_cleanup = path.name.startswith(".partial") and not arguments
            if not is_cleanup and path.exists() and next(left, None) is None:
                raise fault
            return operation(path, *arguments, **options)

        return guarded

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink") if fault is Killed else ("replace",):
            patch.setattr(Path, name, guard(getattr(Path, name)))
        yield


def results(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".vos" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def check_reruns(job, start, fault, step=1):
    """Returns how many writes it was stopped at. A job that hides the fault ends early, with other results."""
    job(whole := shutil.copytree(start, start.with_name("whole")))
    for after in numbers(0, step):
        copy = shutil.copytree(start, start.with_name(str(after)))
        try:
            with failing(fault, after):
                job(copy)
            assert results(copy) == results(whole)
            return after
        except (Killed, VosError) as error:
            assert fault is Killed or "No space left" in str(error)
        job(copy)
        assert results(copy) == results(whole), after


@pytest.fixture
def video(tmp_path):
    write_video(tmp_path / "row.mp4", map(frame, range(FRAMES)), fps=10)
    return tmp_path / "row.mp4"


@pytest.fixture
def out(video, tmp_path):
    count(tmp_path / "out", [truth(index) for index in range(FRAMES)], source=video)
    return tmp_path / "out"


def test_a_count_of_detections_on_a_full_disk(video, tmp_path):
    (found := tmp_path / "row.txt").write_text("".join(f"{t + 1},-1,{7 + 2 * t},5,10,10,1\n" for t in range(FRAMES)))
    (tmp_path / "out").mkdir()
    assert check_reruns(lambda out: run_to(video, out, detections=found, overlay=False), tmp_path / "out", FULL, 2) > 14


@pytest.mark.parametrize("fault", [Killed, FULL], ids=["killed", "full"])
def test_a_review_command_is_carried_out_once(out, fault):
    Review(out, "row").split(1, 2)
    Review(out, "row").delete(2)
    steps = [Step("undo", [None]), Step("delete", [3, 4])]
    assert check_reruns(lambda out: apply_request(Review(out, "row"), steps), out, fault, 2) > 10


def test_a_review_command_with_one_bad_edit_makes_none(out, capsys):
    before = results(out)
    assert main(["review", str(out), "--delete", "1", "9"]) == 1
    assert "no fruit 9" in capsys.readouterr().err
    assert results(out) == before


def test_a_finished_undo_can_be_repeated(out):
    for words in (["--delete", "1", "2"], ["--undo"], ["--undo"]):
        assert main(["review", str(out), *words]) == 0
    assert Review(out, "row").count == 3


def test_a_report_on_a_full_disk_leaves_no_video_out(out, video, monkeypatch):
    count(out, [truth(0)], name="second", source=video)
    with monkeypatch.context() as patch, pytest.raises(VosError, match="cannot be used"):
        patch.setattr("vos.pipeline.measuring._CACHE", "tracked")  # SQLite cannot write this either: it is a folder.
        (out / ".vos" / "second" / "tracked").mkdir()
        write_report(out)
    assert not (out / "report.html").exists()


def save(marks, position, ids, **more):
    marks.save(position, marks.encode(position, FrameMarks(truth(position, ids), **more)))


def test_following_again_keeps_the_earlier_masks_through_a_kill(video, tmp_path, monkeypatch):
    write_video(video, map(frame, range(5)), fps=10)  # Long enough for a retrack to differ from a run from the start.
    monkeypatch.setattr(propagation, "build_tracker", lambda settings: FedTracker())
    save(marks := MarkFolder(Video(video), tmp_path / "labels"), 0, (1, 2, 0))
    follow(marks, tmp_path / "followed")
    save(marks, 4, (0, 0, 3))
    assert check_reruns(lambda out: follow(marks, out), tmp_path / "followed", Killed, 2) > 14


def test_removing_a_fruit_on_a_full_disk_keeps_its_mark(video, tmp_path):
    save(marks := MarkFolder(Video(video), tmp_path / "labels"), 0, (1, 0, 0))
    save(marks, 1, (1, 0, 0))
    with failing(FULL, 0), pytest.raises(VosError, match="No space left"):
        save(marks, 1, (0, 0, 0), removed=(1,))
    assert marks.objects()[1] == {1: "fruit"}
