"""The label-free tracker."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch

from vos.core.errors import VosError
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Frame, Mask, Prediction
from vos.io.masks.ids import as_ids
from vos.nn.device import Compute
from vos.nn.encoders import PyramidEncoder, joined
from vos.nn.layers import Layers
from vos.nn.maps import unit
from vos.propagate.matching import windows
from vos.propagate.matching.appearance import Appearance
from vos.propagate.matching.features import TILE_CHANNELS, Projection, build_encoder, describe_tiles
from vos.propagate.matching.labels import Labels
from vos.propagate.matching.memory import Encoded, MemoryFrame, prune
from vos.propagate.matching.painting import paint
from vos.propagate.matching.view import TILE, View, WorkingScale, dino_size
from vos.propagate.matching.voting import confine, fade_strays, restore_peaks, vote
from vos.propagate.motion import MaskMotionModel, sizes
from vos.propagate.plan import ids_in, lay_over
from vos.vision.boxes import centres
from vos.vision.motion import FrameFeatures, Motion
from vos.vision.regions import boxes_of, measure_regions

MOST_OBJECTS = 2000
WHITENING, WIDE_WHITENING, WIDE = 0.2, 0.32, 16
"""Objects over WIDE cells across have parts that only weak components tell apart."""
JOINT_WHITENING = 0.28
"""With a second encoder, which tells them apart too."""


@contextmanager
def _own_gradients() -> Iterator[None]:
    """No gradients, except that the appearance classifier must learn even inside a caller's inference mode."""
    with torch.inference_mode(False), torch.no_grad():
        yield


