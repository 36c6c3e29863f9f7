"""Tracks scored from files: which frames, which boxes, and which protocol."""

import json

import numpy as np
import pytest

import vos
from vos import VosError
from vos.cli import main
from vos.io.images import write_image
from vos.io.video import write_video

TRUTH = "".join(f"{at + 1},1,{1 + 20 * at},11,10,10,1,1,1\n" for at in range(4)) + "1,2,91,1,10,10,0,1,1\n"
RIGHT = {at: {7: (20 * at, 10, 10, 10)} for at in range(4)}


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("file", "given"),
    [
        ("data/row/gt/gt.txt", "data"),
        ("data/row/gt/gt.txt", "data/row"),
        ("data/row/gt/gt.txt", "data/row/gt/gt.txt"),
        ("data/row.gt.txt", "data"),
        ("data/row.gt.txt", "data/row.mp4"),
    ],
)
def test_mot_truth_against_every_form_of_results(write_run, tmp_path, file, given):
    put(tmp_path / file, TRUTH)
    masks, boxes = write_run(RIGHT), write_run(RIGHT, masks=False, out="boxes")
    (text,) = vos.export_results(masks, tmp_path / "mot", format="mot")
    for results in masks, masks / "row", boxes, boxes / "row.objects.csv", text, text.parent:
        scores = vos.evaluate(tmp_path / given, results)
        assert (scores.scored_on, scores.tracking.hota, scores.count) == ("boxes", 1, (1, 1))


def test_a_frame_without_rows_is_empty_and_an_empty_file_found_nothing(write_run, tmp_path):
    truth = put(tmp_path / "row.gt.txt", TRUTH)
    assert vos.evaluate(truth, write_run(RIGHT | {4: {8: (0, 0, 5, 5)}})).tracking.mota == 0.75
    scores = vos.evaluate(truth, put(tmp_path / "mot/row.txt", ""))
    assert (scores.tracking.hota, scores.count_error) == (0, 1)


def test_a_run_on_some_frames_is_scored_on_those(write_run, write_davis, squares, tmp_path):
    results = write_run({1: RIGHT[1], 3: {7: (65, 10, 10, 10)}}, out="part", frames=[1, 4, 2])
    assert vos.evaluate(put(tmp_path / "row.gt.txt", TRUTH), results).tracking.idf1 == 0.5
    masks = [squares({1: 20 * at}) for at in range(4)]
    scores = vos.evaluate(write_davis({"row": (masks, masks)})[0], results, task="unsupervised")
    assert scores.objects[0].j_frames == pytest.approx([1, 1 / 3])
    assert scores.tracking.idf1 == 0.5


def test_true_masks_against_boxes_or_mots_text(write_run, write_davis, squares, tmp_path):
    masks = np.array([squares({1: 20 * at}) for at in range(4)])
    masks[:, 11:19:2] = 0  # The same boxes, with 6 of their 10 rows.
    root, _ = write_davis({"row": (masks, masks)})
    results = write_run(RIGHT, out="run")
    vos.export_results(results, tmp_path / "mots", format="mots")
    for each in results, tmp_path / "mots":
        scores = vos.evaluate(root, each, task="unsupervised", late_objects=True)
        assert (scores.j.mean, scores.tracking.deta) == pytest.approx((0.6, 12 / 19))
        assert vos.evaluate(root, each, boxes=True).tracking.deta == 1
    assert vos.evaluate(root, write_run(RIGHT, masks=False, out="boxes")).tracking.deta == 1
    assert vos.evaluate(masks, [squares({4: 20 * at}) for at in range(4)], boxes=True).tracking.deta == 1


def test_mots_truth_labels_its_empty_frames_and_has_an_ignored_region(write_run, tmp_path):
    (file,) = vos.export_results(write_run(RIGHT | {2: {}}, out="true"), tmp_path / "mots", format="mots")
    put(tmp_path / "data/row.gt.txt", file.read_text())
    write_video(tmp_path / "data/row.mp4", np.zeros((4, 40, 120, 3), np.uint8), fps=10)
    scores = vos.evaluate(tmp_path / "data", write_run(RIGHT), task="unsupervised", late_objects=True)
    assert (scores.scored_on, scores.tracking.mota) == ("masks", pytest.approx(2 / 3))
    (there,) = vos.export_results(
        write_run({2: RIGHT[2]}, out="there", frames=[2, 3, 1]), tmp_path / "x", format="mots"
    )
    put(tmp_path / "data/row.gt.txt", file.read_text() + there.read_text().replace(" 2007 2 ", " 10000 10 "))
    assert vos.evaluate(tmp_path / "data", write_run(RIGHT), task="unsupervised", late_objects=True).tracking.mota == 1


