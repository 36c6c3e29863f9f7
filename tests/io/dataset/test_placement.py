"""Labels land on the picture that they were drawn on, and only what a person labelled counts."""

import base64
import io
import zlib

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_masks

from vos import Video, VosError, check, read_mask
from vos.io.dataset import Dataset, labels_for, training_images
from vos.io.labels import read_labels
from vos.io.masks import write_mask
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video

SIZE = 48, 64
FRAMES = [frame for frame, _ in orchard_clip(frames=10, size=SIZE, fruit=3)]
MASK = np.zeros(SIZE, np.uint8)
MASK[6:15, 4:12] = 1
RING = [[4, 6], [12, 6], [12, 15], [4, 15]]
BOX = "0 0.2 0.35 0.2 0.3\n"


@pytest.fixture
def film(tmp_path):
    def write(name, frames=FRAMES):
        write_video(tmp_path / name, frames, fps=10)
        return Video(tmp_path / name)

    return write


def coco(names, drawn=None):
    annotations = [{"image_id": at, "segmentation": [RING]} for at in drawn or range(len(names))]
    return {"images": [{"id": at, "file_name": name} for at, name in enumerate(names)], "annotations": annotations}


def encoded(pixels, pack=bytes, **options):
    Image.fromarray(pixels).save(data := io.BytesIO(), "PNG", **options)
    return base64.b64encode(pack(data.getvalue())).decode()


def placed(root):
    return {clip.name: list(clip.labels) for clip in Dataset(root).sequences}


@pytest.mark.parametrize("name", ["00007", "row7", "row7_mp4-0001_jpg.rf.0a1b", "3fa91c0e-frame_2", "Screenshot"])
def test_the_picture_says_which_frame_it_is(film, put, tmp_path, name):
    video = film("row7.mp4")
    put(f"export/images/{name}.jpg", video[6], quality=90), put(f"export/labels/{name}.txt", BOX)
    assert list(labels_for(video, tmp_path / "export")) == [6]
    assert placed(tmp_path) == ({"images": [0]} if name == "Screenshot" else {"row7": [6]})


def test_a_picture_that_is_no_frame_is_refused_or_stays_a_photo(film, put, tmp_path):
    video = film("row7.mp4")
    put("row7/00003.jpg", video[3][:, ::-1]), put("row7/00003.txt", BOX)
    with pytest.raises(VosError, match="no frame of 'row7'"):
        labels_for(video, tmp_path / "row7")
    assert placed(tmp_path) == {"row7-pictures": [0]}


def test_of_equal_frames_the_named_one_is_taken(film, put):
    video = film("still.mp4", FRAMES[:1] * 8)
    put("x/00005.jpg", video[5])
    assert list(labels_for(video, put("x/00005.txt", BOX))) == [5]


def test_labelmes_embedded_picture_is_a_frame_or_a_photo(film, put, tmp_path):
    video = film("row7.mp4")
    file = put("set/a.json", {"shapes": [{"points": RING}], "imagePath": "../a.jpg", "imageData": encoded(video[4])})
    (image,) = training_images(tmp_path / "set")
    assert np.array_equal(image.read(), video[4]) and np.array_equal(image.labels.mask(SIZE), MASK)
    assert check(tmp_path / "set").ok and list(labels_for(video, file)) == [4]


@pytest.mark.parametrize(
    ("names", "frames"),
    [(["row7_1", "row7_10"], [0, 9]), (["row7_0", "row7_5"], [0, 5]), (["row7_00005"], [5]), (["frame_5"], [5])],
)
def test_only_ultralytics_counts_from_one(film, put, tmp_path, names, frames):
    for name in names:
        put(f"labels/{name}.txt", BOX)
    assert list(labels_for(film("row7.mp4"), tmp_path / "labels")) == frames


@pytest.mark.parametrize("name", ["row7_mp4-0003_jpg.rf.0a1b", "clip_00003"])
def test_a_number_that_is_not_this_videos_does_not_mean_the_first_frame(film, put, name):
    with pytest.raises(VosError, match="no frame named"):
        labels_for(film("row7.mp4"), put(f"{name}.txt", BOX))


@pytest.mark.parametrize(("ids", "frames"), [([0, 4], [0, 4]), ([4, 10], [3, 9]), ([4, 5], None)])
def test_coco_image_ids_show_how_they_count(film, put, ids, frames):
    video, file = film("row7.mp4"), put("found.json", [{"image_id": at, "bbox": [4, 6, 8, 9]} for at in ids])
    if frames:
        assert list(labels_for(video, file)) == frames
    else:
        with pytest.raises(VosError, match="from 0 or from 1"):
            labels_for(video, file)


