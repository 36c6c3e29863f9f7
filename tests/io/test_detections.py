import numpy as np
import pytest
from pycocotools import mask as coco_masks

from vos import Video, VosError
from vos.io.dataset import Dataset, is_dataset
from vos.io.detections import find_detections, read_detections
from vos.io.video import write_video

MASK = np.zeros((30, 40), np.uint8)
MASK[6:15, 4:12] = 1
RUNS = coco_masks.encode(np.asfortranarray(MASK))["counts"].decode()
BOX = [[4, 6, 12, 15]]


@pytest.fixture
def video(tmp_path):
    write_video(tmp_path / "row7.mp4", [np.zeros((30, 40, 3), np.uint8)] * 3, fps=10)
    return Video(tmp_path / "row7.mp4")


@pytest.mark.parametrize(
    ("name", "content", "score", "classes"),
    [
        ("det.txt", "3,-1,5,7,8,9,0.25,-1,-1,-1\n", 0.25, []),
        ("det.txt", "3,4,5,7,8,9,-1,-1,-1,-1\n", 1, []),
        ("det.txt", "3 4 5 7 8 9\n", 1, []),
        ("det.txt", "3.0, -1, 5, 7, 8, 9, 25, 2\n", 0.25, ["2"]),
        ("det.csv", "Row 7\r\nFrame;ID;x;y;w;h;conf\r\n\r\n3;-1;5;7;8;9;0,25\r\n", 0.25, []),
        ("det.txt", f"3 1001 1 30 40 {RUNS}\n", 1, ["1"]),
        ("det.json", [{"image_id": 3, "category_id": 2, "bbox": [4, 6, 8, 9], "score": 0.25}], 0.25, ["2"]),
        ("det.json", [{"image_id": 3, "segmentation": {"size": [30, 40], "counts": RUNS}, "score": 0.25}], 0.25, []),
        ("det/00002.txt", "0 0.2 0.35 0.2 0.3 0.25\n", 0.25, ["0"]),
        ("det/00002.png", MASK * 255, 1, []),
    ],
)
def test_the_last_frames_one_detection(put, tmp_path, video, name, content, score, classes):
    put(name, content)
    ((position, found),) = read_detections(tmp_path / name.split("/")[0], video).items()
    assert (position, found.scores.tolist(), list(found.classes)) == (2, [score], classes)
    assert np.allclose(found.boxes, BOX)
    has_mask = name.endswith("png") or RUNS in str(content).replace("\\\\", "\\")
    assert np.array_equal(found.mask, MASK) if has_mask else found.mask is None


@pytest.mark.parametrize(
    "text",
    [
        '1,-1,"1,205.5",7,8,9,0.25\n',
        '"1","-1","1205.5","7","8","9","0.25"\n',
        "1;-1;1.205,5;7;8;9;0,25\n",
        "1;\N{MINUS SIGN}1;1\xa0205,5;7;8;9;0,25\n",
        "1\t-1\t1 205,5\t7\t8\t9\t0,25\n",
        ",Row 7\n,1,-1,1205.5,7,8,9,0.25\n",
        "frame,id,left,top,width,height,conf,x,y,z\n-,-,px,px,px,px\n1,-1,1205.5,7,8,9,0.25,-1,-1,-1\n",
        "z,y,x,conf,height,width,top,left,id,frame\n-1,-1,-1,0.25,9,8,7,1205.5,-1,1\n",
        "frame,id,x,y,w,h,class,score\n1,-1,1205.5,7,8,9,2,0.25\n",
        ",frame,track_id,x,y,w,h,score\n0,1,-1,1205.5,7,8,9,0.25\n",
    ],
)
def test_mot_text_from_a_spreadsheet(put, video, text):
    ((position, found),) = read_detections(put("det.txt", text), video).items()
    assert (position, found.boxes.tolist(), found.scores.tolist()) == (0, [[1204.5, 6, 1212.5, 15]], [0.25])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('1,-1,"1,205",7,8,9,0.5\n', "line 1: '1,205' could be thousands"),
        ("1;-1;1.205;7;8;9;1\n", "line 1: '1.205' could be thousands"),
        ("1,-1,#DIV/0!,7,8,9,0.5\n", "line 1: '#DIV/0!' is not a number"),
        ("1,-1,5,7,8,9,nan\n", "line 1: 'nan' is not a number"),
        ("1,-1,5,7,8,9,0.5\n2,-1,,7,8,9,0.5\n", "line 2: a cell is empty"),
        ("1,1,5,7,8,9,1,1\n,2,5,7,8,9,1,1\n", "line 2: a cell is empty"),
        ("1\t-1\t5\t7\t8\t9\t1\n2\t-1\t\t7\t8\t9\t1\n", "line 2: a cell is empty"),
        ('[{"image_id": 0, "bbox": [4, 6, 8, 9], "score": NaN}]', "nan is not a score"),
    ],
)
def test_an_unclear_number_is_refused_and_shifts_no_column(put, video, text, cause):
    with pytest.raises(VosError, match=cause):
        read_detections(put("det.txt", text), video)


