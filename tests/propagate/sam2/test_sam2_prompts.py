import json

import numpy as np
import pytest
from PIL import Image

import vos
from vos.cli import main
from vos.core.settings.job import JobSettings
from vos.io.labels import read_labels
from vos.io.labels.prompts import Prompt
from vos.pipeline import prompting
from vos.pipeline.prompting import read_marks

FRUIT = {1: (50, 60), 2: (110, 50)}


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


@pytest.fixture
def video(tmp_path, scene):
    (folder := tmp_path / "row").mkdir()
    for time in range(3):
        Image.fromarray(scene(FRUIT, 4 * time)[0]).save(folder / f"{time:05d}.png")
    return folder


def test_a_click_and_a_box_become_outlines(scene):
    frame, truth = scene(FRUIT)
    mask = vos.first_mask(frame, click=np.array([[50, 60]]), box=(125, 65, 96, 36))
    assert min(iou(mask == key, truth == key) for key in FRUIT) > 0.85


def test_clicks_on_two_frames_start_the_fast_preset_and_a_rerun_is_known_by_them(video, scene, tmp_path, monkeypatch):
    command = [
        "propagate",
        str(video),
        "--click",
        "50,60",
        "106,50@1",
        "--pixels",
        "20000",
        "--out",
        str(tmp_path / "o"),
    ]
    assert main(command) == 0
    assert np.unique(vos.read_mask(tmp_path / "o/row/00000.png")).tolist() == [0, 1]
    last, truth = vos.read_mask(tmp_path / "o/row/00002.png"), scene(FRUIT, 8)[1]
    assert min(iou(last == key, truth == key) for key in FRUIT) > 0.7
    assert main([word.replace("50,60", "51,60") for word in command[:4]] + command[5:]) == 1
    monkeypatch.setattr(prompting, "outline", lambda *_: truth)  # as another device might
    assert main(command) == 0


def test_a_points_file_starts_sam2_under_its_own_ids(video, scene, tmp_path):
    (tmp_path / "points.csv").write_text("frame;track_id;x;y\n0;7;50;60\n0;300;110;50\n")
    (result,) = vos.propagate_to(video, tmp_path / "o", mask=tmp_path / "points.csv", preset="sam2", overlay=False)
    last, truth = vos.read_mask(result.masks / "00002.png"), scene(FRUIT, 8)[1]
    assert min(iou(last == 7, truth == 1), iou(last == 300, truth == 2)) > 0.8


def test_a_label_file_may_mix_outlines_points_and_boxes(tmp_path):
    shapes = [
        ("fruit", "point", [[20, 30]]),
        ("fruit", "polygon", [[10, 10], [40, 10], [40, 40], [10, 40]]),
        ("fruit", "rectangle", [[60, 20], [200, 50]]),
        ("fruit", "point", [[500, 30]]),
        ("background", "point", [[5, 6]]),
    ]
    listed = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
    content = {"shapes": listed, "imagePath": "a.jpg", "imageHeight": 80, "imageWidth": 100}
    (tmp_path / "a.json").write_text(json.dumps(content))
    marks = read_marks(read_labels(tmp_path / "a.json")[0], (80, 100))
    assert marks.prompts == (Prompt(1, ((20, 30),)), Prompt(3, box=(60, 20, 100, 50)))
    assert marks.background == ((5, 6),)
    assert (marks.outlined == 2).sum() == np.count_nonzero(marks.outlined) == 900


def test_yolo_boxes_are_scaled_to_the_frame(tmp_path):
    (tmp_path / "a.txt").write_text("0 0.5 0.25 0.2 0.25\n")
    assert read_marks(read_labels(tmp_path / "a.txt")[0], (80, 100)).prompts == (Prompt(1, box=(40, 10, 60, 30)),)


@pytest.mark.parametrize("click", ["5,6.5@2", [" 5, 6.5 @ 2"], (5, 6.5, 2), [[5, 6.5, 2]], np.array([[5, 6.5, 2]])])
def test_every_spelling_of_a_click_means_the_same(click):
    assert list(JobSettings.load(click=click).prompts()) == [(2, (5, 6.5))]


@pytest.mark.parametrize(
    "flags, problem",
    [
        (["--click", "50"], "is not X,Y"),
        (["--click", "50,60@-1"], "is not X,Y"),
        (["--box", "1,2,3"], "is not LEFT,TOP,RIGHT,BOTTOM"),
        (["--click", "60,150"], "covers no pixel of the 160×120 picture"),
        (["--box", "10,10,10,40"], "covers no pixel"),
        (["--click", "50,60@3"], "has no frame 3"),
    ],
)
def test_a_bad_prompt_is_explained_and_nothing_is_written(video, tmp_path, capsys, flags, problem):
    assert main(["propagate", str(video), *flags, "--preset", "sam2", "--out", str(tmp_path / "o")]) == 1
    assert problem in capsys.readouterr().err
    assert not list(tmp_path.glob("o/**/*.png"))
