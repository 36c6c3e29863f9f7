"""The `sam2` preset's tracker."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Frame, Mask, Prediction
from vos.nn.device import Compute, changing_shapes
from vos.propagate.motion import FEW, MaskMotionModel, roam, stray
from vos.propagate.sam2.bank import MemoryBank
from vos.propagate.sam2.checkpoint import DEFAULT, load_checkpoint
from vos.propagate.sam2.claims import Claim, share_out
from vos.propagate.sam2.decoder import decode, to_network, to_pixels
from vos.propagate.sam2.encoder import Features, encode
from vos.propagate.sam2.gating import confirmed, glimpsed, is_due, uncovered
from vos.propagate.sam2.memory import Memory, attend, cell_offsets, memorise
from vos.propagate.sam2.result import Result
from vos.propagate.sam2.windows import (
    LABEL_MARGIN,
    MEMORY_MARGIN,
    Box,
    Window,
    batches,
    choose_view,
    search_margin,
)
from vos.vision.motion import FrameFeatures
from vos.vision.regions import boxes_of, measure_regions


class Sam2Tracker:
    """SAM 2.1 with each frame encoded once, and each object followed in a small window of the shared features.

    A frame is committed to memory only when the next arrives, so until then its result is free to change.
    """

    def __init__(self, settings: PropagateSettings) -> None:
        self._compute = Compute.choose(settings.device, settings.precision)
        self._model = load_checkpoint(settings.encoder or DEFAULT, self._compute)
        self.reset()

    def reset(self) -> None:
        self._banks: dict[int, MemoryBank] = {}
        self._scene = MaskMotionModel(fine=True)
        self._begin(np.zeros((1, 1, 3), np.uint8))

    def _begin(self, frame: Frame) -> None:
        self._frame, self._size = frame.copy(), (frame.shape[0], frame.shape[1])
        self._result = Result.empty(self._size)
        self._view: Window | None = None
        self._features: Features | None = None

    @torch.inference_mode()
    @changing_shapes()
    def step(self, frame: Frame, mask: Mask | None = None, *, features: FrameFeatures | None = None) -> Prediction:
        found = self._commit()
        self._scene.step(self._frame, found, frame, features)
        self._begin(frame)
        self._search()
        return self._result.prediction(self._time) if mask is None else self.correct(mask)

    def correct(self, mask: Mask) -> Prediction:
        self._result.label(mask)
        return self._result.prediction(self._time)

    def feed(self, mask: Mask) -> None:
        self._result.replace(mask)

    def remove(self, ids: Iterable[int]) -> None:
        gone = set(ids)
        self._result.erase(gone)
        self._scene.forget(gone)
        self._banks = {key: self._banks[key] for key in self._scene.started}

    def state_dict(self) -> dict[str, Any]:
        return {
            "frame": torch.tensor(self._frame),  # Its features are larger, and can be made again.
            "view": self._view and tuple(self._view),
            "result": self._result.state_dict(),
            "banks": {key: bank.state_dict() for key, bank in self._banks.items()},
            "scene": self._scene.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._begin(state["frame"].numpy())
        self._view = state["view"] and Window(*state["view"])
        self._result = Result.from_state(state["result"], self._compute)
        self._banks = {key: MemoryBank.from_state(bank, self._compute) for key, bank in state["banks"].items()}
        self._scene.load_state_dict(state["scene"])

    @property
    def _time(self) -> int:
        return self._scene.frame

    @property
    def _few(self) -> bool:
        return len(self._banks) <= FEW

    def _encode(self, view: Window) -> Features:
        if self._features is None or view != self._view:
            self._view, self._features = view, encode(self._model, self._compute, self._frame, view)
        return self._features

    def _search(self) -> None:
        """Find the objects in the latest frame."""
        time, size, estimates = self._time, self._size, self._scene.estimates
        errors = uncovered(np.stack([stray(estimates), roam(estimates)], 1), size)
        due = is_due(estimates, errors.sum(1), time, size)
        if not (ids := estimates["id"][due].tolist()):
            return
        boxes, slacks = (dict(zip(ids, part[due], strict=True)) for part in (estimates["box"], errors))
        view = choose_view(size, list(boxes.values()), errors[due].sum(1).tolist(), few=self._few)
        features = self._encode(view)
        margin = search_margin(len(ids), few=self._few)
        windows = {key: view.around(boxes[key], margin, slacks[key].sum()) for key in ids}
        claims, pointers = [], {}
        for keys in batches(windows):
            batch = [windows[key] for key in keys]
            offsets = torch.stack([cell_offsets(windows[key], boxes[key], self._compute.device) for key in keys])
            recalls = [self._banks[key].recall(time) for key in keys]
            conditioned = attend(self._model, features.crop(batch), offsets, recalls, view.cell)
            for key, found in zip(keys, decode(self._model, features, batch, conditioned), strict=True):
                best = found.quality.argmax()
                logits, pointers[key] = to_pixels(found.logits[best], windows[key], size), found.pointers[best].clone()
                expected = boxes[key], key in self._scene.visible, float(slacks[key][0]), float(slacks[key][1])
                claims.append(Claim(key, windows[key], logits, float(found.quality[best]), found.presence, *expected))
        confidence = {claim.id: claim.quality * float(expit(claim.presence)) for claim in claims}
        self._result = Result(*share_out(claims, size), confidence=confidence, pointers=pointers)

    def _commit(self) -> Mask:
        """Learn from the latest frame's result. Returns its mask without the doubtful objects."""
        result, scene = self._result, self._scene
        regions = measure_regions(result.mask)
        boxes = dict(zip((region.id for region in regions), boxes_of(regions), strict=True))
        # All is forgotten at a correction: what was followed until then may have been the wrong thing.
        scene.forget(fresh := [key for key in boxes if key in result.labelled or key not in self._banks])
        self._banks |= {key: MemoryBank() for key in fresh}
        expected = dict(zip(scene.estimates["id"].tolist(), scene.estimates["box"].copy(), strict=True))
        found = {key: box for key, box in boxes.items() if key in fresh or key not in result.doubtful}
        scene.observe(list(found), np.reshape(list(found.values()), (-1, 4)))
        kept = dict(zip(scene.estimates["id"].tolist(), scene.estimates["box"], strict=True))
        for key in boxes.keys() & expected.keys():
            kept[key][:] = (confirmed if key in found else glimpsed)(expected[key], boxes[key])
        if found:
            self._memorise(found, {key: kept[key] for key in found}, search_margin(len(boxes), few=self._few))
        return result.mask * np.isin(result.mask, list(found))

    def _memorise(self, found: dict[int, Box], kept: dict[int, Box], margin: float) -> None:
        """`found` are the boxes of the masks, and `kept` those of the motion model."""
        view, device = self._view, self._compute.device
        if view is None or not all(map(view.holds, found.values())):
            view = choose_view(self._size, list(kept.values()), [0] * len(kept), few=self._few)
        features = self._encode(view)
        windows = {
            key: view.around(box, margin + (MEMORY_MARGIN if self._banks[key].memories else LABEL_MARGIN))
            for key, box in kept.items()
        }
        for keys in batches(windows):
            crops = features.crop([windows[key] for key in keys])
            masks = torch.stack([to_network(self._result.mask, key, windows[key]) for key in keys]).to(device)
            for row, (key, cells) in enumerate(zip(keys, memorise(self._model, crops, masks), strict=True)):
                bank, pointer = self._banks[key], self._result.pointers.get(key)
                if pointer is None or not bank.memories:  # The mask was given, so the decoder has yet to see it.
                    (read,) = decode(self._model, features, [windows[key]], crops[row, None], masks=masks[row, None])
                    pointer = read.pointers[read.quality.argmax()].clone()
                offsets = cell_offsets(windows[key], kept[key], device)
                bank.remember(Memory(self._time, cells.clone(), offsets), pointer, few=self._few)
