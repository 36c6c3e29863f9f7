import csv
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import vos
from vos.cli import main
from vos.io.images import write_image
from vos.io.output import write_versioned
from vos.io.synthetic import orchard_clip, write_orchard
from vos.io.video import write_video
from vos.nn.device import Compute
from vos.pipeline import counting, detecting, fusion, tracking
from vos.segment.instances import FruitMaps

SIZE = 96, 160
QUICK = {"pixels": 96 * 160, "overlay": False, "device": "cpu"}  # Only a CPU repeats a run exactly.


class RedIsFruit:
    """A frame model with known answers, so that the counts test the pipeline alone."""

    fruit_size, run, classes = 16, "model", ()
    description = SimpleNamespace(working_size=16)

    def __init__(self, *_, **__):
        self.compute = Compute.choose("cpu")

    def maps(self, frame, turn=0, start=None):
        red = frame[..., 0].astype(int) - frame[..., 2] > 90
        return FruitMaps(probability=np.where(red, 0.98, 0.02).astype(np.float32), fruit_size=self.fruit_size)

    def was_trained_on(self, frame):
        return True


@pytest.fixture(autouse=True)
def known_model(monkeypatch):
    monkeypatch.setattr(counting, "open_model", RedIsFruit)
    monkeypatch.setattr(fusion, "open_model", RedIsFruit)


@pytest.fixture(scope="module")
def row(tmp_path_factory):
    """Fruit 1 hides for 6 frames, 2 enters at frame 6, and a glint shows for 2 frames."""
    foliage = next(orchard_clip(frames=1, size=(96, 240), fruit=0))[0] // np.uint8([2, 1, 1])
    y, x = np.indices(foliage.shape[:2])
    frames = []
    for time in range(18):
        frame = foliage.copy()
        shown = {(80, 30): not 6 <= time < 12, (178, 60): True, (100, 75): time in (2, 3)}
        for (cx, cy), is_shown in shown.items():
            frame[(np.hypot(x - cx, y - cy) < 9) & is_shown] = 240, 130, 20
        frames.append(frame[:, 2 * time : 2 * time + 160])
    path = tmp_path_factory.mktemp("row") / "row.mp4"
    write_video(path, frames, fps=30)
    return path


def masks_in(folder):
    return np.stack([vos.read_mask(path) for path in sorted(folder.glob("*.png"))])


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_counts_distinct_fruit_and_the_masks_hold_exactly_those(row, tmp_path):
    (result,) = vos.run_to(row, tmp_path, segmenter="model", pixels=96 * 160)
    masks = masks_in(result.masks)
    assert result.objects == 2
    assert set(np.unique(masks)) == {0, 1, 2}
    assert (masks[0, 30, 80], masks[8, 30, 64], masks[17, 30, 46], masks[17, 60, 144]) == (1, 0, 1, 2)
    assert list(table(result.table)[0].values())[:5] == ["1", "0", "17", "12", "4"]
    assert len(vos.Video(result.overlay)) == 18


def test_a_mask_on_a_later_frame_keeps_its_id_and_earlier_frames_are_not_skipped(row, tmp_path):
    y, x = np.indices(SIZE)
    vos.write_mask(tmp_path / "marks" / "00001.png", (np.hypot(x - 78, y - 30) < 9) * 40)
    (result,) = vos.run_to(row, tmp_path / "out", segmenter="model", mask=tmp_path / "marks", **QUICK)
    masks = masks_in(result.masks)
    assert result.objects == 2
    assert (masks[0, 30, 80], masks[17, 30, 46], masks[17, 60, 144]) == (40, 40, 41)


