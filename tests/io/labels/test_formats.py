import base64
import csv
import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools import mask as coco_masks

from vos import VosError, check
from vos.io.images import image_size
from vos.io.labels import read_labels

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
SIZE = (30, 40)
RING = [[4, 6], [12, 6], [12, 15], [4, 15]]
SQUARE = np.zeros(SIZE, np.uint8)
SQUARE[6:15, 4:12] = 1
PICTURE = "C:\\Users\\Zoë\\row 7\\A.JPG"


def coco(**annotation):
    return {
        "images": [{"id": 3, "file_name": PICTURE, "height": 30, "width": 40}],
        "annotations": [{"id": 1, "image_id": 3, "category_id": 1, **annotation}],
        "categories": [{"id": 1, "name": "apple"}],
    }


def labelme(*shapes, height=30, width=40):
    return {"shapes": list(shapes), "imagePath": PICTURE, "imageHeight": height, "imageWidth": width}


def via(**shape):
    return {"A.JPG9": {"filename": PICTURE, "regions": [{"shape_attributes": shape, "region_attributes": {}}]}}


def via_csv(**shape):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [["filename", "region_shape_attributes", "region_attributes"], [PICTURE, json.dumps(shape), "{}"]]
    )
    return text.getvalue()


def cvat(body):
    return f'<annotations>\n<image name="{PICTURE}" width="40" height="30">{body}</image></annotations>'


def png(mask):
    Image.fromarray(mask).save(data := io.BytesIO(), "PNG")
    return base64.b64encode(data.getvalue()).decode()


VIA_RING = {"name": "polygon", "all_points_x": [4, 12, 12, 4], "all_points_y": [6, 6, 15, 15]}
COMPRESSED = coco_masks.encode(np.asfortranarray(SQUARE))["counts"].decode()
OUTLINES = {
    "coco polygon": coco(segmentation=[np.ravel(RING).tolist()]),
    "coco runs": coco(segmentation={"size": SIZE, "counts": [126, *[9, 21] * 7, 9, 855]}),
    "coco compressed": coco(segmentation={"size": SIZE, "counts": COMPRESSED}),
    "labelme": labelme({"label": "apple", "points": RING, "shape_type": "polygon"}),
    "labelme mask": labelme({"points": [[4, 6], [11, 14]], "shape_type": "mask", "mask": png(SQUARE[6:15, 4:12])}),
    "via": via(**VIA_RING),
    "via project": {"_via_settings": {}, "_via_img_metadata": via(**VIA_RING)},
    "via 1": {"x": {"filename": PICTURE, "regions": {"0": {"shape_attributes": VIA_RING}}}},
    "via csv": via_csv(**VIA_RING),
    "cvat": cvat('<polygon label="apple" points="4,6;12,6;12,15;4,15"/>'),
    "cvat mask": cvat('<mask label="apple" rle="8, 72" left="4" top="5" width="8" height="10"/>'),
    "yolo": "0 0.1 0.2 0.3 0.2 0.3 0.5 0.1 0.5\n",
    "yolo confidence": "0 0.1 0.2 0.3 0.2 0.3 0.5 0.1 0.5 0.93\n",
    "yolo decimal commas": "Row 7\n\n0;0,1;0,2;0,3;0,2;0,3;0,5;0,1;0,5\n",
}
BOXES = {
    "coco": coco(segmentation=[], bbox=[4, 6, 8, 9]),
    "labelme": labelme({"points": [[12, 15], [4, 6]], "shape_type": "rectangle"}),
    "via": via(name="rect", x=4, y=6, width=8, height=9),
    "cvat": cvat('<box label="apple" xtl="4" ytl="6" xbr="12" ybr="15"/>'),
    "yolo": "0 0.2 0.35 0.2 0.3\n",
}
POINTS = {
    "csv": "#item,c-x,c-y,radius,label\n0,5.5,7,3,1\n1,20,9,3,1\n2,5.5,7,3,1\n",
    "csv from a spreadsheet": "Apples, row 7;;\n\nY (px);X (px);\n7;5,5;\n;;\n9;20;\n",
    "csv with tabs": f"File name\tX\tY\n{PICTURE}\t5.5\t7\n{PICTURE}\t20\t9\n",
    "csv with units and a sum": "item,x,y\n-,px,(px)\n1,5.5,7\nitem,x,y\n2,20,9\nTotal,25.5,16\n",
    "csv with tree rows": "row,x,y\n1,5.5,7\n1,20,9\n",
    "csv without header": "5.5,7\n20,9\n",
    "csv without header, quoted": '"5,5";"7";\n"2e1";"9";\n',
    "csv with a note": "image,x,y\na.jpg,5.5,7\na.jpg,20,9\n\nCounted on the north side,,\n...\n",
    "markdown": "| x | y |\n|---|--:|\n| 5.5 | 7 |\n| 20 | 9 |\n",
    "makesense": "Row 7\n\napple;5,5;7;a.jpg;40;30;\napple;20;9;a.jpg;40;30;\n",
    "csv fractions": f"x,y\n{5.5 / 40},{7 / 30}\n0.5,0.3\n",
    "json by picture": {PICTURE: [{"cx": 5.5, "cy": 7, "r": 3}, {"cx": 20, "cy": 9, "r": 3}]},
    "json pairs": [[5.5, 7], [20, 9], [20, 9]],
    "json records": [{"Image": "a.jpg", "X": "5.5", "Y": 7}, {"Image": "a.jpg", "X": 20, "Y": 9}],
    "json prompts": {"points": [[5.5, 7], [1, 1], [20, 9]], "labels": [1, 0, 1]},
    "cvat": cvat('<points label="apple" points="5.5,7;20,9"/>'),
    "labelme": labelme(*({"points": [xy], "shape_type": "point"} for xy in ([5.5, 7], [20, 9]))),
}


