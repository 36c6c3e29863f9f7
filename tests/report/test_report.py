import logging
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from tests.counted import count, read_rows
from vos import VosError, run_to
from vos.cli import build_app
from vos.io.output import SequenceOutput
from vos.io.video import Video, write_video
from vos.pipeline.measuring import collect_views
from vos.pipeline.report import remembered_options, update_report, write_report
from vos.pipeline.review import Review
from vos.pipeline.sources import find_sources
from vos.report import page
from vos.report.content import video_count
from vos.report.views import Appearance

FRUIT = {1: (30, 20, (230, 40, 40)), 2: (85, 14, (245, 150, 20)), 3: (135, 17, (110, 190, 60))}
"""Each one's x, radius and colour."""


def clip(hidden=True):
    """Discs that drift right. A leaf always hides the first one's left third."""
    y, x = np.mgrid[:64, :176]
    masks = np.zeros((6, 64, 176), np.uint8)
    for frame, mask in enumerate(masks):
        for key, (centre, radius, _) in FRUIT.items():
            mask[np.hypot(x - centre - 2 * frame, y - 32) < radius] = key
        mask[(np.hypot(x - 2 * frame, y - 32) < 26) & hidden] = 0
    return np.uint8([(20, 50, 20), *(colour for *_, colour in FRUIT.values())])[masks], masks


@pytest.fixture
def out(tmp_path):
    frames, masks = clip()
    write_video(tmp_path / "row.mp4", frames, fps=24)
    count(tmp_path / "out", masks, source=tmp_path / "row.mp4")
    return tmp_path / "out"


def count_more(out, **fruit):
    masks = clip()[1]
    for name, number in fruit.items():
        count(out, np.where(masks <= number, masks, 0), name=name, source=out.parent / "row.mp4")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)


def test_each_fruit_has_its_whole_diameter_its_colour_and_its_crop(out):
    report = write_report(out, mm_per_pixel=2)
    rows = read_rows(report.table)
    for row, (key, (_, radius, colour)) in zip(rows, FRUIT.items(), strict=True):
        assert float(row["diameter_mm"]) == pytest.approx(4 * radius, rel=0.03)
        assert list(bytes.fromhex(row["colour"][1:])) == pytest.approx(colour, abs=8)
        crop = cv2.imdecode(np.frombuffer(Review(out, "row").crop(key), np.uint8), cv2.IMREAD_COLOR)
        assert crop[64, 64, ::-1].tolist() == pytest.approx(colour, abs=12)
    assert [float(row["hue"]) for row in rows] == pytest.approx([34, 69, 129], abs=4)
    assert float(rows[0]["outline_seen"]) < 0.8 < float(rows[1]["outline_seen"])
    shown = Page(report.page)
    assert (shown.count("img"), shown.count("svg"), shown.count("script")) == (3, 3, 0)
    links = [value for _, attributes in shown.tags for name, value in attributes.items() if name in ("src", "href")]
    assert all(link.startswith(("data:", "#")) for link in links)


def test_boxes_alone_and_skipped_frames_give_a_report(out):
    count(out, clip()[1], source=out.parent / "row.mp4", with_masks=False, every=2, overwrite=True)
    rows = read_rows(write_report(out).table)
    assert [float(row["diameter_px"]) for row in rows] == pytest.approx([40, 28, 34], abs=1.5)
    assert all(row["colour"] and not row["outline_seen"] for row in rows)


def test_the_video_is_not_read_again_after_a_pass_has_collected_the_views(out, tmp_path, monkeypatch):
    expected = write_report(shutil.copytree(out, tmp_path / "copy")).page.read_bytes()
    video = Video(tmp_path / "row.mp4")
    views = collect_views(SequenceOutput(out, "row"), video)
    for position, frame in enumerate(video):
        views.add_frame(position, frame)
    views.save()
    monkeypatch.delattr(Video, "read")
    assert write_report(out).page.read_bytes() == expected
    Review(out, "row").delete(2)
    report = write_report(out)
    assert (report.counts, Page(report.page).count("img")) == ({"row": 2}, 2)


