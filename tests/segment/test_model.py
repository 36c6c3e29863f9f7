import csv
from pathlib import Path

import cv2
import numpy as np
import pytest

import vos
from vos.io.images import write_image
from vos.io.video import write_video


@pytest.fixture(scope="module")
def model():
    return vos.FrameModel(Path(__file__).parents[1] / "fixtures" / "segmenter-with-classes")


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("zoom", [0.5, 1, 2, 3])
def test_each_fruit_is_found_once_at_other_sizes(model, draw_two_kinds, zoom):
    frame, mask, names = draw_two_kinds(4)
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    maps = model.maps(cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=how))
    found = maps.detections(least=0.5)
    x, y = ((found.boxes[:, :2] + found.boxes[:, 2:]) / 2 / zoom).astype(int).T
    assert dict(zip(mask[y, x].tolist(), found.classes, strict=True)) == names and len(found) == len(names)
    assert maps.fruit_size == pytest.approx(zoom * model.fruit_size, rel=0.45 * (zoom != 1))


def test_a_start_that_no_longer_fits_is_left(model, draw_two_kinds):
    for factor in 2, 5.6:
        assert model.maps(draw_two_kinds(4)[0], start=factor * model.fruit_size).instances().max() == 6


def test_a_large_frame_of_large_fruit_is_never_run_whole_at_full_size(model, draw_two_kinds, monkeypatch):
    frame = np.tile(cv2.resize(draw_two_kinds(4)[0], None, fx=3, fy=3), (2, 2, 1))
    run_tiled, sizes = vos.segment.model.run_tiled, []
    monkeypatch.setattr(
        "vos.segment.model.run_tiled", lambda *args, **kw: sizes.append(args[1].size) or run_tiled(*args, **kw)
    )
    assert (model.detect(frame).scores >= 0.5).sum() == 24
    assert sum(sizes) < 0.75 * frame.size


def test_a_video_skips_the_preview_at_the_training_size_and_gives_each_frames_own_maps(
    model, draw_two_kinds, monkeypatch
):
    monkeypatch.setattr("vos.segment.autoscale.PREVIEW", 192)
    photo = draw_two_kinds(4)[0]
    usual, large = np.tile(photo, (2, 2, 1)), cv2.resize(photo, None, fx=2, fy=2)
    mixed = np.tile(photo, (3, 3, 1))
    mixed[192:384, 256:512] = large[96:288, 128:384]
    frames = [usual, usual, mixed, usual, large, usual]
    alone = [model.maps(frame) for frame in frames]
    assert alone[0].fruit_size == model.fruit_size < alone[4].fruit_size
    run_tiled, shapes = vos.segment.model.run_tiled, []
    monkeypatch.setattr(
        "vos.segment.model.run_tiled", lambda *args, **kw: shapes.append(args[1].shape) or run_tiled(*args, **kw)
    )
    previews = []
    for maps, expected in zip(model.maps_of_each(frames), alone, strict=True):
        assert np.array_equal(maps.probability, expected.probability)
        previews.append((192, 192, 3) in shapes)
        shapes.clear()
    assert previews == [True, False, True, False, True, True]


def test_tables_count_classes_side_by_side_on_the_chosen_frames(model, draw_two_kinds, tmp_path):
    write_video(tmp_path / "row.mp4", [draw_two_kinds(4)[0]] * 7, fps=5)
    (result,) = vos.segment_to(tmp_path / "row.mp4", tmp_path / "out", model=model, start=2, every=2, overlay=False)
    assert result.by_class == {"orange": 9, "plum": 9}
    counts = [(row["frame"], row["count"], row["count_plum"]) for row in rows(result.table)]
    assert counts == [(frame, "6", "3") for frame in "246"]
    last = rows(tmp_path / "out" / "row.objects.csv")[-1]
    assert (last["frame"], last["seconds"]) == ("6", "1.2") and last["class"] in model.classes
    with pytest.raises(vos.VosError, match="--overwrite"):
        vos.segment_to(tmp_path / "row.mp4", tmp_path / "out", model=model, start=2, overlay=False)


def test_photos_have_no_range_of_frames(model, draw_two_kinds, tmp_path):
    for name in "ash", "oak":
        write_image(tmp_path / "photos" / f"{name}.jpg", draw_two_kinds(4)[0])
    with pytest.raises(vos.VosError, match="Leave out --start"):
        vos.segment_to(tmp_path / "photos", tmp_path / "out", model=model, every=2)


@pytest.mark.parametrize("preset", [None, "fast"])
def test_only_the_chosen_classes_of_a_model_are_counted(model, draw_two_kinds, preset, tmp_path):
    frame, _, names = draw_two_kinds(4)
    write_video(tmp_path / "row.mp4", [frame] * 3, fps=5)
    kind, given = model.classes[0], {"segmenter": model, "boxes_only": True, "preset": preset}
    (result,) = vos.run_to(tmp_path / "row.mp4", tmp_path / "out", classes=kind.upper(), **given)
    assert result.classes == {kind: [*names.values()].count(kind)} and result.objects < len(names)
    with pytest.raises(vos.VosError, match="has no class named quince"):
        vos.run_to(tmp_path / "row.mp4", tmp_path / "none", classes="quince", **given)
