import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from vos import Prediction, VosError
from vos.core.ledger import Ledger
from vos.io.atomic import protect, write_text
from vos.io.digest import digest_model
from vos.io.output import SequenceOutput
from vos.io.predictions import PredictionFolder

FIXTURES = Path(__file__).parents[1] / "fixtures"


def run(out, seed=1, frames="ab", name="row", **options):
    """Write the frames that are missing, and return their names."""
    output = SequenceOutput(out, name)
    files = [output.frame(frame) for frame in frames]
    with output.claim({"seed": seed}, files, **options):
        missing = [file for file in files if not file.exists()]
        assert output.finished == (not missing)
        for file in missing:
            write_text(file, str(seed))
        output.finish({"seed": seed})
    return "".join(file.stem for file in missing)


def test_the_same_command_writes_only_what_is_missing(tmp_path):
    assert [run(tmp_path), run(tmp_path), run(tmp_path, overwrite=True)] == ["ab", "", ""]
    (tmp_path / "row/b.png").rename(tmp_path / "row/.partial-77-b.png")
    assert run(tmp_path) == "b"
    assert sorted(path.name for path in (tmp_path / "row").iterdir()) == ["a.png", "b.png"]


def test_another_command_needs_overwrite_which_removes_only_ours(tmp_path):
    run(tmp_path)
    run(tmp_path, seed=5, name="row2")
    (tmp_path / "row/notes.png").write_text("mine")
    with pytest.raises(VosError, match=r"changed: seed.*--overwrite"):
        run(tmp_path, seed=2)
    assert run(tmp_path, seed=2, frames="a", overwrite=True) == "a"
    found = {path.relative_to(tmp_path).as_posix(): path.read_text() for path in tmp_path.glob("*/*.png")}
    assert found == {"row/a.png": "2", "row/notes.png": "mine", "row2/a.png": "5", "row2/b.png": "5"}


def test_deleted_results_need_no_overwrite(tmp_path):
    run(tmp_path, frames="a")
    (tmp_path / "row/a.png").unlink()
    assert run(tmp_path, seed=2) == "ab"


def test_users_files_and_inputs_survive_overwrite(tmp_path):
    run(tmp_path, frames="a")
    with pytest.raises(VosError, match="both an input and a result"):
        run(tmp_path, seed=2, inputs=[tmp_path / "row/a.png"], overwrite=True)
    (tmp_path / "row/b.png").write_text("mine")
    with pytest.raises(VosError, match="vos did not write it"):
        run(tmp_path, seed=2, overwrite=True)
    assert [(tmp_path / f"row/{name}.png").read_text() for name in "ab"] == ["1", "mine"]


def test_results_never_go_among_the_input_frames(tmp_path):
    write_text(tmp_path / "row/a.jpg", "frame")
    with pytest.raises(VosError, match="holds the input images"):
        run(tmp_path, inputs=[tmp_path / "row/a.jpg"], overwrite=True)


def test_two_commands_cannot_share_a_sequence(tmp_path):
    with SequenceOutput(tmp_path, "row").claim({"seed": 1}, []):
        assert run(tmp_path, name="other") == "ab"
        with pytest.raises(VosError, match="another command"):
            run(tmp_path, overwrite=True)
    assert run(tmp_path) == "ab"


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", "a\\b", ".vos"])
def test_sequence_names_stay_inside(tmp_path, name):
    with pytest.raises(VosError, match="cannot name a sequence"):
        run(tmp_path / "out", name=name)


def test_frame_names_stay_inside(tmp_path):
    with pytest.raises(VosError, match="outside"):
        run(tmp_path / "out", frames=["../../up"])


def test_a_record_is_versioned_and_cannot_point_elsewhere(tmp_path):
    run(tmp_path / "out")
    (tmp_path / "mine.txt").touch()
    record = tmp_path / "out/.vos/row/record.json"
    stored = json.loads(record.read_text())
    for change, cause in [({"files": ["../mine.txt"]}, "outside"), ({"format": 2}, "newer"), ({"files": 3}, "damaged")]:
        record.write_text(json.dumps(stored | change))
        with pytest.raises(VosError, match=cause):
            run(tmp_path / "out", seed=2, overwrite=True)
    assert (tmp_path / "mine.txt").exists()


def test_a_model_counts_by_its_weights(tmp_path):
    digests = []
    for name, text in [("model.safetensors", "1"), ("metrics.csv", "x"), ("model.safetensors", "2")]:
        (tmp_path / name).write_text(text)
        digests.append(digest_model(tmp_path))
    assert digests[0] == digests[1] != digests[2]


def test_a_corrected_result_survives_overwrite_even_after_a_stopped_run(tmp_path):
    output = SequenceOutput(tmp_path, "row")
    with output.claim({"seed": 1}, [output.frame("a"), output.frame("b"), output.frame("c")]):
        write_text(output.frame("a"), "first")
        write_text(output.frame("b"), "second")
    output.frame("b").write_text("first")
    with pytest.raises(VosError, match=r"b\.png: was changed"):
        run(tmp_path, seed=2, overwrite=True)
    assert output.frame("a").exists()
    output.frame("b").rename(tmp_path / "mine.png")
    assert run(tmp_path, seed=2, overwrite=True) == "ab"


def test_a_protected_file_is_replaced_only_while_it_is_as_written(tmp_path, caplog):
    page = tmp_path / "new/page.html"
    for text in ("one", "two"):
        with protect(page):
            write_text(page, text)
    with protect(page):
        assert page.read_text() == "two"
        page.write_text("mine")
        write_text(page, "three")
    assert page.read_text() == "mine" and "kept" in caplog.text
    with pytest.raises(VosError, match="was changed"):
        protect(page)


def test_a_stored_ledger_still_knows_its_files(tmp_path):
    (tmp_path / "row.csv").write_bytes(b"id,area\r\n1,100\r\n")
    ledger = Ledger(FIXTURES / "written-format-1")
    assert not ledger.is_users(tmp_path / "row.csv")
    assert ledger.is_users((tmp_path / "row.csv").rename(tmp_path / "other.csv"))


def test_results_from_before_ledgers_are_told_from_edits(tmp_path):
    output = SequenceOutput(tmp_path, "row")
    masks = PredictionFolder(output.folder, "ab")
    with output.claim({"seed": 1}, [*masks.paths, output.table, output.overlay]):
        for index in range(2):
            masks.save(Prediction(np.eye(4, dtype=np.uint8), index=index))
        write_text(output.table, "ours")
        write_text(output.overlay, "ours")
        output.finish()
    output.record.with_name("written").unlink()
    Image.open(masks.paths[1]).rotate(90).save(masks.paths[1])
    os.utime(output.table, (2**32, 2**32))
    files = [*masks.paths, output.table, output.overlay]
    assert list(map(output.ledger().is_users, files)) == [False, True, True, False]


def test_a_setting_that_a_record_lacks_had_its_default(tmp_path):
    run(tmp_path)
    output = SequenceOutput(tmp_path, "row")
    with output.claim({"seed": 1, "new": 0}, [output.frame("a")], defaults={"new": 0}):
        assert output.finished
    with pytest.raises(VosError, match="changed: new"), output.claim({"seed": 1, "new": 1}, [], defaults={"new": 0}):
        pass
