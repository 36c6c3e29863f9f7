import errno
import itertools
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import timm
import torch

import vos
from vos.cli import main
from vos.io.images import read_image, write_image
from vos.io.labels.base import inner_point
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video
from vos.pipeline.example_pictures import open_videos, place_examples
from vos.pipeline.examples import read_doubts
from vos.segment.marks import Mark

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMOKE = Path(__file__).parents[2] / "fuse" / "frames-smoke.toml"


def drawn(seed, size=(336, 448)):
    """A photo whose even fruit are turned purple, and its mask."""
    frame, mask = next(orchard_clip(frames=1, size=size, fruit=10, seed=seed))
    plums = (mask > 0) & (mask % 2 == 0)
    frame[plums] = frame[plums][:, [1, 2, 0]]
    return frame, mask


def clicks(ids, label=""):
    return [Mark(inner_point(drawn(0)[1] == key).tolist(), "ash.jpg", label) for key in ids]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "photos"
    for seed, name in enumerate(["ash", "beech", "cedar"]):
        write_image(folder / f"{name}.jpg", drawn(seed, (336, 448 - 28 * seed))[0])
    return folder


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """Settings with a teacher of random weights, which leaves colour to do the work."""
    folder = tmp_path_factory.mktemp("teacher")
    torch.manual_seed(0)
    timm.models._hub.save_for_hf(timm.create_model("test_vit"), folder, safe_serialization=True)
    return {"config": SMOKE, "teacher": str(folder), "outliner": "colour", "device": "cpu"}


def account(run):
    return json.loads((run / "examples.json").read_text())


def test_five_clicks_of_two_classes_teach_the_rest(photos, quick, tmp_path):
    marks = clicks([1, 3, 5], "orange") + clicks([2, 4], "plum")
    vos.train(photos, tmp_path, examples=marks, **quick)
    assert 26 <= account(tmp_path)["found"] <= 36 and read_doubts(tmp_path) == []
    assert read_image(tmp_path / "examples.jpg").shape == (480, 1440, 3)
    frame, mask = drawn(7)
    found = vos.FrameModel(tmp_path).maps(frame).detections(least=0.5)
    under = [np.bincount(mask[found.mask == key]).argmax() for key in range(1, len(found) + 1)]
    assert 9 <= len(set(under) - {0}) <= len(found) <= 13
    assert sum(name == ("orange" if key % 2 else "plum") for name, key in zip(found.classes, under, strict=True)) >= 9

    assert vos.train(photos, tmp_path, examples=marks, **quick).skipped
    with pytest.raises(vos.VosError, match="--overwrite"):
        vos.train(photos, tmp_path, examples=marks[1:], **quick)


