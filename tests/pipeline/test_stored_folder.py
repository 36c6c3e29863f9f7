"""A video's folder as format 1 left it: marked, followed, counted with classes, reviewed and reported."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.app.conftest import FedTracker
from tests.counted import read_rows
from tests.squares import truth
from vos import Review, Video, read_mask, write_report
from vos.pipeline import propagation
from vos.pipeline.catalog import Catalog
from vos.pipeline.following import follow
from vos.pipeline.marks import FrameMarks, MarkFolder
from vos.pipeline.raw_tracks import RawTracks

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def farm(tmp_path):
    return shutil.copytree(FIXTURES / "folder-format-1", tmp_path / "farm")


def test_the_page_finds_its_results(farm):
    (video,) = Catalog(farm).scanned().footage.values()
    assert {each.command: each.record["summary"]["objects"] for each in video.results} == {"propagate": 2, "run": 2}


def test_the_report_keeps_its_options_and_crops_without_the_video(farm):
    (farm / "row.mp4").unlink()
    tables = [read_rows(farm / "counted" / name) for name in ("report.csv", "report.counts.csv")]
    report = write_report(farm / "counted")
    assert (report.factor, report.warnings) == (2.5, [])
    assert [read_rows(report.table), read_rows(report.counts_table)] == tables
    assert "<h1>North</h1>" in (page := report.page.read_text(encoding="utf-8")) and page.count("<img") == 2


def test_its_edit_can_be_taken_back(farm):
    review = Review(out := farm / "counted", "row")
    assert {fruit.id: fruit.class_name for fruit in review.fruit()} == {1: "ripe", 3: "green"}
    assert review.undo().action == "delete"
    assert read_mask(out / "row" / "00003.png")[[9, 23, 37], 17].tolist() == [1, 2, 3]
    assert read_rows(out / "summary.csv") == [{"video": "row", "fruit": "3", "frames": "4", "green": "1", "ripe": "2"}]
    assert not list(out.glob("summary.edited*"))


def test_a_correction_keeps_the_masks_that_were_followed(farm, monkeypatch):
    tracker = FedTracker()
    tracker.reset = lambda reset=tracker.reset: (reset(), setattr(tracker, "age", 50))  # So a new mask would differ.
    monkeypatch.setattr(propagation, "build_tracker", lambda settings: tracker)
    marks, first = MarkFolder(Video(farm / "row.mp4"), farm / "labels" / "row"), farm / "followed" / "row" / "00001.png"
    before = first.read_bytes()
    marks.save(3, marks.encode(3, FrameMarks(truth(3, (0, 0, 3)))))
    follow(marks, farm / "followed")
    assert first.read_bytes() == before
    assert np.array_equal(read_mask(first.with_stem("00003")), truth(3))


def test_raw_tracks_open(farm):
    raw = RawTracks(FIXTURES / "raw-tracks-format-1", Video(farm / "row.mp4"))
    tracks = raw.read(0, {1: "a", 2: "b"}, {4: 1, 9: 2})
    assert (tracks.boxes.tolist(), tracks.scores.tolist()) == ([[6, 4, 9, 7], [20.5, 10, 30, 20]], [0.9, 0.5])
    assert np.array_equal(tracks.mask[4:7, 6:9], np.eye(3)) and tracks.outlines[1] is None
