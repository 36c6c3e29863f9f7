import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import vos
from vos.cli import main
from vos.core.settings.segment import TrainSettings
from vos.eval.pixels import ForegroundTally
from vos.io.dataset import training_images
from vos.io.images import read_image
from vos.io.synthetic import orchard_clip, write_orchard
from vos.segment import crops
from vos.segment.holdout import hold_out
from vos.segment.samples import SampleReader

RECIPES = Path(__file__).parents[2] / "fuse"
SMOKE = RECIPES / "frames-smoke.toml"


def train(data, out, **values):
    return vos.train(data, out, config=SMOKE, device="cpu", **values)


def unseen_score(run):
    model, tally = vos.FrameModel(run), ForegroundTally()
    for seed in (20, 21, 22):
        frame, mask = next(orchard_clip(frames=1, size=(192, 256), fruit=8, seed=seed))
        tally.add(mask, model.instances(frame))
    return tally


def write_points(photos, folder):
    folder.mkdir()
    with (folder / "points.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "x", "y"])
        for image in training_images(photos):
            shutil.copy(photos / f"{image.labels.name}.jpg", folder)
            table.writerows([f"{image.labels.name}.jpg", *point] for point in image.labels.points(image.size).tolist())
    return folder


def same_weights(one, other):
    torch.testing.assert_close(*(load_file(run / "model.safetensors") for run in (one, other)), rtol=0, atol=0)


def test_the_command_learns_from_masks(photos, tmp_path, capsys):
    assert main(["train", str(photos), "--config", str(SMOKE), "--out", str(tmp_path), "--seed", "1"]) == 0
    assert "fruit IoU" in capsys.readouterr().out
    score = unseen_score(tmp_path)
    assert score.iou > 0.8
    assert score.count_mae <= 1
    assert read_image(tmp_path / "samples.jpg").shape[1] == 1440

    model = vos.FrameModel(tmp_path)
    assert 20 < model.fruit_size < 28
    halved = [cv2.resize(read_image(path), (128, 96), interpolation=cv2.INTER_AREA) for path in photos.glob("*.jpg")]
    assert sum(map(model.was_trained_on, halved)) == 5


def test_triple_s_learns_outlines_from_a_table_of_points(photos, tmp_path):
    train(write_points(photos, tmp_path / "points"), tmp_path / "run")
    score = unseen_score(tmp_path / "run")
    assert score.iou > 0.7
    assert score.count_mae <= 1


def test_boxes_teach_extent_and_classes(boxed_photos, draw_two_kinds, tmp_path):
    model = vos.FrameModel(train(boxed_photos, tmp_path, holdout=0).folder)
    assert (model.description.labels, model.classes) == ("masks", ("orange", "plum"))
    assert unseen_score(tmp_path).iou > 0.7
    frame, mask, names = draw_two_kinds(3)
    found = model.maps(frame).detections(least=0.5)
    assert list(found.classes) == [names[np.bincount(mask[found.mask == k + 1]).argmax()] for k in range(len(found))]
    assert set(found.classes) == {"orange", "plum"}


def test_points_from_masks_give_the_very_run_that_the_points_alone_give(photos, tmp_path):
    values = {"steps": 6, "count_weight": 0.1}
    alone = train(write_points(photos, tmp_path / "points"), tmp_path / "alone", **values)
    reduced = train(photos, tmp_path / "reduced", labels="points", **values)
    same_weights(alone.folder, reduced.folder)
    assert alone.best_score == reduced.best_score
    assert (alone.folder / "model.json").read_text() == (reduced.folder / "model.json").read_text()


def test_a_stopped_run_resumes_to_the_same_weights(photos, tmp_path):
    def stop(task, done, total):
        if done == 5:
            raise KeyboardInterrupt

    values = {"steps": 8, "labels": "points", "holdout": 0, "watershed": "prediction", "width": 16}
    train(photos, tmp_path / "whole", **values)
    with pytest.raises(KeyboardInterrupt):
        train(photos, tmp_path / "cut", progress=stop, **values)
    train(photos, tmp_path / "cut", **values)
    same_weights(tmp_path / "whole", tmp_path / "cut")


def test_a_stopped_run_of_the_first_release_goes_on_without_widths(photos, tmp_path, monkeypatch):
    def stop(task, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("vos.pipeline.training._has_four_outputs", lambda run: True)
        train(photos, tmp_path, steps=3, checkpoint_seconds=0, progress=stop)
    train(photos, tmp_path, steps=3)
    assert vos.FrameModel(tmp_path).maps(read_image(photos / "ash.jpg")).sizes is None


def test_videos_are_held_out_whole(tmp_path):
    write_orchard(tmp_path, sequences=3, frames=3, size=(64, 96), fruit=3)
    training, held = hold_out(training_images(tmp_path), 0.15)
    assert (len(training), len(held)) == (6, 3)
    assert not {image.group for image in training} & {image.group for image in held}
    assert hold_out(held, 0.5) == (held, [])
    assert hold_out(training + held, None)[1] == []


def test_a_validation_set_spares_every_training_picture(photos, tmp_path):
    write_orchard(tmp_path / "val", frames=1, size=(96, 128), fruit=3)
    summary = train(photos, tmp_path / "run", val=tmp_path / "val", steps=2, labels="points", point_loss="lc-fcn")
    config = json.loads((summary.folder / "model.json").read_text())["config"]
    assert (len(config["trained_on"]), config["has_centres"]) == (6, False)
    assert 0 <= summary.first_score <= summary.best_score <= 1


def test_edited_labels_are_not_taken_for_a_finished_run(photos, tmp_path):
    data = shutil.copytree(photos, tmp_path / "data")
    train(data, tmp_path / "run", steps=1)
    assert train(photos, tmp_path / "run", steps=1).skipped
    vos.write_mask(data / "ash.png", np.zeros((192, 256), np.uint8))
    with pytest.raises(vos.VosError, match="changed: data"):
        train(data, tmp_path / "run", steps=1)


def test_a_run_folder_inside_the_data_is_not_taken_for_labels(photos, tmp_path):
    data = shutil.copytree(photos, tmp_path / "data")
    train(data, data / "run", steps=1)
    assert train(data, data / "run", steps=1).skipped
    with pytest.raises(vos.VosError, match="folder of its own"):
        train(data, data)


def test_labels_that_cannot_teach_are_refused(photos, tmp_path):
    with pytest.raises(vos.VosError, match="--labels points"):
        train(write_points(photos, tmp_path / "points"), tmp_path / "run", labels="masks")
    data = shutil.copytree(photos, tmp_path / "data")
    for path in data.glob("*.png"):
        vos.write_mask(path, np.zeros((192, 256), np.uint8))
    with pytest.raises(vos.VosError, match="no training picture has a labelled fruit"):
        train(data, tmp_path / "run")


@pytest.mark.parametrize("from_points", [False, True])
def test_large_fruit_are_measured_and_scaled_down(tmp_path, from_points):
    write_orchard(tmp_path, frames=1, size=(1100, 1100), fruit=4)
    images = training_images(tmp_path)
    truth = images[0].labels.mask(images[0].size) > 0
    reader = SampleReader(images, from_points=from_points, fruit_size=None, seed=0)
    assert reader.fruit_size == pytest.approx(2 * np.sqrt(truth.sum() / 4 / np.pi), rel=0.25)
    sample = reader.read(images[0])
    assert reader.working_size == 48
    small = cv2.resize(np.float32(truth), sample.ids.shape[::-1]) > 0.5
    assert (small & (sample.ids > 0)).sum() / (small | (sample.ids > 0)).sum() > 0.75
    assert not small[tuple(sample.background.astype(int).T[::-1])].any()


def test_a_large_set_passes_through_bounded_memory(photos, monkeypatch):
    monkeypatch.setattr(crops, "CACHED_PIXELS", 2 * 192 * 256)
    images = training_images(photos)
    reader = SampleReader(images, from_points=False, fruit_size=None, seed=0)
    walked, fresh = (crops.Crops(reader.of(images), 24, TrainSettings(crop=64)) for _ in range(2))
    batches = [walked(0, step, 0) for step in range(6)]
    assert walked.read.cache_info().currsize == 2
    assert walked.read.cache_info().misses >= 6
    torch.testing.assert_close(fresh(0, 5, 0), batches[5], rtol=0, atol=0)
    assert not fresh(0, 5, 1)["image"].equal(batches[5]["image"])


@pytest.mark.parametrize("recipe", sorted(RECIPES.glob("frames-*.toml")), ids=lambda path: path.stem)
def test_recipes_are_valid_settings(recipe):
    assert TrainSettings.load(recipe) != TrainSettings()
