import numpy as np

from vos.io.dataset import Dataset
from vos.io.synthetic import orchard_clip, write_orchard


def test_fruit_are_where_the_masks_say_and_come_and_go():
    frames, masks = map(np.array, zip(*orchard_clip(frames=90, size=(120, 200), fruit=8, seed=3), strict=True))
    orange = frames[..., 0].astype(int) > frames[..., 1] + 10
    assert (orange & (masks > 0)).sum() / (orange | (masks > 0)).sum() > 0.85
    first, last = set(np.unique(masks[0])), set(np.unique(masks[-1]))
    assert first == set(range(9)) and first - last and last - first
    inland = [object_id for object_id in first & last if not (masks[:, :, [0, -1]] == object_id).any()]
    areas = np.array([(masks == object_id).sum(axis=(1, 2)) for object_id in inland])
    assert (areas.min(axis=1) < 0.6 * areas.max(axis=1)).any(), "no fruit passes behind a leaf"


def test_a_written_orchard_is_a_seeded_data_set(tmp_path):
    write_orchard(tmp_path, sequences=2, frames=3, size=(48, 64), fruit=2, seed=5)
    clips = Dataset(tmp_path, "val").sequences
    assert [(clip.name, len(clip.video), len(clip.labels)) for clip in clips] == [
        ("orchard-1", 3, 3),
        ("orchard-2", 3, 3),
    ]
    _, mask = next(orchard_clip(frames=3, size=(48, 64), fruit=2, seed=6))
    assert np.array_equal(clips[1].labels[0].mask((48, 64)), mask)
