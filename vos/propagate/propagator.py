"""`Propagator`: the trackers as Python users meet them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from torch import nn

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.protocols import Tracker
from vos.core.settings.base import Device
from vos.core.settings.job import Direction
from vos.core.settings.propagate import Preset, PropagateSettings
from vos.core.types import Frame, Mask, PathArg, Prediction
from vos.io.images import as_frame
from vos.io.masks import check_size
from vos.io.masks.ids import as_ids
from vos.io.video import Video
from vos.propagate.plan import Plan
from vos.propagate.schedule import Schedule


def build_tracker(settings: PropagateSettings, network: nn.Module | None = None) -> Tracker:
    """The preset's tracker, with its weights loaded. `network` is a caller's own encoder."""
    if settings.preset != "sam2":
        from vos.propagate.matching.features import build_encoder
        from vos.propagate.refining.tracker import label_free_tracker

        return label_free_tracker(settings, build_encoder(settings.with_preset(), network))
    if network is not None:
        raise VosError("the sam2 preset cannot use another network", "Choose the preset fast or accurate.")
    from vos.propagate.sam2.tracker import Sam2Tracker

    return Sam2Tracker(settings)


class Propagator:
    """Carries masks through one video at a time: a whole one with `run`, or a live one with `step`.

    for prediction in Propagator().run(Video("row7.mp4"), {0: read_mask("first.png")}):
        prediction.mask  # (H, W) ids
    """

    @takes_paths
    def __init__(
        self,
        preset: Preset | None = None,
        *,
        encoder: PathArg | nn.Module | None = None,
        device: Device | None = None,
        settings: PropagateSettings | None = None,
    ) -> None:
        network = encoder if isinstance(encoder, nn.Module) else None
        named = None if encoder is network else str(encoder)
        self.settings = PropagateSettings.load(None, settings, preset=preset, encoder=named, device=device)
        self.tracker = build_tracker(self.settings, network)
        self._size: tuple[int, int] | None = None
        self._index = -1
        self._owner: object = None
        """Stands for the `run` whose objects the tracker holds."""

    @takes_paths
    def run(
        self,
        video: Video | PathArg,
        masks: Mapping[int, Mask],
        *,
        direction: Direction = "forward",
        remove: Mapping[int, Collection[int]] | None = None,
        relink: bool = False,
    ) -> Iterator[Prediction]:
        """Yield one prediction for every frame, in the order of travel; `.index` says which frame it is.

        `masks` are starts and corrections by frame position, and `remove` is `{frame: ids}`. With `relink`, later
        masks' ids are ignored, and their objects take the ids of the followed objects that they overlap.
        """
        if not isinstance(masks, Mapping) or not masks:
            raise VosError("no masks by frame were given", "Pass them as a dictionary, such as {0: mask}.")
        if not isinstance(video, str | PathLike):
            remedy = "Give a `Video` or a path. For frames in memory, call `step` with each."
            raise VosError(f"`video` is of type {type(video).__name__}", remedy)
        plan = Plan(masks, direction, remove or {}, unlinked=set(masks) if relink else ())
        self.reset()
        self._owner = owner = object()
        with TemporaryDirectory(prefix="vos-") as spool:
            schedule = Schedule(self.tracker, video if isinstance(video, Video) else Video(video), plan, Path(spool))
            with closing(schedule.run()) as steps:
                for prediction in filter(None, steps):
                    yield prediction
                    if self._owner is not owner and schedule.done < len(schedule):
                        remedy = "Make a Propagator for each video that is followed at the same time."
                        raise VosError("this Propagator has gone on to another video", remedy)

    def step(self, frame: Frame, mask: Mask | None = None) -> Prediction:
        """Advance one (H, W, 3) RGB frame. The objects in `mask` start here, or take its outline."""
        frame = as_frame(frame)
        self._owner = None
        size = frame.shape[0], frame.shape[1]
        if self._size not in (None, size):
            raise VosError(f"the frames' (H, W) changed from {self._size} to {size}", "Call reset() between videos.")
        if mask is not None:
            check_size(mask := as_ids(mask), size, None)
        prediction = self.tracker.step(frame, mask)
        self._size, self._index = size, self._index + 1
        return replace(prediction, index=self._index)

    def remove(self, ids: Iterable[int]) -> None:
        """Stop following these objects."""
        self.tracker.remove(ids)

    def reset(self) -> None:
        """Forget the video, to `step` through another."""
        self.tracker.reset()
        self._size, self._index, self._owner = None, -1, None
