"""Wraps a plain function as a route: JSON in and out, and errors as HTTP statuses with a sentence."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from vos.app.jobs import JobRunner
from vos.app.workspace import NotFound, OpenVideo, Workspace
from vos.core.errors import VosError
from vos.pipeline.marking import StaleMarks
from vos.pipeline.review import EditConflict

Model = TypeVar("Model", bound=BaseModel)
_STATUS = {NotFound: 404, StaleMarks: 409, EditConflict: 409}


@dataclass(frozen=True)
class Call:
    """One request."""

    workspace: Workspace
    jobs: JobRunner
    path: dict[str, Any]
    given: Any
    """The JSON body, or else the query."""

    def read(self, shape: type[Model]) -> Model:
        return shape.model_validate(self.given)

    def frame(self) -> tuple[OpenVideo, int]:
        opened = self.workspace.open(self.path["video"])
        if self.path["frame"] >= len(opened.video):
            raise NotFound("frame")
        return opened, self.path["frame"]


def route(method: str, path: str, handler: Callable[[Call], Any]) -> Route:
    """The handler runs in a thread. It returns a response, JPEG bytes or JSON values."""

    async def endpoint(request: Request) -> Response:
        workspace, jobs = request.app.state.workspace, request.app.state.jobs
        try:
            given = await request.json() if method == "POST" else dict(request.query_params)
            answer = await run_in_threadpool(handler, Call(workspace, jobs, request.path_params, given))
        except (ValidationError, json.JSONDecodeError):
            return _json({"error": "The server did not understand the page. Reload it."}, 422)
        except (VosError, OSError) as error:
            return _json({"error": workspace.explain(error)}, _STATUS.get(type(error), 400))
        if isinstance(answer, bytes):
            return Response(answer, media_type="image/jpeg")
        return answer if isinstance(answer, Response) else _json(answer)

    return Route(path, endpoint, methods=[method])


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value, separators=(",", ":")), status, media_type="application/json")
