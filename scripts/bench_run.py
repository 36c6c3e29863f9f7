"""Times counting against YOLO's network, and tracking against BoT-SORT, each side by side in one run.

python scripts/bench_run.py yolo CLIP --segmenter RUN --rival OTHER_VENV/bin/python [--full-hd] [--precision fp32]
python scripts/bench_run.py botsort MOT_FOLDER --rival OTHER_VENV/bin/python

The rival's environment needs `ultralytics` for the first and `trackers` for the second. Linux and macOS only.
"""

import os
import pickle
import subprocess
import time
from itertools import chain, islice, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import cyclopts
import numpy as np
from measure import run_vos

import vos
from vos.io.dataset import Dataset
from vos.io.video import write_video

app = cyclopts.App(help=__doc__)

YOLO = """
import statistics, time, torch
from ultralytics.nn.tasks import SegmentationModel
torch.set_num_threads({threads})
network = SegmentationModel("yolo11n-seg.yaml", verbose=False).eval().fuse(verbose=False)
frame, times = torch.rand(1, 3, 480, 864), []
with torch.inference_mode():
    for _ in range(33):
        start = time.perf_counter()
        network(frame)
        times.append(time.perf_counter() - start)
print(statistics.median(times[3:]))
"""
BOTSORT = """
import pickle, sys, time
import supervision, trackers
frames, boxes, fps = pickle.load(sys.stdin.buffer)
tracker = trackers.BoTSORTTracker(frame_rate=fps, enable_cmc=True)
start, cpu = time.perf_counter(), time.process_time()
for frame, (corners, scores) in zip(frames, boxes):
    tracker.update(supervision.Detections(corners, confidence=scores), frame)
print(time.perf_counter() - start, time.process_time() - cpu)
"""


def run_rival(python: Path, code: str, given: bytes = b"") -> list[float]:
    """The numbers on the last line that it prints."""
    offline = os.environ | {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0"}
    printed = subprocess.check_output([python, "-c", code], input=given, env=offline)
    return list(map(float, printed.splitlines()[-1].split()))


@app.command
def yolo(
    clip: Path, *, segmenter: Path, rival: Path, frames: int = 600, full_hd: bool = False, precision: str = "auto"
) -> None:
    """The whole `vos run` on the clip, scaled to 854×480 and looped at 30 fps, against YOLO11n-seg's network alone.

    With --full-hd, only our frames a second at 1920×1080.
    """
    size = (1920, 1080) if full_hd else (854, 480)
    looped = islice(chain.from_iterable(repeat(vos.Video(clip))), frames)
    with TemporaryDirectory() as scratch:
        video = Path(scratch, "looped.mp4")
        write_video(video, (cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in looped), fps=30)
        flags = "--segmenter", segmenter, "--precision", precision, "--out", Path(scratch, "results")
        seconds, peak = run_vos("run", video, *flags)
    print(f"vos run, {size[0]}×{size[1]}: {seconds:.1f} s, {frames / seconds:.1f} frames a second, {peak:.0f} MiB")
    if not full_hd:
        import torch

        (theirs,) = run_rival(rival, YOLO.format(threads=torch.get_num_threads()))
        print(f"YOLO11n-seg's network, 864×480, random weights: {1 / theirs:.1f} frames a second")
        print(f"vos run is {theirs * frames / seconds:.2f} times as fast")


@app.command
def botsort(data: Path, *, rival: Path, repeats: int = 3) -> None:
    """`vos.Counter` without masks against BoT-SORT with camera-motion compensation, both given the true boxes.

    Frames are decoded beforehand, and each figure is the least of the repeats.
    """
    print("| Sequence | Tracker | ms a frame | CPU ms a frame |\n|---|---|---|---|")
    for clip in Dataset(data).sequences:
        video, frames = clip.video, list(clip.video)
        found = {at: labels.object_boxes(video.size).boxes for at, labels in clip.labels.items()}
        corners = (found.get(at, np.zeros((0, 4))) for at in range(len(video)))
        boxes = [(each, np.ones(len(each))) for each in corners]
        given = pickle.dumps(([frame[..., ::-1].copy() for frame in frames], boxes, video.fps))
        ours, theirs = [], []
        for _ in range(repeats):
            counter = vos.Counter()
            start, cpu = time.perf_counter(), time.process_time()
            for frame, seconds, detections in zip(frames, video.times, boxes, strict=True):
                counter.step(frame, seconds, vos.Detections(*detections))
            ours.append([time.perf_counter() - start, time.process_time() - cpu])
            theirs.append(run_rival(rival, BOTSORT, given))
        for name, times in ("vos.Counter", ours), ("BoT-SORT", theirs):
            wall, cpu = 1000 * np.min(times, axis=0) / len(frames)
            print(f"| {clip.name} | {name} | {wall:.1f} | {cpu:.1f} |")


if __name__ == "__main__":
    app()
