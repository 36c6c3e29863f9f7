import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count as numbers
from pathlib import Path

import numpy as np
import pytest

from tests.counted import count, read_rows, snapshot
from vos import VosError, read_mask, write_mask
from vos.cli import build_app
from vos.io.masks import read_notes
from vos.io.output import SequenceOutput
from vos.io.video import write_video
from vos.pipeline.review import EditConflict, Review
from vos.pipeline.summary import counted_videos

FIXTURE = Path(__file__).parents[1] / "fixtures" / "edits-format-1.json"
LIVES = {1: (4, 4, 0, 12), 2: (4, 24, 0, 5), 3: (4, 24, 7, 12), 4: (40, 4, 3, 9), 5: (40, 24, 10, 12)}


def scene(lives=LIVES, side=10):
    """Squares that drift right. Each id has its left, top, first frame and end."""
    masks = np.zeros((12, 48, 96), np.uint16)
    for key, (left, top, first, end) in lives.items():
        for frame in range(first, end):
            masks[frame, top : top + side, left + 2 * frame : left + 2 * frame + side] = key
    return masks


def masks_of(out):
    return np.array([read_mask(path) for path in sorted((out / "row").glob("*.png"))])


def edit_all(review):
    return [review.delete(5), review.merge(2, 3), review.split(1, 6), review.add(2, (70, 30, 82, 42))]


def assert_consistent(out, spare):
    """The tables and the count are those that the masks on disk give afresh."""
    count(spare, masks_of(out))
    for table, skipped in (
        ("row.objects.csv", {"confidence"}),
        ("row.tracks.csv", {"mean_confidence", "row_position"}),
    ):
        for found, expected in zip(read_rows(out / table), read_rows(spare / table), strict=True):
            for column in expected.keys() - skipped:
                assert float(found[column]) == pytest.approx(float(expected[column]), abs=0.11), (table, column)
    assert (out / "summary.csv").read_text() == (spare / "summary.csv").read_text()
    for path in (out / "row").glob("*.png"):
        assert set(map(int, json.loads(read_notes(path)["confidence"]))) == set(np.unique(read_mask(path))) - {0}


@pytest.fixture
def out(tmp_path):
    count(tmp_path / "out", scene())
    return tmp_path / "out"


def test_each_edit_changes_the_masks_tables_and_count_and_undo_restores_every_byte(out, tmp_path):
    before, review, expected = snapshot(out), Review(out, "row"), scene()
    assert [outcome.id for outcome in edit_all(review)] == [5, 2, 6, 7]
    expected[expected == 5], expected[expected == 3] = 0, 2
    expected[6:][expected[6:] == 1] = 6
    found = masks_of(out)
    assert (np.where(found == 7, 0, found) == expected).all()
    assert (found == 7).sum() == (found[2, 30:42, 70:82] == 7).sum() == pytest.approx(np.pi * 36, rel=0.1)
    assert review.count == 5
    assert review.track(7) == {2: (70, 30, 82, 42)}
    assert [review.fruit_at(2, 76, 36), review.fruit_at(2, 1, 1)] == [7, None]
    assert_consistent(out, tmp_path / "spare")
    assert [row["row_position"] for row in read_rows(out / "row.tracks.csv")][-2:] == ["0.07", "0.0"]
    edited = snapshot(out)
    undone = [review.undo() for _ in range(4)]
    assert snapshot(out) == before
    for edit in reversed(undone):
        review.apply(edit)
    assert snapshot(out) == edited


@pytest.mark.parametrize("seed", range(3))
def test_any_edits_leave_tables_that_agree_with_the_masks(out, tmp_path, seed):
    rng, review = np.random.default_rng(seed), Review(out, "row")
    while len(review.outcomes) < 10:
        key, other = rng.choice(list(review.revised.fruit), 2).tolist()
        frame, left, top = rng.integers((12, 60, 30)).tolist()
        action, arguments = [
            (review.delete, [key] if review.count > 3 else [0]),
            (review.merge, [key, other]),
            (review.split, [key, frame]),
            (review.add, [frame, (left, top, left + 24, top + 24)]),
        ][rng.integers(4)]
        try:
            action(*arguments)
        except VosError as refusal:
            assert not isinstance(refusal, EditConflict)
    assert_consistent(out, tmp_path / "spare")


def test_an_edit_writes_only_its_own_frames(out):
    review = Review(out, "row")
    review.delete(2)
    before = {path: path.stat().st_ino for path in sorted((out / "row").glob("*"))}
    Review(out, "row").delete(5)
    assert [path.stem for path, inode in before.items() if path.stat().st_ino != inode] == ["00010", "00011"]


