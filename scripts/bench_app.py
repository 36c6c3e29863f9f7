"""The page's latencies in Chromium, on a drawn 1080p video with a made-up count.

python scripts/bench_app.py FOLDER [--minutes 10] [--fruit 3000]

The video is one 4-second clip over and over. FOLDER is filled on the first run, and reused.
"""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cyclopts
from playwright.sync_api import Page, sync_playwright

from vos.core.types import Frame
from vos.io.masks import read_mask, write_mask
from vos.io.output import SequenceOutput
from vos.io.synthetic import orchard_clip
from vos.io.tables import write_csv
from vos.io.video import write_video
from vos.vision.regions import Region, measure_regions

SIZE, FPS, LOOP, IN_VIEW = (1080, 1920), 30, 120, 40
TRACKS = "id", "first_frame", "last_frame", "visible_frames", "counted_at_frame", "mean_area", "mean_confidence"
# Resolves with the milliseconds from the next key or click to the repaint that follows a change of `selector`.
TIMER = """selector => { window.timed = new Promise(done => {
  let start;
  for (const kind of ["keydown", "pointerup"])
    addEventListener(kind, () => start ??= performance.now(), {once: true, capture: true});
  const end = () => done(performance.now() - start);
  const look = () => document.querySelector(selector) ? setTimeout(end) : requestAnimationFrame(look);
  look();
}) }"""


