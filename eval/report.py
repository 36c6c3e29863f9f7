"""Measures the grower's report and review edits. Run it from the repository's root.

python -m eval.report photos PHOTOS_WITH_MASKS
python -m eval.report clips DAVIS [--results RESULTS]
python -m eval.report coverage
python -m eval.report speed [--frames 600 --fruit 100 --height 1080]
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from cyclopts import App
from numpy.typing import NDArray

import vos
from tests.counted import count
from vos.core.types import Mask
from vos.io.output import SequenceOutput
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video
from vos.pipeline.measuring import Appearances, collect_views
from vos.pipeline.report import write_report
from vos.pipeline.review import Review
from vos.report.anchors import find_fruit
from vos.report.calibration import Calibration
from vos.report.circle import fit_circle
from vos.report.edits import Anchor
from vos.report.tables import ROW, boxes_of
from vos.report.views import Measurer, choose_views
from vos.vision.regions import Region, measure_regions

app = App(help=__doc__, result_action="return_none")
NEAR = 10
"""The clips zoom, so a whole view gives the true size only this many frames either side."""


def plain_diameter(area: float) -> float:
    return 2 * float(np.sqrt(area / np.pi))


def cut_out(mask: Mask, region: Region) -> NDArray[np.bool_]:
    return mask[region.top : region.top + region.height, region.left : region.left + region.width] == region.id


def is_whole(shape: NDArray[np.bool_]) -> bool:
    """One convex, round piece. Its diameter by area is taken for the truth."""
    contours, _ = cv2.findContours(shape.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    area, hull = cv2.contourArea(contours[0]), cv2.contourArea(cv2.convexHull(contours[0]))
    circle = np.pi * cv2.minEnclosingCircle(contours[0])[1] ** 2
    return len(contours) == 1 and area > max(300, 0.95 * hull, 0.8 * circle)


def show_errors(ratios: dict[str, list[list[float]]], *methods: str) -> None:
    print(f"{'mean error (bias), %':32} cases", *(f"{method:>14}" for method in methods))
    for case, rows in ratios.items():
        errors = 100 * (np.array(rows).T - 1)
        print(f"{case:32} {len(rows):5}", *(f"{np.abs(each).mean():6.1f} ({each.mean():+5.1f})" for each in errors))


@app.command
def photos(folder: Path) -> None:
    """Hide parts of the photos' whole fruit behind drawn leaves, and measure each from that one view."""
    rng, along, ratios = np.random.default_rng(0), np.linspace(-1, 1, 20), defaultdict(list)
    masks = map(vos.read_mask, sorted(folder.glob("*.png")))
    for shape in filter(is_whole, (cut_out(mask, region) for mask in masks for region in measure_regions(mask))):
        true = plain_diameter(shape.sum())
        for least in (0, 20, 40) * 5:
            left = shape.astype(np.uint8)
            while left.sum() >= shape.sum() * (1 - least / 100):
                edge = (along + 0.45j * (1 - along**2)) * rng.uniform(0.6, 1.3) * np.exp(1j * rng.uniform(0, np.pi))
                leaf = true * (np.r_[edge, -edge] + 0.5 + 0.5j + rng.uniform(0.3, 1) * np.exp(1j * rng.uniform(0, 7)))
                cv2.fillPoly(left, [np.c_[leaf.real, leaf.imag].astype(np.int32)], 0)
            if left.sum() > shape.sum() * (0.8 - least / 100):
                found = fit_circle(left > 0).diameter, plain_diameter(left.sum()), max(cv2.boundingRect(left)[2:])
                ratios[f"{least} to {least + 20}% hidden"].append([each / true for each in found])
    show_errors(dict(sorted(ratios.items())), "fitted outline", "visible area", "box")


