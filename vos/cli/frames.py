"""`vos frames`."""

from pathlib import Path

import vos
from vos.cli.console import say, show_progress
from vos.cli.flags import Switch


def command(video: Path, /, *, out: Path, every: int = 5, overwrite: Switch = False) -> None:
    """Save frames to label, named by their position in the video.

    Parameters
    ----------
    video
        A video file, a folder of frames, or a folder of videos.
    out
        The frames go into a folder of the video's name in here.
    every
        Save one frame in this many, starting with the first.
    overwrite
        Replace the frames that a different command saved. Your labels and their frames stay.
    """
    with show_progress() as progress:
        files = vos.extract_frames(video, out, every=every, overwrite=overwrite, progress=progress)
    say(f"Frames saved: {len(files)}. They are in {files[0].parent if files[0].parent == files[-1].parent else out}")
