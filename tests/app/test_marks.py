import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.squares import FRAMES, frame, truth
from vos import Video, VosError, propagate_to, read_mask, write_mask
from vos.io.dataset import training_images
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video
from vos.pipeline.following import follow
from vos.pipeline.marking import MarkEdit, Marking, StaleMarks, outline_at
from vos.pipeline.marks import FrameMarks, MarkFolder
from vos.pipeline.outlining import Outliner
from vos.vision.regions import measure_regions


@pytest.fixture
def marks(folder):
    return MarkFolder(Video(folder / "row"), folder / "labels" / "row")


def save(marks, frame, mask, **more):
    marks.save(frame, marks.encode(frame, FrameMarks(mask, **more)))


def edit(marking, frame, action, **more):
    step = MarkEdit(action=action, version=marking.folder.stored(frame).version, **more)
    picture = marking.folder.video[frame]
    return marking.apply(frame, step, lambda: Outliner(sam2=False).prepare(frame, picture, (0, 0, 64, 48)))


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def test_a_click_or_box_is_outlined_without_sam2():
    frame, mask = next(orchard_clip())
    outline = Outliner(sam2=False).prepare(0, frame, (0, 0, 640, 360))
    clicks, boxes = [], []
    for r in measure_regions(mask)[:8]:
        clicks.append(iou(outline_at(outline, [(r.x, r.y)], mask.shape), mask == r.id))
        corners = [(r.left + r.width, r.top + r.height), (r.left, r.top)]
        boxes.append(iou(outline_at(outline, corners, mask.shape), mask == r.id))
    assert np.median(clicks) > 0.9 and np.median(boxes) > 0.9


def test_marks_are_labels_that_propagate_and_train_read(tmp_path, tracker):
    write_video((folder := tmp_path) / "row.mp4", map(frame, range(FRAMES)), fps=10)
    marks = MarkFolder(Video(folder / "row.mp4"), folder / "labels" / "row")
    save(marks, 2, truth(2, (7, 0, 300)), classes={7: "ripe"}, background=((1.0, 2.0),))
    (result,) = propagate_to(folder / "row.mp4", folder / "out", mask=marks.folder)
    assert np.array_equal(read_mask(result.masks / "00009.png"), truth(9, (7, 0, 300)))
    (picture,) = training_images(folder, classes=["ripe"])
    assert picture.position == 2 and np.array_equal(picture.labels.mask(picture.size), truth(2, (7, 0, 0)))
    assert picture.labels.background_points.tolist() == [[1, 2]]


def test_stored_marks_of_format_1_open(folder):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "marks-format-1", folder / "labels" / "row")
    marks = MarkFolder(Video(folder / "row"), folder / "labels" / "row")
    assert np.array_equal(marks.load(0).mask, truth(0)) and marks.load(0).background == ((50, 40),)
    assert marks.followed_at(5) == {1: "ripe", 3: "fruit"}


def test_cutting_and_adding_change_only_the_piece_under_the_click(marks):
    marking, squares = Marking(marks, lambda frame: None), truth(0)
    spill = squares == 1
    spill[4:14, 16:30] = spill[40:44, 50:54] = True
    spill[4:14, 6:9] = False
    save(marks, 0, spill.astype(np.uint8))
    edit(marking, 0, "cut", id=1, points=[(27, 9)], radius=1)
    cut = marks.load(0).mask == 1
    assert not cut[4:14, 18:30].any() and cut[5:13, 10:15].all() and cut[40:44, 50:54].all() and not cut[8, 7]
    edit(marking, 0, "add", id=1, points=[(7, 9)], radius=1)
    added = marks.load(0).mask == 1
    assert added[7:12, 7:15].all() and added[cut].all()


def test_any_step_is_undone_and_an_unmarked_frame_has_no_file(marks):
    marking, empty = Marking(marks, lambda frame: None), marks.stored(3).version
    first = edit(marking, 3, "paint", points=[(10, 10), (30, 10)], radius=2)
    edit(marking, 3, "erase", id=first.id, points=[(20, 0), (20, 20)], radius=2)
    assert marks.load(3).mask[10, [12, 20, 28]].tolist() == [1, 0, 1]
    edit(marking, 3, "restore", to=first.version)
    assert marks.load(3).mask[10, 20] == 1
    edit(marking, 3, "restore", to=empty)
    assert not list(marks.folder.iterdir())
    with pytest.raises(StaleMarks):
        marking.apply(3, MarkEdit(action="delete", id=1, version=first.version), None)


@pytest.mark.parametrize("name", ["00000.png", "00000.json"])
def test_another_tools_labels_are_shown_and_never_changed(marks, name):
    polygon = {"label": "pear", "shape_type": "polygon", "points": [[6, 4], [16, 4], [16, 14], [6, 14]]}
    write_mask(path := marks.folder / name, truth(0))
    if path.suffix == ".json":
        path.write_text(json.dumps({"shapes": [polygon], "imagePath": "00000.jpg", "author": "citrus-vos"}))
    before, marking = path.read_bytes(), Marking(marks, lambda frame: None)
    assert marks.load(0).mask[8, 10] == 1
    with pytest.raises(VosError, match="another tool"):
        edit(marking, 0, "paint", points=[(40, 40)])
    assert path.read_bytes() == before
    assert edit(marking, 1, "paint", points=[(40, 40)]).id > max(marks.objects()[0])


def followed(folder):
    return [read_mask(folder / "followed" / "row" / f"{frame:05d}.png") for frame in range(FRAMES)]


def test_a_correction_tracks_again_from_its_frame(marks, folder, tracker):
    save(marks, 0, truth(0, (1, 2, 0)))
    follow(marks, folder / "followed")
    before, tracker.steps = (folder / "followed" / "row" / "00007.png").read_bytes(), 0
    save(marks, 8, truth(8, (0, 0, 3)), removed=(1,))
    assert follow(marks, folder / "followed").objects == 3
    assert tracker.steps == 3 + FRAMES - 8  # Before the correction: the marked frame 0, and frames 2 and 7.
    assert (folder / "followed" / "row" / "00007.png").read_bytes() == before
    assert np.array_equal(followed(folder), [truth(n, (1, 2, 0) if n < 8 else (0, 2, 3)) for n in range(FRAMES)])
    assert follow(marks, folder / "followed").skipped
    save(marks, 8, truth(8, (0, 0, 0)))
    follow(marks, folder / "followed")
    assert np.array_equal(followed(folder), [truth(n, (1, 2, 0)) for n in range(FRAMES)])


def test_a_correction_recalls_the_users_own_marks_but_no_removed_fruit(marks, folder, tracker):
    save(marks, 0, truth(0, (1, 2, 0)))
    save(marks, 6, truth(6, (0, 0, 0)), removed=(2,))
    follow(marks, folder / "followed")
    anchors, correct = [], tracker.correct
    tracker.correct = lambda mask: anchors.append(mask) or correct(mask)
    save(marks, 9, truth(9, (0, 0, 3)))
    follow(marks, folder / "followed")
    assert np.array_equal(anchors, [truth(0, (1, 0, 0)), truth(9, (0, 0, 3))])
    assert np.array_equal(followed(folder)[-1], truth(FRAMES - 1, (1, 0, 3)))


def test_following_leaves_the_command_lines_results_alone(marks, folder, tracker):
    save(marks, 0, truth(0))
    propagate_to(folder / "row", folder / "followed", mask=marks.folder)
    with pytest.raises(VosError, match="command line"):
        follow(marks, folder / "followed")
