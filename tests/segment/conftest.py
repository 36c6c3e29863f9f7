import pytest

from vos.io.images import write_image
from vos.io.masks import write_mask
from vos.io.synthetic import orchard_clip


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Six drawn photos beside their masks."""
    folder = tmp_path_factory.mktemp("data") / "photos"
    for seed, name in enumerate(["ash", "beech", "cedar", "elm", "fir", "oak"]):
        frame, mask = next(orchard_clip(frames=1, size=(192, 256), fruit=5 + seed, seed=seed))
        write_image(folder / f"{name}.jpg", frame)
        write_mask(folder / f"{name}.png", mask)
    return folder
