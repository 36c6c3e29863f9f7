"""The `sam2` preset's tracker."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from vos.core.errors import VosError
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Frame, Mask, Prediction
from vos.nn.device import Compute, changing_shapes
from vos.propagate.sam2.checkpoint import DEFAULT, load_checkpoint
from vos.propagate.sam2.claims import Claim, share_out
from vos.propagate.sam2.decoder import decode, to_network, to_pixels
from vos.propagate.sam2.encoder import Features, encode
from vos.propagate.sam2.memory import Memory, attend, cell_offsets, memorise
from vos.propagate.sam2.result import Result
from vos.propagate.sam2.track import Track
from vos.propagate.sam2.windows import (
    FEW,
    LABEL_MARGIN,
    MEMORY_MARGIN,
    Box,
    Window,
    batches,
    choose_view,
    search_margin,
)
from vos.vision.motion import FLOW_PIXELS, Motion

FORMAT = 1
OWN_FLOW_PIXELS = 1500
"""On less of an object than this, the flow is as likely that of the leaf beside it."""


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
        if self._tracks:
            self._follow(Motion(self._frame, frame), found)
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

    def state_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "time": self._time,
            "frame": torch.tensor(self._frame),  # Its features are larger, and can be made again.
            "view": self._view and tuple(self._view),
            "result": self._result.state_dict(),
            "tracks": {key: track.state_dict() for key, track in self._tracks.items()},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["format"] != FORMAT:
            raise VosError("the tracker's state is from another release", "Start again with --overwrite.")
        self._begin(state["time"], state["frame"].numpy())
        self._view = state["view"] and Window(*state["view"])
        self._result = Result.from_state(state["result"], self._compute)
        self._tracks = {key: Track.from_state(track, self._compute) for key, track in state["tracks"].items()}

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
        roams = {key: track.roam(time, size) * self._few for key, track in self._tracks.items()}
        due = {key: track for key, track in self._tracks.items() if track.is_due(time, size, roams[key])}
        if not due:
            return
        slacks = {key: track.drift(time, size) + roams[key] for key, track in due.items()}
        view = choose_view(size, [track.box for track in due.values()], list(slacks.values()), few=self._few)
        features = self._encode(view)
        margin = search_margin(len(due), few=self._few)
        windows = {key: view.around(track.box, margin, slacks[key]) for key, track in due.items()}
        claims, pointers = [], {}
        for keys in batches(windows):
            batch = [windows[key] for key in keys]
            offsets = torch.stack([cell_offsets(windows[key], due[key].box, self._compute.device) for key in keys])
            recalls = [due[key].recall(time) for key in keys]
            conditioned = attend(self._model, features.crop(batch), offsets, recalls, view.cell)
            for key, found in zip(keys, decode(self._model, features, batch, conditioned), strict=True):
                best, track = found.quality.argmax(), due[key]
                logits, pointers[key] = to_pixels(found.logits[best], windows[key], size), found.pointers[best].clone()
                expected = track.box, track.drift(time, size), roams[key]
                claims.append(Claim(key, windows[key], logits, float(found.quality[best]), found.presence, *expected))
        confidence = {claim.id: claim.quality * float(expit(claim.presence)) for claim in claims}
        self._result = Result(*share_out(claims, size), confidence=confidence, pointers=pointers)

    def _commit(self) -> dict[int, Box]:
        """Learn from the latest frame's result. Returns the boxes of the masks that were beyond doubt."""
        found, visible = {}, self._result.boxes()
        for key, box in visible.items():
            if key in self._result.labelled or key not in self._tracks:
                # All is forgotten at a correction: what was followed until then may have been the wrong thing.
                self._tracks[key] = Track(box, self._time)
            elif key in self._result.doubtful:
                self._tracks[key].glimpse(box)
                continue
            else:
                self._tracks[key].see(box, self._time)
            found[key] = box
        if found:
            self._memorise(found, search_margin(len(visible), few=self._few))
        return found

    def _memorise(self, found: dict[int, Box], margin: float) -> None:
        tracks, view, device = {key: self._tracks[key] for key in found}, self._view, self._compute.device
        if view is None or not all(map(view.holds, found.values())):
            view = choose_view(self._size, [track.box for track in tracks.values()], [0] * len(tracks), few=self._few)
        features = self._encode(view)
        windows = {
            key: view.around(track.box, margin + (MEMORY_MARGIN if track.memories else LABEL_MARGIN))
            for key, track in tracks.items()
        }
        for keys in batches(windows):
            crops = features.crop([windows[key] for key in keys])
            masks = torch.stack([to_network(self._result.mask, key, windows[key]) for key in keys]).to(device)
            for row, (key, cells) in enumerate(zip(keys, memorise(self._model, crops, masks), strict=True)):
                track, pointer = tracks[key], self._result.pointers.get(key)
                if pointer is None or not track.memories:  # The mask was given, so the decoder has yet to see it.
                    (read,) = decode(self._model, features, [windows[key]], crops[row, None], masks=masks[row, None])
                    pointer = read.pointers[read.quality.argmax()].clone()
                track.remember(
                    Memory(self._time, cells.clone(), cell_offsets(windows[key], track.box, device)),
                    pointer,
                    few=self._few,
                )

    def _follow(self, motion: Motion, found: dict[int, Box]) -> None:
        """Move each object's box to where it should be in the next frame."""
        mask = self._result.mask
        for key, track in self._tracks.items():
            shift = scene = motion.around(track.box[None])[0]
            if key in found:
                left, top, right, bottom = found[key].astype(int)
                points = np.argwhere(mask[top:bottom, left:right] == key)[:, ::-1] + found[key][:2]
                if len(points) > OWN_FLOW_PIXELS * max(1, mask.size / FLOW_PIXELS):
                    shift = np.median(motion.at(points), axis=0)
            track.move(shift, scene)
