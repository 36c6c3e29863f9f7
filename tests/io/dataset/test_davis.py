import subprocess
import sys

import numpy as np
import pytest

from vos import VosError
from vos.io.dataset import Dataset, is_dataset, list_splits, training_images

MASK = np.zeros((30, 40), np.uint8)
MASK[5:10, 5:10], MASK[20:25, 20:25] = 1, 2


@pytest.fixture
def davis(put, tmp_path):
    def write(level="480p/"):
        for name in ("bear", "Row é"):
            for frame in range(3):
                put(f"JPEGImages/{level}{name}/{frame:05d}.jpg")
            for frame in (0, 2):
                put(f"Annotations/{level}{name}/{frame:05d}.png", MASK)
        return tmp_path

    return write


@pytest.mark.parametrize("level", ["480p/", "Full-Resolution/", ""])
def test_masks_on_some_frames(davis, level):
    root = davis(level)
    bear = next(clip for clip in Dataset(root).sequences if clip.name == "bear")
    assert is_dataset(root) and list(bear.labels) == [0, 2] and len(bear.video) == 3
    assert bear.labels[2].path == root / f"Annotations/{level}bear/00002.png"
    assert sorted(image.group for image in training_images(root)) == ["Row é"] * 2 + ["bear"] * 2


@pytest.mark.parametrize(
    "text",
    [
        "Row é\nbear",
        "\ufeff# Validation\r\n\r\n  ROW E\u0301 \r\nbear;\r\nbear\r\n",
        '"Row é"\nbear/\n',
        "/JPEGImages/480p/Row é/00000.jpg /Annotations/480p/Row é/00000.png \nD:\\x\\JPEGImages\\480p\\bear\\00001.jpg",
    ],
)
def test_split_files(davis, put, text):
    put("ImageSets/2017/val.txt", text)
    assert [clip.name for clip in Dataset(davis(), "val").sequences] == ["Row é", "bear"]


def test_2016_merges_objects_and_2017_is_the_default(davis, put):
    (
        put("ImageSets/2016/val.txt", "bear"),
        put("ImageSets/2017/val.txt", "bear"),
        put("ImageSets/2017/train.txt", "Row é"),
    )
    root = davis()
    masks = [Dataset(root, split).sequences[0].labels[0].mask((30, 40)) for split in ("2016/val", "val")]
    assert np.array_equal(masks[0], MASK > 0) and np.array_equal(masks[1], MASK)
    assert sorted(list_splits(root)) == ["train", "val"]
    assert {image.group for image in training_images(root)} == {"Row é"}
    with pytest.raises(VosError, match="several splits"):
        Dataset(root)
    with pytest.raises(VosError, match="no split 'test'"):
        Dataset(root, "test")


def test_other_folders_by_argument(davis, put):
    root = davis()
    large, other = (
        put("Annotations/1080p/bear/00000.png", MASK),
        put("Annotations_unsupervised/480p/bear/00000.png", MASK),
    )
    put("ImageSets/2017/val.txt", "bear")
    assert Dataset(root, resolution="1080p").sequences[0].labels[0].path == large
    assert Dataset(root, unsupervised=True).sequences[0].labels[0].path == other
    with pytest.raises(VosError, match="1080p, 480p"):
        Dataset(root, resolution="4k")


def test_folders_in_another_spelling(put, tmp_path):
    put("jpegimages/480P/Row é/00000.JPG"), put("ANNOTATIONS/480p/row e\u0301/00000.PNG", MASK)
    put("imagesets/480P/Val.TXT", "Row é")
    (clip,) = Dataset(tmp_path, "val", resolution="480p").sequences
    assert (clip.name, len(clip.video)) == ("Row é", 1)
    assert np.array_equal(clip.labels[0].mask((30, 40)), MASK > 0)


@pytest.mark.parametrize("top", ["Annotations", "annotations"])
def test_masks_without_frames(put, tmp_path, top):
    put(f"{top}/480p/bear/00000.png", MASK), put(f"{top}/480p/bear/00001.png", "not opened")
    (clip,) = Dataset(tmp_path).sequences
    assert clip.frame_names == ["00000", "00001"] and np.array_equal(clip.labels[0].mask((30, 40)), MASK)
    with pytest.raises(VosError, match="no frames"):
        _ = clip.video


@pytest.mark.parametrize("entry", ["..", "../480p/bear", "../../Annotations", "C:\\x", "JPEGImages/480p/../1.jpg"])
def test_a_split_cannot_name_a_path(davis, put, entry):
    put("ImageSets/2017/val.txt", f"bear\n{entry}\nwolf")
    with pytest.raises(VosError, match=r"does not hold: '.*', 'wolf'"):
        Dataset(davis(), "val")


def test_listing_imports_nothing_heavy(davis):
    code = "import sys, vos.io.dataset as d; d.Dataset(sys.argv[1]).sequences[0].labels; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, davis()], capture_output=True, text=True, check=True).stdout
    assert not {"scipy", "skimage", "pycocotools", "torch", "yaml", "av", "cv2"} & set(loaded.split())
