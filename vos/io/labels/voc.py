"""Pascal VOC XML: boxes, and Roboflow's polygons. Corners are edges, as labelling tools write them."""

from pathlib import Path
from xml.etree.ElementTree import Element

from vos.io.labels.drawn import DrawnLabels, drawn_on, stated_size
from vos.io.labels.shapes import Shape, coordinates, id_in, rectangle

NAME = "Pascal VOC"


def recognise(root: Element) -> bool:
    return root.tag == "annotation" and any(child.tag in ("filename", "object") for child in root)


def read(root: Element, source: Path) -> list[DrawnLabels]:
    size = stated_size(root.findtext("size/height"), root.findtext("size/width"))
    return [drawn_on(root.findtext("filename") or None, source, NAME, map(_shape, root.iterfind("object")), size=size)]


def _shape(entry: Element) -> Shape:
    fields = {each.findtext("name", "").lower(): each.findtext("value") for each in entry.iter("attribute")}
    label, track, is_copy = entry.findtext("name", "").strip(), id_in(fields), fields.get("keyframe") == "False"
    if ring := [number.text or "" for number in entry.iterfind("polygon//*") if not len(number)]:
        return Shape("polygon", coordinates(ring), label, track, interpolated=is_copy)
    box = {edge.tag: edge.text or "" for edge in entry.iterfind("bndbox/*")}
    corners = rectangle([box["xmin"], box["ymin"], box["xmax"], box["ymax"]])
    return Shape("box", corners, label, track, interpolated=is_copy)
