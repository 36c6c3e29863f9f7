import numpy as np
import pytest

from vos import Video, VosError, extract_frames
from vos.io.dataset import Dataset, is_dataset, labels_for, list_splits, training_images
from vos.io.masks import write_mask
from vos.io.output import SequenceOutput
from vos.io.video import write_video

MASK = np.zeros((30, 40), np.uint8)
MASK[6:15, 4:12] = 3
RING = [[4, 6], [12, 6], [12, 15], [4, 15]]
BOX = "0 0.2 0.35 0.2 0.3\n"


@pytest.fixture
def film(tmp_path):
    """A video of 12 frames, whose brightness is 20 times the frame's number."""

    def write(name):
        write_video(tmp_path / name, (np.full((30, 40, 3), 20 * frame, np.uint8) for frame in range(12)), fps=10)
        return tmp_path / name

    return write


def coco(names):
    return {
        "images": [{"id": number, "file_name": name} for number, name in enumerate(names)],
        "annotations": [{"image_id": number, "segmentation": [RING]} for number in range(len(names))],
    }


@pytest.mark.parametrize("tool", ["masks", "masks apart", "labelme", "yolo", "coco", "one coco", "cvat"])
def test_videos_beside_labels(film, put, tmp_path, tool):
    wanted = {"row7": [0, 5], "row8": [5, 10]}
    videos = {name: film(f"videos/{name}.mp4") for name in wanted}
    for name in wanted:
        extract_frames(videos[name], tmp_path / "frames", every=5)
    assert not is_dataset(tmp_path)
    for name, frames in wanted.items():
        for frame in frames:
            if tool.startswith("masks"):
                put(f"{'frames' if tool == 'masks' else 'labels'}/{name}/{frame:05d}.png", MASK)
            elif tool == "labelme":
                put(f"frames/{name}/{frame:05d}.json", {"shapes": [{"points": RING}], "imagePath": f"{frame:05d}.jpg"})
            elif tool == "yolo":
                put(f"labels/{name}_{frame:05d}.txt", BOX)
        if tool == "coco":
            put(f"{name}.json", coco([f"{frame:05d}.jpg" for frame in frames]))
        elif tool == "cvat":
            boxes = "".join(f'<box frame="{frame}" xtl="4" ytl="6" xbr="12" ybr="15"/>' for frame in frames)
            meta = f"<meta><task><source>{name}.mp4</source></task></meta>"
            put(f"task{frames[0]}/annotations.xml", f'<annotations>{meta}<track id="0">{boxes}</track></annotations>')
    if tool == "one coco":
        put("all.json", coco([f"D:\\{name}\\{frame:05d}.jpg" for name in wanted for frame in wanted[name]]))
    assert is_dataset(tmp_path)
    assert {clip.source: list(clip.labels) for clip in Dataset(tmp_path).sequences} == {
        videos[n]: wanted[n] for n in wanted
    }
    assert list(labels_for(Video(videos["row8"]), tmp_path)) == [5, 10]
    images = training_images(tmp_path)
    assert [(image.group, round(image.read().mean() / 20)) for image in images] == [
        (n, f) for n in wanted for f in wanted[n]
    ]
    assert all(np.array_equal(image.labels.mask(image.size) > 0, MASK > 0) for image in images)


@pytest.mark.parametrize(
    ("name", "frame"), [("first", 0), ("citrus-1", 0), ("00007", 7), ("mask_00007", 7), ("7_mask", 7)]
)
def test_one_mask_file(film, put, name, frame):
    assert list(labels_for(Video(film("citrus-1.mp4")), put(f"{name}.png", MASK))) == [frame]


def test_yolo_boxes_take_the_videos_size(film, put):
    assert np.allclose(
        labels_for(Video(film("a.mp4")), put("first.txt", BOX))[0].object_boxes((30, 40)).boxes, [[4, 6, 12, 15]]
    )


def test_frames_are_matched_by_name_and_not_by_position(put, tmp_path):
    put("frames/00010.jpg"), put("frames/00011.jpg"), put("masks/11.png", MASK)
    assert list(labels_for(Video(tmp_path / "frames"), tmp_path / "masks")) == [1]


