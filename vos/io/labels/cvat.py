"""CVAT XML 1.1, for images and for video tracks, of a job, a task or a project."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from vos.core.errors import VosError
from vos.io.images import IMAGE_SUFFIXES, list_files
from vos.io.labels.drawn import DrawnLabels, drawn_on, stated_size
from vos.io.labels.names import subfolder
from vos.io.labels.patch import Patch, decode_runs
from vos.io.labels.shapes import Shape, coordinates, ellipse, id_in, parse_int, rectangle, skip_shape
from vos.io.labels.text import MAX_COORDINATE, parsing

NAME = "CVAT XML"


class _Task(NamedTuple):
    meta: Element
    frames: range
    offset: int
    """The number of its first frame in a project, which numbers each subset's frames across tasks."""

    def text(self, path: str) -> str:
        return self.meta.findtext(f".//{path}", "").strip()


def recognise(root: Element) -> bool:
    return root.tag == "annotations"


def read(root: Element, source: Path) -> list[DrawnLabels]:
    classes = tuple((name.text or "").strip() for name in root.iterfind("meta//label/name"))
    found, tasks = [], dict(_tasks(root))
    for key, task in tasks.items():
        own = [element for element in root if len(tasks) == 1 or element.get("task_id") == key]
        names = (task.text("subset"), task.meta.findtext("name", ""), task.text("source").replace("\\", "/"))
        folders = tuple(Path(name).name for name in names if name)
        picture = partial(drawn_on, source=source, format=NAME, classes=classes, folders=folders)
        for image in (element for element in own if element.tag == "image"):
            with parsing(source, NAME, repr(image.get("name"))):
                shapes = [shape for element in image for shape in _shapes(element, element, source)]
                size, tagged = stated_size(image.get("height"), image.get("width")), image.find("tag") is not None
                frame = parse_int(image.attrib["id"]) - task.offset if task.text("mode") == "interpolation" else None
                found.append(picture(image.attrib["name"], shapes=shapes, size=size, frame=frame, reviewed=tagged))
        frames = _tracks([element for element in own if element.tag == "track"], task, source)
        if frames and task.text("mode").lower() == "annotation":
            pictures = _task_pictures(task, source)
            found += [picture(pictures[at], shapes=shapes, reviewed=True) for at, shapes in frames.items()]
        else:
            size = stated_size(task.text("original_size/height"), task.text("original_size/width"))
            found += [picture(f"{at:05d}", shapes=frames[at], size=size, frame=at, reviewed=True) for at in frames]
    return found


def _tasks(root: Element) -> Iterator[tuple[str, _Task]]:
    metas = root.findall("meta//tasks/task") or root.findall("meta") or [Element("meta")]
    if len({track.get("task_id") for track in root.iterfind("track")}) > len(metas):
        raise ValueError("it holds the tracks of tasks that it does not describe")
    offsets: Counter[str] = Counter()
    for meta in metas:
        text = _Task(meta, range(0), 0).text
        start, step = parse_int(text("start_frame") or 0), parse_int(text("frame_filter").removeprefix("step=") or 1)
        frames = range(start, start + step * parse_int(text("size") or 0), step)[:MAX_COORDINATE]
        yield text("id"), _Task(meta, frames, offsets[text("subset")])
        offsets[text("subset")] += frames.stop


