"""Saving some of a video's frames, to be labelled."""

from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg, Progress, no_progress
from vos.io.background import write_behind
from vos.io.digest import digest_files
from vos.io.images import write_image
from vos.io.output import SequenceOutput
from vos.io.video import Video


def extract_frames(
    video: PathArg, out: PathArg, *, every: int = 5, overwrite: bool = False, progress: Progress = no_progress
) -> list[Path]:
    """Save every n-th frame, upright, as `out/<video>/<frame>.jpg`. A label of that name then finds its frame."""
    if every < 1:
        raise VosError(f"--every is {every}", "Give 1 or more.")
    source = Video(video)
    output = SequenceOutput(out, source.name)
    files = {index: output.frame(source.frame_names[index], ".jpg") for index in range(0, len(source), every)}
    recipe = {"command": "frames", "video": digest_files(source.files), "every": every}
    with output.claim(recipe, files.values(), inputs=source.files, overwrite=overwrite):
        missing = [index for index, path in files.items() if not path.exists()]
        with write_behind() as writer:
            for done, (index, frame) in enumerate(zip(missing, source.read(missing), strict=True), 1):
                writer.submit(write_image, files[index], frame)
                progress(source.name, done, len(missing))
        output.finish()
    return list(files.values())