def test_labels_that_fit_no_frame_or_a_taken_one(film, put, tmp_path):
    video = Video(film("a.mp4"))
    with pytest.raises(VosError, match=r"no frame named 00012.*00000 to 00011"):
        labels_for(video, put("00012.png", MASK))
    put("twice/00005.png", MASK), put("twice/5.txt", BOX)
    with pytest.raises(VosError, match="and so does"):
        labels_for(video, tmp_path / "twice")


def test_a_folder_named_annotations_is_not_davis(film, put, tmp_path):
    video = film("row7.mp4")
    put("Annotations/row7/00005.png", MASK)
    assert [(clip.source, list(clip.labels)) for clip in Dataset(tmp_path).sequences] == [(video, [5])]


def test_labels_of_an_absent_video_go_to_no_other(film, put, tmp_path):
    film("row7.mp4"), put("row7/00000.png", MASK), put("row8/00005.png", MASK)
    with pytest.raises(VosError, match="not found: 00005"):
        Dataset(tmp_path)


def test_results_inside_a_folder_are_not_labels(film, tmp_path):
    film("a.mp4")
    output = SequenceOutput(tmp_path / "out", "a")
    with output.claim({"command": "propagate"}, [output.frame("00000")]):
        write_mask(output.frame("00000"), MASK)
    assert not is_dataset(tmp_path)


def test_a_folder_of_photos_is_one_clip(put, tmp_path):
    put("test/a.jpg"), put("test/b.jpg"), put("test/b.png", MASK)
    (clip,) = Dataset(tmp_path / "test").sequences
    assert (clip.name, clip.frame_names, list(clip.labels)) == ("test", ["a", "b"], [1])
    assert clip.video.frame_names == ["a", "b"]


LAYOUTS = {
    "yolo, one folder": {
        "images/a.jpg": None,
        "images/b.jpg": None,
        "labels/train/a.txt": BOX,
        "labels/val/b.txt": BOX,
    },
    "folders": {"train/a.jpg": None, "train/a.png": MASK, "valid/b.jpg": None, "valid/b.png": MASK},
    "yolo": {"images/train/a.jpg": None, "labels/train/a.txt": BOX, "images/val/b.jpg": None, "labels/val/b.txt": BOX},
    "files": {"images/a.jpg": None, "images/b.jpg": None, "train.json": coco(["a.jpg"]), "val.json": coco(["b.jpg"])},
    "one file": {"train/a.jpg": None, "val/b.jpg": None, "all.json": coco(["train/a.jpg", "val/b.jpg"])},
    "lists": {
        "a.jpg": None,
        "b.jpg": None,
        "all.json": coco(["a.jpg", "b.jpg"]),
        "train.txt": "C:\\x\\A.JPG",
        "sets/val.txt": "b",
    },
    "tabs": {"a.jpg": None, "b.jpg": None, "Train.TSV": "image\tx\ty\na\t1\t2", "Val.tsv": "image\tx\ty\nb\t1\t2"},
    "tables": {
        "a.jpg": None,
        "c.jpg": None,
        "b.jpg": None,
        "train.csv": "image,x,y\na.jpg,1,2\nc.jpg,1,2",
        "val.csv": "image,x,y\nb.jpg,1,2",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_training_takes_only_the_training_split(put, tmp_path, layout):
    for name, content in LAYOUTS[layout].items():
        put(name, content)
    assert list_splits(tmp_path) == ["train", "val"]
    assert {image.labels.name for image in training_images(tmp_path)} == set("ac" if layout == "tables" else "a")
    assert [image.labels.name for image in training_images(tmp_path, "val")] == ["b"]
    with pytest.raises(VosError, match=r"no split 'test'.*train, val"):
        Dataset(tmp_path, "test")


def test_a_test_folder_is_not_trained_on(put, tmp_path):
    put("a.jpg"), put("a.png", MASK), put("test/b.jpg"), put("test/b.png", MASK)
    assert [image.labels.name for image in training_images(tmp_path)] == ["a"]


def test_real_crops_stay_with_their_photo(real_data):
    splits = [training_images(real_data / "add256", split) for split in ("train", "val", "test")]
    assert [len(images) for images in splits] == [657, 63, 94]
    groups = [{image.group for image in images} for images in splits]
    assert "gebler-000" in groups[0] and len(set.union(*groups)) == sum(map(len, groups))