def make_folder(folder: Path, frames: int, fruit: int) -> None:
    clip = folder / ".clip"

    def pictures() -> Iterator[Frame]:
        for index, (frame, mask) in enumerate(orchard_clip(frames=LOOP, size=SIZE, fruit=IN_VIEW)):
            write_mask(clip / f"{index}.png", mask, notes={"confidence": '{"1": 0.9}'})
            yield frame

    write_video(clip / "loop.mp4", pictures(), fps=FPS)
    with av.open(str(folder / "row.mp4"), "w") as long:
        for turn in range(frames // LOOP):
            with av.open(str(clip / "loop.mp4")) as short:
                source = short.streams.video[0]
                stream = long.streams[0] if turn else long.add_stream_from_template(source)
                for packet in (packet for packet in short.demux(source) if packet.size):
                    packet.pts = packet.dts = packet.pts + int(turn * LOOP / FPS / source.time_base)
                    packet.stream = stream
                    long.mux(packet)
    watched, counted = SequenceOutput(folder / "a-propagated", "row"), SequenceOutput(folder / "counted", "row")
    with watched.claim({"command": "propagate"}, []):
        watched.folder.mkdir()
        for index in range(frames):
            shutil.copyfile(clip / f"{index % LOOP}.png", watched.frame(f"{index:05d}"))
        watched.finish({"objects": IN_VIEW})
    regions, each = [measure_regions(read_mask(clip / f"{n}.png")) for n in range(LOOP)], fruit * LOOP // frames
    rows = [
        (n, f"{n:05d}", round(n / FPS, 3), *region._replace(id=region.id + n // LOOP * each), 0.9)
        for n in range(frames)
        for region in regions[n % LOOP]
        if region.id <= each
    ]
    spans: dict[int, list[int]] = {}
    for row in rows:
        spans.setdefault(row[3], []).append(row[0])
    tracks = counted.root / "row.tracks.csv"
    with counted.claim({"command": "run", "min_frames": 1}, [counted.table, tracks]):
        write_csv(counted.table, ["frame", "name", "seconds", *Region._fields, "confidence"], rows)
        write_csv(tracks, TRACKS, [(key, on[0], on[-1], len(on), on[0], 9000, 0.9) for key, on in spans.items()])
        counted.finish({"objects": len(spans), "frames": frames, "source": str(folder / "row.mp4")})


def timed(page: Page, selector: str, act: Callable[..., object], *arguments: object) -> float:
    page.evaluate(TIMER, selector)
    act(*arguments)
    return page.evaluate("window.timed")


def say(what: str, milliseconds: list[float]) -> None:
    print(f"{what:42}{statistics.median(milliseconds):7.0f} ms; worst {max(milliseconds):.0f}", flush=True)


def memory(server: subprocess.Popen[str]) -> str:
    return f"{int(subprocess.check_output(['ps', '-o', 'rss=', '-p', str(server.pid)])) // 1024} MB"


def bench_frames(page: Page, server: subprocess.Popen[str], frames: int) -> None:
    slider, shown = page.get_by_role("slider", name="Frame"), 'canvas[data-frame="{}"]'.format
    for place in (frames // 10, frames // 2, frames - 200):
        jumps = []
        for frame in range(place - 900, place + 1, 100):
            start = time.perf_counter()
            slider.fill(str(max(frame, 0)))
            page.wait_for_selector(shown(max(frame, 0)))
            jumps.append(1000 * (time.perf_counter() - start))
        say(f"Jump, up to frame {place}", jumps)
        for key, order in (
            ("ArrowLeft", range(place - 1, place - 41, -1)),
            ("ArrowRight", range(place - 39, place + 1)),
        ):
            page.wait_for_timeout(1000)
            steps = [(page.wait_for_timeout(100), timed(page, shown(n), page.keyboard.press, key))[1] for n in order]
            say(f"Step with {key}", steps)
        page.keyboard.press("Space")
        page.wait_for_timeout(5000)
        page.keyboard.press("Space")
        print(f"Played at {(int(slider.input_value()) - place) / 5 / FPS:.2f} of full speed; server {memory(server)}")


def bench_review(page: Page) -> None:
    say("Open the review", [timed(page, ".cells button", page.keyboard.press, "5")])
    page.wait_for_load_state("networkidle")
    count = int(page.locator(".head h2").inner_text().split()[0].replace(",", ""))
    print(f"{count} fruit in {page.locator('.cells button').count()} cells")
    page.wait_for_timeout(8000)
    say("Delete a fruit", [timed(page, "[aria-label=Undo]:enabled", page.keyboard.press, "Delete")])
    say("Undo that", [timed(page, "[aria-label=Undo]:disabled", page.keyboard.press, "Control+z")])


def bench_outlines(page: Page, folder: Path) -> None:
    page.get_by_role("link", name="Watch").click()
    page.keyboard.press("0")
    page.keyboard.press("Home")
    say("Get ready to outline, the first time", [timed(page, "[data-ready=yes]", page.keyboard.press, "2")])
    page.evaluate("delete document.querySelector('.stage').dataset.ready")
    say("Get ready on another frame", [timed(page, "[data-ready=yes]", page.keyboard.press, "ArrowRight")])
    box, clicks = page.locator(".stage canvas").bounding_box(), []
    scale = box["width"] / SIZE[1]
    for number, region in enumerate(measure_regions(read_mask(folder / ".clip" / "1.png"))[5:35:3], 1):
        place = box["x"] + region.x * scale, box["y"] + box["height"] / 2 + (region.y - SIZE[0] / 2) * scale
        clicks.append(timed(page, f"[aria-label='Fruit {number}']", page.mouse.click, *place))
        page.wait_for_timeout(300)
    say("Click to outline, saved and drawn", clicks)


def main(folder: Path, /, *, minutes: int = 10, fruit: int = 3000, precision: str = "fp32") -> None:
    folder, frames = folder.resolve(), minutes * 60 * FPS
    if not (folder / ".clip").exists():
        if folder.exists() and any(folder.iterdir()):
            sys.exit("Give a new folder.")
        make_folder(folder, frames, fruit)
    shutil.rmtree(folder / "labels", ignore_errors=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        start = time.perf_counter()
        command = [sys.executable, "-u", "-m", "vos", "app", str(folder), "--no-browser", "--port", "0"]
        server = subprocess.Popen([*command, "--precision", precision], stdout=subprocess.PIPE, text=True)
        try:
            page.goto(server.stdout.readline().split()[1])
            address = page.locator("a.video").get_attribute("href")
            say("From the command to the list of videos", [1000 * (time.perf_counter() - start)])
            start = time.perf_counter()
            page.goto(f"{page.url.partition('#')[0]}{address}/watch")
            page.wait_for_selector("canvas[data-frame]")
            say("Open the video", [1000 * (time.perf_counter() - start)])
            bench_frames(page, server, frames)
            bench_review(page)
            bench_outlines(page, folder)
            print(f"Server {memory(server)}")
        finally:
            server.terminate()


if __name__ == "__main__":
    cyclopts.run(main)
