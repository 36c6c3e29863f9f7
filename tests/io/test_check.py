import re

import numpy as np
import pytest
from PIL import Image

import vos
from vos.cli import main
from vos.io.synthetic import orchard_clip, write_orchard
from vos.io.video import write_video

MASK = np.zeros((30, 40), np.uint8)
MASK[5:10, 5:10], MASK[20:25, 20:25] = 1, 2


def assert_lines(lines, *patterns):
    assert len(lines) == len(patterns), lines
    for pattern in patterns:
        assert any(re.search(pattern, line) for line in lines), (pattern, lines)


def test_a_sound_data_set(tmp_path, capsys):
    write_orchard(tmp_path, frames=3, size=(48, 64), fruit=2)
    assert main(["check", str(tmp_path)]) == 0
    assert "split val: 1 sequence of 64×48; 3 labelled pictures (PNG masks)" in capsys.readouterr().out


def test_every_fault_is_listed_at_once(put, tmp_path):
    for frame, mask in {
        0: MASK,
        1: MASK % 2,
        2: MASK + (MASK == 1) * np.uint8(4),
        3: MASK[:20],
        5: MASK,
        6: MASK,
    }.items():
        put(f"JPEGImages/480p/a/{frame:05d}.jpg"), put(f"Annotations/480p/a/{frame:05d}.png", mask)
    put("Annotations/480p/a/00004.png", MASK), put("JPEGImages/480p/a/00007.jpg", np.zeros((8, 8, 3), np.uint8))
    cut = put("JPEGImages/480p/a/00008.jpg")
    cut.write_bytes(cut.read_bytes()[:-300])
    (
        put("Annotations/480p/b/00000.png", MASK),
        put("JPEGImages/480p/c/00000.jpg"),
        put("ImageSets/2017/val.txt", "a\nb\nc\nd"),
    )
    report = vos.check(tmp_path)
    assert_lines(
        report.faults,
        "does not hold: 'd'",
        "no frame named 00004",
        "missing between 3 and 5",
        "but not 00007.jpg",
        "00008.jpg: is empty, cut short",
        "00003.png: the mask is 40×20",
        "no frames for b",
        "c: has no labels",
    )
    assert_lines(report.warnings, r"2 \(gone at 00001, back at 00002\)", r"5 \(at 00002\)")
    assert main(["check", str(tmp_path)]) == 1


def test_faults_in_label_files(put, tmp_path):
    for name in "abcd":
        put(f"{name}.jpg")
    (
        put("a.csv", "x,y\n5,5\n40,30\n90,5"),
        put("b.json", "{"),
        put("c.csv", "x,y\n1,?"),
        put("more.json", {"e.jpg": [[1, 2]]}),
    )
    put("d.json", {"shapes": [{"points": [[50, 0], [60, 0], [60, 9]]}, {"points": [[30, -5], [60, -5], [30, 40]]}]})
    patterns = r"'a' is 40×30.*1 object \(id 3\)", "b.json", "c.csv.*line 2", r"'d' is .*\(id 1\)", "not found: e"
    assert_lines(vos.check(tmp_path).faults, *patterns)


def test_the_same_picture_in_training_and_test(put, tmp_path):
    photos = [next(iter(orchard_clip(frames=1, size=(96, 128), fruit=3, seed=seed)))[0] for seed in range(3)]
    smaller = np.asarray(Image.fromarray(photos[0]).resize((96, 72)))
    pictures = {"train/a": photos[0], "train/t1_01": photos[1], "test/copy": smaller, "test/t1_02": photos[2]}
    for name, photo in pictures.items():
        put(f"{name}.jpg", photo), put(f"{name}.csv", "x,y\n1,2")
    report = vos.check(tmp_path)
    assert_lines(report.faults, "share 1 picture: train/a = test/copy")
    assert_lines(report.warnings, "one source.*: t1")


def test_videos(tmp_path):
    write_video(tmp_path / "a.mp4", [np.zeros((30, 40, 3), np.uint8)] * 6, fps=10)
    assert vos.check(tmp_path / "a.mp4").contents == ["a.mp4: 6 frames of 40×30 at 10 fps"]
    (tmp_path / "b.mp4").write_bytes((tmp_path / "a.mp4").read_bytes()[:-20])
    assert_lines(vos.check(tmp_path).faults, "b.mp4: is cut short")


def test_an_iphones_photos_are_not_passed_over_in_silence(put, tmp_path):
    put("a.jpg"), put("._b.HEIC", "junk")
    photo = put("b.HEIC", "not opened")
    assert_lines(vos.check(photo).faults, r"b\.HEIC: .*not a readable image")


def test_labels_in_an_unknown_format_are_named(put, tmp_path):
    put("a.jpg"), put("README.txt", "Notes"), put("project.json", [{"data": {"image": "a.jpg"}, "annotations": []}])
    assert_lines(vos.check(tmp_path).warnings, r"found in project\.json\. Give .*COCO")


def test_a_label_file_alone_and_its_names_stay_text(put):
    report = vos.check(put("a.csv", "x,y,class\n1,2,[red]\x1b[2J"))
    assert report.ok and "classes: [red]\\x1b[2J (1)" in str(report)
    assert_lines(report.warnings, "no picture was found for a")


@pytest.mark.parametrize(("name", "cause"), [("absent", "does not exist"), (".", "holds no labels")])
def test_nothing_there(tmp_path, name, cause):
    assert_lines(vos.check(tmp_path / name).faults, cause)
