import numpy as np
import pytest

from vos import VosError
from vos.io.labels import read_labels
from vos.io.labels.names import frame_number, source_of

MASK = np.zeros((30, 40), np.uint8)
MASK[5:10, 5:10] = MASK[20:25, 20:25] = 255
BOX = "0 0.5 0.5 0.2 0.2\n"


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("a.jpg", "a.png"),
        ("a.png", "a_mask.png"),
        ("a.png", "mask_a.png"),
        ("Images/A.JPG", "masks/a.png"),
        ("left/a.png", "right/a.png"),
        ("images/train/1.png", "labels/train/1.png"),
        ("pomme e\u0301.jpg", "labels/pomme \xe9.png"),
    ],
)
def test_masks_find_their_photos(put, tmp_path, photo, mask):
    photo, mask = put(photo), put(mask, MASK)
    (
        put("__MACOSX/a.json", "junk"),
        put("._a.json", "junk"),
        put("README.txt", "Notes"),
        put("camera.json", {"iso": 100}),
    )
    (labels,) = read_labels(tmp_path)
    assert (labels.image, labels.path, labels.name) == (photo, mask, photo.stem)
    assert labels.points((30, 40)).tolist() == [[7, 7], [22, 22]]
    assert (labels.mask((30, 40)).max(), labels.mask((30, 40), instances=True).max(), labels.has_ids) == (1, 2, False)


def test_namesakes_in_other_splits_are_not_taken(put):
    put("train2017/1.jpg")
    photo = put("val2017/1.jpg")
    file = put("annotations/instances_val2017.json", {"images": [{"id": 1, "file_name": "1.jpg"}], "annotations": []})
    assert read_labels(file)[0].image == photo


@pytest.mark.parametrize(
    ("names", "labelled", "expected"),
    [("abc", "ab", 3), ("abc", "a", 1), (["00000", "00005", "00010"], ["00000", "00005"], 2)],
)
def test_photos_without_a_yolo_file_are_empty_unless_they_were_skipped(put, tmp_path, names, labelled, expected):
    for name in names:
        put(f"images/{name}.jpg")
    files = [put(f"labels/{name}.txt", BOX) for name in labelled]
    counts = [len(labels.points((30, 40))) for labels in read_labels(tmp_path)]
    assert (len(counts), sum(counts)) == (expected, len(labelled))
    assert len(read_labels(files[0])) == 1


@pytest.mark.parametrize(("name", "text"), [("b.json", '{"shapes": ['), ("b.xml", "<annotation/>"), ("b.txt", "0 x")])
def test_a_faulty_file_in_a_folder_is_never_passed_over(put, tmp_path, name, text):
    put("a.jpg"), put("a.txt", BOX), put("b.jpg"), put(name, text)
    with pytest.raises(VosError, match=name):
        read_labels(tmp_path)


def test_frame_numbers():
    numbered = ["00005", "5", "frame_000005", "Row7_5", "x_frame5", "00005_jpg.rf.0a1b"]
    assert {frame_number(name, "row7") for name in numbered} == {5}
    assert {frame_number(name, "citrus-1") for name in ["citrus-1", "first", "IMG_0005", "mask_2"]} == {None}


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("gebler-000-04", "gebler-000"),
        ("_MG_3004_06", "_MG_3004"),
        ("20151124T024524.796253_i1870j760", "20151124T024524.796253"),
        ("tree_tile_3_4", "tree"),
        ("IMG_0042_jpg.rf.0a1b", "IMG_0042"),
        ("00005", "folder"),
        ("row7_00005", "row7"),
        *((name, name) for name in ["IMG_0042", "DSC00123", "3004", "photo_12", "IMG_20240101_093000"]),
    ],
)
def test_sources(name, source):
    assert source_of(name, "folder") == source
