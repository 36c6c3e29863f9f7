"""The page in Chromium, as a user works it."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.counted import count, read_rows
from tests.squares import FRAMES, SIZE, frame, truth
from vos import Video, read_mask
from vos.io.video import write_video
from vos.pipeline.marks import MarkFolder

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


class Tab:
    def __init__(self, page, url):
        self.page, self.canvas = page, page.locator(".stage canvas")
        page.goto(url)

    def open(self, name, shown=0):
        self.page.get_by_role("link", name=name).click()
        self.shows(shown)

    def shows(self, index):
        expect(self.canvas).to_have_attribute("data-frame", str(index))

    def says(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def drag(self, *points):
        """Through these pixels of the fitted frame. One is a click."""
        box = self.canvas.bounding_box()
        scale = min(box["width"] / SIZE[1], box["height"] / SIZE[0])
        for number, (x, y) in enumerate(points):
            across, down = box["width"] / 2 + (x - SIZE[1] / 2) * scale, box["height"] / 2 + (y - SIZE[0] / 2) * scale
            self.page.mouse.move(box["x"] + across, box["y"] + down)
            if not number:
                self.page.mouse.down()
        self.page.mouse.up()


@pytest.fixture
def tab(browser):
    """Opens tabs, and fails on any script error, dialog or request to another server."""
    context, faults = browser.new_context(viewport={"width": 1100, "height": 700}), []

    def open_tab(served):
        page = context.new_page()
        page.on("pageerror", lambda error: error.name == "Refusal" or faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(served.url) or faults.append(request.url))
        return Tab(page, served.url)

    yield open_tab
    context.close()
    assert not faults


def test_mark_follow_and_correct(serve, folder, tab, tracker):
    (folder / f"{MARKUP}.mp4").write_bytes(b"no video")
    page, marks = tab(serve(folder)), MarkFolder(Video(folder / "row"), folder / "labels" / "row")
    page.says("Cannot be opened")
    expect(page.page.get_by_role("heading", name=f"{MARKUP}.mp4")).to_be_visible()
    page.open("row")
    page.drag((11, 9))
    page.drag((5, 17), (16, 28))
    page.says("2 fruit marked")
    assert marks.load(0).mask[[9, 23, 37], 11].tolist() == [1, 2, 0]
    page.page.get_by_label("Kind").fill(MARKUP)
    page.press("Tab", "Escape", "b")
    page.drag((40, 40), (50, 40))
    page.says("3 fruit marked")
    assert marks.load(0).mask[40, 45] == 3 and marks.objects() == {0: {1: "fruit", 2: MARKUP, 3: MARKUP}}
    page.press("Control+z")
    page.says("2 fruit marked")

    page.button("Follow only these").click()
    page.says("2 fruit followed")
    page.press("End", "ArrowLeft", "ArrowLeft")
    page.shows(9)
    page.drag((29, 9))
    page.button("Remove").click()
    page.says("1 fruit on this frame")
    page.drag((29, 37))
    page.says("2 fruit on this frame")
    tracker.steps = 0
    page.button("Follow again from frame 9").click()
    page.says("3 fruit followed")
    assert tracker.steps == 6
    assert np.array_equal(read_mask(folder / "followed" / "row" / "00011.png"), truth(11, (0, 2, 3)))
    page.press("Home", "Space")
    page.shows(FRAMES - 1)


def test_a_second_tab_cannot_overwrite_the_first(serve, folder, tab):
    served = serve(folder)
    page = tab(served)
    page.open("row")
    served.edit(served.key("row"), 0, action="outline", points=[[11, 9]]).raise_for_status()
    page.drag((11, 23))
    page.says("changed in another tab")
    page.says("1 fruit marked")
    page.drag((11, 23))
    page.says("2 fruit marked")


def test_review_and_report(serve, tmp_path, tab):
    write_video(video := tmp_path / "row.mp4", map(frame, range(FRAMES)), fps=24)
    masks = [truth(n, (1, 2 if n < 6 else 4, 0)) for n in range(FRAMES)]
    count(out := tmp_path / "results", masks, source=video, classes=dict.fromkeys((1, 2, 4), MARKUP))
    page = tab(serve(tmp_path))
    page.says("3 fruit counted")
    page.page.get_by_role("link", name="row").click()

    def counts(ids):
        expect(page.page.get_by_role("heading", name=f"{len(ids)} fruit")).to_be_visible()
        assert [int(row["id"]) for row in read_rows(out / "row.tracks.csv")] == ids

    page.button("Fruit 2").click()
    expect(page.button("Fruit 2").locator("img")).to_have_js_property("naturalWidth", 128)
    page.press("g")
    page.button("Fruit 4").click()
    counts([1, 2])
    page.button("Fruit 1").click()
    page.press("Delete")
    counts([2])
    page.press("Control+z")
    counts([1, 2])
    page.press("End", "0")
    page.shows(FRAMES - 1)
    page.press("s")
    counts([1, 2, 5])
    page.press("a", "0")
    page.drag((33, 37))
    counts([1, 2, 5, 6])
    assert read_mask(out / "row" / "00011.png")[[9, 23, 37], 33].tolist() == [5, 2, 6]

    page.button("Make the report").click()
    page.page.get_by_label("Hand count of row").fill("6")
    page.page.get_by_role("dialog").get_by_role("button", name="Make the report").click()
    with page.page.expect_popup() as popup:
        page.page.get_by_role("link", name="Open the report").click()
    expect(popup.value.locator("body")).to_contain_text(re.compile(r"\b4\s*fruit", re.IGNORECASE))
    page.press("Escape")
    page.button("Make the report").click()
    expect(page.page.get_by_label("Hand count of row")).to_have_value("6")