@app.command
def clips(davis: Path, results: Path | None = None) -> None:
    """Measure the fruit that are whole on some frame: from the true masks, and from `results` of `vos run`."""
    ratios = defaultdict(list)
    for folder in sorted((davis / "Annotations" / "480p").iterdir()):
        masks, tracks, wholes = (
            list(map(vos.read_mask, sorted(folder.glob("*.png")))),
            defaultdict(list),
            defaultdict(list),
        )
        for frame, mask in enumerate(masks):
            for region in measure_regions(mask):
                tracks[region.id].append(row := (frame, region.id, 0, *region[1:], 1))
                wholes[region.id] += [row] * is_whole(cut_out(mask, region))
        review = results and Review(results, folder.name)
        looks = Appearances(review.counted, review.revised).complete() if review else {}
        for key in filter(wholes.get, tracks):
            rows, whole = np.array(tracks[key], ROW), np.array(wholes[key], ROW)
            gaps = np.abs(np.arange(len(masks))[:, None] - whole["frame"])
            areas = np.where(gaps.min(axis=1) <= NEAR, whole["area"][gaps.argmin(axis=1)], np.nan)  # by frame
            for case, share in (("all views", np.inf), ("only views 20% hidden or more", 0.8), ("40% or more", 0.6)):
                if len(usable := rows[rows["area"] < share * areas[rows["frame"]]]):
                    measuring = Measurer({key: (views := choose_views(usable))})
                    for view in views:
                        measuring.add_frame(view.frame, None, masks[view.frame])
                    found = measuring.results()[key].diameter, plain_diameter(usable["area"].max())
                    ratios[case].append([each / plain_diameter(areas[views[0].frame]) for each in found])
            anchor = Anchor(frame=whole["frame"][len(whole) // 2], box=boxes_of(whole)[len(whole) // 2].tolist())
            if review and (ours := find_fruit(anchor, review.boxes(anchor.frame))):
                rows = review.revised.rows(ours)
                if (true := plain_diameter(areas[choose_views(rows)[0].frame])) > 0:
                    ratios["the results' masks"].append(
                        [looks[ours].diameter / true, plain_diameter(rows["area"].max()) / true]
                    )
    show_errors(ratios, "fitted outline", "visible area")


@app.command
def coverage(tries: int = 2000) -> None:
    """How often the interval holds a simulated row's true number, and the total of 8 rows. 60% of fruit show."""
    rng = np.random.default_rng(0)
    print("hand counts  fruit a row  leafiness  one row %  total %  median ± %")
    for known, fruit, leafiness in product((2, 4, 10), (20, 150, 1000), (0.0, 0.1, 0.2)):
        outcomes = []
        for _ in range(tries):
            actual = 1 + rng.poisson(fruit * rng.lognormal(0, 0.4, known + 8))
            seen = rng.binomial(actual, np.minimum(1, 0.6 * rng.lognormal(0, leafiness, len(actual)))).tolist()
            fit = Calibration(seen[:known], actual[:known].tolist())
            one, rest = fit.estimate(seen[-1:]), fit.estimate(seen[known:])
            held = one.low <= actual[-1] <= one.high, rest.low <= actual[known:].sum() <= rest.high
            outcomes.append([*held, (one.high - one.value) / actual[-1]])
        one_row, total, reach = 100 * np.array(outcomes).T
        print(
            f"{known:11} {fruit:12} {leafiness:10} {one_row.mean():10.1f} {total.mean():8.1f} {np.median(reach):11.0f}"
        )


class Passing:
    """The masks of discs that each cross the picture in 120 frames, drawn when asked for."""

    def __init__(self, frames: int, fruit: int, height: int) -> None:
        self.frames, self.size = frames, (height, height * 16 // 9)
        self.entries = np.linspace(-100, frames - 20, fruit)

    def __len__(self) -> int:
        return self.frames

    def __getitem__(self, frame: int) -> Mask:
        mask, (height, width) = np.zeros(self.size, np.uint16), self.size
        for key in np.flatnonzero((self.entries <= frame) & (frame < self.entries + 120)).tolist():
            centre = round((frame - self.entries[key]) * width / 120), round(height * (0.1 + 0.8 * (key * 0.382 % 1)))
            cv2.circle(mask, centre, height // 30 + key % 5, key + 1, -1)
        return mask

    def pictures(self) -> Iterator[NDArray[np.uint8]]:
        ((orchard, _),) = orchard_clip(frames=1, size=self.size)
        return (np.roll(orchard, frame * self.size[1] // 120, axis=1) for frame in range(self.frames))


@app.command
def speed(frames: int = 600, fruit: int = 100, height: int = 1080) -> None:
    """CPU seconds of edits and of the report."""

    def timed(name: str, work: Callable[[], object]) -> object:
        start, found = time.process_time(), work()
        print(f"{name:34} {time.process_time() - start:6.2f} s")
        return found

    with TemporaryDirectory() as folder:
        scene, out, source = Passing(frames, fruit, height), Path(folder, "out"), Path(folder, "row.mp4")
        write_video(source, scene.pictures(), fps=30)
        count(out, scene, source=source)
        report = timed("report, reading the video", lambda: write_report(out))
        print(f"{'page':34} {report.page.stat().st_size / 1e6:6.2f} MB")
        next(out.glob(".vos/row/views*")).unlink()
        video, start = vos.Video(source), time.process_time()
        views = collect_views(SequenceOutput(out, "row"), video)
        spent, picture = time.process_time() - start, video[0]
        for position in range(frames):
            mask, start = scene[position], time.process_time()
            views.add_frame(position, picture, mask)
            spent += time.process_time() - start
        print(f"{'measuring in the overlay pass':34} {spent:6.2f} s")
        timed("report after that", lambda: (views.save(), write_report(out)))
        review, middle = timed("open for review", lambda: Review(out, "row")), fruit // 2
        timed("rank the fruit", review.fruit)
        timed("delete", lambda: review.delete(middle))
        timed("merge", lambda: review.merge(middle + 1, middle + 2))
        timed("split", lambda: review.split(middle + 3, list(review.track(middle + 3))[60]))
        timed("add", lambda: review.add(5, (0, 0, 12, 12)))
        timed("undo the delete", lambda: review.undo(1))


if __name__ == "__main__":
    app()
