import pytest

import vos
from vos import VosError
from vos.eval.counts import read_hand_counts


@pytest.fixture
def table(tmp_path):
    def write(text):
        (path := tmp_path / "counts.csv").write_text(text, encoding="utf-8")
        return path

    return write


def fruit(number, kind=""):
    return {at: {key: (10 * key, 0, 5, 5, kind) for key in range(1, number + 1)} for at in range(2)}


@pytest.mark.parametrize(
    "text",
    [
        "video,fruit\nrow7,45\n008,1200\n",
        "\ufeffCounts, 1 May\r\n\r\nFile name;Count;Counted by\r\nRow7.MP4;45,0;A\r\n8;1 200;B\r\nTotal;1245;\r\n",
        'row,video,apples,notes\n1,day1\\row7.mp4,45,\n2,008.mov,"1,200",windy\n3,row9,,not yet\n',
        "video,count\nrow7,4.5E+01\n008,1.2E+03\n",
        "video,class,count\nrow7,ripe,45\n008,ripe,1200\nrow9,ripe,30\nrow9,green,\n",
        "video\tclass\tcount\nrow7\tripe\t40\nrow7\tgreen\t5\n008\tripe\t1200\n",
    ],
)
def test_tables_as_people_save_them(table, text):
    assert read_hand_counts(table(text), ["008", "row7", "row9"]) == ({"008": 1200, "row7": 45}, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("row7,45\n", "no column of videos"),
        ("video,ripe,green\nrow7,40,5\n", "several columns .*: ripe, green"),
        ("video,count\nrow7,45\nrow8,about 40\n", "'about 40' for a count on line 3"),
        ("video,trees,count\nrow7,12,\n", "holds no counts"),
        ("video;count\nrow7;1.000\n", "'1.000'"),
        ("video,count\nday1/row7,45\nday2/row7,46\n", "twice"),
    ],
)
def test_ambiguous_tables_name_the_cause(table, text, cause):
    with pytest.raises(VosError, match=cause):
        read_hand_counts(table(text), ["row7"])


def test_errors_do_not_cancel_and_what_is_left_out_is_named(table, write_run):
    for name, number in {"a": 6, "b": 3, "extra": 1}.items():
        results = write_run(fruit(number), name=name, masks=name == "a")
    scores = vos.evaluate(table("video,count\na,5\nb,6\ngone,9\n"), results)
    assert [each.count.error for each in scores.sequences] == pytest.approx([0.2, -0.5])
    assert (scores.count_error, scores.worst_count_error) == pytest.approx((0.35, 0.5))
    assert "Not scored: gone." in str(scores) and "Not scored: extra." in str(scores)
    with pytest.raises(VosError, match="names none of the results"):
        vos.evaluate(table("video,count\ngone,9\n"), results)


def test_a_class_is_counted_by_itself(table, write_run):
    results = write_run({0: fruit(3, "green")[0] | fruit(2, "ripe")[0]})
    for text in "video,ripe,green\nrow,4,7\n", "video,class,count\nrow,ripe,4\nrow,green,7\n":
        assert vos.evaluate(table(text), results, classes=["ripe"]).count == (4, 2)


def test_segmented_photos_are_counted_one_by_one(table, write_run):
    results = write_run({0: fruit(3)[0], 1: {}}, command="segment")
    scores = vos.evaluate(table("photo,count\n00000.jpg,4\n00001.jpg,1\n"), results)
    assert [each.count for each in scores.sequences] == [(4, 3), (1, 0)]
