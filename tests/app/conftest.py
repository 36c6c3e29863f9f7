import shutil
import threading
import time

import httpx
import pytest

from tests.squares import FRAMES, SquareTracker, frame
from vos.app.server import PageServer
from vos.io.images import write_image
from vos.pipeline import propagation


class Served:
    """A server of our own on a free port, and a client of it."""

    def __init__(self, folder):
        self.folder, self.server = folder, PageServer(folder, 0, sam2=False)
        self.thread = threading.Thread(target=self.server.run)
        self.thread.start()
        self.url = self.server.url
        self.http = httpx.Client(base_url=f"{self.url}api/", trust_env=False, timeout=60)

    def close(self):
        self.http.close()
        self.server.stop()
        self.thread.join()

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def key(self, path):
        return next(video["key"] for video in self.get("library")["videos"] if video["path"] == path)

    def edit(self, key, frame, **edit):
        seen = self.get(f"videos/{key}/frames/{frame}/layers/marks")["version"]
        return self.http.post(f"videos/{key}/frames/{frame}/edit", json={"version": seen, **edit})

    def finish(self, **task):
        self.http.post("job", json=task).raise_for_status()
        return self.wait()

    def wait(self):
        while (status := self.get("job"))["state"] in ("running", "stopping"):
            time.sleep(0.02)
        return status


@pytest.fixture
def folder(tmp_path):
    """Holds the frames `row`, of three sliding squares."""
    for index in range(FRAMES):
        write_image(tmp_path / "farm" / "row" / f"{index:05d}.jpg", frame(index))
    return tmp_path / "farm"


class FedTracker(SquareTracker):
    def feed(self, mask):
        self.mask = mask.astype("int32")


@pytest.fixture
def tracker(monkeypatch):
    tracker = FedTracker()
    monkeypatch.setattr(propagation, "build_tracker", lambda settings: tracker)
    return tracker


@pytest.fixture
def serve(tracker):
    servers = []
    yield lambda folder: servers.append(Served(folder)) or servers[-1]
    for server in servers:
        server.close()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)