@pytest.mark.parametrize(("ours", "theirs"), [("day1", "day2"), ("2024-05-01", "2024-05-08"), ("north", "south")])
def test_another_days_labels_go_to_no_namesake(film, put, tmp_path, ours, theirs):
    video = film(f"videos/{ours}/row7.mp4")
    put(f"labels/{theirs}/row7/00005.png", MASK), put(f"labels/{ours}/notes.md", "")
    with pytest.raises(VosError, match="fit no one video"):
        Dataset(tmp_path)
    with pytest.raises(VosError, match=f"another video, '{theirs}'"):
        labels_for(video, tmp_path / "labels")
    film(f"videos/{theirs}/row7.mp4"), put(f"labels/{ours}/row7/00002.png", MASK)
    assert placed(tmp_path) == {f"{ours}-row7": [2], f"{theirs}-row7": [5]}
    assert list(labels_for(video, tmp_path / "labels")) == [2]


@pytest.mark.parametrize(
    ("video", "labels"),
    [
        ("videos/south", "labels/north"),
        ("south", "labels/north"),
        ("south/videos", "north/labels"),
        ("videos/2024/south", "masks/2024/north"),
        ("Filme/Süd", "Etiketten/north"),
    ],
)
def test_another_blocks_labels_go_to_no_lone_namesake(film, put, tmp_path, video, labels):
    video = film(f"{video}/row7.mp4")
    put(f"{labels}/row7/00005.png", MASK)
    with pytest.raises(VosError, match="fit no one video"):
        Dataset(tmp_path)
    with pytest.raises(VosError, match="another video, 'north'"):
        labels_for(video, tmp_path)
    assert list(labels_for(video, tmp_path / labels)) == [5]


@pytest.mark.parametrize(
    ("video", "labels"),
    [
        ("videos/south", "labels"),
        ("videos", "labels/north"),
        ("videos/south", "labels/cvat/train"),
        ("videos/South", "labels/south/second pass"),
        ("Filme", "Etiketten"),
    ],
)
def test_folders_that_name_no_other_place(film, put, tmp_path, video, labels):
    film(f"{video}/row7.mp4"), put(f"{labels}/row7/00005.png", MASK)
    assert placed(tmp_path) == {"row7": [5]}


def test_a_folder_of_labels_beside_the_videos(film, put, tmp_path):
    put("labels/north/row7/00005.png", MASK)
    with pytest.raises(VosError, match="another video, 'north'"):
        labels_for(film("videos/south/row7.mp4"), tmp_path / "videos/../labels")


def test_labels_that_fit_two_videos_are_refused(film, put, tmp_path):
    film("day1/row7.mp4"), film("day2/row7.mp4"), put("labels/row7/00005.png", MASK)
    with pytest.raises(VosError, match=r"day1.row7\.mp4, .*day2.row7\.mp4"):
        Dataset(tmp_path)


@pytest.mark.parametrize(
    ("picture", "label"),
    [("tree a", "3fa91c0e-tree_a"), ("b27d55a1__3fa91c0e-a", "3fa91c0e-a"), ("a", "a_JPG.rf.0a1b"), ("é", "%C3%A9")],
)
def test_renamed_photos_keep_their_labels(put, picture, label):
    photo = put(f"images/{picture}.jpg")
    assert read_labels(put(f"labels/{label}.txt", BOX))[0].image == photo


def test_two_augmented_copies_are_not_one_picture(put):
    put("images/a_jpg.rf.1111.jpg")
    assert read_labels(put("labels/a_jpg.rf.2222.txt", BOX))[0].image is None


@pytest.mark.parametrize(
    ("pattern", "drawn", "kept"), [("tree{}", [0, 1, 2], 4), ("tree{}", [0], 1), ("frame_00000{}", [0, 1, 2], 3)]
)
def test_pictures_that_are_only_listed(put, pattern, drawn, kept):
    assert len(read_labels(put("all.json", coco([pattern.format(at) for at in range(4)], drawn)))) == kept


@pytest.mark.parametrize("suffix", ["txt", "png"])
def test_a_file_for_every_frame_is_only_a_listing(put, tmp_path, caplog, suffix):
    put("labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\napple:250,50,83::\n")
    for at in range(4):
        painted = (MASK[..., None] * (at == 1) * [250, 50, 83]).astype(np.uint8)
        put(f"SegmentationClass/frame_{at:06d}.{suffix}", painted if suffix == "png" else BOX * (at == 1))
    (labels,) = read_labels(tmp_path)
    assert labels.name == "frame_000001" and "count as not labelled" in caplog.text
    assert labels.object_boxes(SIZE, instances=True).classes == ["apple" if suffix == "png" else "0"]


@pytest.mark.parametrize(
    "text",
    [
        "train: day1/images\nval: day2/images\nnames: [apple]",
        "path: C:\\sets\\grove\ntrain: [../day1/images]\nval: day2/images\ntest: gone\nnames: [apple]",
        "train: first.txt\nval: lists/second.txt\nnames: [apple]",
    ],
)
def test_a_yaml_file_of_any_name_gives_the_splits(put, tmp_path, text):
    (
        put("cfg/grove.yml", text),
        put("first.txt", "./day1/images/a.jpg"),
        put("lists/second.txt", "/old/day2/images/a.jpg"),
    )
    for day in "day1", "day2":
        put(f"{day}/images/a.jpg"), put(f"{day}/labels/a.txt", BOX)
    for split, day in (None, "day1"), ("val", "day2"):
        assert [image.labels.image.parts[-3] for image in training_images(tmp_path, split)] == [day]
    put("cfg/other.yaml", "train: day2/images")
    with pytest.raises(VosError, match="disagree"):
        training_images(tmp_path)


