from threading import Barrier

import numpy as np
import pytest
import torch

from vos import VosError, propagate_to, read_mask, write_mask
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video
from vos.pipeline.batch import run_each
from vos.pipeline.sources import Source

SOURCES = [Source(name, None) for name in "abcd"]


def test_workers_run_side_by_side_and_a_fault_stops_no_other():
    both, done = Barrier(2, timeout=20), []

    def work(source, progress):
        both.wait()
        if source.name == "b":
            raise VosError("is broken", "Mend it.")
        done.append(source.name)

    with pytest.raises(VosError, match="3 of 4 sequences are done; not done: b"):
        run_each(SOURCES, [work, work], lambda *_: None)
    assert sorted(done) == ["a", "c", "d"]


def test_an_interruption_stops_the_other_workers():
    both, ended = Barrier(2, timeout=20), []

    def work(source, progress):
        if source.name in "ab":
            both.wait()
        for step in range(10**8):
            progress(source.name, step, 10**8)
        ended.append(source.name)

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_each(SOURCES, [work, work], interrupt)
    assert ended == []


def test_sequences_side_by_side_give_the_masks_that_they_give_in_turn(tmp_path):
    (tmp_path / "rows/labels").mkdir(parents=True)
    for seed in range(3):
        frames, masks = zip(*orchard_clip(frames=4, size=(96, 128), fruit=3, seed=seed), strict=True)
        write_video(tmp_path / f"rows/row{seed}.mp4", frames, fps=10)
        (tmp_path / f"rows/labels/row{seed}").mkdir()
        write_mask(tmp_path / f"rows/labels/row{seed}/00000.png", masks[0])
    before, found = torch.get_num_threads(), []
    try:
        for threads in 1, 2:
            torch.set_num_threads(threads)
            results = propagate_to(tmp_path / "rows", tmp_path / str(threads), overlay=False, pixels=96 * 128)
            assert torch.get_num_threads() == threads
            found.append([read_mask(result.masks / "00003.png") for result in results])
    finally:
        torch.set_num_threads(before)
    assert [len(np.unique(mask)) > 2 for mask in found[0]] == [True] * 3
    assert np.array_equal(*found)
