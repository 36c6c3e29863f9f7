import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import vos
from vos.cli import main
from vos.io.images import image_size, write_image
from vos.io.synthetic import orchard_clip, write_orchard
from vos.io.video import write_video

RUN = Path(__file__).parents[1] / "fixtures" / "segmenter-format-1"


def scene(size=(192, 256), fruit=6, seed=30):
    return next(orchard_clip(frames=1, size=size, fruit=fruit, seed=seed))


def iou(one, other):
    return ((one > 0) & (other > 0)).sum() / ((one > 0) | (other > 0)).sum()


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_a_stored_model_still_finds_fruit_and_meets_the_segmenter_contract():
    frame, truth = scene((191, 255))
    model = vos.FrameModel(RUN, device="cpu")  # Only a CPU repeats a pass exactly.
    probability = model(frame)
    assert (probability.shape, probability.dtype) == (truth.shape, np.float32)
    assert 0 <= probability.min() < probability.max() <= 1
    assert iou(probability > 0.5, truth) > 0.85
    assert model.instances(frame).max() == 6
    assert np.array_equal(model(frame), probability)


def test_fruit_size_adapts_a_model_to_a_sharper_camera():
    frame, truth = (cv2.resize(part, None, fx=5, fy=5, interpolation=cv2.INTER_NEAREST) for part in scene())
    found = vos.FrameModel(RUN, fruit_size=125).instances(frame)
    assert found.max() == 6
    assert iou(found, truth) > 0.85


def test_photos_of_mixed_sizes_beside_their_labels(tmp_path, capsys):
    scenes = {"=1+1": scene(), "upright é": scene((256, 192), 4)}
    for name, (frame, mask) in scenes.items():
        write_image(tmp_path / "row" / f"{name}.jpg", frame)
        vos.write_mask(tmp_path / "row" / f"{name}.png", mask)
    out = tmp_path / "out"
    assert main(["segment", str(tmp_path / "row"), "--model", str(RUN), "--out", str(out)]) == 0
    assert "row: 10 fruit in 2 photos." in capsys.readouterr().out
    assert [(row["name"], row["count"]) for row in rows(out / "row.counts.csv")] == [("'=1+1", "6"), ("upright é", "4")]
    assert all(0.5 < float(row["confidence"]) <= 1 for row in rows(out / "row.objects.csv"))
    for name, (_, mask) in scenes.items():
        assert iou(vos.read_mask(out / "row" / f"{name}.png"), mask) > 0.8
        assert image_size(out / f"row.{name}.overlay.jpg") == mask.shape


def test_one_photo_without_fruit(tmp_path):
    write_image(tmp_path / "bare.jpg", scene(fruit=0)[0])
    (result,) = vos.segment_to(tmp_path / "bare.jpg", tmp_path / "out", model=RUN)
    assert result.counts == {"bare": 0}
    assert not vos.read_mask(result.masks / "bare.png").any()


def test_a_video_resumes_skips_and_refuses(tmp_path):
    def stop(task, done, total):
        if done == 2:
            raise KeyboardInterrupt

    video, out = tmp_path / "walk.mp4", tmp_path / "out"
    write_video(video, (frame for frame, _ in orchard_clip(frames=4, size=(192, 256), fruit=6, seed=30)), fps=10)
    (whole,) = vos.segment_to(video, tmp_path / "whole", model=RUN, device="cpu")
    with pytest.raises(KeyboardInterrupt):
        vos.segment_to(video, out, model=RUN, device="cpu", progress=stop)
    (resumed,) = vos.segment_to(video, out, model=RUN, device="cpu")
    assert resumed.counts == whole.counts
    assert resumed.counts["00000"] == 6
    assert rows(out / "walk.objects.csv") == rows(tmp_path / "whole" / "walk.objects.csv")
    assert len(vos.Video(out / "walk.overlay.mp4")) == 4
    assert vos.segment_to(video, out, model=RUN)[0].skipped
    with pytest.raises(vos.VosError, match="fruit_size"):
        vos.segment_to(video, out, model=RUN, fruit_size=30)
    assert not vos.segment_to(video, out, model=RUN, fruit_size=30, overwrite=True)[0].skipped


def test_a_data_set_gives_one_result_a_sequence(tmp_path):
    write_orchard(tmp_path / "data", sequences=2, frames=2, size=(192, 256), fruit=5)
    results = vos.segment_to(tmp_path / "data", tmp_path / "out", model=RUN, split="val", overlay=False)
    assert [(result.name, result.is_video, len(result.counts)) for result in results] == [
        ("orchard-1", True, 2),
        ("orchard-2", True, 2),
    ]
    assert not list((tmp_path / "out").glob("*.mp4"))


def test_a_split_takes_only_its_own_photos_from_a_shared_folder(tmp_path):
    for split, name in {"train": "ash", "test": "oak"}.items():
        write_image(tmp_path / "data" / "images" / f"{name}.jpg", scene()[0])
        (tmp_path / "data" / f"{split}.csv").write_text(f"image,x,y\n{name}.jpg,9,9\n")
    (result,) = vos.segment_to(tmp_path / "data", tmp_path / "out", model=RUN, split="test")
    assert result.counts == {"oak": 6}


def test_a_split_whose_masks_lie_beside_its_photos(tmp_path):
    frame, mask = scene()
    for split in ("train", "test"):
        write_image(tmp_path / "data" / split / f"{split}-tree.jpg", frame)
        vos.write_mask(tmp_path / "data" / split / f"{split}-tree.png", mask)
    (result,) = vos.segment_to(tmp_path / "data", tmp_path / "out", model=RUN, split="test")
    assert (result.name, result.counts) == ("test", {"test-tree": 6})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"encoder": "hf-hub:some/model"}, "neither a folder nor"),
        ({"width": 12}, "another model"),
        ({"crop": 0}, "damaged"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, message):
    run = shutil.copytree(RUN, tmp_path / "run")
    description = json.loads((run / "model.json").read_text())
    description["config"]["architecture"] |= change
    (run / "model.json").write_text(json.dumps(description))
    with pytest.raises(vos.VosError, match=message):
        vos.FrameModel(run)
