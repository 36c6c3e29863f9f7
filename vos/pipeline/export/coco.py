"""One COCO file, with the scores that `COCOeval` needs and the ids of videos and tracks."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from pycocotools import mask as coco_masks

from vos.core.errors import VosError
from vos.core.types import Progress
from vos.eval.outputs import Results
from vos.io.labels.names import fold, listed
from vos.io.labels.text import parsing, read_text
from vos.pipeline.export.frames import ExportedFrame, class_names, encode_objects, read_frames

FORMAT = 1


class _Truth:
    """A COCO file's own ids. `COCOeval` pairs pictures and classes by id alone."""

    def __init__(self, path: Path, sequences: Sequence[Results]) -> None:
        self.path = path
        with parsing(path, "COCO"):
            document = json.loads(read_text(path))
            self.categories = {str(each["name"]): int(each["id"]) for each in document["categories"]}
            files = [(PureWindowsPath(fold(each["file_name"])), each["id"]) for each in document["images"]]
        self._by_folder = any(file.parent.name == fold(each.name) for file, _ in files for each in sequences)
        self._images: dict[tuple[str, str], list[Any]] = {}
        for file, number in files:
            self._images.setdefault((file.parent.name * self._by_folder, file.stem), []).append(number)
        self._used: set[Any] = set()

    def image_id(self, sequence: str, frame: str) -> Any:
        """None for a picture that the file does not have."""
        number, *others = self._images.get((fold(sequence) * self._by_folder, fold(frame)), [None])
        if others or number in self._used:
            remedy = "Start its file names with the sequence's folder, or export one sequence."
            raise VosError(f"does not say which sequence's '{frame}' it labels", remedy, path=self.path)
        self._used |= {number} - {None}
        return number

    def category_ids(self, names: Sequence[str]) -> dict[str, Any]:
        if len(names) == len(self.categories) == 1:
            return dict(zip(names, self.categories.values(), strict=True))
        known = {fold(name): number for name, number in self.categories.items()}
        if unknown := [name for name in names if fold(name) not in known]:
            remedy = f"It has {listed(self.categories)}. --category names the objects that have no class."
            raise VosError(f"has no category {listed(unknown)}", remedy, path=self.path)
        return {name: known[fold(name)] for name in names}


def coco_text(
    sequences: Sequence[Results], category: str, suffix: str, truth_file: Path | None, boxes: bool, progress: Progress
) -> Iterator[str]:
    """The JSON text, in pieces. With `truth_file`, only that COCO file's pictures are written, under its ids."""
    truth, names = truth_file and _Truth(truth_file, sequences), class_names(sequences, category)
    categories = truth.category_ids(names) if truth else {name: number for number, name in enumerate(names, 1)}
    videos = [{"id": number, "name": sequence.name} for number, sequence in enumerate(sequences, 1)]
    info = {"description": "Exported by citrus-vos", "version": str(FORMAT)}
    # The annotations come before the images, whose sizes are known only once their masks are read.
    yield json.dumps({"info": info, "licenses": [], "videos": videos}).removesuffix("}") + ', "annotations": ['
    images: list[dict[str, Any]] = []
    count = 0
    for video_id, sequence in enumerate(sequences, 1):
        for frame in read_frames(sequence, progress, boxes=boxes):
            image_id = truth.image_id(sequence.name, frame.objects.name) if truth else len(images) + 1
            if image_id is None:
                continue
            place = {"file_name": f"{sequence.name}/{frame.objects.name}{suffix}", "video_id": video_id}
            size = {"height": frame.size[0], "width": frame.size[1]}
            images.append({"id": image_id, **place, "frame_id": frame.position, **size})
            for name, fields in _annotations(frame, sequence.is_tracked):
                count += 1
                category_id = categories.setdefault(name or category, max(categories.values()) + 1)
                entry = {"id": count, "image_id": image_id, "category_id": category_id, **fields}
                yield "," * (count > 1) + "\n" + json.dumps(entry)
    if truth and not images:
        raise VosError(
            "has none of the results' pictures", "Give the COCO file that labels these frames.", path=truth_file
        )
    kinds = [{"id": number, "name": name} for name, number in categories.items()]
    yield f'\n], "categories": {json.dumps(kinds)}, "images": {json.dumps(images)}}}\n'


def _annotations(frame: ExportedFrame, is_tracked: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    runs = {} if frame.mask is None else encode_objects(frame.mask)
    for number, (left, top, right, bottom), name, score in frame.objects.rows():
        box = [round(value, 6) for value in (left, top, right - left, bottom - top)]
        fields = {"iscrowd": 0, "score": score, "bbox": box, "area": round(box[2] * box[3], 6)}
        if is_tracked:
            fields["track_id"] = number
        if runs:
            fields |= {"area": int(coco_masks.area(runs[number])), "segmentation": runs[number]}
        yield name, fields
