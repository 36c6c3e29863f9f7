"""The server: on loopback only, for one folder."""

import mimetypes
import socket
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from vos.app import review_routes, video_routes
from vos.app.guard import SameOriginOnly
from vos.app.jobs import JobRunner
from vos.app.tasks import do_task
from vos.app.workspace import Workspace
from vos.core.errors import VosError
from vos.core.settings.base import Device, Precision

USUAL_PORT = 8470
_PENDING = ".vos-job.json"


class PageServer:
    """Binds its port when it is made, and serves while `run` lasts.

    Without `port` it takes the usual one, or any free one if that is taken.
    """

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        *,
        sam2: bool = True,
        device: Device = "auto",
        precision: Precision = "auto",
    ) -> None:
        workspace = Workspace(folder, sam2=sam2, compute={"device": device, "precision": precision})
        pending = workspace.catalog.inside(workspace.catalog.root / _PENDING)
        self._jobs = JobRunner(partial(do_task, workspace), pending, workspace.explain)
        self._socket = _listen(port)
        port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/"
        mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which modules refuse.
        page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
        routes = [*video_routes.ROUTES, *review_routes.ROUTES, page]
        app = Starlette(routes=routes, middleware=[Middleware(SameOriginOnly, port=port)])
        app.state.workspace, app.state.jobs = workspace, self._jobs
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2)
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        try:
            self._server.run([self._socket])
        finally:
            self._jobs.close(5)

    def stop(self) -> None:
        """End `run`, from another thread."""
        self._server.should_exit = True


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listen(0)
        raise VosError(f"port {port} is taken or not allowed", "Give another --port, or leave it out.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else a small answer waits 40 ms.
    return listener