class MatchingTracker:
    """Carries masks by matching each frame's features with those of a few remembered frames, whose labels vote.

    A step costs one pass of the encoder over the region round the objects, however many they are. It takes over
    `encoder`, if given, in place of the one that the settings name.
    """

    def __init__(self, settings: PropagateSettings, encoder: PyramidEncoder | None = None) -> None:
        self.settings = settings.with_preset()
        self.compute = Compute.choose(settings.device, settings.precision)
        encoder = build_encoder(self.settings) if encoder is None else encoder
        if isinstance(main := encoder.branches[0], Layers):
            main.export(self.compute)
        self.encoder = self.compute.freeze(encoder)
        self.encoder.stride = settings.stride
        self.reset()

    def reset(self) -> None:
        self.frame: Frame = np.zeros((0, 0, 3), np.uint8)
        self._latest = _empty(self.frame)
        self._scene = MaskMotionModel()
        self._memory: list[MemoryFrame] = []
        self._scale: WorkingScale | None = None
        self._large = True  # Whether the objects are large enough for the second encoder.
        self._projection: Projection | None = None
        self._appearance: Appearance | None = None

    @property
    def motion(self) -> Motion | None:
        """From the frame before to the latest, if there were objects to carry and no cut."""
        return self._scene.motion

    @property
    def cell(self) -> float:
        """The side of the finest cells that it matches in this video, in pixels."""
        return self._scale.cell if self._scale else self.settings.stride

    @_own_gradients()
    def step(self, frame: Frame, mask: Mask | None = None, *, features: FrameFeatures | None = None) -> Prediction:
        if self.settings.search == "follow":
            self._scene.step(self.frame, self._latest.mask, frame, features)
        else:  # The published protocols know neither motion nor cuts.
            self._scene.frame += 1
        self.frame = frame.copy()  # A camera may reuse its buffer.
        view = self._view()
        if view is None:
            self._settle(_empty(frame))
        else:
            self._propagate(self._encode(view))
        return self._result() if mask is None else self.correct(mask)

    @_own_gradients()
    def correct(self, mask: Mask) -> Prediction:
        if given := ids_in(mask):
            merged = lay_over(mask, self._latest.mask, kept=self._latest.confidence.keys() - given)
            self._scene.forget(given)  # They start again, and what was remembered of them no longer holds.
            self._adopt(merged, self._latest.confidence | dict.fromkeys(given, 1.0), is_anchor=True)
        return self._result()

    @_own_gradients()
    def feed(self, mask: Mask) -> None:
        if (ids := ids_in(mask)) or self._scene.started:
            self._adopt(as_ids(mask).copy(), dict.fromkeys(ids, 1.0), is_anchor=False)

    def remove(self, ids: Iterable[int]) -> None:
        self._scene.forget(gone := list(ids))
        self._memory = [replace(kept, labels=kept.labels.only(self._scene.started)) for kept in self._memory]
        left = {key: value for key, value in self._latest.confidence.items() if key not in gone}
        self._latest = Prediction(self._latest.mask * ~np.isin(self._latest.mask, gone), left)

    def state_dict(self) -> dict[str, Any]:
        return {
            "frame": torch.from_numpy(self.frame),
            "mask": torch.from_numpy(self._latest.mask.astype(np.int32)),
            "confidence": self._latest.confidence,
            "scene": self._scene.state_dict(),
            "memory": [kept.state_dict() for kept in self._memory],
            "scale": self._scale and tuple(self._scale),
            "large": self._large,
            "projection": self._projection and tuple(self._projection),
            "appearance": self._appearance and self._appearance.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        device = self.compute.device
        self.frame = state["frame"].numpy()
        self._latest = Prediction(state["mask"].numpy().astype(np.uint16), state["confidence"])
        self._scene.load_state_dict(state["scene"])
        self._memory = [MemoryFrame.from_state(kept, device) for kept in state["memory"]]
        self._scale = state["scale"] and WorkingScale(*state["scale"])
        self._large = state["large"]
        self._projection = state["projection"] and Projection(*(part.to(device) for part in state["projection"]))
        self._appearance = state["appearance"] and Appearance.from_state(state["appearance"], device)

    def _view(self) -> View | None:
        if not self._scene.started or self._scale is None:
            return None
        return self._scale.view(self._scene.estimates, self._size, self.settings)

    @property
    def _time(self) -> int:
        return self._scene.frame

    @property
    def _size(self) -> tuple[int, int]:
        return self.frame.shape[0], self.frame.shape[1]

    def _picture(self, view: View) -> Frame:
        stride = self.encoder.stride
        if self.settings.exact_dino:
            return cv2.resize(self.frame, dino_size(self._size)[::-1])[: view.rows * stride, : view.columns * stride]
        return self.frame if self.settings.exact_crw else view.picture(self.frame, stride)

    def _labels(self, mask: Mask, view: View) -> Labels:
        if self.settings.exact_dino:  # The view is the whole frame.
            cells = cv2.resize(mask.astype(np.uint16), (view.columns, view.rows), interpolation=cv2.INTER_NEAREST_EXACT)
            mask, view = cells, view._replace(right=view.columns, bottom=view.rows)
        return (Labels.sampled if self.settings.exact_crw else Labels.from_mask)(mask, view, self.compute.device)

    def _encode(self, view: View, labels: Labels | None = None) -> Encoded:
        """A video's first call has `labels`, which the projection is fitted to."""
        levels = self.encoder.levels(self.compute.image(self._picture(view)), all_branches=self._large)
        size = view.rows, view.columns
        if self._projection is None and labels is not None and self.settings.channels:
            self._projection = Projection.fit(levels, size, labels, self.settings.channels, self._whitening())
        features = unit(joined(levels, size)) if self._projection is None else self._projection(levels, size)
        channels = features.shape[1] if self._projection is None else TILE_CHANNELS
        tiles = describe_tiles(features, TILE, channels) if self.settings.search == "follow" else features.new_empty(0)
        return Encoded(self._time, view, features[0].permute(1, 2, 0).flatten(0, 1), tiles)

    def _whitening(self) -> float:
        if self.settings.second_encoder and self._large:
            return JOINT_WHITENING
        return WIDE_WHITENING if np.median(sizes(self._scene.estimates)) > WIDE * self.cell else WHITENING

    def _propagate(self, encoded: Encoded) -> None:
        settings, memory = self.settings, self._memory
        follows, radius = settings.search == "follow", settings.radius or 1
        if follows:
            search = windows.following(encoded, memory, self._scene, radius, settings.anchor_bonus)
        else:
            if settings.exact_crw:
                lacking = settings.recent_frames - sum(not kept.is_anchor for kept in memory)
                memory = memory + [replace(memory[0], is_anchor=False)] * lacking
            search = windows.fixed(encoded, memory, settings, radius)
        labels = vote(encoded, memory, search, topk=settings.topk, temperature=settings.temperature, plain=not follows)
        if self._appearance is not None:
            self._appearance.revise(encoded.features, labels, settings.appearance)
        if follows:
            confine(labels, encoded.view, self._scene.estimates)
            fade_strays(labels, encoded.view)
            restore_peaks(labels)
        self._settle(paint(labels, encoded.view, self.frame, settings.decision))
        self._remember(encoded, labels, is_anchor=False)
        if self._appearance is not None:
            self._appearance.adapt(encoded.features, labels, self._time)

    def _adopt(self, mask: Mask, confidence: dict[int, float], *, is_anchor: bool) -> None:
        """Take `mask` for the latest frame's result, in place of what was found there."""
        if (count := len({*self._scene.estimates["id"].tolist(), *confidence})) > MOST_OBJECTS:
            problem = f"there are {count} objects to follow, and the limit is {MOST_OBJECTS}"
            raise VosError(problem, "Split the mask, or check that it holds ids and not a picture.")
        self._settle(Prediction(mask, confidence, (mask > 0).astype(np.float32)))
        if is_anchor or self._scale is None:
            scale = WorkingScale.fit(self._scene.estimates, self._size, self.settings)
            if self._scale is None:
                # A transformer's patches blur small objects, whose time is better spent on finer cells.
                self._large = scale.cells * self.settings.stride**2 < 1.2 * self.settings.pixels
            self._scale = scale
        found = self._memory.pop() if self._memory and self._memory[-1].encoded.frame == self._time else None
        if (view := self._view()) is not None:
            labels = self._labels(mask, view)
            encoded = found.encoded if found and found.encoded.view == view else self._encode(view, labels)
            self._remember(encoded, labels, is_anchor=is_anchor or bool(found and found.is_anchor))
            if is_anchor and self.settings.appearance:
                self._appearance = Appearance.fit(encoded.features, labels)

    def _settle(self, prediction: Prediction) -> None:
        regions = measure_regions(prediction.mask)
        self._scene.observe(ids := [region.id for region in regions], boxes_of(regions))
        self._latest = replace(prediction, confidence={key: prediction.confidence[key] for key in ids})

    def _remember(self, encoded: Encoded, labels: Labels, *, is_anchor: bool) -> None:
        estimates = self._scene.estimates
        places = dict(zip(estimates["id"].tolist(), centres(estimates["box"]).tolist(), strict=True))
        self._memory = prune(
            [*self._memory, MemoryFrame(encoded, labels, places, is_anchor)],
            recent=self.settings.recent_frames,
            older=self.settings.older_frames or 0,
            starts=set(self._scene.started.values()),
        )

    def _result(self) -> Prediction:
        """A copy, since callers may draw on it."""
        return Prediction(self._latest.mask.copy(), dict(self._latest.confidence), self._latest.foreground, self._time)


def _empty(frame: Frame) -> Prediction:
    return Prediction(np.zeros(frame.shape[:2], np.uint8), foreground=np.zeros(frame.shape[:2], np.float32))
