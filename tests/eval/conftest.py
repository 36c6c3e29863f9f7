import numpy as np
import pytest
from PIL import Image

from vos.io.masks import PALETTE


@pytest.fixture
def squares():
    """Draws a mask from {id: left edge}."""

    def draw(places=()):
        mask = np.zeros((40, 120), np.uint16)
        for number, left in dict(places).items():
            mask[10:20, left : left + 10] = number
        return mask

    return draw


@pytest.fixture
def random_sequence():
    """True and predicted (T, H, W) masks, with blocks on the border, single pixels, empty and full frames, and void."""

    def draw(seed, *, frames=6, size=None, proposals=3):
        random = np.random.default_rng(seed)
        size = size or tuple(random.choice([1, 2, 7, 33, 131, 260], 2))

        def scatter(mask, ids):
            for number in ids:
                (y, x), (height, width) = random.integers(-3, size).clip(0), random.integers(1, np.add(size, 3) // 2)
                mask[y : y + height, x : x + width] = number
                mask[tuple(random.integers(size))] = number
            return mask

        truth, predicted = np.zeros((2, frames, *size), np.uint8)
        for time in range(frames):
            scatter(truth[time], [number for number in (1, 2, 3, 4, 255) if random.random() < 0.7])
            moved = np.roll(truth[time], random.integers(-3, 4, 2), (0, 1))
            predicted[time] = scatter(moved * (moved <= 3), random.integers(proposals + 1, size=2))
            for masks in truth, predicted:
                if random.random() < 0.2:
                    masks[time] = random.integers(2)
        truth[0][truth[0] == 4] = 0
        truth[0, 0, 0] = 3
        return truth, predicted

    return draw


@pytest.fixture
def write_davis(tmp_path):
    """Writes {name: (truth, predicted)} as a data set with split `val`, and its results."""

    def write(sequences):
        root, results = tmp_path / "data", tmp_path / "results"
        for name, (truth, predicted) in sequences.items():
            folders = {root / "Annotations/480p": truth, root / "Annotations_unsupervised/480p": truth}
            for folder, masks in {**folders, results: predicted, root / "JPEGImages/480p": truth}.items():
                (folder / name).mkdir(parents=True)
                for time, mask in enumerate(masks):
                    image = Image.fromarray(mask.astype(np.uint8))
                    image.putpalette(PALETTE.tobytes())
                    if "JPEGImages" in folder.parts:
                        image.convert("RGB").save(folder / name / f"{time:05d}.jpg")
                    else:
                        image.save(folder / name / f"{time:05d}.png")
        (root / "ImageSets/2017").mkdir(parents=True)
        (root / "ImageSets/2017/val.txt").write_text("\n".join(sequences), encoding="utf-8")
        return root, results

    return write