SAVED = {
    "clean": str,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
    "pasted": lambda text: f"```text\n{text}\n```\n",
}


@pytest.fixture(params=SAVED)
def read(request, put):
    """Read content from a file whose suffix says nothing of its format."""

    def one(content):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        photo = put("a.jpg")
        (labels,) = read_labels(put("a.txt", SAVED[request.param](text)))
        assert (labels.name, labels.image) == ("a", photo)
        return labels

    return one


@pytest.mark.parametrize("name", OUTLINES)
def test_outlines(read, name):
    labels = read(OUTLINES[name])
    assert np.array_equal(labels.mask(SIZE), SQUARE)
    assert labels.has_outlines and not labels.has_ids
    ((x, y),) = labels.points(SIZE)
    assert abs(x - 7.5) <= 0.5 and y == 10


@pytest.mark.parametrize("name", BOXES)
def test_boxes(read, name):
    labels = read(BOXES[name])
    assert np.allclose(labels.object_boxes(SIZE).boxes, [[4, 6, 12, 15]])
    assert np.array_equal(labels.mask(SIZE), SQUARE) and not labels.has_outlines


@pytest.mark.parametrize("name", POINTS)
def test_points(read, name):
    labels = read(POINTS[name])
    assert np.allclose(labels.points(SIZE), [[5.5, 7], [20, 9]])
    assert labels.mask(SIZE)[9, 20] == 2 and not labels.has_outlines
    assert labels.background_points.tolist() == ([[1, 1]] if name == "json prompts" else [])


@pytest.mark.parametrize("number", ["1,042.5", "1.042,5", "1\xa0042,5", "1042,500", "1042.500"])
def test_numbers_that_can_mean_one_thing(read, number):
    assert read(f"x;y\n{number};2").points((9, 2000)).tolist() == [[1042.5, 2]]


@pytest.mark.parametrize("column", ["id", "track_id"])
@pytest.mark.parametrize("tail", ["", ".0", ",00", ".000000"])
def test_frames_and_ids_written_as_decimals(put, column, tail):
    (labels,) = read_labels(put("points.csv", f"frame;x;y;{column}\n50{tail};5;7;40{tail}"))
    assert (labels.name, list(labels.objects)) == ("50", [40])


def test_a_name_spelt_two_ways_is_one_picture_or_class(put):
    (labels,) = read_labels(put("points.csv", "image,x,y,class\ntree é.jpg,5,7,Ripe\nTree\xa0e\u0301.JPG,9,9,ripe\n"))
    assert labels.object_boxes(SIZE).classes == ["Ripe", "Ripe"]


@pytest.mark.parametrize("text", ['frame,x,y\n"1,200",5,7', "frame;x;y\n1 200;5;7"])
def test_a_frame_number_with_a_thousands_mark(put, text):
    assert read_labels(put("points.csv", text))[0].name == "1200"


