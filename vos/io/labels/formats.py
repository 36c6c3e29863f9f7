"""Tells the text formats apart by their content."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from vos.io.labels import coco, cvat, labelme, mot, points_csv, points_json, supervisely, via, voc, yolo
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.table import find_table
from vos.io.labels.text import parse_json, parse_xml, parsing, read_text
from vos.io.labels.yolo_config import find_config

FORMATS = "PNG masks, COCO, YOLO, MOT, LabelMe, VIA, CVAT, Pascal VOC, Supervisely, or x,y points in CSV or JSON"


class TextReader:
    """Reads a folder's YOLO settings once, however many label files it holds."""

    def __init__(self) -> None:
        self._yolo_config = cache(find_config)

    def read(self, path: Path) -> Sequence[DrawnLabels] | None:
        """The labels in a text file, or None if it is something else."""
        text = read_text(path)
        start, suffix = text.lstrip()[:1], path.suffix.lower()
        if start in ("{", "[") or suffix == ".json":
            with parsing(path, "JSON"):
                document = parse_json(text)
            for form in (coco, labelme, supervisely, via, points_json):
                with parsing(path, form.NAME):
                    if isinstance(document, dict | list) and form.recognise(document):
                        return form.read(document, path)
            return None
        if start == "<" or suffix == ".xml":
            with parsing(path, "XML"):
                root = parse_xml(text)
            dialect = voc if voc.recognise(root) else cvat
            with parsing(path, dialect.NAME):
                return dialect.read(root, path) if dialect.recognise(root) else None
        with parsing(path, mot.NAME):
            if mot.recognise(text):
                return mot.read(text, path)
        # A table's header may stand above rows that look like YOLO's, but nothing else need be searched for one.
        if not (start.isdecimal() and suffix == ".txt" and yolo.recognise(text)):
            for tabular in (via, points_csv):
                with parsing(path, tabular.NAME):
                    if table := find_table(text, tabular.is_header):
                        return tabular.read_table(table, path)
        with parsing(path, yolo.NAME):
            if suffix not in (".csv", ".tsv") and yolo.recognise(text):
                return yolo.read(text, path, self._yolo_config(path.parent))
        with parsing(path, points_csv.NAME):
            table = points_csv.bare_table(text)
            return points_csv.read_table(table, path) if table else None
