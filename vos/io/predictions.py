"""A video's predictions on disk: one mask a frame, with each object's confidence in the PNG's notes."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from vos.core.types import Prediction
from vos.io.masks import read_mask, read_notes, write_mask


class PredictionFolder:
    """`folder/<frame name>.png` for each frame, addressed by position."""

    def __init__(self, folder: Path, frame_names: Sequence[str]) -> None:
        self.paths = [folder / f"{name}.png" for name in frame_names]

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Prediction]:
        return map(self.load, range(len(self)))

    def missing(self) -> set[int]:
        return {index for index, path in enumerate(self.paths) if not path.exists()}

    def rewind(self, pending: Collection[int]) -> None:
        """Called with the frames that will be tracked next. A no-op here, since a written mask is final."""

    def save(self, prediction: Prediction) -> None:
        confidence = {int(key): round(float(value), 3) for key, value in prediction.confidence.items()}
        notes = {"confidence": confidence} | ({"classes": prediction.classes} if prediction.classes else {})
        write_mask(self.paths[prediction.index], prediction.mask, notes={k: json.dumps(v) for k, v in notes.items()})

    def load(self, index: int) -> Prediction:
        notes = read_notes(self.paths[index])
        confidence, classes = (
            {int(key): value for key, value in json.loads(notes.get(name, "{}")).items()}
            for name in ("confidence", "classes")
        )
        return Prediction(read_mask(self.paths[index]), confidence, index=index, classes=classes)
