"""What `vos eval` prints and writes."""

import errno
import json
import re
import subprocess
import sys
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vos
from vos.cli import main
from vos.eval.page import write_page
from vos.eval.pictures import EXTRA, MISSED


def run(*words):
    return main(["eval", *map(str, words)])


@pytest.fixture
def scored(squares, write_davis):
    truth = [squares({1: 0, 2: 50})] * 5
    return write_davis({"=row [b]": (truth, [squares({1: 0, 2: 55})] * 5), "other": (truth, truth)})


@pytest.mark.parametrize(
    ("method", "split", "task"), [("osvos", "val", "semi-supervised"), ("rvos", "val10", "unsupervised")]
)
def test_published_results_give_the_official_files(real_data, tmp_path, method, split, task):
    davis, report = real_data / "davis", tmp_path / "scores.json"
    flags = "--davis_path", davis, "--results_path", davis / "results" / method, "--set", split, "--task", task
    assert run(*flags, "--out", tmp_path, "--json", report, "--workers", 1) == 0
    for name in f"global_results-{split}.csv", f"per-sequence_results-{split}.csv":
        assert (tmp_path / name).read_bytes() == (davis / "expected" / f"{method}-{name}").read_bytes()
    if method == "osvos":
        scores = json.loads(report.read_bytes())
        expected = [0.602745, 0.566535, 0.637990, 0.260629, 0.638955, 0.738055, 0.269612]
        assert [scores["jf"], *scores["j"].values(), *scores["f"].values()] == pytest.approx(expected, abs=1e-6)


def test_tables_are_rewritten_and_names_stay_text(scored, capsys):
    root, results = scored
    table = results / "per-sequence_results-val.csv"
    table.write_text("stale")
    assert run(root, results, "--objects") == 0
    assert table.read_text().splitlines()[:2] == ["Sequence,J-Mean,F-Mean", "'=row [b]_1,1.000,1.000"]
    assert re.search(r"=row \[b\]_2 +\S+ +33\.3", capsys.readouterr().out)
    official = table.read_text()
    assert run(root, results, "--foreground") == 0
    assert table.read_text() == official
    assert (results / "per-sequence_results-val-foreground.csv").exists()


def test_a_fault_exits_non_zero_and_shows_no_old_scores(scored, capsys):
    root, results = scored
    run(root, results)
    capsys.readouterr()
    (results / "other/00002.png").unlink()
    assert run(root, results) == 1
    printed = capsys.readouterr()
    assert not printed.out
    assert "'other' frames 00002" in printed.err


def test_a_full_disk_leaves_the_earlier_pair_of_tables(scored, monkeypatch, capsys):
    root, results = scored
    assert run(root, root / "Annotations/480p", "--out", results) == 0
    before, real = {file: file.read_bytes() for file in results.glob("*.csv")}, Path.open

    def open_until_full(path, *arguments, **options):
        if "per-sequence" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_until_full)
        assert run(root, results) == 1
    assert "per-sequence_results-val.csv: cannot be written (No space left" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in results.glob("*.csv")} == before and len(before) == 2


def test_a_report_never_replaces_a_mask(scored):
    root, results = scored
    assert run(root, results, "--html", results / "other/00002.png") == 1
    assert vos.read_mask(results / "other/00002.png").max() == 2


def test_a_json_report_replaces_an_earlier_one_but_never_labels(scored, tmp_path, capsys):
    report, labels = tmp_path / "scores.json", tmp_path / "annotations.json"
    assert run(*scored, "--json", report) == run(*scored, "--foreground", "--json", report) == 0
    assert json.loads(report.read_bytes())["settings"]["foreground"]
    labels.write_text('{"images": []}')
    assert run(*scored, "--json", labels) == 1
    assert "annotations.json: was changed, or vos did not write it" in capsys.readouterr().err
    assert labels.read_text() == '{"images": []}'


def test_a_page_replaces_an_earlier_one_but_not_an_edited_one(scored, tmp_path):
    page = tmp_path / "page.html"
    assert run(*scored, "--html", page) == run(*scored, "--foreground", "--html", page) == 0
    page.write_text(edited := page.read_text(encoding="utf-8") + "<p>My notes</p>", encoding="utf-8")
    assert run(*scored, "--html", page) == 1
    assert page.read_text(encoding="utf-8") == edited and "--foreground" in edited


def test_the_names_of_reports_cannot_move_the_cursor(scored, tmp_path, capsys):
    assert run(*scored, "--json", tmp_path / "\x1b[2J.json") == 0
    assert r"\x1b[2J.json" in capsys.readouterr().out


def test_comparison_in_every_report(scored, tmp_path, capsys):
    root, results = scored
    reports = "--json", tmp_path / "a.json", "--html", tmp_path / "a.html"
    assert run(root, results, "--against", root / "Annotations/480p", *reports) == 0
    scores = json.loads((tmp_path / "a.json").read_bytes())
    loss = scores["jf"] - 1
    assert scores["against"]["difference"] == pytest.approx(loss)
    assert scores["against"]["interval"] == pytest.approx([2 * loss, 0])
    assert scores["pixels"]["q_cs"] is None
    for text in capsys.readouterr().out, (tmp_path / "a.html").read_text(encoding="utf-8"):
        assert f"{100 * loss:+.1f} (95% interval" in text


def test_page_pictures_the_worst_object_and_keeps_names_text(squares, tmp_path):
    name = '<img src="x">\x1b[2J'
    scores = vos.evaluate({name: [squares({1: 0, 2: 50})] * 3}, {name: [squares({1: 0, 2: 55})] * 3})
    assert "\x1b" not in str(scores)
    write_page(scores, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert re.search(r"<h3>&lt;img.*_2 <small>", page)
    (source,) = re.findall(r'src="([^"]*)"', page)
    picture = np.asarray(Image.open(BytesIO(b64decode(source.removeprefix("data:image/jpeg;base64,")))))
    row = picture[len(picture) // 2]
    for place, colour in (0.25, MISSED), (0.75, EXTRA):
        assert row[int(place * len(row))] == pytest.approx(0.7 * np.array(colour) + 12, abs=12)


def test_scoring_imports_nothing_heavy(squares, write_davis):
    # Both true objects overlap one predicted object, so HOTA needs an assignment.
    scored = write_davis({"row": ([squares({1: 0, 2: 10})] * 3, [squares({1: 3})] * 3)})
    code = "import sys, vos.cli; sys.exit(vos.cli.main() or sorted({'torch', 'scipy', 'cv2'} & set(sys.modules)) or 0)"
    subprocess.run([sys.executable, "-c", code, "eval", *scored], check=True, capture_output=True)
