import numpy as np
import pytest

from vos import VosError
from vos.io.labels import read_labels

SIZE = (100, 200)
BOX = "0 0.6 0.5 0.1 0.2"
RING = "0 0.55 0.4 0.65 0.4 0.66 0.5 0.65 0.6 0.55 0.6"
CLOSE_UP = "0 0.5 0.5 0.6 0.6 0.4 0.7\n"


@pytest.mark.parametrize(
    "keypoints",
    [
        "",
        "0.61 0.42",
        "0.61 0.42 0.58 0.57",
        "0.61 0.42 2",
        "0.61 0.42 1",
        "0.61 0.42 2 0 0 0",
        "0.61 0.42 2.000000 0.9 0.9 0.000000 0.58 0.57 1.000000",
        "0.61 0.42 0.98",
        "0.61 0.42 0.98 0.58 0.57 0.71",
    ],
)
@pytest.mark.parametrize(("end", "number"), [("", 1), ("0.93", 1), ("7", 7), ("0.93 7", 7), ("0.93 1", 1)])
def test_boxes_and_poses_are_boxes(put, keypoints, end, number):
    (labels,) = read_labels(put("a.txt", f"{BOX} {keypoints} {end}"))
    expected = np.zeros(SIZE)
    expected[40:60, 110:130] = number
    assert np.array_equal(labels.mask(SIZE), expected) and not labels.has_outlines


@pytest.mark.parametrize(("end", "number"), [("0.93", 1), ("7", 7), ("0.93 2", 2), ("0.93 1", 1)])
def test_a_confidence_and_an_id_are_no_corner(put, end, number):
    (plain,), (labels,) = read_labels(put("a.txt", RING)), read_labels(put("b.txt", f"{RING} {end}"))
    assert np.array_equal(labels.mask(SIZE), number * plain.mask(SIZE)) and labels.has_outlines


def test_corners_on_the_lower_edge_are_no_ids(put):
    (labels,) = read_labels(put("a.txt", "0 0.1 0.8 0.3 0.8 0.3 1 0.1 1"))
    assert labels.mask(SIZE).sum() == 800 and not labels.has_ids


def test_outlines_anywhere_are_not_poses(put):
    random = np.random.default_rng(0)
    for _ in range(300):
        radius, corners = random.uniform(0.01, 0.25), random.integers(6, 30)
        ring = radius * np.exp(1j * (random.uniform(0, 7) + np.linspace(0, 2 * np.pi, corners, endpoint=False)))
        xy = (np.c_[ring.real, ring.imag] + random.uniform(0, 1, 2)).clip(0, 1)
        (labels,) = read_labels(put("a.txt", "0 " + " ".join(f"{value:.6f}" for value in xy.ravel())))
        assert labels.has_outlines and np.allclose(labels.shapes[0].xy, xy, atol=1e-5)


@pytest.mark.parametrize("end", ["", "0.93"])
def test_oriented_boxes_are_boxes(put, end):
    (labels,) = read_labels(put("a.txt", f"0 0.5 0.2 0.7 0.5 0.625 0.7 0.425 0.4 {end}"))
    assert not labels.has_outlines and labels.mask(SIZE).sum() == pytest.approx(50 * 25, rel=0.02)


@pytest.mark.parametrize(
    ("name", "text", "is_outline"),
    [
        ("data.yaml", "kpt_shape: [1, 2]", False),
        ("data.yaml", "task: segment", True),
        ("Data.YML", "Task: Segment", True),
        ("b.txt", f"{BOX} 0.61 0.42", False),
        ("b.txt", RING, True),
    ],
)
def test_a_line_that_could_be_either_is_settled_by_its_data_set(put, name, text, is_outline):
    file = put("a.txt", CLOSE_UP)
    put("classes.txt", "apple")
    with pytest.raises(VosError, match=r"a\.txt: could hold polygons, or boxes with keypoints.*kpt_shape"):
        read_labels(file)
    put(name, text)
    assert read_labels(file, classes=["apple"])[0].has_outlines == is_outline


def test_a_keypoint_at_the_centre_is_no_small_triangle(put):
    put("b.txt", f"{BOX} 0.61 0.42")
    assert not read_labels(put("a.txt", "0 0.5 0.5 0.55 0.55 0.52 0.45"))[0].has_outlines


def test_an_angle_is_not_dropped(put):
    with pytest.raises(VosError, match="four corners"):
        read_labels(put("a.txt", f"{BOX} -0.7"))
