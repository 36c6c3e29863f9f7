import numpy as np

from tests.propagate.test_matching_tracker import iou, scene
from vos import Prediction, Video
from vos.core.settings.propagate import PropagateSettings
from vos.io.predictions import PredictionFolder
from vos.io.video import write_video
from vos.propagate.plan import Plan
from vos.propagate.propagator import build_tracker
from vos.propagate.retrack import Retrack


def test_a_fruit_hidden_for_longer_than_the_run_up_is_picked_up_again(tmp_path):
    shots = [scene(100, leaf=100 if 2 <= time < 10 else None) for time in range(12)]
    write_video(tmp_path / "row.mp4", [frame for frame, _ in shots], fps=2)
    video = Video(tmp_path / "row.mp4")
    known = PredictionFolder(tmp_path / "known", video.frame_names)
    for index, (_, mask) in enumerate(shots[:9]):
        known.save(Prediction(mask, dict.fromkeys(np.unique(mask)[1:].tolist(), 1.0), index=index))
    tracker = build_tracker(PropagateSettings(pixels=128 * 192))
    *_, last = Retrack(tracker, video, Plan({0: shots[0][1]}), tmp_path / "spool", known=known, start=9).run()
    assert iou(last.mask, shots[-1][1]) > 0.7
