"""The `sam2` preset's tracker."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Frame, Mask, Prediction
from vos.nn.device import Compute, changing_shapes
from vos.propagate.sam2.bank import MemoryBank
from vos.propagate.sam2.checkpoint import DEFAULT, load_checkpoint
from vos.propagate.sam2.claims import Claim, share_out
from vos.propagate.sam2.decoder import decode, to_network, to_pixels
from vos.propagate.sam2.encoder import Features, encode
from vos.propagate.sam2.gating import confirmed, drift, glimpsed, is_due, roam
from vos.propagate.sam2.memory import Memory, attend, cell_offsets, memorise
from vos.propagate.sam2.result import Result
from vos.propagate.sam2.windows import (
    LABEL_MARGIN,
    MEMORY_MARGIN,
    Window,
    batches,
    choose_view,
    search_margin,
)
from vos.propagate.tracks import FEW, Box, MotionModel, Track, active, box_of
from vos.vision.regions import measure_regions


class Sam2Tracker:
    """SAM 2.1 with each frame encoded once, and each object followed in a small window of the shared features.

    A frame is committed to memory only when the next arrives, so until then its result is free to change.
    """

    def __init__(self, settings: PropagateSettings) -> None:
        self._compute = Compute.choose(settings.device, settings.precision)
        self._model = load_checkpoint(settings.encoder or DEFAULT, self._compute)
        self.reset()

    def reset(self) -> None:
        self._tracks: dict[int, Track] = {}
        self._banks: dict[int, MemoryBank] = {}
        self._motion_model = MotionModel(fine=True)
        self._begin(-1, np.zeros((1, 1, 3), np.uint8))

    def _begin(self, time: int, frame: Frame) -> None:
        self._time, self._frame, self._size = time, frame.copy(), (frame.shape[0], frame.shape[1])
        self._result = Result.empty(self._size)
        self._view: Window | None = None
        self._features: Features | None = None

    @torch.inference_mode()
    @changing_shapes()
    def step(self, frame: Frame, mask: Mask | None = None) -> Prediction:
        found = self._commit()
        self._tracks = self._motion_model.predict(self._frame, frame, self._tracks, found)
        self._begin(self._time + 1, frame)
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
        self._tracks = {key: track for key, track in self._tracks.items() if key not in gone}
        self._banks = {key: self._banks[key] for key in self._tracks}

    def state_dict(self) -> dict[str, Any]:
        return {
            "time": self._time,
            "frame": torch.tensor(self._frame),  # Its features are larger, and can be made again.
            "view": self._view and tuple(self._view),
            "result": self._result.state_dict(),
            "tracks": {key: track.state_dict() for key, track in self._tracks.items()},
            "banks": {key: bank.state_dict() for key, bank in self._banks.items()},
            "motion": self._motion_model.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._begin(state["time"], state["frame"].numpy())
        self._view = state["view"] and Window(*state["view"])
        self._result = Result.from_state(state["result"], self._compute)
        self._tracks = {key: Track.from_state(track) for key, track in state["tracks"].items()}
        self._banks = {key: MemoryBank.from_state(bank, self._compute) for key, bank in state["banks"].items()}
        self._motion_model.load_state_dict(state["motion"])

    @property
    def _few(self) -> bool:
        return len(self._tracks) <= FEW

    def _encode(self, view: Window) -> Features:
        if self._features is None or view != self._view:
            self._view, self._features = view, encode(self._model, self._compute, self._frame, view)
        return self._features

    def _search(self) -> None:
        """Find the objects in the latest frame."""
        time, size = self._time, self._size
        roams = {key: roam(track, size) for key, track in self._tracks.items()}
        due = {key: track for key, track in active(self._tracks).items() if is_due(track, time, size, roams[key])}
        if not due:
            return
        slacks = {key: drift(track, size) + roams[key] for key, track in due.items()}
        view = choose_view(size, [track.box for track in due.values()], list(slacks.values()), few=self._few)
        features = self._encode(view)
        margin = search_margin(len(due), few=self._few)
        windows = {key: view.around(track.box, margin, slacks[key]) for key, track in due.items()}
        claims, pointers = [], {}
        for keys in batches(windows):
            batch = [windows[key] for key in keys]
            offsets = torch.stack([cell_offsets(windows[key], due[key].box, self._compute.device) for key in keys])
            recalls = [self._banks[key].recall(time) for key in keys]
            conditioned = attend(self._model, features.crop(batch), offsets, recalls, view.cell)
            for key, found in zip(keys, decode(self._model, features, batch, conditioned), strict=True):
                best, track = found.quality.argmax(), due[key]
                logits, pointers[key] = to_pixels(found.logits[best], windows[key], size), found.pointers[best].clone()
                expected = track, drift(track, size), roams[key]
                claims.append(Claim(key, windows[key], logits, float(found.quality[best]), found.presence, *expected))
        confidence = {claim.id: claim.quality * float(expit(claim.presence)) for claim in claims}
        self._result = Result(*share_out(claims, size), confidence=confidence, pointers=pointers)

    def _commit(self) -> Mask:
        """Learn from the latest frame's result. Returns its mask without the doubtful objects."""
        result, found = self._result, {}
        visible = {region.id: region for region in measure_regions(result.mask)}
        self._tracks = {key: track if key in visible else track.missed() for key, track in self._tracks.items()}
        for key, region in visible.items():
            if key in result.labelled or key not in self._tracks:
                # All is forgotten at a correction: what was followed until then may have been the wrong thing.
                self._tracks[key], self._banks[key] = Track.start(region, self._time), MemoryBank()
            elif key in result.doubtful:
                self._tracks[key] = glimpsed(self._tracks[key], box_of(region))
                continue
            else:
                self._tracks[key] = confirmed(self._tracks[key], region)
            found[key] = box_of(region)
        if found:
            self._memorise(found, search_margin(len(visible), few=self._few))
        return result.mask * np.isin(result.mask, list(found))

    def _memorise(self, found: dict[int, Box], margin: float) -> None:
        tracks, view, device = {key: self._tracks[key] for key in found}, self._view, self._compute.device
        if view is None or not all(map(view.holds, found.values())):
            view = choose_view(self._size, [track.box for track in tracks.values()], [0] * len(tracks), few=self._few)
        features = self._encode(view)
        windows = {
            key: view.around(track.box, margin + (MEMORY_MARGIN if self._banks[key].memories else LABEL_MARGIN))
            for key, track in tracks.items()
        }
        for keys in batches(windows):
            crops = features.crop([windows[key] for key in keys])
            masks = torch.stack([to_network(self._result.mask, key, windows[key]) for key in keys]).to(device)
            for row, (key, cells) in enumerate(zip(keys, memorise(self._model, crops, masks), strict=True)):
                bank, pointer = self._banks[key], self._result.pointers.get(key)
                if pointer is None or not bank.memories:  # The mask was given, so the decoder has yet to see it.
                    (read,) = decode(self._model, features, [windows[key]], crops[row, None], masks=masks[row, None])
                    pointer = read.pointers[read.quality.argmax()].clone()
                offsets = cell_offsets(windows[key], tracks[key].box, device)
                bank.remember(Memory(self._time, cells.clone(), offsets), pointer, few=self._few)
