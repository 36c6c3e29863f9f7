"""What `vos propagate` costs without its tracker: CPU time a frame, and peak memory.

The tracker is replaced by one that hands back the drawn orchard's true masks, so all that is left is indexing, digests,
decoding, mask files, the objects table and the overlay. Linux and macOS only.

    python scripts/bench_io.py --fruit 100 --frames 100 --size 480 854
"""

import resource
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import cyclopts

import vos
from vos.io.images import write_image
from vos.io.masks import write_mask
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video
from vos.propagate.plan import ids_in


def main(*, fruit: int = 12, frames: int = 100, size: tuple[int, int] = (480, 854), jpeg: bool = False) -> None:
    """Time one job on a looped clip: an H.264 file or, with --jpeg, a folder of frames."""
    pictures, masks = zip(*orchard_clip(frames=10, size=size, fruit=fruit), strict=True)
    answers = cycle([vos.Prediction(mask, dict.fromkeys(ids_in(mask), 0.9)) for mask in masks])
    tracker = SimpleNamespace(step=lambda *_: next(answers), reset=lambda: None, state_dict=dict)
    with TemporaryDirectory() as folder, patch("vos.pipeline.propagation.build_tracker", return_value=tracker):
        source, looped = Path(folder, "clip" if jpeg else "clip.mp4"), islice(cycle(pictures), frames)
        if jpeg:
            for index, picture in enumerate(looped):
                write_image(source / f"{index:05d}.jpg", picture)
        else:
            write_video(source, looped, fps=30)
        write_mask(Path(folder, "first.png"), masks[0])
        start = time.process_time()
        vos.propagate_to(source, Path(folder, "out"), mask=Path(folder, "first.png"))
        spent = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{1000 * spent / frames:.1f} ms of CPU a frame, {peak:.0f} MiB at the peak")


if __name__ == "__main__":
    cyclopts.run(main)
