"""Drawn videos to try the page on."""

from pathlib import Path

from vos.io.synthetic import orchard_clip
from vos.io.video import write_video


def draw_sample(folder: Path) -> Path:
    """Draw the videos that `folder` lacks."""
    for row in (1, 2):
        if not (path := folder / f"drawn-row-{row}.mp4").exists():
            write_video(path, (frame for frame, _ in orchard_clip(frames=72, size=(480, 854), seed=row)), fps=24)
    return folder
