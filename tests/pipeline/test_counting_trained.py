"""The count with a network that is really trained here, on a clip that moves a fifth of the picture a frame."""

import numpy as np

import vos
from vos.io.synthetic import orchard_clip, write_orchard
from vos.io.video import write_video


def test_a_trained_model_counts_a_fast_clip_out_and_back(tmp_path):
    write_orchard(tmp_path / "data", frames=3, size=(128, 256), fruit=8)
    vos.train(tmp_path / "data", tmp_path / "model", split="val", steps=80, probes=1, crop=64, device="cpu")
    scenes = [next(orchard_clip(frames=1, size=(128, 256), fruit=8, seed=seed)) for seed in (11, 12, 13)]
    row, fruit = np.hstack([frame for frame, _ in scenes]), sum(len(np.unique(mask)) - 1 for _, mask in scenes)
    frames = [row[:, left : left + 256].copy() for left in range(0, 513, 51)]
    write_video(tmp_path / "row.mp4", frames + frames[::-1], fps=5)
    (result,) = vos.run_to(tmp_path / "row.mp4", tmp_path / "out", segmenter=tmp_path / "model", overlay=False)
    assert fruit > 20
    assert abs(result.objects - fruit) <= 2
    assert result.cuts == []
