"""Another detector's detections, from MOT text, COCO results, YOLO text or masks."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from vos.core.errors import VosError
from vos.core.types import Detections, PathArg
from vos.io.dataset import labels_for
from vos.io.images import list_entries
from vos.io.labels import ImageLabels
from vos.io.labels.names import fold
from vos.io.video import Video

MOT_FILE = "det/det.txt"


def read_detections(path: PathArg, video: Video) -> Mapping[int, Detections]:
    """The detections in a file or folder, by frame position from 0. A frame that is absent has none.

    Nothing is thresholded, and a score is 1 where the file has none. Masks are read when their frame is asked for.

        found = read_detections("row7.det.txt", video)
        boxes = found[0].boxes if 0 in found else []
    """
    path = mot_detections(Path(path).expanduser())
    path = beside if (beside := path / f"{video.name}.det.txt").is_file() else path
    is_empty = path.is_file() and path.stat().st_size < 100 and not path.read_bytes().strip(b"[] \r\n\xef\xbb\xbf")
    return _Frames({} if is_empty else labels_for(video, path), video.size)


def mot_detections(path: Path) -> Path:
    """The detections of a MOTChallenge folder. Any other path is returned as it is."""
    return path / MOT_FILE if (path / MOT_FILE).is_file() else path


def find_detections(folder: PathArg, sequence_name: str) -> Path:
    """One video's detections among several's: NAME.det.txt, NAME/det/det.txt, NAME.txt, NAME.json or NAME/."""
    entries = {fold(entry.name): entry for entry in list_entries(folder)}
    for suffix, inner in ((".det.txt", ""), ("", MOT_FILE), (".txt", ""), (".json", ""), ("", "")):
        if (entry := entries.get(fold(sequence_name) + suffix)) and (entry / inner).exists():
            return entry / inner
    remedy = f"Add {sequence_name}.txt, {sequence_name}.json or a folder {sequence_name}."
    raise VosError(f"holds no detections for '{sequence_name}'", remedy, path=folder)


class _Frames(Mapping[int, Detections]):
    def __init__(self, labels: Mapping[int, ImageLabels], size: tuple[int, int]) -> None:
        self._labels, self._size = labels, size

    def __getitem__(self, position: int) -> Detections:
        labels = self._labels[position]
        ids, boxes, classes, scores = labels.object_boxes(self._size, instances=True)
        if not (ids and labels.has_outlines):
            return Detections(boxes, scores, classes)
        numbers = np.zeros(2**16, np.uint16)
        numbers[ids] = np.arange(1, len(ids) + 1)
        return Detections(boxes, scores, classes, numbers[labels.mask(self._size, instances=True)])

    def __contains__(self, position: object) -> bool:
        return position in self._labels

    def __iter__(self) -> Iterator[int]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)
