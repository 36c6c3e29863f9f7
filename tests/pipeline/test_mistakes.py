"""What users do by accident, or in an order that the manual does not show."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import vos
from vos.io.images import write_image
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video

MODEL = Path(__file__).parents[1] / "fixtures" / "segmenter-format-1"
SIZE = 96, 128
QUICK = {"pixels": 96 * 128}
CLIP = list(orchard_clip(frames=7, size=SIZE, fruit=3))


@pytest.fixture
def day(tmp_path):
    frames = [frame for frame, _ in CLIP]
    write_video(tmp_path / "day" / "a.mp4", frames, fps=30)
    write_video(tmp_path / "day" / "b.mp4", frames[::-1], fps=30)
    return tmp_path / "day"


def names(files):
    return [f"{file.parent.name}/{file.stem}" for file in files]


def test_frames_come_from_every_video_of_a_folder_also_once_it_holds_labels(day):
    for _ in range(2):
        assert names(vos.extract_frames(day, day, every=5)) == ["a/00000", "a/00005", "b/00000", "b/00005"]
        vos.write_mask(day / "a" / "00000.png", CLIP[0][1])


@pytest.mark.parametrize("label", ["a/00002.png", "points.csv"])
def test_overwriting_frames_keeps_those_that_have_labels(day, tmp_path, label):
    out = tmp_path / "photos"
    vos.extract_frames(day / "a.mp4", out, every=2)
    if label.endswith(".png"):
        vos.write_mask(out / label, CLIP[2][1])
    else:
        (out / label).write_text("image,x,y\na/00002.jpg,20,30\n")
    vos.extract_frames(day / "a.mp4", out, every=3, overwrite=True)
    assert names(sorted(out.glob("a/*.jpg"))) == ["a/00000", "a/00002", "a/00003", "a/00006"]
    shutil.copy(day / "b.mp4", day / "a.mp4")
    with pytest.raises(vos.VosError, match="labelled frames of another video"):
        vos.extract_frames(day / "a.mp4", out, overwrite=True)


def test_another_videos_labels_are_refused_but_a_renamed_video_keeps_its_own(day, tmp_path):
    (first, *_) = vos.extract_frames(day / "a.mp4", tmp_path / "photos")
    vos.write_mask(first.with_suffix(".png"), CLIP[0][1])
    with pytest.raises(vos.VosError, match="labels of another video, 'a'"):
        vos.propagate_to(day / "b.mp4", tmp_path / "out", mask=tmp_path / "photos", **QUICK)
    renamed = vos.Video((day / "a.mp4").rename(day / "row7.mp4"))
    (result,) = vos.propagate_to(renamed, tmp_path / "out", mask=tmp_path / "photos", **QUICK)
    assert np.array_equal(vos.read_mask(result.masks / "00000.png"), CLIP[0][1])


def test_a_video_is_not_taken_for_a_label_file(day, tmp_path):
    with pytest.raises(vos.VosError, match="is a video, not labels"):
        vos.evaluate(day / "a.mp4", tmp_path)


def test_results_among_their_videos_are_not_read_back_as_labels(day):
    for skipped in False, True:
        assert [result.skipped for result in vos.run_to(day, day, segmenter=MODEL, **QUICK)] == [skipped] * 2
    assert "no labels" in vos.check(day).contents


@pytest.mark.parametrize("name", ["{:05d}.jpg", "tree {}.jpg"])
def test_results_among_their_pictures_are_not_read_back(tmp_path, name):
    for position, (frame, _) in enumerate(CLIP[:2]):
        write_image(tmp_path / name.format(position), frame)
    (first,), (again,) = (vos.segment_to(tmp_path, tmp_path, model=MODEL) for _ in range(2))
    assert (again.skipped, again.counts) == (True, first.counts)
    assert "no labels" in vos.check(tmp_path).contents


def test_a_training_run_is_neither_labels_nor_results(day, tmp_path):
    (first, *_) = vos.extract_frames(day / "a.mp4", tmp_path / "photos")
    vos.write_mask(first.with_suffix(".png"), CLIP[0][1])
    run = vos.train(tmp_path / "photos", tmp_path / "run", steps=1, probes=1, width=4, batch_size=2).folder
    report = vos.check(run)
    assert (report.faults, report.contents[0].split(":")[0]) == ([], "a training run")
    with pytest.raises(vos.VosError, match="holds no masks"):
        vos.export_results(run, tmp_path / "coco")
