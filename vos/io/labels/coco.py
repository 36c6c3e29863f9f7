"""COCO JSON: polygons, run-length masks, boxes and keypoints."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vos.io.labels.drawn import DrawnLabels, Tool, drawn_on, stated_size
from vos.io.labels.patch import decode_columns
from vos.io.labels.shapes import Shape, as_name, coordinates, id_in, rectangle
from vos.io.labels.text import parsing

NAME, RESULTS_NAME = "COCO", "COCO results"


def recognise(document: Any) -> bool:
    if isinstance(document, list):  # A detector's results.
        return any(isinstance(e, dict) and "image_id" in e and {"bbox", "segmentation"} & set(e) for e in document[:1])
    return isinstance(document, dict) and "images" in document and bool({"annotations", "categories"} & document.keys())


def read(document: Any, source: Path) -> list[DrawnLabels]:
    if isinstance(document, list):
        named = {as_name(entry["image_id"]): entry.get("file_name") for entry in document}
        pictures = [{"id": key, "file_name": name or key} for key, name in named.items()]
        found = read({"images": pictures, "annotations": document}, source)
        return [replace(labels, format=RESULTS_NAME) for labels in found]
    classes = {as_name(entry["id"]): str(entry["name"] or "") for entry in document.get("categories") or ()}
    images = {as_name(image["id"]): image for image in document["images"]}
    if len(images) < len(document["images"]):
        raise ValueError("two images have the same id")
    sizes = {key: stated_size(image.get("height"), image.get("width")) for key, image in images.items()}
    shapes: dict[str, list[Shape]] = {key: [] for key in images}
    for number, annotation in enumerate(document["annotations"]):
        with parsing(source, NAME, f"annotation {number + 1}"):
            key, category = as_name(annotation["image_id"]), as_name(annotation.get("category_id", ""))
            if key not in images:
                raise ValueError(f"there is no image with id {key}")
            fields = {**(annotation.get("attributes") or {}), **annotation}
            shape = partial(Shape, label=classes.get(category, category), id=id_in(fields), group=str(number))
            shape = partial(
                shape, score=float(annotation.get("score", 1)), interpolated=fields.get("keyframe") is False
            )
            outline = annotation.get("segmentation")
            if isinstance(outline, dict) and outline:
                size = stated_size(*outline["size"])
                sizes[key] = sizes[key] or size
                if size is None or size != sizes[key]:
                    raise ValueError("its mask is not the size of its image")
                shapes[key].append(
                    shape("bitmap", coordinates([]), decode=partial(decode_columns, outline["counts"], size))
                )
            else:
                shapes[key] += _vector_shapes(annotation, shape)
    picture = partial(drawn_on, source=source, format=NAME, classes=tuple(classes.values()), tool=_tool(document))
    picture = partial(picture, reviewed="videos" in document)  # A tracking set labels every frame that it lists.
    return [picture(image["file_name"] or "", shapes=shapes[key], size=sizes[key]) for key, image in images.items()]


def _tool(document: Any) -> Tool | None:
    if isinstance(info := document.get("info"), dict) and info.get("contributor") == "Label Studio":
        return "Label Studio"
    return "COCO Annotator" if all({"dataset_id", "path"} <= image.keys() for image in document["images"]) else None


def _vector_shapes(annotation: dict[str, Any], shape: partial[Shape]) -> list[Shape]:
    outline = annotation.get("segmentation") or []
    rings = [outline] if outline and not isinstance(outline[0], list) else outline
    if polygons := [shape("polygon", xy) for xy in map(coordinates, rings) if len(xy) > 2]:
        return polygons
    keypoints = annotation.get("keypoints") or []
    points = [keypoints[start : start + 2] for start in range(0, len(keypoints), 3) if keypoints[start + 2]]
    if points and not annotation.get("bbox"):
        return [shape("point", coordinates(point)) for point in points]
    x, y, width, height = map(float, annotation["bbox"])
    if width or height:
        return [shape("box", rectangle([x, y, x + width, y + height]))]
    return [shape("point", coordinates(points[0] if points else [x, y]))]
