"""Prints how well propagation alone holds the objects of MOTChallenge sequences, at every nth frame.

python eval/held.py ROW [--every 1 2 3] [--preset fast] [--encoder RUN] [--config FILE]

Of the frames used, each track with three boxes or more starts from the ellipse in its first box. "Held" is the share of
their later boxes that contain the centroid of that object's mask.
"""

import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import cyclopts
import numpy as np

import vos
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Boxes, Mask
from vos.io.dataset import Clip, Dataset
from vos.track.tracks import Tracks
from vos.vision.regions import measure_regions

FEWEST_BOXES = 3


def ellipses(boxes: dict[int, Boxes], size: tuple[int, int]) -> Mask:
    """The ellipse in each box, the small in front of the large."""
    count = len(boxes)
    return Tracks(
        np.array([*boxes]), np.array([*boxes.values()]), np.ones(count), [""] * count, [None] * count, size
    ).mask


def held_boxes(propagator: vos.Propagator, clip: Clip, every: int) -> list[bool]:
    """Whether each later box was held."""
    video, positions = clip.video, range(0, len(clip.video), every)
    found = {at: labels.object_boxes(video.size) for at, labels in clip.labels.items()}
    truth = [dict(zip(found[at].ids, found[at].boxes, strict=True)) if at in found else {} for at in positions]
    lengths = Counter(number for boxes in truth for number in boxes)
    started: set[int] = set()
    held = []
    propagator.reset()
    for frame, boxes in zip(video.read(positions), truth, strict=True):
        new = {
            number: box for number, box in boxes.items() if lengths[number] >= FEWEST_BOXES and number not in started
        }
        mask = propagator.step(frame, ellipses(new, video.size) if new else None).mask
        centroids = {region.id: np.array([region.x, region.y]) + 0.5 for region in measure_regions(mask)}
        for number in started & boxes.keys():
            centroid = centroids.get(number, np.nan)
            held.append(bool((boxes[number][:2] <= centroid).all() and (centroid <= boxes[number][2:]).all()))
        started |= new.keys()
    return held


def main(
    data: Path,
    *,
    every: Annotated[tuple[int, ...], cyclopts.Parameter(consume_multiple=True)] = (1, 2, 3),
    preset: str | None = None,
    encoder: str | None = None,
    precision: str | None = None,
    config: Path | None = None,
) -> None:
    settings = PropagateSettings.load(config, preset=preset, encoder=encoder, precision=precision)
    propagator = vos.Propagator(settings=settings)
    print("| Sequence | Every | Held | Boxes | CPU seconds |\n|---|---|---|---|---|")
    for clip in Dataset(data).sequences:
        for step in every:
            start = time.process_time()
            held = held_boxes(propagator, clip, step)
            seconds = time.process_time() - start
            print(f"| {clip.name} | {step} | {100 * np.mean(held):.1f} | {len(held)} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
