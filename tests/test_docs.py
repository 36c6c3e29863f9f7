import re
import runpy
import shlex
from pathlib import Path

import pytest

import vos
from vos.cli import build_app, main
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md")])


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [code for kind, code in found if (kind or "sh") == language]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("vos ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_parse_and_links_lead_somewhere(page):
    for words in commands(page):
        build_app(words[:1]).parse_args(words, exit_on_error=False)
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_python_reference_is_what_the_docstrings_say():
    made = runpy.run_path(str(ROOT / "scripts" / "python_reference.py"))["page"]()
    assert (ROOT / "docs" / "python.md").read_text(encoding="utf-8") == made, "run scripts/python_reference.py"


def test_the_quick_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames, masks = zip(*orchard_clip(frames=3, size=(96, 128), fruit=3), strict=True)
    write_video(tmp_path / "row7.mp4", frames, fps=30)
    vos.write_mask("first.png", masks[0])
    assert main(next(words for words in commands(ROOT / "README.md") if words[0] == "propagate")) == 0
    exec(blocks(ROOT / "README.md", "python")[0], names := {})
    assert (names["prediction"].mask == vos.read_mask("results/row7/00002.png")).all()
    assert set(names["prediction"].confidence) == {1, 2, 3}