@pytest.mark.parametrize(("every", "with_masks"), [(1, True), (2, True), (1, False)])
def test_edits_find_their_fruit_after_a_rerun_with_other_ids_and_outlines(out, every, with_masks):
    edit_all(Review(out, "row"))
    other = scene({15 - key: (left + 1, top, *span) for key, (left, top, *span) in LIVES.items()}, side=11)
    outcomes = count(out, other, every=every, with_masks=with_masks, overwrite=True, setting=2)
    assert [(outcome.status, outcome.id) for outcome in outcomes] == [("applied", key) for key in (10, 13, 15, 16)]
    assert [int(row["id"]) for row in read_rows(out / "row.tracks.csv")] == [11, 13, 14, 15, 16]
    review = Review(out, "row")
    assert [review.undo().action for _ in range(4)] == ["add", "split", "merge", "delete"]
    assert {int(row["id"]) for row in read_rows(out / "row.objects.csv")} == {10, 11, 12, 13, 14}
    assert not with_masks or (masks_of(out) == other[::every]).all()


def test_a_rerun_names_lost_edits_and_never_makes_one_twice(out):
    edit_all(Review(out, "row"))
    mended = {1: (4, 4, 0, 5), 2: (4, 24, 0, 12), 3: (4, 4, 5, 12), 4: LIVES[4], 5: (67, 31, 1, 6)}
    outcomes = count(out, scene(mended), overwrite=True, setting=2)
    assert [outcome.status for outcome in outcomes] == ["lost", "needless", "needless", "needless"]
    assert outcomes[0].text == "Cannot delete the fruit at 65,29 on frame 10: no fruit is counted there."
    assert (masks_of(out) == scene(mended)).all()
    outcomes = count(out, scene(), overwrite=True, video=["0ther"])
    assert {outcome.status for outcome in outcomes} == {"lost"}
    assert {outcome.status for outcome in count(out, scene(), overwrite=True)} == {"applied"}
    assert count(out, scene(), overwrite=True, frames=[3, 12, 1])[-1].status == "lost"


def test_deleting_a_double_never_deletes_the_real_fruit_in_a_rerun(tmp_path):
    doubled = scene({1: LIVES[1]})
    doubled[3, 6:12, 9:18] = 2
    count(tmp_path, doubled)
    Review(tmp_path, "row").delete(2)
    (outcome,) = count(tmp_path, scene({1: LIVES[1]}), overwrite=True, setting=2)
    assert outcome.status == "lost"


def test_the_same_run_writes_a_missing_file_with_the_edits_in_it(out):
    edit_all(Review(out, "row"))
    edited = snapshot(out)
    (out / "row" / "00010.png").unlink()
    (out / "row.tracks.csv").unlink()
    assert {outcome.status for outcome in count(out, scene())} == {"applied"}
    assert snapshot(out) == edited


class Killed(BaseException):
    pass


def test_a_kill_at_any_write_leaves_the_edit_whole_or_not_made(out, tmp_path, monkeypatch):
    Review(out, "row").delete(4)
    before, replace = snapshot(out), Path.replace
    Review(shutil.copytree(out, tmp_path / "whole"), "row").split(3, 10)
    for writes in numbers():
        copy, left = shutil.copytree(out, tmp_path / str(writes)), iter(range(writes))

        def dying(path, target, left=left):
            if next(left, None) is None:
                raise Killed
            return replace(path, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", dying)
            try:
                Review(copy, "row").split(3, 10)
                break
            except Killed:
                pass
        review = Review(copy, "row")
        assert snapshot(copy) == (snapshot(tmp_path / "whole") if writes else before)
        if writes:
            review.undo()
        assert snapshot(copy) == before
    assert writes > 8


def test_a_second_writer_is_told_and_overwrites_nothing(out):
    first, second = Review(out, "row"), Review(out, "row")
    seen = first.revision
    first.delete(5)
    with pytest.raises(EditConflict):
        second.delete(4)
    with pytest.raises(EditConflict):
        first.undo(revision=seen)
    second.delete(4)
    reviews = [Review(out, "row") for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        tries = [threads.submit(review.delete, key) for key, review in enumerate(reviews, 1)]
    assert sorted(type(each.exception()).__name__ for each in tries) == ["EditConflict", "EditConflict", "NoneType"]
    assert Review(out, "row").count == 2


def test_no_edit_is_made_while_a_run_writes_or_over_a_file_that_the_user_changed(out):
    review, output = Review(out, "row"), SequenceOutput(out, "row")
    with output.claim(output.read_record()["recipe"], []), pytest.raises(VosError, match="another command"):
        review.delete(5)
    write_mask(out / "row" / "00011.png", scene()[0])
    before = snapshot(out)
    with pytest.raises(VosError, match=r"00011\.png: was changed"):
        review.delete(5)
    assert snapshot(out) == before
    assert not (out / "row.edits.json").exists()


def test_a_stored_or_hand_written_file_is_honoured_and_deleting_it_drops_the_edits(out):
    before = snapshot(out)
    shutil.copy(FIXTURE, out / "row.edits.json")
    assert [outcome.id for outcome in count(out, scene())] == [5, 2, 6, 7]
    review = Review(out, "row")
    typed = {"format": 1, "edits": [{"action": "delete", "fruit": {"frame": 5, "box": [51, 5, 60, 15]}}]}
    (out / "row.edits.json").write_text(json.dumps(typed, indent=2), encoding="utf-16")
    review.refresh()
    assert set(np.unique(masks_of(out))) == {0, 1, 2, 3, 5}
    (out / "row.edits.json").unlink()
    review.refresh()
    assert snapshot(out) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "is not JSON"),
        ("[]", "needs"),
        ('{"format": 2}', "newer release"),
        ('{"format": 1, "edits": [{"action": "merge", "fruit": {"frame": 1, "box": [1,1,5,5]}}]}', "edit 1.*'other'"),
        ('{"format": 1, "edits": [{"action": "add", "fruit": {"frame": 1, "box": [9,1,5,5]}}]}', "edit 1.*box"),
    ],
)
def test_a_damaged_file_is_named_and_left(out, text, message):
    (out / "row.edits.json").write_text(text)
    with pytest.raises(VosError, match=rf"row\.edits\.json: .*{message}"):
        Review(out, "row")
    assert (out / "row.edits.json").read_text() == text


