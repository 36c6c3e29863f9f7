"""CVAT XML 1.1, for images and for video tracks."""

from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from vos.core.errors import VosError
from vos.io.images import IMAGE_SUFFIXES, list_files
from vos.io.labels.drawn import DrawnLabels, drawn_on, stated_size
from vos.io.labels.names import subfolder
from vos.io.labels.patch import Patch
from vos.io.labels.runs import decode_runs
from vos.io.labels.shapes import Shape, coordinates, ellipse, id_in, rectangle, whole
from vos.io.labels.text import parsing

NAME = "CVAT XML"


def parse_xml(text: str) -> Element:
    """Tags and attribute names come out in lower case, without a namespace. Entities are refused."""
    root = fromstring(text.lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {name.lower(): value.strip() for name, value in element.attrib.items()}
    return root


def recognise(root: Element) -> bool:
    return root.tag == "annotations"


def read(root: Element, source: Path) -> list[DrawnLabels]:
    video = Path(_meta(root, "source").replace("\\", "/")).stem
    classes = tuple((name.text or "").strip() for name in root.iterfind("meta//label/name"))
    picture = partial(drawn_on, source=source, format=NAME, classes=classes, folders=(video,) if video else ())
    found = []
    for image in root.iterfind("image"):
        with parsing(source, NAME, repr(image.get("name"))):
            shapes = [shape for element in image for shape in _shapes(element, element.get("label", ""), None)]
            size = stated_size(image.get("height"), image.get("width"))
            found.append(picture(image.attrib["name"], shapes=shapes, size=size))
    if frames := _tracks(root, source):
        size = stated_size(_meta(root, "original_size/height"), _meta(root, "original_size/width"))
        if _meta(root, "mode").lower() == "annotation":
            names = _task_pictures(root, source)
            return found + [picture(names[frame], shapes=shapes) for frame, shapes in frames.items()]
        found += [picture(f"{frame:05d}", shapes=shapes, size=size, frame=frame) for frame, shapes in frames.items()]
    return found


def _meta(root: Element, path: str) -> str:
    return root.findtext(f"meta//{path}", "").strip()


def _tracks(root: Element, source: Path) -> dict[int, list[Shape]]:
    if len({track.get("task_id") for track in root.iterfind("track")}) > 1:
        raise VosError("holds the tracks of several videos", "Export each task by itself.", path=source)
    frames: dict[int, list[Shape]] = {}
    for track in root.iterfind("track"):
        with parsing(source, NAME, f"track {track.get('id')}"):
            object_id = whole(track.attrib["id"]) + 1  # CVAT counts from 0, which is our background.
            for element in track:
                if "frame" in element.attrib and element.get("outside", "0").lower() not in ("1", "true"):
                    shapes = _shapes(element, track.get("label", ""), object_id)
                    frames.setdefault(whole(element.attrib["frame"]), []).extend(shapes)
    return dict(sorted(frames.items()))


def _task_pictures(root: Element, source: Path) -> list[str]:
    """In a task made of pictures, a track's frame 1 is the second picture, and not the video's second frame."""
    for folder in (subfolder(source.parent, "images"), source.parent, subfolder(source.parent, source.stem)):
        pictures = list_files(folder, IMAGE_SUFFIXES) if folder.is_dir() else []
        if pictures and len(pictures) == whole(_meta(root, "size") or len(pictures)):
            return [picture.relative_to(source.parent).as_posix() for picture in pictures]
    remedy = "Put it beside exactly those pictures, or export it as 'CVAT for images'."
    raise VosError("numbers the pictures of its task, but does not name them", remedy, path=source)


def _shapes(element: Element, label: str, track: int | None) -> list[Shape]:
    at = element.attrib
    attributes = {child.get("name", "").lower(): (child.text or "").strip() for child in element.iterfind("attribute")}
    group, layer = whole(at.get("group_id") or 0) or None, whole(at.get("z_order") or 0)
    shape = partial(Shape, label=label, id=track or id_in(attributes), group=group, layer=layer)
    degrees = float(at.get("rotation") or 0)
    match element.tag:
        case "box":
            return [shape("box", rectangle([at["xtl"], at["ytl"], at["xbr"], at["ybr"]], degrees))]
        case "ellipse":
            return [shape("polygon", ellipse([at["cx"], at["cy"]], [at["rx"], at["ry"]], degrees))]
        case "mask":
            box = [whole(at[name]) for name in ("top", "left", "height", "width")]
            return [shape("bitmap", coordinates([]), decode=partial(_decode, at["rle"], *box))]
        case "polygon" | "polyline" | "points":
            xy = coordinates(at["points"].replace(";", " ").replace(",", " ").split())
            if element.tag == "points":
                return [shape("point", point[None], group=None) for point in xy]
            return [shape("polygon" if element.tag == "polygon" else "line", xy)]
        case "tag" | "attribute":
            return []
    raise ValueError(f"a <{element.tag}> is not an outline, a box or a point")


def _decode(runs: str, top: int, left: int, height: int, width: int) -> Patch:
    patch = decode_runs([int(run) for run in runs.split(",")], height, width)
    return Patch(top + patch.top, left + patch.left, patch.pixels)
