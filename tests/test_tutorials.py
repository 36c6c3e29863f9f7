from itertools import count
from types import SimpleNamespace

import cv2

from tests.squares import FRAMES, frame
from tests.test_docs import ROOT, blocks


def test_the_robot_builders_loop_counts_and_draws(tmp_path, monkeypatch):
    def detect(picture):
        boxes = cv2.connectedComponentsWithStats(picture[..., 0])[2][1:, :4].tolist()
        return [(left, top, left + width, top + height, 0.9, "orange") for left, top, width, height in boxes]

    shots, ticks = iter([*((True, frame(index)) for index in range(FRAMES)), (False, None)]), count()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: SimpleNamespace(read=lambda: next(shots)))
    code = blocks(ROOT / "docs" / "tutorials.md", "python")[0].replace("time.monotonic()", "next(ticks) / 10")
    exec(code, names := {"my_detector": detect, "ticks": ticks})
    assert names["counter"].counts == {"orange": 3}
    assert cv2.imread("latest.jpg").shape == frame(0).shape