def test_a_folder_gives_one_summary_and_a_stopped_run_ends_the_same(row, tmp_path, monkeypatch):
    (tmp_path / "videos").mkdir()
    for name in ("=a", "b"):
        shutil.copy(row, tmp_path / "videos" / f"{name}.mp4")

    def stop(task, done, total):
        if task == "2/2 b" and done == 9:
            raise KeyboardInterrupt

    monkeypatch.setattr(tracking, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        vos.run_to(tmp_path / "videos", tmp_path / "out", segmenter="model", progress=stop, **QUICK)
    assert [r["fruit"] for r in table(tmp_path / "out" / "summary.csv")] == ["2", ""]
    first, second = vos.run_to(tmp_path / "videos", tmp_path / "out", segmenter="model", **QUICK)
    assert (first.skipped, second.skipped) == (True, False)
    assert np.array_equal(masks_in(first.masks), masks_in(second.masks))
    vos.run_to(row, tmp_path / "out", segmenter="model", min_frames=13, **QUICK)
    counts = {r["video"]: r["fruit"] for r in table(tmp_path / "out" / "summary.csv")}
    assert counts == {"'=a": "2", "b": "2", "row": "0"}


def test_a_missing_overlay_is_added_without_tracking_again(row, tmp_path, monkeypatch):
    (whole,) = vos.run_to(row, tmp_path / "whole", segmenter="model", **QUICK | {"overlay": True})
    vos.run_to(row, tmp_path / "later", segmenter="model", **QUICK)
    monkeypatch.delattr(RedIsFruit, "maps")
    (later,) = vos.run_to(row, tmp_path / "later", segmenter="model", **QUICK | {"overlay": True})
    assert (later.objects, later.frames, later.skipped) == (2, 18, False)
    assert np.array_equal(list(vos.Video(later.overlay)), list(vos.Video(whole.overlay)))

    later.overlay.unlink()
    later.table.write_text(later.table.read_text().replace(",", ";"))
    with pytest.raises(vos.VosError, match="not as vos wrote it"):
        vos.run_to(row, tmp_path / "later", segmenter="model", **QUICK | {"overlay": True})


def test_a_stored_frame_model_counts_drawn_fruit(tmp_path, monkeypatch):
    monkeypatch.undo()
    write_orchard(tmp_path / "data", frames=6, size=SIZE, fruit=3)
    model = Path(__file__).parents[1] / "fixtures" / "segmenter-format-1"
    (result,) = vos.run_to(tmp_path / "data", tmp_path / "out", split="val", segmenter=model, **QUICK)
    assert {1, 2, 3} <= set(np.unique(masks_in(result.masks)[-1]))
    truth = masks_in(next((tmp_path / "data").glob("Annotations/*/orchard-1")))
    assert result.objects == len(np.unique(truth)) - 1


def test_fusion_trains_on_sparse_labels_warns_of_seen_clips_and_runs(tmp_path, capsys):
    data, run, out = (str(tmp_path / name) for name in ("data", "run", "out"))
    write_orchard(data, frames=7, size=SIZE, fruit=3)
    for path in sorted((tmp_path / "data").glob("Annotations/*/*/*.png"))[1::2]:
        path.unlink()
    assert (
        main(["fuse", data, "--split", "val", "--segmenter", "m", "--out", run, "--steps", "4", "--probes", "1"]) == 0
    )
    assert "was trained on orchard-1" in capsys.readouterr().out
    assert main(["run", data, "--split", "val", "--segmenter", "m", "--fusion", run, "--no-mask", "--out", out]) == 0
    assert vos.evaluate(data, out, split="val", foreground=True).pixels.iou > 0.5


def test_fusion_refuses_extracted_frames_without_their_video(row, tmp_path):
    for frame in vos.extract_frames(row, tmp_path / "data", every=6):
        vos.write_mask(frame.with_name(f"{frame.stem}_mask.png"), np.eye(*SIZE, dtype=np.uint8))
    with pytest.raises(vos.VosError, match=r"one in 6 .* Copy the video into"):
        vos.train_fusion(tmp_path / "data", tmp_path / "run", segmenter="m")
    shutil.copy(row, tmp_path / "data")
    assert vos.train_fusion(tmp_path / "data", tmp_path / "run", segmenter="m", steps=1, probes=1).steps == 1


def test_fusion_tracks_where_the_labels_are_close_and_refuses_those_too_far_apart(row, tmp_path, monkeypatch):
    data, seen = tmp_path / "data", []
    frames = vos.extract_frames(row, data, every=1)
    monkeypatch.setattr(
        RedIsFruit, "maps", lambda *given, turn, maps=RedIsFruit.maps: seen.append(turn) or maps(*given, turn)
    )

    def label(position):
        vos.write_mask(frames[position].with_name(f"{position:05d}_mask.png"), np.eye(*SIZE, dtype=np.uint8))

    label(0)
    label(14)
    with pytest.raises(vos.VosError, match="no labelled frames less than 14 apart"):
        vos.train_fusion(data, tmp_path / "run", segmenter="m", frames=10)
    label(17)
    vos.train_fusion(data, tmp_path / "run", segmenter="m", frames=10, steps=1, probes=1)
    assert seen == [0, 1, 2, 3]  # Frames 14 to 17, once for both passes.


def disc(x, y):
    rows, columns = np.indices(SIZE)
    return np.hypot(columns - x, rows - y) < 9


def test_fruit_that_the_user_marks_always_count_and_keep_their_ids(row, tmp_path):
    """Black-and-white masks on the first and last frames, each also round something that the model does not see."""
    for name, mask in {"00000": disc(80, 30) | disc(20, 70), "00017": disc(100, 80)}.items():
        write_image(tmp_path / "marks" / f"{name}.png", np.dstack([mask * np.uint8(255)] * 3))
    (result,) = vos.run_to(row, tmp_path / "out", segmenter="model", mask=tmp_path / "marks", **QUICK)
    masks = masks_in(result.masks)
    assert result.objects == 4
    assert (masks[0, 30, 80], masks[0, 70, 20], masks[17, 30, 46]) == (1, 2, 1)
    assert masks[17, 80, 100] in (3, 4)


def test_a_frame_model_alone_counts_by_flow_and_a_stopped_run_ends_the_same(row, tmp_path, monkeypatch):
    def stop(task, done, total):
        if (task, done) in {("row", 8), ("row: masks and tables", 5)} - stopped:
            stopped.add((task, done))
            raise KeyboardInterrupt

    monkeypatch.setattr(counting, "build_tracker", None)
    (whole,) = vos.run_to(row, tmp_path / "whole", segmenter=RedIsFruit(), overlay=False)
    monkeypatch.setattr(tracking, "CHECKPOINT_SECONDS", 0)
    stopped = set()
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            vos.run_to(row, tmp_path / "out", segmenter="model", overlay=False, progress=stop)
    monkeypatch.delattr(RedIsFruit, "maps")  # The tracking is done, and is not lost.
    (result,) = vos.run_to(row, tmp_path / "out", segmenter="model", overlay=False)
    masks = masks_in(result.masks)
    assert result.objects == 2
    assert (masks[1, 30, 78], masks[8, 30, 64], masks[17, 30, 46], masks[17, 60, 144]) == (1, 0, 1, 2)
    assert np.array_equal(masks, masks_in(whole.masks))
    assert result.table.read_text() == whole.table.read_text()
    assert (tmp_path / "out" / "report.html").exists()


@pytest.fixture
def yolo(tmp_path):
    """Two classes that move with `row`, and a weak false find."""
    (folder := tmp_path / "found").mkdir()
    (folder / "classes.txt").write_text("ripe\nfruit\n")
    for time in range(18):
        finds = (0, 80, 30, 0.9), (1, 120, 60, 0.8), (1, 60, 70, 0.8), (0, 150, 20, 0.1)
        lines = (f"{kind} {(x - 2 * time) / 160} {y / 96} 0.1 0.125 {score}\n" for kind, x, y, score in finds)
        (folder / f"{time:05d}.txt").write_text("".join(lines))
    return folder


def test_another_detectors_classes_are_counted_side_by_side(row, yolo, tmp_path, capsys):
    assert main(["run", str(row), "--detections", str(yolo), "--out", str(tmp_path / "out"), "--every", "2"]) == 0
    assert "3 distinct fruit (2 fruit, 1 ripe) in 9 frames" in capsys.readouterr().out
    assert table(tmp_path / "out" / "summary.csv") == [
        {"video": "row", "fruit": "3", "frames": "9", "class fruit": "2", "ripe": "1"}
    ]
    last = [each for each in table(tmp_path / "out" / "row.objects.csv") if each["class"] == "ripe"][-1]
    assert [float(last[name]) for name in ("frame", "left", "top", "width", "height")] == [16, 40, 24, 16, 12]
    assert vos.read_mask(tmp_path / "out" / "row" / "00016.png")[30, 48] == int(last["id"])


@pytest.mark.parametrize(
    ("settings", "count"),
    [({"min_score": 0.05}, 4), ({"min_score": 0.85}, 1), ({"classes": "Ripe"}, 1), ({"direction": "backward"}, 3)],
)
def test_detections_by_score_and_class_with_tables_only(row, yolo, tmp_path, settings, count):
    (result,) = vos.run_to(row, tmp_path / "out", detections=yolo, boxes_only=True, **settings)
    assert (result.objects, result.overlay, result.masks.exists()) == (count, None, False)
    assert {(each["first_frame"], each["last_frame"]) for each in table(result.table)} == {("0", "17")}


def test_changed_detections_are_another_run_and_mistakes_are_named(row, yolo, tmp_path):
    vos.run_to(row, tmp_path / "out", detections=yolo, boxes_only=True)
    (yolo / "00003.txt").write_text("")
    (nameless := tmp_path / "row.det.txt").write_text("1,-1,70,20,16,16,0.9\n")
    for values, problem in [
        ({"detections": yolo, "boxes_only": True}, "different run"),
        ({"detections": yolo, "classes": "pear"}, "has no class named pear.*fruit, ripe"),
        ({"detections": nameless, "classes": "pear"}, "has no class names"),
        ({"detections": yolo, "segmenter": "model"}, "takes no frame model"),
        ({}, "--segmenter"),
    ]:
        with pytest.raises(vos.VosError, match=problem):
            vos.run_to(row, tmp_path / "out", **values)


def test_a_class_that_the_frame_model_lacks_is_refused(row, tmp_path, monkeypatch):
    monkeypatch.setattr(RedIsFruit, "classes", ("ripe", "green"))
    with pytest.raises(vos.VosError, match=r"model: has no class named pear.*green, ripe"):
        vos.run_to(row, tmp_path, segmenter="model", classes="pear")


def test_clicks_with_no_model_teach_one_and_its_doubts_reach_the_summary(row, tmp_path, monkeypatch, capsys):
    def learn(video, run, *, examples, **_):
        taught.append((video, [(mark.xy, mark.picture) for mark in examples]))
        write_versioned(run / "examples.json", {"doubts": ["The fruit look like leaves."]})
        monkeypatch.setattr(RedIsFruit, "run", run)

    taught = []
    monkeypatch.setattr(detecting, "learn_from_examples", learn)
    assert main(["run", str(row), "--click", "76,30", "150,60@14", "--start", "2", "--out", str(tmp_path)]) == 0
    assert taught == [(row, [((76, 30), 2), ((150, 60), 14)])]
    assert table(tmp_path / "summary.csv") == [
        {"video": "row", "fruit": "2", "frames": "16", "unsure": "The fruit look like leaves."}
    ]
    assert str(tmp_path / "row.model") in capsys.readouterr().out
