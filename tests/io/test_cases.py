"""Small exports, as labelling tools write them, each with its right answer."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import vos
from vos.io.dataset import labels_for, training_images
from vos.vision.regions import measure_regions

CASES = Path(__file__).parents[1] / "fixtures" / "cases"


@pytest.mark.parametrize(
    ("case", "contents"),
    [
        ("anylabeling-quadrilateral", ["1 labelled picture ", "outlines (1)"]),
        ("cvat-second-job", ["outlines (1)"]),
        ("cvat-skeleton", ["outlines (2)", "classes: orange (2)"]),
        ("labelme-voc-export", ["1 labelled picture ", "outlines (2)"]),
        ("ls-percent-names", ["3 labelled pictures", "outlines (6)"]),
        ("makesense-points", ["2 labelled pictures", "points (4)"]),
        ("mask-double-suffix", ["1 labelled picture ", "outlines (2)"]),
        ("mot-gt/gt/gt.txt", ["3 labelled pictures", "boxes (6)"]),
        ("mot-gt", ["3 labelled pictures", "boxes (6)"]),
        ("pascal-voc", ["boxes (1)"]),
        ("roboflow-class-masks", ["outlines (5)", "classes: ripe (3), green (2)"]),
        ("supervisely", ["1 labelled picture ", "outlines (2)"]),
        ("unlabelled-test-split", ["split train", "split val"]),
        ("yaml-own-name", ["classes: orange (2)"]),
    ],
)
def test_check_reads_it(case, contents):
    report = vos.check(CASES / case)
    assert report.ok and all(part in str(report) for part in contents), report


def test_check_says_why_brush_masks_cannot_be_used():
    (fault,) = vos.check(CASES / "ls-brush").faults
    assert "Label Studio's brush PNGs, which do not name their photos" in fault


@pytest.mark.parametrize(
    ("case", "names"),
    [("cvat-second-job", ["00004"]), ("cvat-unvisited-frames", ["00000"]), ("yolo-split-lists", ["a", "b"])],
)
def test_training_takes(case, names):
    images = training_images(CASES / case)
    assert [image.clip.frame_names[image.position] for image in images] == names


def test_one_class_of_a_class_mask():
    (image,) = training_images(CASES / "roboflow-class-masks", classes=["Green"])
    assert image.labels.object_boxes(image.size, instances=True).classes == ["green"] * 2


@pytest.mark.parametrize(
    ("case", "options", "jf"),
    [
        ("cvat-empty-frames", {"ends": True}, 0.48),
        ("label-suffix-ids", {}, 0.96),
        ("mots-ignore", {"split": "train"}, 1),
        ("yolo-track-from-1", {}, 0.96),
    ],
)
def test_scores(case, options, jf):
    scores = vos.evaluate(CASES / case / "data", CASES / case / "results", **options)
    assert scores.jf == pytest.approx(jf, abs=0.015) and len(scores.objects) == 2


@pytest.mark.parametrize(("case", "number"), [("cvat-one-keyframe", 1), ("cvat-shapes", 7)])
def test_one_object_follows_the_disc(tmp_path, case, number):
    (result,) = vos.propagate_to(
        CASES / case / "clip.mp4", tmp_path, mask=CASES / case / "labels.xml", pixels=96 * 160, overlay=False
    )
    (region,) = measure_regions(vos.read_mask(result.masks / "00005.png"))
    assert (result.objects, region.id) == (1, number) and region.x == pytest.approx(65, abs=2)


@pytest.mark.parametrize(("export", "frames"), [("export", [8]), ("export2", [0, 8])])
@pytest.mark.parametrize("has_pictures", [True, False])
def test_renamed_frames(tmp_path, export, frames, has_pictures):
    case = CASES / "ls-frame-prefix"
    shutil.copytree(case / export, tmp_path / export, ignore=None if has_pictures else shutil.ignore_patterns("*.jpg"))
    found = labels_for(vos.Video(case / "row7.mp4"), tmp_path / export)
    assert list(found) == frames and np.unique(found[8].mask((64, 96))).tolist() == [0, 1, 2]
