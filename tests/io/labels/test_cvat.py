import pytest

from vos import VosError
from vos.io.labels import read_labels

SIZE = (30, 40)


def track(number, frames, more=""):
    """A letter a frame: k is a keyframe, i interpolated, o outside, and a dot nothing."""
    boxes = (
        f'<box frame="{at}" keyframe="{int(kind != "i")}" outside="{int(kind == "o")}" xtl="{4 * number}" ytl="6" '
        f'xbr="{4 * number + 3}" ybr="15"/>'
        for at, kind in enumerate(frames)
        if kind != "."
    )
    return f'<track id="{number}" label="apple" {more}>{"".join(boxes)}</track>'


def task(size, mode="interpolation", tag="task", **fields):
    more = "".join(f"<{key}>{value}</{key}>" for key, value in fields.items())
    return f"<{tag}><size>{size}</size><mode>{mode}</mode>{more}</{tag}>"


@pytest.fixture
def read(put):
    return lambda meta, *body: read_labels(
        put("a.xml", f"<annotations><meta>{meta}</meta>{''.join(body)}</annotations>")
    )


@pytest.mark.parametrize(
    ("tracks", "expected"),
    [
        ([track(0, "kiiiii")], {0: [1]}),
        ([track(0, "kiikii"), track(6, ".kiiii")], {0: [1], 1: [1, 7], 3: [1, 7]}),
        ([track(0, ".kko"), track(1, ".....k")], {1: [1], 2: [1], 3: [], 4: [], 5: None}),
        ([track(0, "ko"), track(1, "...ko")], {0: None, 3: None}),
        ([track(0, "ko", 'group_id="5"'), track(1, "...ko", 'group_id="5"')], {0: [5], 3: [5]}),
        ([track(0, "kiiiii"), *(track(n, "kiiiii", 'group_id="1"') for n in (1, 2))], {0: [1, 4]}),
    ],
)
def test_the_frames_that_a_person_labelled_and_their_ids(read, tracks, expected):
    assert {one.frame: list(one.objects) if one.has_ids else None for one in read(task(6), *tracks)} == expected


def test_a_group_on_one_picture_is_one_object_with_its_number(read):
    box = '<box label="apple" group_id="9" xtl="{}" ytl="6" xbr="20" ybr="15"/>'
    (labels,) = read("", f'<image name="a.jpg">{box.format(4)}{box.format(9)}</image>')
    assert list(labels.objects) == [9]


def test_a_project_counts_on_through_the_tasks_of_a_subset(read):
    tasks = [task(4, id=1, subset="Test", source="a.mp4"), task(3, id=2, subset="Train", source="b.mp4", start_frame=2)]
    tasks += [task(4, id=3, subset="Train", source="c.mp4")]
    tracks = track(0, ".k", 'task_id="1"'), track(1, "...k", 'task_id="2"'), track(2, "......k", 'task_id="3"')
    found = read(f"<project><tasks>{''.join(tasks)}</tasks></project>", *tracks)
    assert [(labels.folders[-1], labels.frame) for labels in found] == [("a.mp4", 1), ("b.mp4", 3), ("c.mp4", 1)]


def test_tracks_over_pictures_count_them_in_the_order_of_text(read, put):
    with pytest.raises(VosError, match="does not name them"):
        read(task(3, "annotation"), track(0, ".k"))
    put("Images/1.jpg"), put("Images/2.jpg"), put("Images/10.jpg")
    assert [(labels.name, labels.frame) for labels in read(task(3, "annotation"), track(0, ".k"))] == [("10", None)]
    assert read(task(1, "annotation", "job", start_frame=2), track(0, "..k"))[0].name == "2"
    assert read(task(3, "annotation", start_frame=1, frame_filter="step=2"), track(0, "...k"))[0].name == "10"


def test_a_tag_says_that_a_frame_was_looked_at(read):
    bodies = ['<box xtl="4" ytl="6" xbr="12" ybr="15"/>', "", '<tag label="no fruit"/>']
    images = (f'<image id="{at}" name="frame_{at:06d}">{body}</image>' for at, body in enumerate(bodies))
    assert [labels.frame for labels in read(task(3), *images)] == [0, 2]
