import csv
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import vos
from vos.cli import main
from vos.io.synthetic import orchard_clip, write_orchard
from vos.io.video import write_video
from vos.nn.device import Compute
from vos.pipeline import counting, fusion, tracking
from vos.segment.instances import FruitMaps

SIZE = 96, 160
QUICK = {"pixels": 96 * 160, "overlay": False, "device": "cpu"}  # Only a CPU repeats a run exactly.


class RedIsFruit:
    """A frame model with known answers, so that the counts test the pipeline alone."""

    fruit_size = 16
    description = SimpleNamespace(working_size=16)

    def __init__(self, *_, **__):
        self.compute = Compute.choose("cpu")

    def maps(self, frame, turn):
        red = frame[..., 0].astype(int) - frame[..., 2] > 90
        return FruitMaps(probability=np.where(red, 0.98, 0.02).astype(np.float32), fruit_size=self.fruit_size)

    def was_trained_on(self, frame):
        return True


@pytest.fixture(autouse=True)
def known_model(monkeypatch):
    monkeypatch.setattr(counting, "FrameModel", RedIsFruit)
    monkeypatch.setattr(fusion, "FrameModel", RedIsFruit)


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
