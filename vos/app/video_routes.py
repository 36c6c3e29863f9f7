"""The list of videos, their frames and masks, marks, and jobs."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from vos.app.api import Call, route
from vos.app.jobs import Task
from vos.pipeline.catalog import COUNTED, FOLLOWED, Catalog, Footage, Result
from vos.pipeline.marking import Coordinate, MarkEdit
from vos.pipeline.viewing import DoubtTrace, to_jpeg, trace_objects

MARKS = "marks"
"""The layer of marks over followed objects. Every other layer is a result's key."""
_EXAMPLES_SHEET = "examples.jpg"


class _Picture(BaseModel):
    side: Annotated[int, Field(ge=16)] = 8192
    backward: bool = False


class OnScreen(BaseModel):
    view: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None


def library(call: Call) -> dict[str, Any]:
    """The folder's videos, results and models. No video is opened, so that the page is up at once."""
    catalog = call.workspace.rescan()
    videos = [_listed(catalog, footage) for footage in catalog.footage.values()]
    models = [
        {"key": key, "name": catalog.shown(path), "hasFinds": (path / _EXAMPLES_SHEET).is_file()}
        for key, path in catalog.models.items()
    ]
    return {"name": catalog.root.name, "videos": videos, "models": models}


def _listed(catalog: Catalog, footage: Footage) -> dict[str, Any]:
    results = [_result(catalog, footage, result) for result in footage.results]
    return {"key": footage.key, "name": footage.name, "path": catalog.shown(footage.path), "results": results}


def _result(catalog: Catalog, footage: Footage, result: Result) -> dict[str, Any]:
    record, root = result.record, result.output.root
    return {
        "key": result.key,
        "name": catalog.shown(root),
        "command": result.command,
        "own": root in (footage.home / FOLLOWED, footage.home / COUNTED),
        "finished": record["finished"],
        "objects": record["summary"].get("objects"),
    }


def finds(call: Call) -> bytes:
    """What a model that was learnt from examples took for fruit."""
    return call.workspace.catalog.inside(call.workspace.model(call.path["model"]) / _EXAMPLES_SHEET).read_bytes()


def details(call: Call) -> dict[str, Any]:
    opened = call.workspace.open(call.path["video"])
    video, marks, footage = opened.video, opened.marking.folder, call.workspace.footage(call.path["video"])
    objects = marks.objects()
    followed = next((found for found in footage.results if found.output.root == footage.followed.root), None)
    return _listed(call.workspace.catalog, footage) | {
        "frames": len(video),
        "fps": video.fps,
        "height": video.size[0],
        "width": video.size[1],
        "markedFrames": sorted({*objects, *marks.removals()}),
        "markedFruit": len({object_id for group in objects.values() for object_id in group}),
        "classes": sorted({name for group in objects.values() for name in group.values()}),
        "changedFrom": marks.first_change(followed.record["recipe"].get("marks", {}) if followed else {}),
    }


def thumbnail(call: Call) -> bytes:
    opened = call.workspace.open(call.path["video"])
    opened.thumbnail = opened.thumbnail or to_jpeg(opened.video[0], 560)
    return opened.thumbnail


def picture(call: Call) -> bytes:
    (opened, frame), asked = call.frame(), call.read(_Picture)
    return call.workspace.cursor(opened.video).jpeg(frame, asked.side, backward=asked.backward)


def layer(call: Call) -> dict[str, Any]:
    (opened, frame), key = call.frame(), call.path["layer"]
    answer: dict[str, Any] = {"seconds": opened.video.times[frame], "background": [], "version": "", "objects": []}
    if key == MARKS:
        folder = opened.marking.folder
        version = folder.stored(frame).version  # Read first: a later change then shows as a conflict.
        (marks, shown), classes = opened.marking.shown(frame), folder.followed_at(frame)
        objects = [one | {"marked": one["id"] in marks.classes} for one in trace_objects(shown)]
        return answer | {"objects": objects, "classes": classes, "background": marks.background, "version": version}
    if key != "none":
        result = call.workspace.result(call.path["video"], key)
        if (mask := call.workspace.mask(opened.video, result.output, frame)) is not None:
            answer["objects"] = trace_objects(mask)
        elif result.command == "run" and result.output.read_summary("run"):
            boxes = call.workspace.review(call.path["video"], key).boxes(frame)
            answer["objects"] = [{"id": object_id, "box": box, "rings": []} for object_id, box in boxes.items()]
    return answer


def timeline(call: Call) -> dict[str, Any]:
    opened, key = call.workspace.open(call.path["video"]), call.path["layer"]
    if key == MARKS:
        output = call.workspace.footage(call.path["video"]).followed
    else:
        output = call.workspace.result(call.path["video"], key).output
    call.workspace.check_results(output.root, output.name)
    names = opened.video.frame_names
    if key not in opened.traces:
        opened.traces[key] = DoubtTrace([output.frame(name) for name in names])
    suggested = [names.index(name) for name in output.read_record()["summary"].get("review", ()) if name in names]
    return {"doubts": opened.traces[key].read(), "suggested": suggested}


def prepare(call: Call) -> dict[str, Any]:
    call.workspace.outline(call.path["video"], call.frame()[1], call.read(OnScreen).view)
    return {"sam2": call.workspace.outliner.sam2}


def edit(call: Call) -> dict[str, Any]:
    (opened, frame), view = call.frame(), call.read(OnScreen).view
    edited = opened.marking.apply(
        frame, call.read(MarkEdit), lambda: call.workspace.outline(call.path["video"], frame, view)
    )
    return edited._asdict()


def job(call: Call) -> dict[str, Any]:
    return dict(call.jobs.status)


def start_job(call: Call) -> dict[str, Any]:
    call.jobs.start(call.read(Task))
    return job(call)


def stop_job(call: Call) -> dict[str, Any]:
    call.jobs.stop()
    return job(call)


_FRAME = "/api/videos/{video}/frames/{frame:int}"
ROUTES = [
    route("GET", "/api/library", library),
    route("GET", "/api/models/{model}/finds", finds),
    route("GET", "/api/videos/{video}", details),
    route("GET", "/api/videos/{video}/thumbnail", thumbnail),
    route("GET", "/api/videos/{video}/timeline/{layer}", timeline),
    route("GET", f"{_FRAME}/picture", picture),
    route("GET", f"{_FRAME}/layers/{{layer}}", layer),
    route("POST", f"{_FRAME}/prepare", prepare),
    route("POST", f"{_FRAME}/edit", edit),
    route("GET", "/api/job", job),
    route("POST", "/api/job", start_job),
    route("POST", "/api/job/stop", stop_job),
]