def test_a_moved_or_replaced_video_is_named_and_can_be_given(out, tmp_path):
    assert "not found" in write_report(out, video={}).warnings[0]
    (tmp_path / "card").mkdir()
    (tmp_path / "row.mp4").rename(tmp_path / "card" / "row.mp4")
    report = write_report(out)
    assert "not found" in report.warnings[0]
    assert str(tmp_path) not in report.page.read_text()
    assert float(read_rows(report.table)[0]["diameter_px"]) == pytest.approx(40, rel=0.03)
    write_video(tmp_path / "row.mp4", clip(hidden=False)[0], fps=24)
    with pytest.raises(VosError, match="not the video that was counted"):
        Review(out, "row").crop(1)
    report = write_report(out, video=tmp_path / "card")
    assert (report.warnings, Page(report.page).count("img")) == ([], 3)


def test_hand_counts_give_the_others_estimates_and_are_remembered(out, tmp_path):
    count_more(out, b=2, c=1, none=0)
    (tmp_path / "hand.csv").write_text("Block 4\nVideo;Count\nRow.MP4;7\nb;3\nlater;2\n")
    report = write_report(out, hand_counts=tmp_path / "hand.csv", mm_per_pixel=2, title="North")
    assert (report.factor, report.estimates["c"].value) == (2, 2)
    assert "later" in report.warnings[0]
    rows = {row["video"]: row for row in read_rows(report.counts_table)}
    assert [rows[name]["hand_count"] for name in rows] == ["3", "", "", "7"]
    assert int(rows["c"]["estimate_low"]) < int(rows["c"]["estimate"]) < int(rows["c"]["estimate_high"])
    (tmp_path / "hand.csv").unlink()
    count_more(out, later=3)
    report = update_report(out)
    assert (report.factor, report.warnings) == (1.5, [])
    assert re.search(r"North.*\d mm", Page(report.page).text, re.DOTALL)
    assert remembered_options(out) == ({"b": 3, "later": 2, "row": 7}, 2)
    assert write_report(out, mm_per_pixel=0).factor == 1.5
    assert remembered_options(out)[1] is None
    assert write_report(out, hand_counts={"b": 5}, mm_per_pixel=2).estimates["c"] == (2, None, None)
    assert "No fruit were seen" in write_report(out, hand_counts={"none": 5}).warnings[0]
    assert write_report(out, reset=True).factor is None
    assert "diameter_px" in read_rows(report.table)[0]


def test_bad_options_are_refused_and_not_remembered(out, tmp_path):
    (tmp_path / "hand.csv").write_text("video,count\nother,7\n")
    for options, message in [
        ({"hand_counts": tmp_path / "hand.csv"}, "names none"),
        ({"hand_counts": {"row": -1}}, "cannot be used"),
        ({"hand_counts": {"rov": 1}}, "some of: row"),
        ({"mm_per_pixel": -1}, "above 0"),
        ({"mm_per_pixel": float("nan")}, "above 0"),
    ]:
        with pytest.raises(VosError, match=message):
            write_report(out, **options)
    with pytest.raises(VosError, match="no finished count"):
        write_report(tmp_path)
    assert write_report(out).warnings == []


def test_names_stay_text(out):
    name, kind = "=<img src=x onerror=a()>", '@x"><script>{{7*7}}</script>'
    count(out, clip()[1], name=name, source=out.parent / "row.mp4", classes={1: kind, 2: kind, 3: "ripe"})
    report = write_report(out, title="</title><script>", hand_counts={name: 4})
    shown = Page(report.page)
    assert (shown.count("script"), shown.count("img"), report.factor) == (0, 6, 4 / 3)
    assert name in shown.text
    assert kind in shown.text
    assert {"video": f"'{name}", "class": f"'{kind}"}.items() <= read_rows(report.table)[0].items()
    assert read_rows(report.counts_table)[0][f"class {kind}"] == "2"