def test_semicolons_in_a_run_length_mask_are_no_separators(put, video):
    stripes = np.zeros((30, 40), np.uint8)
    stripes.T.flat[np.cumsum(1 + 11 * np.arange(1, 9))] = 1
    runs = coco_masks.encode(np.asfortranarray(stripes))["counts"].decode()
    assert runs.count(";") > 4
    assert np.array_equal(read_detections(put("det.txt", f"1 1001 1 30 40 {runs}\n"), video)[0].mask, stripes)


def test_two_boxes_with_one_id_are_never_merged(put, video):
    twice = "1,0,5,7,8,9\n1,0,25,7,8,9\n"
    assert len(read_detections(put("det.txt", twice), video)[0]) == 2
    with pytest.raises(VosError, match="frame 1 has id 0 twice"):
        read_detections(put("det.txt", twice + "2,1,5,7,8,9\n"), video)


@pytest.mark.parametrize("text", ["", "[]\n"])
def test_a_detector_may_find_nothing(put, video, text):
    assert not read_detections(put("det.txt", text), video)


@pytest.mark.parametrize("name", ["Row7.txt", "row7.det.txt", "row7.json", "row7/det/det.txt"])
def test_one_videos_detections_among_others(put, tmp_path, name):
    put("row70.txt", ""), put("row7.gt.txt", "")
    with pytest.raises(VosError, match="no detections for 'row7'"):
        find_detections(tmp_path, "row7")
    file = put(name, "")
    assert find_detections(tmp_path, "row7") == file


def test_truth_beside_a_video_is_labels_and_detections_are_not(put, tmp_path, video):
    put("row7.det.txt", "1,-1,5,7,8,9,1,-1,-1,-1\n")
    assert not is_dataset(tmp_path)
    put("row7.gt.txt", "2,5,5,7,8,9,1,1,1\n2,6,1,1,8,9,0,1,1\n")
    assert list(read_detections(tmp_path, video)) == [0]
    (clip,) = Dataset(tmp_path).sequences
    ids, boxes, classes, _ = clip.labels[1].object_boxes(video.size)
    assert (list(clip.labels), ids, boxes.tolist(), classes) == ([1], [5], BOX, ["1"])


def test_a_real_motchallenge_folder(real_data):
    (clip,) = Dataset(real_data / "strawberry-row").sequences
    found = read_detections(real_data / "strawberry-row", clip.video)
    assert (clip.name, clip.video.name, list(clip.labels)) == ("strawberry-row", "strawberry-row", list(range(41)))
    assert sum(map(len, found.values())) == 684 and found[0].boxes[0].tolist() == [381, 60, 398, 79]
    assert len({key for labels in clip.labels.values() for key in labels.object_boxes(clip.video.size).ids}) == 67
