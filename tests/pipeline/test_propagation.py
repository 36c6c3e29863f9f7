import csv
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from tests.squares import FRAMES, SquareTracker, frame, snapshot, truth, write_frames
from vos import Prediction, Video, VosError, extract_frames, propagate_to
from vos.cli import main
from vos.io.masks import read_mask, write_mask
from vos.io.predictions import PredictionFolder
from vos.io.video import write_video
from vos.pipeline import finishing, propagation, tracking


@pytest.fixture(autouse=True)
def tracker(monkeypatch, tmp_path):
    """Each test runs in a folder that holds the frames `row` and their mask `first.png`."""
    tracker = SquareTracker()
    monkeypatch.setattr(propagation, "build_tracker", lambda settings: tracker)
    monkeypatch.chdir(tmp_path)
    write_frames(tmp_path / "row")
    write_mask("first.png", truth(0))
    return tracker


def ids_at(index, name="row"):
    return tuple(read_mask(f"out/{name}/{index:05d}.png")[[8, 22, 36], 10 + 2 * index].tolist())


def write_clip(path):
    write_video(path, map(frame, range(FRAMES)), fps=10)


def test_a_video_file_gives_masks_a_table_and_an_overlay(tmp_path):
    write_clip(tmp_path / "rangée 7.mp4")
    (result,) = propagate_to("rangée 7.mp4", ".", mask="first.png")
    assert (result.name, result.frames, result.objects, result.skipped) == ("rangée 7", FRAMES, 3, False)
    assert all(np.array_equal(read_mask(result.masks / f"{index:05d}.png"), truth(index)) for index in range(FRAMES))
    with result.table.open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 3 * FRAMES
    assert list(rows[16].values()) == ["5", "00005", "0.5", "2", "100", "20.5", "22.5", "16", "18", "10", "10", "0.94"]
    overlay = Video(result.overlay)
    assert (len(overlay), overlay.fps) == (FRAMES, 10)
    red, green, _ = overlay[5][22, 20].tolist()
    assert green > red + 40


def test_reruns_skip_extend_or_refuse(tracker, tmp_path):
    propagate_to("row", "out", mask="first.png", overlay=False)
    assert not (tmp_path / "out/row.overlay.mp4").exists()
    shutil.copy("first.png", "moved.png")
    assert [propagate_to("row", "out", mask="moved.png")[0].skipped for _ in range(2)] == [False, True]
    assert tracker.steps == FRAMES and (tmp_path / "out/row.overlay.mp4").exists()

    before = snapshot(tmp_path / "out")
    with pytest.raises(VosError, match="changed: preset"):
        propagate_to("row", "out", mask="first.png", preset="accurate")
    write_mask("first.png", truth(0, (5, 0, 0)))
    with pytest.raises(VosError, match="changed: masks"):
        propagate_to("row", "out", mask="first.png")
    Image.fromarray(frame(3, (1, 0, 0))).save("row/00003.png")
    with pytest.raises(VosError, match="changed: video"):
        propagate_to("row", "out", mask="moved.png")
    assert snapshot(tmp_path / "out") == before

    propagate_to("row", "out", mask="first.png", overwrite=True, overlay=False)
    assert ids_at(11) == (5, 0, 0) and not (tmp_path / "out/row.overlay.mp4").exists()


@pytest.mark.parametrize("stop", [1, 4, 9, 10, 13, 16])
def test_a_stopped_run_resumes_without_repeating_work(tracker, tmp_path, monkeypatch, stop):
    def interrupt(task, done, total):
        if done == stop:
            raise KeyboardInterrupt

    monkeypatch.setattr(tracking, "CHECKPOINT_SECONDS", 0)
    write_mask("masks/3.png", truth(3, (0, 255, 255)).astype(bool))
    write_mask("masks/7.png", truth(7, (1, 0, 0)))
    options = {"mask": "masks", "direction": "both", "instances": True}
    propagate_to("row", "whole", **options)
    steps, tracker.steps = tracker.steps, 0
    with pytest.raises(KeyboardInterrupt):
        propagate_to("row", "out", progress=interrupt, **options)
    propagate_to("row", "out", **options)
    assert tracker.steps == steps
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "whole")
    assert not list(tmp_path.rglob("*.pt"))


def test_masks_before_an_unreadable_frame_stay_valid(tmp_path):
    (tmp_path / "row/00007.png").write_bytes(b"")
    with pytest.raises(VosError, match=r"00007\.png: is empty"):
        propagate_to("row", "out", mask="first.png")
    assert [ids_at(index) for index in range(7)] == [(1, 2, 3)] * 7