def _tracks(tracks: list[Element], task: _Task, source: Path) -> dict[int, list[Shape]]:
    """The shapes by frame. Frames after a track's end, with no other track visible, are listed as empty."""
    shown: dict[int, dict[int, list[Shape]]] = defaultdict(dict)
    for track in tracks:
        with parsing(source, NAME, f"track {track.get('id')}"):
            for element in track.iterfind("*[@frame]"):
                is_outside = element.get("outside", "0").lower() in ("1", "true")
                if shapes := [] if is_outside else _shapes(element, track, source):
                    shown[parse_int(track.attrib["id"])][parse_int(element.attrib["frame"]) - task.offset] = shapes
    firsts = {number: frames[min(frames)][0] for number, frames in shown.items()}
    stated = {number: shape.id for number, shape in firsts.items() if any(each.id for each in firsts.values())}
    groups = Counter(group for group, _ in {(firsts[number].group, at) for number in shown for at in shown[number]})
    taken = {*stated.values(), *groups}
    free = count(max([*shown, *(number for number in taken if isinstance(number, int))], default=0) + 2)
    frames: dict[int, list[Shape]] = defaultdict(list)
    ends = set()
    for number, own in shown.items():
        object_id, group = stated.get(number), firsts[number].group
        # CVAT exports each lone shape as a track of one frame, whose number says nothing of other frames.
        if object_id is None and isinstance(group, int) and groups[group] > 1:
            object_id = group
        elif object_id is None and len(own) > 1:
            object_id = next(free) if number + 1 in taken else number + 1  # CVAT counts from 0, our background.
        for at, shapes in own.items():
            frames[at] += [replace(shape, id=object_id) for shape in shapes]
        ends |= set(own) if len(own) > 1 else set()
    for at in task.frames:
        if at not in frames and at - task.frames.step in ends:
            frames[at] = []
            ends.add(at)
    return dict(sorted(frames.items()))


def _task_pictures(task: _Task, source: Path) -> dict[int, str]:
    """In a task made of pictures, tracks number them in the order of their names as text: `10` before `2`."""
    images = subfolder(source.parent, "images")
    for folder in (subfolder(images, task.text("subset")), images, source.parent, source.with_suffix("")):
        files = list_files(folder, IMAGE_SUFFIXES) if folder.is_dir() else []
        names = sorted(file.relative_to(source.parent).as_posix() for file in files)
        if names and len(names) == len(task.frames):
            return dict(zip(task.frames, names, strict=True))
        if names and len(names) >= task.frames.stop and (task.meta.find("job") is not None or not task.frames):
            return dict(enumerate(names))  # One job, beside all of its task's pictures.
    remedy = "Put it beside exactly those pictures, or export it as 'CVAT for images'."
    raise VosError("numbers the pictures of its task, but does not name them", remedy, path=source)


def _shapes(element: Element, owner: Element, source: Path) -> list[Shape]:
    """`owner` is the shape's track, or else the shape itself."""
    at = owner.attrib | element.attrib
    attributes = {child.get("name", "").lower(): (child.text or "").strip() for child in element.iterfind("attribute")}
    group, layer, is_copy = (
        parse_int(at.get("group_id") or 0) or None,
        parse_int(at.get("z_order") or 0),
        at.get("keyframe") == "0",
    )
    shape = partial(
        Shape, label=at.get("label", ""), id=id_in(attributes), group=group, layer=layer, interpolated=is_copy
    )
    degrees = float(at.get("rotation") or 0)
    match element.tag:
        case "box":
            return [shape("box", rectangle([at["xtl"], at["ytl"], at["xbr"], at["ybr"]], degrees))]
        case "ellipse":
            return [shape("polygon", ellipse([at["cx"], at["cy"]], [at["rx"], at["ry"]], degrees))]
        case "mask":
            box = [parse_int(at[name]) for name in ("top", "left", "height", "width")]
            return [shape("bitmap", coordinates([]), decode=partial(_decode, at["rle"], *box))]
        case "polygon" | "polyline" | "points":
            xy = coordinates(at["points"].replace(";", " ").replace(",", " ").split())
            if element.tag == "points":
                return [shape("point", point[None], group=None) for point in xy]
            return [shape("polygon" if element.tag == "polygon" else "line", xy)]
        case "tag" | "attribute":
            return []
    return skip_shape(element.tag, source)


def _decode(runs: str, top: int, left: int, height: int, width: int) -> Patch:
    patch = decode_runs([int(run) for run in runs.split(",")], height, width)
    return Patch(top + patch.top, left + patch.left, patch.pixels)