def test_a_name_without_coordinates_is_a_picture_without_fruit(put):
    found = read_labels(put("points.csv", "image,x,y\na,5,7\nb\ntree 2,,\nnorth side.jpg,,\n"))
    assert {labels.name: len(labels.points(SIZE)) for labels in found} == {"a": 1, "b": 0, "tree 2": 0, "north side": 0}


def test_ellipses_turn_clockwise(read):
    one = read(cvat('<ellipse cx="20" cy="15" rx="12" ry="3" rotation="45"/>')).mask(SIZE)
    other = read(via(name="ellipse", cx=20, cy=15, rx=12, ry=3, theta=np.pi / 4)).mask(SIZE)
    assert np.array_equal(one, other) and one[21, 26] and not one[9, 26]
    assert one.sum() == pytest.approx(np.pi * 36, rel=0.05)


def test_a_hidden_outline_does_not_cover_the_fruit_in_front(read):
    behind = {"points": [[0, 0], [20, 0], [20, 20], [0, 20]]}
    mask = read(labelme({"points": RING}, behind)).mask(SIZE)
    assert np.bincount(mask.ravel()).tolist() == [800, 72, 328]


def test_a_background_outline_cuts_a_hole(read):
    hole = {"label": "_background_", "points": [[5, 7], [7, 7], [7, 9], [5, 9]]}
    assert read(labelme({"points": RING}, hole)).mask(SIZE).sum() == 68


def test_parts_with_one_id_are_one_object_and_keep_it(read):
    labels = read(labelme({"points": RING, "group_id": 300}, {"points": np.add(RING, 14).tolist(), "group_id": 300}))
    assert labels.has_ids and len(labels.points(SIZE)) == 1
    assert (labels.mask(SIZE) == 300).sum() == 144


def test_ids_from_zero_move_up_in_every_file(put, tmp_path):
    put("1.json", {"shapes": [{"points": RING, "group_id": 0}]})
    put("2.json", {"shapes": [{"points": RING, "group_id": 1}]})
    assert [labels.mask(SIZE).max() for labels in read_labels(tmp_path)] == [1, 2]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", "Apple\npear\n"),
        ("Classes.TXT", "\ufeffApple \r\n\r\npear"),
        ("data.yaml", "names: [Apple, pear]"),
        ("DATA.YAML", "Names: Apple, pear"),
    ],
)
def test_classes_by_name(put, tmp_path, name, text):
    put(name, text), put("images/train/a.jpg")
    put("labels/train/a.txt", "0 0.2 0.35 0.2 0.3\n1 0.8 0.8 0.1 0.1\n")
    (labels,) = read_labels(tmp_path, classes=["apple"])
    assert np.array_equal(labels.mask(SIZE), SQUARE)
    with pytest.raises(VosError, match=r"no class named aple.*Apple, pear"):
        read_labels(tmp_path, classes=["pear", "aple"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"images": [', "not valid JSON"),
        ({"some": "thing"}, "holds no labels"),
        (coco(image_id=9, bbox=[1, 1, 2, 2]), "annotation 1: there is no image with id 9"),
        (coco(segmentation={"size": SIZE, "counts": [5, 5]}), "does not add up"),
        (coco(segmentation=[[0, 0, 1e12, 0, 5, 5]]), "over 1,000,000"),
        (coco(segmentation=[[0, 0, 9e5, 9e5] * 9]), "pixels long"),
        (coco(bbox=[1, 1, 2, 2], track_id=70_000), "65,535"),
        (labelme(height=60, width=80), "labelled at 80×60, but is 40×30"),
        ({"shapes": [], "imagePath": ".."}, "does not name a picture"),
        ("0 4 6 8 9", "line 1: 9 is not a fraction"),
        ("0 .1 .1 .1 .1\n0 .1 .1", "line 2"),
        ("x,y\n1,2\n3,n/a", "line 3"),
        ("x,y\n1,5,2,5", "line 2 has more cells"),
        ('x,y\n"1,234",2', "thousands or a decimal"),
        ("x;y\n1.234;2,5", "thousands or a decimal"),
        ("x;y\n1.234;2", "thousands or a decimal"),
        ("apple,n/a,7,a.jpg,40,30\napple,20,9,a.jpg,40,30", "line 1: 'n/a' is not a number"),
        ("x,y,w,h\n1,2,3,4", "corner or a centre"),
        ("x,y,x\n1,2,3", "could be x"),
        ('{"a.jpg": [[1, 2]], "a.jpg": [[3, 4]]}', "given twice"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><annotations>&e;</annotations>', "not valid XML"),
        ("x\0,\0y\0", "not UTF-8"),
    ],
)
def test_faults_name_their_cause(put, content, cause):
    with pytest.raises(VosError, match=cause) as caught:
        read_labels(put("a.txt", content))[0].mask(SIZE)
    assert "a.txt" in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize(("name", "remedy"), [("export.ZIP", "Unpack it"), ("points.xlsx", "as CSV")])
def test_archives_and_workbooks_are_named_as_such(tmp_path, name, remedy):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("a.csv", "x,y\n1,2")
    with pytest.raises(VosError, match=remedy):
        read_labels(tmp_path / name)
    assert remedy in check(tmp_path / name).faults[0]


def test_limits(put, monkeypatch):
    file = put("huge.json", "")
    with file.open("r+b") as sparse:
        sparse.truncate(500_000_001)
    with pytest.raises(VosError, match="limit for a label file is 500 MB"):
        read_labels(file)
    monkeypatch.setattr("vos.io.labels.drawn.MAX_OBJECTS", 1)
    with pytest.raises(VosError, match="2 shapes, and the limit is 1"):
        read_labels(put("a.json", [[1, 2], [3, 4]]))


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("coco/annotations.json", [0, 1, 5, 13]),
        ("yolo_seg", [0, 1, 5, 13]),
        ("points_csv", [0, 1, 2]),
        ("via/via_project_fruits.json", [5, 9, 13, 25]),
        ("labelme/primitives.json", [8]),
    ],
)
def test_real_files(real_data, path, counts):
    found = read_labels(real_data / "formats" / path)
    assert sorted(len(np.unique(labels.mask(image_size(labels.image)))) - 1 for labels in found) == counts
    assert sorted(len(labels.points(image_size(labels.image))) for labels in found) == counts


seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
ODD = [None, True, -1, 0, 1.5, 1e30, 10**400, float("nan"), "", "x", "../..", [], [[]], [1], {}, {"points": 1}]


def slots(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


@settings(seeded, max_examples=400)
@given(st.sampled_from([*OUTLINES.values(), *BOXES.values(), *POINTS.values()]), st.data())
def test_a_damaged_file_is_read_or_refused_in_one_line(put, content, data):
    if isinstance(content, str):
        start = data.draw(st.integers(0, len(content)))
        patch = data.draw(st.sampled_from(["", "nan", "1e99", "-", "9" * 30, *'",; \n<x']))
        content = content[:start] + patch + content[start + data.draw(st.integers(0, 8)) :]
    else:
        content = json.loads(json.dumps(content))
        node, key = data.draw(st.sampled_from(list(slots(content))))
        node[key] = data.draw(st.sampled_from(ODD))
    try:
        for labels in read_labels(put("a.txt", content)):
            points = labels.points(SIZE)
            assert labels.mask(SIZE).shape == SIZE and ((points >= 0) & (points < SIZE[::-1])).all()
            assert (
                np.isfinite(labels.object_boxes(SIZE).boxes).all()
                and not {"/", "\\"} & set(labels.name)
                and labels.name != ".."
            )
    except VosError as error:
        assert "\n" not in str(error)


@settings(seeded, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 50)), min_size=3, max_size=8))
def test_polygons_cover_what_pycocotools_says(put, corners):
    ring = np.ravel(corners).tolist()
    expected = coco_masks.decode(coco_masks.frPyObjects([ring], *SIZE))[..., 0]
    (labels,) = read_labels(put("a.json", coco(segmentation=[ring])))
    assert np.array_equal(labels.mask(SIZE), expected) or (not expected.any() and labels.mask(SIZE).sum() == 1)


@settings(seeded, max_examples=60)
@given(arrays(np.uint8, SIZE, elements=st.integers(0, 1)))
def test_run_length_masks_come_back_with_a_point_inside(put, mask):
    counts = coco_masks.encode(np.asfortranarray(mask))["counts"].decode()
    (labels,) = read_labels(put("a.json", coco(segmentation={"size": SIZE, "counts": counts})))
    assert np.array_equal(labels.mask(SIZE), mask)
    assert [mask[y, x] for x, y in labels.points(SIZE).astype(int)] == [1] * int(mask.any())
