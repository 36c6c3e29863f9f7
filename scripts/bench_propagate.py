"""Times propagation against the published recipe, and against the number of objects and frames.

python scripts/bench_propagate.py speed DAVIS --split val10 --out runs/speed -- --preset fast
python scripts/bench_propagate.py objects
python scripts/bench_propagate.py memory --frames 100 1000 --size 1080 1920
"""

import time
from fractions import Fraction
from itertools import chain, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import av
import numpy as np
import torch
from cyclopts import App, Parameter
from measure import run_vos

import vos
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video

app = App(help=__doc__, result_action="return_none")


@torch.no_grad()
def dense_seconds(rows: int = 60, columns: int = 107) -> float:
    """One frame of CRW's matching as published: stride 8, 256 channels, first + 20 frames, radius 12, top 10, fp32.

    The encoder is left out, and the features are random: neither changes what matching costs.
    """
    features = torch.nn.functional.normalize(torch.randn(22, rows * columns, 256), dim=-1)
    places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).float()
    far = torch.where(torch.cdist(places, places) < 12, 0, -torch.inf)
    start = time.perf_counter()
    for queries, penalty in zip(features[-1].split(100), far.split(100, 1), strict=True):
        scores = features[:-1] @ queries.T  # (T, h w, 100)
        scores[1:] += penalty
        scores.div_(0.05).flatten(0, 1).topk(10, dim=0).values.softmax(0)
    return time.perf_counter() - start


@app.command
def speed(data: Path, *flags: str, split: str, out: Path, command: str = "propagate") -> None:
    """The whole command, from start-up to overlays, against the dense twin. Flags after `--` go to the command."""
    if out.exists():
        raise SystemExit(f"{out} exists, and finished work would be skipped. Give a new folder.")
    dense = dense_seconds()
    seconds, peak = run_vos(command, data, "--split", split, "--out", out, *flags)
    ours = seconds / len(list(out.glob("*/*.png")))
    print(f"ours {ours:.3f} s a frame, {peak:.0f} MiB; dense twin {dense:.2f} s a frame; {dense / ours:.1f}x")


@app.command
def objects(*, frames: int = 40, preset: str = "fast") -> None:
    """The Python interface on a drawn 854×480 clip, following one fruit, all 100 as one object, and all 100."""
    pictures, masks = zip(*orchard_clip(frames=frames, size=(480, 854), fruit=100), strict=True)
    tracker = vos.Propagator(preset)
    central = masks[0].flat[np.flatnonzero(masks[0])[np.count_nonzero(masks[0]) // 2]]
    seconds = []
    for first in (masks[0], masks[0] == central, masks[0] > 0, masks[0]):  # The first pass warms up.
        tracker.reset()
        tracker.step(pictures[0], first)
        start = time.perf_counter()
        for picture in pictures[1:]:
            tracker.step(picture)
        seconds.append((time.perf_counter() - start) / (frames - 1))
    for name, taken in zip(("one fruit", "all as one object", "100 objects"), seconds[1:], strict=True):
        print(f"{name}: {taken:.3f} s a frame; 100 objects cost {seconds[-1] / taken:.2f}x that")


@app.command
def memory(
    *flags: str,
    frames: Annotated[tuple[int, ...], Parameter(consume_multiple=True)] = (100, 1000),
    size: tuple[int, int] = (1080, 1920),
    fruit: int = 30,
    command: str = "propagate",
    walk: int = 0,
) -> None:
    """The command's time and peak memory on a drawn H.264 clip of 30 frames a second, looped.

    It goes to and fro, so the first fruit stay. With `walk`, it passes ever new ones for that many frames instead.
    """
    clip = orchard_clip(frames=walk or 16, size=size, fruit=fruit)
    first, mask = next(clip)
    pictures = chain([first], (picture for picture, _ in clip))
    with TemporaryDirectory() as temporary:
        lap, given = Path(temporary, "lap.mp4"), Path(temporary, "first.png")
        write_video(lap, pictures if walk else (there := list(pictures)) + there[-2:0:-1], fps=30)
        vos.write_mask(given, mask)
        for count in frames:
            _loop(lap, video := Path(temporary, f"{count}.mp4"), count)
            seconds, peak = run_vos(command, video, "--mask", given, "--out", Path(temporary, "out"), *flags)
            print(f"{count} frames: {seconds:.0f} s, {peak:.0f} MiB at the peak", flush=True)


def _loop(lap: Path, path: Path, frames: int) -> None:
    """Repeat the packets, which `write_video` puts in the order of showing."""
    with av.open(lap) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux(video=0) if packet.size]
        for position, (data, is_keyframe) in enumerate(islice(cycle(packets), frames)):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 30), is_keyframe
            packet.pts, packet.dts, packet.duration = position, position, 1
            target.mux(packet)


if __name__ == "__main__":
    app()