def test_an_object_mostly_in_void_is_ignored_and_others_stay_whole(squares):
    truth = squares({1: 0, 255: 10}).astype(np.uint8)
    truth[10:20, 50:60] = 255
    predicted = squares({1: 4, 2: 53})
    tracking = vos.evaluate([truth], [predicted], task="unsupervised").tracking
    assert (tracking.predicted_count, tracking.deta) == (1, pytest.approx(8 / 19))  # The IoU is 6 / 14.


def test_classes_choose_on_both_sides(write_run, tmp_path):
    put(tmp_path / "row/gt/labels.txt", "ripe\ngreen\n")
    truth = put(tmp_path / "row/gt/gt.txt", "1,1,1,1,10,10,1,1,1\n1,2,31,1,10,10,1,2,1\n")
    results = write_run({0: {1: (0, 0, 10, 10, "Ripe"), 2: (60, 0, 10, 10, "green")}})
    assert [vos.evaluate(truth, results, classes=kind).tracking.idf1 for kind in (None, "ripe", "green")] == [0.5, 1, 0]


def test_classes_choose_among_masks_too(write_run, tmp_path):
    frames = {0: {1: (0, 0, 10, 10, "ripe"), 2: (60, 0, 10, 10, "green")}}
    vos.export_results(results := write_run(frames), tmp_path / "data")
    write_image(tmp_path / "data/row/00000.jpg", np.zeros((40, 120, 3), np.uint8))
    scores = vos.evaluate(tmp_path / "data", results, classes=["green"], task="unsupervised", late_objects=True)
    assert (scores.scored_on, scores.count, scores.tracking.hota) == ("masks", (1, 1), 1)
    with pytest.raises(VosError, match=r"no class named green\. Use one of: 0"):
        vos.evaluate(tmp_path / "data", write_run({0: {1: (0, 0, 9, 9, "0")}}, out="b"), classes=["green"])


def test_a_missing_mask_is_not_an_empty_frame(write_davis, squares):
    root, results = write_davis({"row": ([squares({1: 0})] * 3,) * 2})
    (results / "row/00001.png").unlink()
    with pytest.raises(VosError, match="'row' frames 00001"):
        vos.evaluate(root, results, boxes=True)


def test_what_cannot_be_scored_is_refused(write_run, tmp_path):
    truth = put(tmp_path / "data/row.gt.txt", TRUTH)
    with pytest.raises(VosError, match="which object is which"):
        vos.evaluate(truth, put(tmp_path / "det.txt", "1,-1,1,11,10,10,1,-1,-1,-1\n"))
    with pytest.raises(VosError, match="no tracks"):
        vos.evaluate(truth, write_run(RIGHT, out="segmented", command="segment"))
    with pytest.raises(VosError, match="--foreground needs masks"):
        vos.evaluate(truth, results := write_run(RIGHT), foreground=True)
    put(tmp_path / "data/other.gt.txt", TRUTH)
    with pytest.raises(VosError, match="lack all of 'other'"):
        vos.evaluate(truth.parent, results)


def test_reports_of_boxes(write_run, tmp_path, capsys):
    truth, results = put(tmp_path / "row.gt.txt", TRUTH), write_run(RIGHT | {3: {8: RIGHT[3][7]}})
    reports = "--json", tmp_path / "a.json", "--html", tmp_path / "a.html", "--out", tmp_path
    assert main(list(map(str, ["eval", truth, results, *reports]))) == 0
    cells = ["row", "79.1", "100.0", "62.5", "75.0", "75.0", "1", "2", "1"]
    assert capsys.readouterr().out.splitlines()[2].split() == [*cells, "+100.0"]
    assert (tmp_path / "boxes_results-all.csv").read_text().splitlines()[1].split(",") == [*cells, "100.0"]
    assert "<h1>HOTA 79.1</h1>" in (tmp_path / "a.html").read_text()
    scores = json.loads((tmp_path / "a.json").read_text())
    assert (scores["tracking"]["assa"], scores["count_error"], scores["jf"]) == (0.625, 1, None)
