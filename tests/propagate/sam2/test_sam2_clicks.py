import cv2
import numpy as np

from vos import VosError
from vos.pipeline.outlining import Outliner
from vos.propagate.sam2 import checkpoint, windows


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


def test_clicks_in_a_zoomed_view_share_one_encoding(scene):
    frame, truth = scene({1: (50, 60), 2: (110, 70)})
    outliner = Outliner(precision="fp32")
    outline = outliner.prepare("a", frame, (25.5, 22, 160, 120))
    assert iou(outline([(50, 60)], [], None), truth == 1) > 0.85
    assert iou(outline([], [], (95, 55, 126, 86)), truth == 2) > 0.85
    assert outliner.prepare("a", frame, (30, 30, 150, 110)) is outline
    assert outliner.prepare("b", frame, (30, 30, 150, 110)) is not outline


def test_a_fruit_larger_than_the_first_window_is_outlined_whole(scene, monkeypatch):
    monkeypatch.setattr(windows, "LEAST_CELL", 5)
    frame, truth = scene({})
    cv2.circle(frame, (80, 60), 50, (220, 50, 40), -1)
    cv2.circle(truth, (80, 60), 50, 1, -1)
    outline = Outliner(precision="fp32").prepare("a", frame, (0, 0, 160, 120))
    assert iou(outline([(55, 60)], [], None), truth == 1) > 0.9


def test_without_the_weights_colour_outlines(scene, monkeypatch):
    def missing(*given):
        raise VosError("could not be downloaded", "Check the network.")

    monkeypatch.setattr(checkpoint, "load_checkpoint", missing)
    (frame, truth), outliner = scene({1: (50, 60)}), Outliner()
    assert iou(outliner.prepare("a", frame, (0, 0, 160, 120))([(50, 60)], [], None), np.equal(truth, 1)) > 0.85
    assert not outliner.sam2