def test_cvats_yolo_export_lists_frames_that_it_does_not_hold(film, put, tmp_path):
    film("row7.mp4"), put("x/train.txt", "".join(f"data/obj_train_data/frame_{at:06d}.PNG\n" for at in range(10)))
    for at in range(10):
        put(f"x/obj_train_data/frame_{at:06d}.txt", BOX * (at == 3))
    assert [(image.group, image.position) for image in training_images(tmp_path)] == [("row7", 3)]


def test_a_random_split_has_no_missing_frames(put, tmp_path):
    for at in range(8):
        split = "val" if at in (2, 6) else "train"
        put(f"images/{split}/{at:05d}.jpg"), put(f"labels/{split}/{at:05d}.txt", BOX)
    report = check(tmp_path)
    assert report.ok and "missing" not in str(report)


def test_10000_is_void_in_mots_but_not_in_our_results(put, tmp_path):
    runs = [coco_masks.encode(np.asfortranarray(mask))["counts"].decode() for mask in (MASK, MASK[::-1])]
    decoded = read_labels(put("a.txt", f"0 1001 1 48 64 {runs[0]}\n0 10000 10 48 64 {runs[1]}\n"))[0].decode(SIZE)
    assert np.array_equal(decoded.ids, 1001 * MASK.astype(int)) and np.array_equal(decoded.void, MASK[::-1])
    write_mask(tmp_path / "ours.png", 10_000 * MASK.astype(int), notes={"confidence": "{}"})
    assert read_mask(tmp_path / "ours.png").max() == 10_000


def test_class_names_that_end_in_a_number_are_no_ids(put):
    (labels,) = read_labels(put("a.json", {"shapes": [{"label": f"stage-{n}", "points": RING} for n in (1, 1, 2, 2)]}))
    assert len(labels.objects) == 4 and labels.object_boxes(SIZE).classes[0] == "stage-1"


def test_an_unknown_shape_is_named_and_the_rest_is_read(put, caplog):
    (labels,) = read_labels(put("a.json", {"shapes": [{"points": RING}, {"points": RING, "shape_type": "cuboid"}]}))
    assert len(labels.objects) == 1 and "'cuboid' are left out" in caplog.text


def test_supervisely_bitmaps_and_video_tracks(film, put, tmp_path):
    bitmap = {"origin": [4, 5], "data": encoded(MASK[5:15, 4:12], zlib.compress, transparency=0)}
    figures = [
        {"objectKey": "b", "geometryType": "bitmap", "geometry": {"bitmap": bitmap}},
        {"objectKey": "a", "geometryType": "rectangle", "geometry": {"points": {"exterior": [[20, 2], [29, 8]]}}},
    ]
    objects = [{"key": key, "classTitle": "apple"} for key in "ab"]
    size = {"height": 48, "width": 64}
    put("ann/row7.mp4.json", {"size": size, "objects": objects, "frames": [{"index": 3, "figures": figures}]})
    film("video/row7.mp4"), film("video/row8.mp4")
    (clip,) = Dataset(tmp_path).sequences
    ids, boxes, *_ = clip.labels[3].object_boxes(SIZE)
    assert (clip.name, ids, boxes.tolist()) == ("row7", [1, 2], [[20, 2, 30, 9], [4, 6, 12, 15]])


def test_voc_goes_by_its_files_name_and_yields_to_its_masks(put, tmp_path):
    box = "<bndbox><ymin>6</ymin><xmin>4</xmin><xmax>12.0</xmax><ymax>15</ymax></bndbox>"
    photo = put("JPEGImages/a.jpg", FRAMES[0])
    put(
        "Annotations/a.xml",
        f"<annotation><filename>old.jpg</filename><object><name>x</name>{box}</object></annotation>",
    )
    (labels,) = read_labels(tmp_path)
    assert labels.image == photo and np.array_equal(labels.mask(SIZE), MASK)
    mask = put("SegmentationObject/a.png", MASK)
    assert [labels.path for labels in read_labels(tmp_path)] == [mask]


def test_clicks_yield_to_full_labels(put, tmp_path):
    put("train/a.jpg"), put("train/a.txt", BOX), put("clicks.csv", "image,x,y\na.jpg,5,7")
    assert [image.labels.format for image in training_images(tmp_path)] == ["YOLO"]


def test_clicks_keep_their_classes(put):
    (labels,) = read_labels(
        put("clicks.csv", "image,x,y,class\na.jpg,5,7,ripe\na.jpg,9,9,Background\na.jpg,20,9,green")
    )
    assert labels.points(SIZE).tolist() == [[5, 7], [20, 9]] and labels.background_points.tolist() == [[9, 9]]
    assert labels.object_boxes(SIZE).classes == ["ripe", "green"]
