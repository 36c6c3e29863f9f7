"""The counted fruit, the edits to them, and the grower's report."""

from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt
from starlette.responses import FileResponse, Response

from vos.app.api import Call, route
from vos.app.video_routes import OnScreen
from vos.app.workspace import NotFound
from vos.core.errors import VosError
from vos.io.output import STATE
from vos.pipeline.marking import Coordinate, outline_at
from vos.pipeline.review import Review
from vos.pipeline.summary import counted_videos, read_counts
from vos.report.edits import Edit

_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox allow-modals allow-downloads"


class _Change(OnScreen):
    action: Literal["delete", "merge", "split", "add", "undo", "redo"]
    revision: Annotated[str, Field(min_length=1)]
    id: int = 0
    other: int = 0
    frame: NonNegativeInt = 0
    points: tuple[tuple[Coordinate, Coordinate], ...] = ()
    class_name: str | None = None
    edit: Edit | None = None


class _Report(BaseModel):
    hand_counts: dict[str, NonNegativeInt] = {}
    mm_per_pixel: Annotated[FiniteFloat, Field(ge=0)] = 0


def _review(call: Call) -> Review:
    return call.workspace.review(call.path["video"], call.path["result"])


def fruit(call: Call) -> dict[str, Any]:
    review = _review(call)
    return {
        "revision": review.revision,
        "classes": review.classes,
        "fruit": list(map(vars, review.fruit())),
        "edits": [{"status": outcome.status, "text": outcome.text} for outcome in review.outcomes],
    }


def crop(call: Call) -> Response:
    headers = {"Cache-Control": "private, max-age=3600"}  # The URL holds the frame and box, so it changes with them.
    return Response(_review(call).crop(call.path["id"]), media_type="image/jpeg", headers=headers)


def change(call: Call) -> dict[str, Any]:
    review, asked = _review(call), call.read(_Change)
    output = call.workspace.result(call.path["video"], call.path["result"]).output
    call.workspace.check_results(output.root, output.name)
    if asked.action == "undo":
        undone = review.undo(revision=asked.revision)
        return fruit(call) | {"undone": undone.model_dump(by_alias=True)}
    if asked.action == "delete":
        outcome = review.delete(asked.id, revision=asked.revision)
    elif asked.action == "merge":
        outcome = review.merge(asked.id, asked.other, revision=asked.revision)
    elif asked.action == "split":
        outcome = review.split(asked.id, asked.frame, revision=asked.revision)
    elif asked.action == "redo" and asked.edit:
        outcome = review.apply(asked.edit, revision=asked.revision)
    else:
        box, corners = _outline(call, asked)
        outcome = review.add(asked.frame, box, outline=corners, class_name=asked.class_name, revision=asked.revision)
    return fruit(call) | {"id": outcome.id, "text": outcome.text}


def _outline(call: Call, asked: _Change) -> tuple[list[float], list[list[float]]]:
    video = call.workspace.open(call.path["video"]).video
    if asked.frame >= len(video):
        raise NotFound("frame")
    pixels = outline_at(call.workspace.outline(call.path["video"], asked.frame, asked.view), asked.points, video.size)
    contours, _ = cv2.findContours(pixels.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if len(corners := max(contours, key=cv2.contourArea, default=np.empty((0, 2))).reshape(-1, 2)) < 3:
        raise VosError("nothing was found there", "Drag a box round the fruit.")
    return [*corners.min(0).tolist(), *(corners.max(0) + 1).tolist()], corners.tolist()


def make_report(call: Call) -> dict[str, Any]:
    from vos.pipeline.report import write_report

    asked, (root, videos) = call.read(_Report), _reported(call)
    write_report(root, hand_counts=asked.hand_counts, mm_per_pixel=asked.mm_per_pixel, video=videos)
    return {}


def report_options(call: Call) -> dict[str, Any]:
    from vos.pipeline.report import remembered_options

    root, _ = _reported(call)
    hand_counts, scale = remembered_options(root)
    counts = {name: summary["objects"] for name, summary in read_counts(root).items() if summary}
    videos = [{"name": name, "seen": seen, "byHand": hand_counts.get(name)} for name, seen in counts.items()]
    return {"videos": videos, "scale": scale}


def _reported(call: Call) -> tuple[Path, dict[str, Path]]:
    """The folder of counts and its videos by name, checked for links that lead outside."""
    root, videos = call.workspace.results_folder(call.path["result"])
    call.workspace.catalog.all_inside(root / STATE)
    for name in counted_videos(root):
        call.workspace.check_results(root, name)
    return root, videos


def report_file(call: Call) -> Response:
    path = call.workspace.results_folder(call.path["result"])[0] / f"report.{call.path['suffix']}"
    if call.path["suffix"] not in ("html", "csv") or not call.workspace.catalog.inside(path).is_file():
        raise NotFound("report")
    return FileResponse(path, headers={"Content-Security-Policy": _REPORT_POLICY})


_REVIEW = "/api/videos/{video}/reviews/{result}"
ROUTES = [
    route("GET", _REVIEW, fruit),
    route("POST", _REVIEW, change),
    route("GET", f"{_REVIEW}/crops/{{id:int}}", crop),
    route("GET", "/api/reports/{result}", report_options),
    route("POST", "/api/reports/{result}", make_report),
    route("GET", "/api/reports/{result}/report.{suffix}", report_file),
]
