"""Every video in a folder is found, whatever else lies there."""

import numpy as np
import pytest

import vos
from vos.core.settings.job import JobSettings
from vos.io.images import write_image
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video
from vos.pipeline.planning import make_plan
from vos.pipeline.sources import find_sources

FRAMES, MASKS = zip(*orchard_clip(frames=4, size=(48, 64), fruit=2), strict=True)


@pytest.fixture
def farm(tmp_path):
    for name in "day1/a", "day1/b", "day2/c":
        write_video(tmp_path / f"farm/{name}.mp4", FRAMES, fps=10)
    return tmp_path / "farm"


def found(folder, **options):
    return {source.name: list(source.open()[1]) for source in find_sources(folder, **options)}


def test_labels_beside_one_video_hide_no_other(farm):
    vos.write_mask(farm / "day1/b/00002.png", MASKS[2])
    assert found(farm) == {"a": [], "b": [2], "c": []}
    assert found(farm, no_mask=True) == {"a": [], "b": [], "c": []}


@pytest.mark.parametrize("place", [".", "day1"])
@pytest.mark.parametrize("name", ["gps.csv", "broken.json", "first.png", "cover.jpg"])
def test_a_stray_file_stops_nothing(farm, caplog, place, name):
    if name == "first.png":
        vos.write_mask(farm / place / name, MASKS[0])
    elif name == "cover.jpg":
        write_image(farm / place / name, FRAMES[0])
    else:
        (farm / place / name).write_text("time,x,y\n0,41.5,2.1\n")
    assert found(farm) == {"a": [], "b": [], "c": []}
    assert (name in caplog.text) == (name != "cover.jpg")


def test_a_videos_broken_labels_stop_only_that_video(farm):
    (farm / "day1/b.xml").write_text("<annotations>")
    a, b, c = find_sources(farm)
    assert not a.open()[1] and not c.open()[1]
    with pytest.raises(vos.VosError, match=r"b\.xml: is not valid"):
        b.open()


def test_a_folder_that_was_an_out_keeps_its_videos_and_labels(farm):
    vos.extract_frames(farm / "day1/a.mp4", farm / "day1", every=2)
    assert found(farm) == {"a": [], "b": [], "c": []} and list(found(farm / "day1")) == ["a", "b"]
    vos.write_mask(farm / "day1/a/00002.png", MASKS[2])
    vos.propagate_to(farm / "day1/b.mp4", farm / "day1", mask=farm / "day1/a/00002.png", pixels=4096)
    assert found(farm) == {"a": [2], "b": [], "c": []}


def test_frames_named_after_a_video_are_named_as_skipped(farm, caplog):
    write_image(farm / "day3/a/00000.jpg", FRAMES[0])
    assert list(found(farm)) == ["a", "b", "c"] and "day3" in caplog.text


def test_namesakes_are_named_after_their_folders(farm):
    (farm / "day2/c.mp4").rename(farm / "day2/a.mp4")
    assert list(found(farm)) == ["day1-a", "b", "day2-a"]


def test_a_lone_blob_of_a_class_colour_has_no_id(farm, tmp_path):
    red = np.zeros((48, 64), np.uint8)
    red[5:9, 5:9] = 1
    for name, mask in {"0": red + red[::-1], "1": red, "2": 2 * red}.items():
        vos.write_mask(tmp_path / f"masks/{name}.png", mask)
    (source,) = find_sources(farm / "day1/a.mp4", mask=tmp_path / "masks")
    assert make_plan(*source.open(), JobSettings.load(instances=True)).unlinked == {0, 1}