def test_edits_that_make_no_sense_are_refused(tmp_path):
    write_video(tmp_path / "row.mp4", np.zeros((12, 48, 96, 3), np.uint8), fps=24)
    count(out := tmp_path / "out", scene(), source=tmp_path / "row.mp4")
    review = Review(out, "row")
    for edit, message in [
        (lambda: review.delete(9), "no fruit 9"),
        (lambda: review.merge(1, 1), "itself"),
        (lambda: review.split(4, 3), "from frame 3 to 8"),
        (lambda: review.add(0, (4, 4, 14, 14)), "already counted, as 1"),
        (lambda: review.add(0, (200, 4, 214, 14)), "outside the video"),
        (lambda: review.add(12, (60, 4, 70, 14)), "outside the video"),
        (lambda: review.add(0, (60, 4, 70, 14), class_name="ripe"), "no class 'ripe'"),
        (review.undo, "no edits"),
        (lambda: Review(out, "rov"), "counted videos are: row"),
    ]:
        with pytest.raises(VosError, match=message):
            edit()
    assert not (out / "row.edits.json").exists()


def test_a_fruit_is_added_where_nothing_was_found(tmp_path):
    write_video(tmp_path / "row.mp4", np.zeros((12, 48, 96, 3), np.uint8), fps=24)
    count(tmp_path / "out", scene({}), source=tmp_path / "row.mp4")
    review = Review(tmp_path / "out", "row")
    assert review.fruit() == []
    review.add(6, (10, 10, 30, 30), outline=[(10, 10), (30, 10), (10, 30)])
    assert_consistent(tmp_path / "out", tmp_path / "spare")
    assert masks_of(tmp_path / "out")[6, [12, 27], [12, 27]].tolist() == [1, 0]


def test_classes_follow_and_stay_text(tmp_path):
    odd = '=1+1,"x"\ny'
    count(tmp_path, scene(), classes={1: "ripe", 2: odd, 3: "ripe", 4: "ripe", 5: odd})
    review = Review(tmp_path, "row")
    with pytest.raises(VosError, match="needs a class"):
        review.add(2, (70, 30, 82, 42))
    review.add(2, (70, 30, 82, 42), class_name=odd)
    review.merge(2, 3)
    assert {fruit.id: fruit.class_name for fruit in review.fruit()} == {1: "ripe", 2: odd, 4: "ripe", 5: odd, 6: odd}
    assert {row["class"] for row in read_rows(tmp_path / "row.objects.csv") if row["id"] in "26"} == {f"'{odd}"}
    assert read_rows(tmp_path / "summary.csv")[0]["ripe"] == "2"


def test_the_doubtful_come_first_with_what_to_do(tmp_path):
    masks = scene(LIVES | {6: (60, 36, 0, 6)})
    masks[6:][scene({6: (30, 36, 6, 12)})[6:] > 0] = 6
    masks[4, 4:14, 11] = 1
    count(tmp_path, masks)
    review = Review(tmp_path, "row")
    fruit = {each.id: each for each in review.fruit()}
    assert set(list(fruit)[:3]) == {3, 5, 6}
    assert (fruit[3].twin, fruit[6].jump, fruit[5].reasons) == (2, 6, ("seen only briefly",))
    assert (fruit[1].doubt, fruit[1].box) == (0, review.boxes(fruit[1].frame)[1])
    review.merge(2, 3)
    assert not any(each.twin for each in review.fruit())


def test_the_command_edits_and_lists(out, capsys):
    def vos(*words):
        build_app(["review"])(["review", str(out), *words], exit_on_error=False)
        return capsys.readouterr().out

    assert "appears where fruit 2 was lost" in vos()
    assert "row: 5 fruit" in vos("--delete", "5", "--merge", "2, 3", "--split", "1@6", "--add", "70,30,82,42@2")
    assert "row: 4 fruit" in vos("--undo")
    assert "row: 3 fruit" in vos("row", "--drop", "1")
    assert "Edit 1: Merged fruit 3 into fruit 2." in vos("--all")
    count(out, scene(), name="row2")
    assert counted_videos(out) == ["row", "row2"]
    for words, message in [(["--delete", "1"], "several videos"), (["row", "--split", "1"], "ID@FRAME")]:
        with pytest.raises(VosError, match=message):
            vos(*words)