def test_the_command_says_so_when_the_clicks_are_on_leaves(photos, quick, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("vos.segment.teacher.search.MOST_PROMPTS", 6)
    leaves = [(x, y) for x, y in [(20, 20), (200, 310), (420, 30), (120, 170), (330, 200)] if not drawn(0)[1][y, x]]
    (tmp_path / "clicks.csv").write_text("image,x,y\n" + "".join(f"ash.jpg,{x},{y}\n" for x, y in leaves))
    flags = [f"--{name}={value}" for name, value in quick.items()]
    command = [
        "train",
        str(photos / "ash.jpg"),
        "--examples",
        str(tmp_path / "clicks.csv"),
        "--out",
        str(tmp_path / "run"),
    ]
    assert main([*command, "--steps=1", *flags]) == 0
    assert "leaves may be counted" in " ".join(capsys.readouterr().out.split())


def test_examples_find_their_pictures_among_several_videos(tmp_path):
    for name in "row1", "row2":
        write_video(tmp_path / f"{name}.mp4", (f for f, _ in orchard_clip(frames=4, size=(64, 96), fruit=2)), fps=5)
    videos = open_videos(tmp_path, None)
    table = tmp_path / "clicks.csv"
    table.write_text("video,frame,x,y\nrow2,3,10,20\n")
    for given in table, [Mark((10, 20), "row2/3")]:
        ((picture, labels),) = place_examples(given, videos, None).items()
        assert (picture.source, picture.position, labels.points(picture.size).tolist()) == ("row2", 3, [[10, 20]])
    table.write_text("video,frame,x,y\nrow2,3,10,20\nrow9,1,5,5\n")
    with pytest.raises(vos.VosError):
        place_examples(table, videos, None)


@pytest.mark.parametrize(
    ("marks", "problem"),
    [
        ([(10, 900)], "outside 'ash', which is 448×336"),
        ([(1, 2, 3)], "is no example"),
        ([Mark((5, 5), "elm.jpg")], "no picture 'elm.jpg'"),
        ([Mark((5, 5), label="background")], "no fruit is among"),
        ([], "no fruit is among"),
    ],
)
def test_examples_that_cannot_teach_are_refused(photos, quick, tmp_path, marks, problem):
    with pytest.raises(vos.VosError, match=problem):
        vos.train(photos, tmp_path / "run", examples=marks, **quick)
    assert not (tmp_path / "run").exists()


def test_labels_that_lie_among_the_photos_are_not_read(photos, tmp_path):
    data = shutil.copytree(photos, tmp_path / "data")
    (data / "beech.json").write_text("{ broken")
    (placed,) = place_examples(clicks([1]), open_videos(data, None), None)
    assert placed.name == "ash"


def test_a_background_point_takes_its_kind_out_of_a_model_and_leaves_the_rest(photos, quick, tmp_path):
    vos.train(photos, tmp_path / "both", examples=clicks([1, 2, 3, 4, 5]), **quick)
    marks = clicks([2], "background") + clicks([1])
    vos.train(photos, tmp_path / "oranges", examples=marks, mend=tmp_path / "both", steps=40, device="cpu")
    frame, mask = drawn(7)

    def kinds(run):
        found = vos.FrameModel(tmp_path / run).instances(frame)
        keys = [key for key in range(1, mask.max() + 1) if (found[mask == key] > 0).sum() > (mask == key).sum() / 2]
        return np.bincount(np.array(keys) % 2, minlength=2).tolist()

    (plums, oranges), mended = kinds("both"), kinds("oranges")
    assert min(plums, oranges) >= 4 and mended == [0, oranges]
    for out, given, problem in ("both", marks, "is the model to mend"), ("new", clicks([1]), "class background"):
        with pytest.raises(vos.VosError, match=problem):
            vos.train(photos, tmp_path / out, examples=given, mend=tmp_path / "both", overwrite=True)


def test_examples_that_cannot_be_outlined_are_refused(photos, quick, tmp_path, monkeypatch):
    monkeypatch.setattr("vos.pipeline.outliners.colour_outline", lambda frame, *_: np.zeros(frame.shape[:2], bool))
    with pytest.raises(vos.VosError, match="no example could be outlined"):
        vos.train(photos, tmp_path, examples=clicks([1]), **quick)


def test_mending_labels_each_fruit_once_and_heeds_a_click_when_the_fruit_are_larger_than_in_training(tmp_path):
    frame, mask = next(orchard_clip(frames=1, size=(192, 256), fruit=6, seed=4))
    write_image(tmp_path / "ash.jpg", cv2.resize(frame, None, fx=3, fy=3))
    given = {"mend": FIXTURES / "segmenter-with-classes", "steps": 1, "device": "cpu"}
    vos.train(tmp_path / "ash.jpg", tmp_path / "thrice", examples=[Mark((3, 3), label="background")], **given)
    assert account(tmp_path / "thrice")["found"] == 6

    write_image(tmp_path / "oak.jpg", cv2.resize(frame, None, fx=12, fy=12))
    wrong, *right = ((12 * inner_point(mask == key)).tolist() for key in range(1, 7))
    marks = [Mark(wrong, label="background"), *right]
    vos.train(tmp_path / "oak.jpg", tmp_path / "huge", examples=marks, fruit_size=12 * 23.5, **given)
    assert (account(tmp_path / "huge")["found"], account(tmp_path / "huge")["removed"]) == (5, 1)


def test_mending_that_fills_the_disk_again_and_again_keeps_the_given_model_and_ends_the_same(tmp_path, monkeypatch):
    def files(run):
        return [(run / name).read_bytes() for name in ("model.json", "model.safetensors")]

    old = shutil.copytree(FIXTURES / "segmenter-with-classes", tmp_path / "old")
    write_image(photo := tmp_path / "ash.jpg", drawn(0, (112, 140))[0])
    given = {"examples": [Mark((3, 3), label="background")], "mend": old, "steps": 2, "probes": 2, "device": "cpu"}
    write_bytes = Path.write_bytes
    for failing in 0, 2:  # The first checkpoint; then the second, once there are weights.
        writes = itertools.count()

        def fill(path, data, failing=failing, writes=writes):
            if next(writes) == failing:
                write_bytes(path, data[:99])
                raise OSError(errno.ENOSPC, "No space left on device")
            write_bytes(path, data)

        with monkeypatch.context() as patch, pytest.raises(vos.VosError, match="No space left"):
            patch.setattr(Path, "write_bytes", fill)
            vos.train(photo, tmp_path / "cut", **given)
    cut, whole = (vos.train(photo, tmp_path / name, **given).folder for name in ("cut", "whole"))
    assert files(cut) == files(whole) != files(old) == files(FIXTURES / "segmenter-with-classes")


def test_a_stored_model_of_version_0_1_is_mended_from_a_point_on_no_find(photos, tmp_path):
    old = FIXTURES / "segmenter-format-1"
    given = {"examples": [Mark((3, 3), "ash.jpg", "background")], "mend": old, "steps": 2, "device": "cpu"}
    vos.train(photos, tmp_path, **given)
    before, after = (vos.FrameModel(run) for run in (old, tmp_path))
    assert after.description == before.description and vos.train(photos, tmp_path, **given).skipped
    assert not torch.equal(after.network.head.weight, before.network.head.weight)