@pytest.mark.parametrize(("instances", "expected"), [(True, (3, 1, 2)), (False, (1, 1, 1))])
def test_two_valued_masks_are_linked_across_frames(tmp_path, instances, expected):
    (tmp_path / "masks").mkdir()
    Image.fromarray(truth(0, (0, 1, 1)) > 0).save("masks/00000.png")
    Image.fromarray(truth(6) > 0).save("masks/00006.png")
    propagate_to("row", "out", mask="masks", instances=instances)
    assert ids_at(11) == expected


@pytest.mark.parametrize("mask", ["row/00002_mask.png", "row", None])
def test_a_mask_beside_the_frames_is_not_a_frame(tmp_path, mask):
    for path in list(tmp_path.glob("row/*.png")):
        Image.open(path).save(path.with_suffix(".jpg"))
        path.unlink()
    write_mask("row/00002_mask.png", truth(2))
    (result,) = propagate_to("row", "out", mask=mask)
    assert (result.frames, ids_at(1), ids_at(2), ids_at(11)) == (FRAMES, (0, 0, 0), (1, 2, 3), (1, 2, 3))


def test_a_data_sets_later_masks_are_answers(tmp_path):
    write_frames(tmp_path / "set/JPEGImages/480p/row")
    write_mask("set/Annotations/480p/row/00000.png", truth(0, (1, 0, 0)))
    (tmp_path / "set/Annotations/480p/row/00006.png").write_text("never opened")
    propagate_to("set", "out")
    assert ids_at(11) == (1, 0, 0)
    write_mask("set/Annotations/480p/row/00006.png", truth(6, (0, 2, 1)))
    propagate_to("set", "out", new_objects=True, overwrite=True)
    assert (ids_at(5), ids_at(11)) == ((1, 0, 0), (1, 2, 0))


def test_a_folder_of_videos_goes_on_past_a_broken_one(tmp_path):
    for name in "bcd":
        write_clip(tmp_path / f"day/{name}.mp4")
    (tmp_path / "day/a.mp4").touch()
    write_mask("day/masks/B.png", truth(0, (4, 0, 0)))
    write_mask("day/masks/d/00002.png", truth(2, (0, 5, 0)))
    for _ in range(2):  # The second time, the results lie among the videos.
        with pytest.raises(VosError, match=r"a\.mp4: .* 2 of 4 sequences are done; not done: a, c\."):
            propagate_to("day", "day", mask="day/masks")
    assert read_mask("day/b/00011.png").max() == 4 and read_mask("day/d/00011.png").max() == 5


def test_the_summary_names_lost_and_doubtful_frames(tmp_path):
    video = Video("row")
    masks = PredictionFolder(tmp_path / "masks", video.frame_names)
    for index in range(FRAMES):
        confidence = {1: 0.3 if index in (0, 2) else 0.95}
        masks.save(Prediction(truth(index, (1, 2 * (index < 9), 0)), confidence, index=index))
    assert finishing.write_table(tmp_path / "table.csv", video, masks, given=[0]) == (2, [9, 2])


def test_a_large_overlay_is_scaled_down(monkeypatch):
    monkeypatch.setattr(finishing, "OVERLAY_SIDE", 32)
    (result,) = propagate_to("row", "out", mask="first.png")
    assert Video(result.overlay).size == (24, 32)


def test_the_command_layers_flags_over_its_config(tmp_path, capsys):
    (tmp_path / "job.toml").write_text('direction = "backward"\noverlay = false\n')
    words = "propagate row --mask first.png --out out --config job.toml --direction forward --remove 2@4 3@6"
    assert main(words.split()) == 0
    assert (ids_at(3), ids_at(4), ids_at(6)) == ((1, 2, 3), (1, 0, 3), (1, 0, 0))
    assert capsys.readouterr().out.splitlines()[-1] == "Results are in out: row, row.objects.csv"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("gone\x1b[2J.mp4 --mask first.png", "gone\\x1b[2J.mp4: does not exist"),
        ("row", "Add --mask"),
        ("row --mask gone.png", "gone.png: does not exist"),
        ("row --mask small.png", "64×20 but its frame is 64×48"),
        ("row --mask empty.png", "shows no object"),
        ("row --mask first.png --remove two", "not ID@FRAME"),
        ("row --mask first.png --remove 2@99", "no frame 99"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, capsys, words, cause):
    write_mask("small.png", truth(0)[:20])
    write_mask("empty.png", truth(0) * 0)
    assert main(["propagate", *words.split(), "--out", "out"]) == 1
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert cause in line and not (tmp_path / "out").exists()


