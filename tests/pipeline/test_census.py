import numpy as np

from vos.core.types import Prediction
from vos.pipeline.census import RawMasks

NAMES = ["a", "b", "c"]


def save(raw, index, *ids):
    raw.save(Prediction(np.uint8([ids]), dict.fromkeys(ids, 1.0), index=index))


def test_what_followed_the_checkpoint_is_forgotten(tmp_path):
    raw = RawMasks(tmp_path, NAMES)
    save(raw, 0, 1, 2, 3)
    raw.rename(2, 1, 1)
    save(raw, 1, 1, 3)
    raw.rename(3, 1, 2)
    resumed = RawMasks(tmp_path, NAMES)
    resumed.rewind({1, 2})
    assert resumed.missing() == {1, 2}
    assert resumed.load(0).mask.tolist() == [[1, 1, 3]]


def test_renames_stored_by_the_first_release_stay(tmp_path):
    save(RawMasks(tmp_path, NAMES), 0, 1, 2)
    (tmp_path / "renamed.json").write_text("[[2, 7]]")
    resumed = RawMasks(tmp_path, NAMES)
    resumed.rewind({1, 2})
    assert resumed.load(0).mask.tolist() == [[1, 7]]
