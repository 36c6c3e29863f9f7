import numpy as np
import pytest
from PIL import Image

import vos
from vos.io.images import image_size, read_image
from vos.io.labels import read_labels

STORED = np.zeros((30, 40), np.uint8)
STORED[6:15, 31:38] = 1


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


@pytest.fixture
def photo(put):
    """Writes a photo, and returns `STORED` as it looks on the upright one."""

    def write(name, orientation):
        put(f"set/{name}.jpg", exif=exif(orientation))
        return read_image(put("reference.png", STORED, exif=exif(orientation)))[..., 0]

    return write


def ring(mask):
    (top, left), (bottom, right) = (np.argwhere(mask)[[0, -1]] + [[0], [1]]).tolist()
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def coco(masks, **more):
    sizes = [{"height": mask.shape[0], "width": mask.shape[1]} for mask in masks.values()]
    return {
        "images": [{"id": name, "file_name": name, **size, **more} for name, size in zip(masks, sizes, strict=True)],
        "annotations": [{"image_id": name, "segmentation": [ring(m).ravel().tolist()]} for name, m in masks.items()],
    }


def write_via(put, masks):
    def regions(mask):
        x, y = ring(mask).T.tolist()
        return [{"shape_attributes": {"name": "polygon", "all_points_x": x, "all_points_y": y}}]

    put("set/via.json", {name: {"filename": name, "regions": regions(mask)} for name, mask in masks.items()})


def write_labelme(put, masks):
    for name, mask in masks.items():
        size = {"imageHeight": mask.shape[0], "imageWidth": mask.shape[1]}
        put(f"set/{name}.json", {"shapes": [{"points": ring(mask).tolist()}], **size})


WRITERS = {
    "coco": lambda put, masks: put("set/labels.json", coco(masks)),
    "labelme": write_labelme,
    "via": write_via,
    "masks": lambda put, masks: [put(f"set/{name}.png", mask) for name, mask in masks.items()],
}


def assert_masks(folder, expected):
    found = {labels.name: labels.mask(image_size(labels.image)) for labels in read_labels(folder)}
    assert found.keys() == expected.keys()
    assert all(np.array_equal(found[name], expected[name]) for name in expected)


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("ignored", [False, True])
def test_sideways_photos_show_what_the_tool_does_to_the_others(put, photo, tmp_path, form, ignored):
    upright = {f"p{orientation}": photo(f"p{orientation}", orientation) for orientation in range(1, 9)}
    WRITERS[form](put, dict.fromkeys(upright, STORED) if ignored else upright)
    assert_masks(tmp_path / "set", upright)


@pytest.mark.parametrize("form", WRITERS)
def test_without_proof_labels_are_upright(put, photo, tmp_path, form):
    upright = {"a": photo("a", 3)}
    WRITERS[form](put, upright)
    assert_masks(tmp_path / "set", upright)


def test_proof_both_ways_is_refused(put, photo):
    photo("a", 6), photo("c", 3)
    with pytest.raises(vos.VosError, match=r"labels\.json: 'c' has an EXIF orientation"):
        read_labels(put("set/labels.json", coco({"a": STORED, "b": photo("b", 6), "c": STORED})))


@pytest.mark.parametrize("orientation", [2, 3, 4, 6])
def test_coco_annotator_ignores_it(put, photo, orientation):
    upright = photo("a", orientation)
    assert_masks(put("set/labels.json", coco({"a": STORED}, dataset_id=1, path="/datasets/a.jpg")), {"a": upright})


def test_label_studio_draws_upright_and_states_the_stored_size(put, photo):
    upright = {"a": photo("a", 6), "b": photo("b", 8), "c": photo("c", 3)}
    document = coco(upright, height=30, width=40) | {"info": {"contributor": "Label Studio"}}
    document["annotations"][0]["segmentation"] = [(ring(upright["a"]) * [40 / 30, 30 / 40]).ravel().tolist()]
    first, _, last, _ = ring(upright["b"])
    document["annotations"][1] |= {"segmentation": [], "bbox": [*first.tolist(), *(last - first).tolist()]}
    assert_masks(put("set/labels.json", document), upright)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_points_and_boxes_turn_too(put, photo, orientation):
    upright = photo("a", orientation)
    (labels,) = read_labels(put("set/a.csv", "x,y,label\n31,6,apple\n37,14,background\n"))
    corners = np.concatenate([labels.points((40, 30)), labels.background_points]).astype(int)
    assert [corners.min(0).tolist(), (corners.max(0) + 1).tolist()] == ring(upright)[[0, 2]].tolist()
    document = coco({"a": STORED}) | {"annotations": [{"image_id": "a", "bbox": [31, 6, 7, 9]}]}
    assert read_labels(put("set/a.json", document))[0].object_boxes((40, 30)).boxes.tolist() == [
        ring(upright)[[0, 2]].ravel().tolist()
    ]


def test_turned_masks_are_scored_upright(put, photo, tmp_path):
    for name, orientation in ("a", 6), ("b", 3):
        put(f"results/set/{name}.png", photo(name, orientation)), put(f"set/{name}.png", STORED)
    assert vos.evaluate(tmp_path / "set", tmp_path / "results", foreground=True).jf == 1