def test_what_is_left_out_or_lost_is_said_and_the_rest_is_reported(out):
    count_more(out, broken=2)
    (out / "broken.objects.csv").write_text("a;b\n")
    with SequenceOutput(out, "stopped").claim({"command": "run"}, []):
        pass
    Review(out, "row").delete(3)
    count(out, clip()[1] % 3, source=out.parent / "row.mp4", overwrite=True, setting=2)
    report = write_report(out)
    assert report.counts == {"row": 2}
    assert [warning.split()[0] for warning in report.warnings] == ["stopped", "broken", "row,"]
    assert all(warning in Page(report.page).text for warning in report.warnings)


def test_a_report_that_the_user_changed_is_kept(out, caplog):
    (table := write_report(out).table).write_text("my notes\n")
    with pytest.raises(VosError, match=r"report\.csv: was changed"):
        write_report(out)
    with caplog.at_level(logging.WARNING):
        assert update_report(out) is None
    assert "not up to date" in caplog.text
    assert table.read_text() == "my notes\n"


def test_many_fruit_get_smaller_and_then_fewer_pictures(out, monkeypatch):
    def pictures():
        return [len(attributes["src"]) for tag, attributes in Page(write_report(out).page).tags if tag == "img"]

    large = pictures()
    monkeypatch.setattr(page, "_MAX_LARGE_CROPS", 1)
    monkeypatch.setattr(page, "MAX_CROPS", 2)
    assert len(small := pictures()) == 2
    assert max(small) < min(large)
    assert len(read_rows(out / "report.csv")) == 3


def test_the_commands_write_the_report_and_keep_it_up_to_date(out, capsys):
    app = build_app(["report", "review"])
    app(["report", str(out), "--mm-per-pixel", "2"], exit_on_error=False)
    assert "row: 3 fruit seen." in capsys.readouterr().out
    app(["review", str(out), "--delete", "1"], exit_on_error=False)
    assert [row["id"] for row in read_rows(out / "report.csv") if row["diameter_mm"]] == ["2", "3"]


def test_the_report_and_the_edits_are_not_taken_for_labels(tmp_path):
    frames, masks = clip()
    write_video(tmp_path / "row.mp4", frames, fps=24)
    count(tmp_path, masks, source=tmp_path / "row.mp4")
    Review(tmp_path, "row").merge(1, 2)
    write_report(tmp_path)
    (source,) = find_sources(tmp_path)
    assert (source.name, source.open()[1]) == ("row", {})


def test_nothing_slow_is_loaded():
    code = "import sys, vos.pipeline.report; sys.exit(any(m in sys.modules for m in ('torch', 'matplotlib', 'scipy')))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_row_starts_where_the_filming_does(out):
    (review := Review(out, "row")).split(1, 3)
    for key, place in {1: "0.4", 2: "-0.1", 3: "0.1", 4: "-0.6"}.items():
        review.revised.fruit[key]["row_position"] = place
    video = video_count("row", review.revised, dict.fromkeys(range(1, 5), Appearance(30, 1)), 1)
    assert [fruit.id for fruit in video.fruit] == [1, 3, 2, 4]
    assert video.distances == pytest.approx([0, 0.3, 0.5, 1])


def test_a_real_run_keeps_the_edits_and_writes_the_report(tmp_path):
    write_video(source := tmp_path / "row.mp4", clip()[0], fps=24)
    boxes = (f"{t + 1},-1,{x - r + 2 * t},{32 - r},{2 * r},{2 * r},1\n" for t in range(6) for x, r, _ in FRUIT.values())
    (found := tmp_path / "row.txt").write_text("".join(boxes))
    run_to(source, out := tmp_path / "out", detections=found, min_frames=2)
    (review := Review(out, "row")).delete(review.fruit_at(0, 85, 32))
    (result,) = run_to(source, out, detections=found, min_frames=2, every=2, overwrite=True)
    assert result.objects == 2
    assert sorted(float(row["hue"]) for row in read_rows(out / "report.csv")) == pytest.approx([34, 129], abs=5)
