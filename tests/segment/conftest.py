import json

import numpy as np
import pytest

from vos.io.images import write_image
from vos.io.masks import write_mask
from vos.io.synthetic import orchard_clip
from vos.vision.regions import measure_regions


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Six drawn photos beside their masks."""
    folder = tmp_path_factory.mktemp("data") / "photos"
    for seed, name in enumerate(["ash", "beech", "cedar", "elm", "fir", "oak"]):
        frame, mask = next(orchard_clip(frames=1, size=(192, 256), fruit=5 + seed, seed=seed))
        write_image(folder / f"{name}.jpg", frame)
        write_mask(folder / f"{name}.png", mask)
    return folder


def two_kinds(seed, size=(192, 256), fruit=6):
    """A drawn photo whose even fruit are turned purple, its mask, and each id's class."""
    frame, mask = next(orchard_clip(frames=1, size=size, fruit=fruit, seed=seed))
    plums = (mask > 0) & (mask % 2 == 0)
    frame[plums] = frame[plums][:, [1, 2, 0]]
    return frame, mask, {int(key): "orange" if key % 2 else "plum" for key in np.unique(mask[mask > 0])}


@pytest.fixture(scope="session")
def draw_two_kinds():
    return two_kinds


@pytest.fixture(scope="session")
def boxed_photos(tmp_path_factory):
    """Eight such photos, with a LabelMe box round each fruit."""
    return write_boxed(tmp_path_factory.mktemp("data") / "boxed")


def write_boxed(folder):
    for seed in range(10, 18):
        frame, mask, names = two_kinds(seed)
        corners = {r.id: [[r.left, r.top], [r.left + r.width, r.top + r.height]] for r in measure_regions(mask)}
        shapes = [{"label": names[key], "shape_type": "rectangle", "points": xy} for key, xy in corners.items()]
        write_image(folder / f"tree{seed}a.jpg", frame)
        record = {"shapes": shapes, "imagePath": f"tree{seed}a.jpg", "imageHeight": 192, "imageWidth": 256}
        (folder / f"tree{seed}a.json").write_text(json.dumps(record))
    return folder
