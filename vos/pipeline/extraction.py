"""The job behind `vos frames`: videos in, some of their frames out, to be labelled."""

from contextlib import suppress
from pathlib import Path

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import PathArg, Progress, no_progress
from vos.io.background import write_behind
from vos.io.digest import digest_files
from vos.io.images import write_image
from vos.io.labels import read_labels
from vos.io.output import SequenceOutput
from vos.pipeline.batch import run_each
from vos.pipeline.sources import Source, find_footage


@takes_paths
def extract_frames(
    video: PathArg, out: PathArg, *, every: int = 5, overwrite: bool = False, progress: Progress = no_progress
) -> list[Path]:
    """Save every n-th frame, upright, as `out/<video>/<frame>.jpg`. A label of that name then finds its frame.

        files = vos.extract_frames("row7.mp4", "photos", every=10)

    `video` may be a folder of videos. Returns the files.
    """
    if every < 1:
        raise VosError(f"--every is {every}", "Give 1 or more.")

    def work(source: Source, report: Progress) -> list[Path]:
        return _extract(source, SequenceOutput(out, source.name), every, overwrite, report)

    return [file for files in run_each(find_footage(Path(video)), work, progress) for file in files]


def _extract(source: Source, output: SequenceOutput, every: int, overwrite: bool, progress: Progress) -> list[Path]:
    video, _ = source.open()
    recipe = {"command": "frames", "video": digest_files(video.files), "every": every}
    earlier = output.read_record()["recipe"]
    labelled = _labelled_frames(output) if overwrite and earlier.get("command") == "frames" else set()
    if labelled and earlier["video"] != recipe["video"]:
        raise VosError("holds labelled frames of another video", "Give another --out.", path=output.folder)
    paths = (output.frame(name, ".jpg") for name in video.frame_names)
    files = {index: path for index, path in enumerate(paths) if index % every == 0 or path.stem in labelled}
    with output.claim(recipe, files.values(), inputs=video.files, overwrite=overwrite):
        missing = [index for index, path in files.items() if not path.exists()]
        with write_behind() as writer:
            for done, (index, frame) in enumerate(zip(missing, video.read(missing), strict=True), 1):
                writer.submit(write_image, files[index], frame)
                progress(video.name, done, len(missing))
        output.finish()
    return list(files.values())


def _labelled_frames(output: SequenceOutput) -> set[str]:
    """The names of the frames that have labels anywhere in the output folder."""
    with suppress(VosError):  # There are none yet.
        found, folder = read_labels(output.root, on_fault=lambda fault: None), output.folder.resolve()
        return {labels.name for labels in found if (labels.image or labels.source).parent.resolve() == folder}
    return set()
