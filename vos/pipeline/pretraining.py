"""The job behind `vos pretrain`: unlabelled videos in, an encoder out."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from tempfile import TemporaryFile
from typing import Any

from vos.core.arguments import takes_paths
from vos.core.clock import timed
from vos.core.errors import VosError
from vos.core.settings.pretrain import PretrainSettings
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import PathArg, Progress, no_progress
from vos.io.digest import digest_files, digest_model
from vos.io.video import Video, find_videos
from vos.nn.device import Compute
from vos.pipeline.probes import CycleProbe, EpisodeTracker, LabelledProbe, probe_episodes
from vos.pretrain.clips import Clip, ClipPool, Span, read_clip
from vos.pretrain.task import build_task
from vos.training import Summary, Task, fit

LEAST_FRAMES = 8
PROBE_CLIPS = 8
PROBE_FRAMES = 7
PROBE_GAP = 2


@timed()
@takes_paths
def pretrain_encoder(
    videos: PathArg | Iterable[PathArg],
    out: PathArg,
    *,
    probe: PathArg | None = None,
    split: str | None = None,
    settings: PretrainSettings | None = None,
    config: PathArg | None = None,
    overwrite: bool = False,
    on_skip: Callable[[VosError], None] | None = None,
    progress: Progress = no_progress,
    **values: Any,
) -> Summary:
    """Learn correspondence from video files and frame folders, into the run folder `out`.

    The best weights are chosen on held-out video with no labels, or on `split` of the labelled data set `probe`.
    A broken video is skipped, and passed to `on_skip` (by default, a warning). Keywords are fields of
    `PretrainSettings`, such as `minutes=10`.

        summary = vos.pretrain_encoder(["day1", "day2/row7.mp4"], "runs/orchard")
        tracker = vos.Propagator(encoder=summary.folder)
    """
    settings = PretrainSettings.load(config, settings, **values).for_objective()
    skip = on_skip or (lambda error: warnings.warn(f"skipped {error}", stacklevel=3))
    usable = _open_all(videos, settings, skip, progress)
    training, held_out = _hold_out(usable)
    tracking = PropagateSettings(device=settings.device, precision=settings.precision)
    labelled = None if probe is None else LabelledProbe(probe, split, tracking)
    pool = ClipPool(training if labelled is None else [Span(video, range(len(video))) for video in usable])

    def build(compute: Compute) -> Task:
        clips = _probe_clips(held_out, pool.faults)
        cycles = CycleProbe(clips, tracking, cache, probe_episodes(settings))
        scorer = labelled or cycles
        return build_task(
            pool,
            settings,
            tracker=partial(EpisodeTracker, settings=tracking),
            probe=scorer,
            score_name=scorer.name,
            shown=clips[0],
            shown_samples=cycles.samples,
        )

    inputs = {
        "videos": digest_files(file for video in usable for file in video.files),
        "probe": labelled and labelled.digest(),
        "weights": digest_model(settings.encoder),
    }
    with closing(pool), TemporaryFile() as cache:
        summary = fit(build, settings, out, inputs=inputs, overwrite=overwrite, progress=progress)
    for fault in pool.faults.values():
        skip(fault)
    return summary


def _open_all(
    videos: PathArg | Iterable[PathArg],
    settings: PretrainSettings,
    skip: Callable[[VosError], None],
    progress: Progress,
) -> list[Video]:
    paths, usable, faults = find_videos(videos), [], []
    for done, path in enumerate(paths):
        progress("Opening videos", done, len(paths))
        try:
            if len(video := Video(path, reader=settings.reader)) < LEAST_FRAMES:
                raise VosError(f"has only {len(video)} frames", f"Give videos of {LEAST_FRAMES} or more.", path=path)
            usable.append(video)
        except VosError as error:
            faults.append(error)
    if not usable:
        raise (
            faults[0] if faults else VosError(f"no videos were found in {videos}", "Give video files or frame folders.")
        )
    for fault in faults:
        skip(fault)
    return usable


def _hold_out(videos: Sequence[Video]) -> tuple[list[Span], list[Span]]:
    """Whole videos where there are enough to spare, and otherwise the end of each."""
    whole = [Span(video, range(len(video))) for video in videos]
    if len(videos) >= 8:
        every = max(6, len(videos) // PROBE_CLIPS)
        return [span for number, span in enumerate(whole) if number % every != 3], whole[3::every]
    cuts = [len(frames) - max(3, min(len(frames) // 5, PROBE_CLIPS * PROBE_FRAMES)) for _, frames in whole]
    pairs = [
        (Span(video, frames[:cut]), Span(video, frames[cut:])) for (video, frames), cut in zip(whole, cuts, strict=True)
    ]
    return [first for first, _ in pairs], [second for _, second in pairs]


def _probe_clips(spans: Sequence[Span], faults: dict[str, VosError]) -> list[Clip]:
    clips, each = [], max(1, PROBE_CLIPS // len(spans))
    for video, frames in spans[:PROBE_CLIPS]:
        for start in range(0, max(1, len(frames) - PROBE_FRAMES + 1), max(PROBE_FRAMES, len(frames) // each)):
            chosen = frames[start : start + PROBE_FRAMES]
            try:
                clips.append(read_clip(video, chosen[:: max(1, min(PROBE_GAP, len(chosen) // 3))]))
            except VosError as error:
                faults[str(video.path)] = error
    if not clips:
        raise next(iter(faults.values()))
    return clips
