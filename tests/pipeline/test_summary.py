import pytest

from vos import VosError
from vos.io.output import SequenceOutput
from vos.pipeline.summary import summarising


def count(out, name, fruit, **columns):
    with summarising(out, [name]), (output := SequenceOutput(out, name)).claim({"command": "run"}, []):
        output.finish({"objects": fruit, "frames": 9, "columns": columns})
    return (out / "summary.csv").read_text()


def test_sequences_add_their_own_columns(tmp_path):
    count(tmp_path, "row10", 3, ripe=2)
    assert count(tmp_path, "row2", 4, cuts=1) == "video,fruit,frames,cuts,ripe\nrow2,4,9,1,\nrow10,3,9,,2\n"


@pytest.mark.parametrize("released", [False, True])
def test_a_summary_saved_again_on_windows_is_still_ours(tmp_path, released):
    (tmp_path / "summary.csv").write_text(count(tmp_path, "a", 3), "utf-8-sig", newline="\r\n")
    for state in tmp_path.glob(".vos/.summary.*") if released else ():
        state.unlink()
    assert count(tmp_path, "b", 4) == "video,fruit,frames\na,3,9\nb,4,9\n"
    assert len(list(tmp_path.glob("*.csv"))) == 1


def test_edits_stay_and_are_set_aside_when_the_counts_change(tmp_path, caplog):
    count(tmp_path, "a", 3)
    for name, kept in [("b", "summary.edited.csv"), ("c", "summary.edited-2.csv")]:
        (tmp_path / "summary.csv").write_text(mine := f"video;fruit;note\na;5;before {name}\n")
        assert count(tmp_path, "a", 3) == mine
        assert f"{name},4,9" in count(tmp_path, name, 4)
        assert (tmp_path / kept).read_text() == mine and kept in caplog.text


def test_another_table_of_that_name_is_refused(tmp_path):
    (tmp_path / "summary.csv").write_text("tree,yield\n")
    with pytest.raises(VosError, match="vos did not write it"):
        count(tmp_path, "a", 3)


def test_a_summary_that_was_written_without_its_copy_is_still_ours(tmp_path):
    (tmp_path / "summary.csv").write_text("video,fruit,frames\na,,\n")
    assert count(tmp_path, "a", 3) == "video,fruit,frames\na,3,9\n"
    assert not list(tmp_path.glob("summary.edited*"))