def test_labels_on_saved_frames_find_their_place(tmp_path):
    write_clip(tmp_path / "row.mp4")
    assert main(["frames", "row.mp4", "--every", "5", "--out", "todo"]) == 0
    saved = Video("todo/row")
    assert saved.frame_names == ["00000", "00005", "00010"]
    write_mask("masks/00005.png", saved[1][..., 0] > 127)
    propagate_to("row.mp4", "out", mask="masks")
    assert np.array_equal(read_mask("out/row/00005.png"), truth(5, (1, 1, 1)))
    assert main(["frames", "row.mp4", "--every", "6", "--out", "todo"]) == 1
    assert main(["frames", "row.mp4", "--every", "6", "--out", "todo", "--overwrite"]) == 0
    assert Video("todo/row").frame_names == ["00000", "00006"]


def test_part_of_a_video_keeps_the_whole_ones_names_numbers_and_times(tmp_path, caplog):
    write_clip(tmp_path / "clip.mp4")
    write_mask("masks/00004.png", truth(4))
    write_mask("masks/00011.png", truth(11))
    words = "propagate clip.mp4 --mask masks --out out --start 0.4s --end 9 --every 2 --remove 2@5"
    assert main(words.split()) == 0 and "not used" in caplog.text
    assert sorted(path.stem for path in (tmp_path / "out/clip").iterdir()) == ["00004", "00006", "00008"]
    assert [ids_at(index, "clip") for index in (4, 6, 8)] == [(1, 2, 3), (1, 0, 3), (1, 0, 3)]
    with (tmp_path / "out/clip.objects.csv").open() as file:
        assert {(row["frame"], row["seconds"]) for row in csv.DictReader(file)} == {(n, f"0.{n}") for n in "468"}
    assert Video("out/clip.overlay.mp4").times == pytest.approx([0, 0.2, 0.4])
    with pytest.raises(VosError, match=r"changed: .*frames"):
        propagate_to("clip.mp4", "out", mask="masks")


@pytest.mark.parametrize(
    "values", [{"mask": "first.png", "start": 2}, {"mask": "masks", "every": 2}, {"click": "9,9@3", "every": 2}]
)
def test_a_mask_or_click_on_a_frame_that_is_left_out_is_refused(values):
    for index in (0, 3):
        write_mask(f"masks/{index:05d}.png", truth(index))
    with pytest.raises(VosError, match=r"frame [03], which is left out"):
        propagate_to("row", "out", **values)


def test_the_overlay_keeps_pixels_that_are_not_square(tracker, monkeypatch):
    monkeypatch.setattr(tracker, "step", lambda frame, mask=None: Prediction(np.zeros(frame.shape[:2], np.uint8)))
    media = Path(__file__).parents[1] / "fixtures/media"
    (result,) = propagate_to(media / "anamorphic.mp4", "out", mask=media / "anamorphic-first.png")
    with av.open(str(result.overlay)) as container:
        stream = container.streams.video[0]
        assert (float(stream.sample_aspect_ratio), float(stream.display_aspect_ratio)) == (4 / 3, 2)


def test_edits_outlive_reruns_and_overwrite(tmp_path):
    (result,) = propagate_to("row", "out", mask="first.png", overlay=False)
    result.table.write_text(mine := result.table.read_text() + "checked,by,me\n")
    write_mask("out/row/00003.png", truth(3, (1, 0, 0)))
    assert propagate_to("row", "out", mask="first.png")[0].overlay.exists()
    with pytest.raises(VosError, match=r"was changed.* 1 more"):
        propagate_to("row", "out", mask="first.png", direction="both", overwrite=True)
    assert (result.table.read_text(), ids_at(3), ids_at(4)) == (mine, (1, 0, 0), (1, 2, 3))


def test_frames_saved_for_labelling_outlive_overwrite(tmp_path):
    write_clip(tmp_path / "clip.mp4")
    frames = extract_frames("clip.mp4", ".")
    with pytest.raises(VosError, match="saved for labelling"):
        propagate_to("clip.mp4", ".", mask="first.png", overwrite=True)
    assert all(map(Path.exists, frames))


def test_videos_with_no_labels_beside_them_are_named_as_skipped(tmp_path, caplog):
    for name in "ab":
        write_clip(tmp_path / f"day/{name}.mp4")
    write_mask("day/a/00000.png", truth(0))
    assert [result.name for result in propagate_to("day", "out")] == ["a"]
    assert "no labels: b" in caplog.text
