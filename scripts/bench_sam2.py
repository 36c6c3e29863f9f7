"""Time the sam2 preset against stock SAM 2.1-tiny, and simulate one click an object.

python scripts/bench_sam2.py speed ORCHARD:val DAVIS:val10
python scripts/bench_sam2.py clicks ORCHARD:val CLICKS    # then: vos propagate ORCHARD --split val --mask CLICKS
"""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean, median

import numpy as np
import torch
from cyclopts import App
from transformers import Sam2VideoProcessor

from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Frame, Mask
from vos.io.dataset import Clip, Dataset
from vos.io.labels.base import inner_point
from vos.nn.device import Compute
from vos.propagate.sam2.checkpoint import DEFAULT, load_checkpoint
from vos.propagate.sam2.tracker import Sam2Tracker
from vos.vision.regions import measure_regions

FRAMES, TIMED = 10, 3
"""Both trackers' frame memories are full for the last three of ten frames."""
app = App(help=__doc__)


@app.command
def speed(*datasets: str, device: str = "auto") -> None:
    """Seconds a frame on each ROOT:SPLIT, with all the first frame's objects.

    Stock's time does not depend on the picture and is linear in objects, so it is extrapolated from 1 and 3.
    """
    clips = {name: _clips(name) for name in datasets}
    frames, mask = _start(clips[datasets[0]][0])
    compute = Compute.choose(device, "bf16")
    # The first pass only warms up.
    _, one, three = (_seconds(_stock(frames, mask, objects, compute)) for objects in (1, 1, 3))
    each = (three - one) / 2
    print(f"stock: {one:.2f} s for 1 object, {three:.2f} s for 3, so {one - each:.2f} s + {each:.2f} s an object")
    for name in datasets:
        ours, stock = [], []
        for clip in clips[name]:
            frames, mask = _start(clip)
            tracker, objects = Sam2Tracker(PropagateSettings(device=device)), len(measure_regions(mask))
            ours.append(_seconds(tracker.step(frame, None if t else mask) for t, frame in enumerate(frames)))
            stock.append(one + each * (objects - 1))
            print(f"  {clip.name}: {objects} objects, {ours[-1]:.2f} s against {stock[-1]:.1f} s", flush=True)
        print(f"{name}: {mean(ours):.2f} s against {mean(stock):.1f} s, {mean(stock) / mean(ours):.1f}x")


@app.command
def clicks(dataset: str, out: Path) -> None:
    """Write a points file for each sequence of ROOT:SPLIT, with the innermost pixel of each first-frame object."""
    out.mkdir(parents=True, exist_ok=True)
    for clip in _clips(dataset):
        mask = clip.labels[0].mask(clip.video.size)
        points = {region.id: inner_point(mask == region.id) for region in measure_regions(mask)}
        rows = [f"{clip.video.frame_names[0]},{key},{x:g},{y:g}\n" for key, (x, y) in points.items()]
        (out / f"{clip.name}.csv").write_text("".join(["frame,track_id,x,y\n", *rows]))


def _clips(dataset: str) -> list[Clip]:
    root, _, split = dataset.rpartition(":")
    return list(Dataset(root, split).sequences)


def _start(clip: Clip) -> tuple[list[Frame], Mask]:
    return list(clip.video.read(range(FRAMES))), clip.labels[0].mask(clip.video.size)


def _seconds(steps: Iterable[object]) -> float:
    return median(np.diff([time.perf_counter() for _ in steps])[-TIMED:])


def _stock(frames: list[Frame], mask: Mask, objects: int, compute: Compute) -> Iterator[torch.Tensor]:
    """transformers' streaming inference, from frames to masks at the frame's size."""
    model, processor = load_checkpoint(DEFAULT, compute), Sam2VideoProcessor.from_pretrained(DEFAULT)
    session = processor.init_video_session(inference_device=compute.device, dtype=compute.dtype)
    ids = list(range(1, objects + 1))
    processor.add_inputs_to_inference_session(
        session, frame_idx=0, obj_ids=ids, input_masks=[mask == key for key in ids]
    )
    for frame in frames:
        inputs = processor(images=frame, device=compute.device, return_tensors="pt")
        found = model(inference_session=session, frame=inputs.pixel_values[0])
        yield processor.post_process_masks([found.pred_masks], inputs.original_sizes)[0].cpu()


if __name__ == "__main__":
    app()
