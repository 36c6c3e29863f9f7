import errno
from copy import deepcopy
from io import BytesIO

import numpy as np
import pytest
import torch

import vos
from vos.core.settings.pretrain import PretrainSettings
from vos.core.settings.propagate import RESNET, PropagateSettings
from vos.io.synthetic import orchard_clip
from vos.nn.encoders import Description, PyramidEncoder
from vos.nn.layers import Branch
from vos.pipeline import probes
from vos.pretrain import episodes
from vos.pretrain.clips import Clip
from vos.propagate.refining.tracker import label_free_tracker

CLIP = Clip([frame for frame, _ in orchard_clip(frames=3, size=(192, 192), fruit=5)], np.zeros((3, 2)))
SETTINGS = PropagateSettings(pixels=192 * 192, device="cpu")


def trackers_own_score(encoder):
    random, truths, results = np.random.default_rng(0), {}, {}
    for name in "ab":
        frames, truth = episodes.make_episode(CLIP, random)
        tracker = label_free_tracker(SETTINGS, deepcopy(encoder))
        masks = [tracker.step(frame, None if time else truth[0]).mask for time, frame in enumerate(frames)]
        truths[name], results[name] = list(truth.values()), [masks[time] for time in truth]
    return 100 * vos.evaluate(truths, results).jf


@pytest.mark.parametrize("part", ["refiner", "head"])
def test_every_probe_scores_what_the_tracker_would_with_the_weights_of_that_moment(part, monkeypatch):
    monkeypatch.setattr(episodes, "LENGTH", 5)
    torch.manual_seed(0)
    encoder = PyramidEncoder(Description(branch=Branch(backbone=RESNET), **{part: 8}))
    probe = probes.CycleProbe([CLIP], SETTINGS, BytesIO(), episodes=2)
    before = probe(encoder)
    for weights in getattr(encoder, part).out.parameters():
        torch.nn.init.normal_(weights)
    assert before != probe(encoder) == probe(encoder) == trackers_own_score(encoder)
    episode = episodes.make_episode(CLIP, np.random.default_rng(0))
    assert torch.equal(probe.samples(), probes.EpisodeTracker(encoder, SETTINGS)(episode))
    assert bool(len(probe.samples())) == (part == "refiner")


def test_only_short_runs_are_scored_on_fewer_episodes():
    runs = {}, {"objective": "walk"}, {"steps": 1, "minutes": 5}, {"steps": 100}, {"steps": 10}
    assert [probes.probe_episodes(PretrainSettings(**run).for_objective()) for run in runs] == [8, 8, 8, 4, 2]


def test_a_full_temporary_folder_is_named(monkeypatch):
    class Full(BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(episodes, "LENGTH", 2)
    encoder = PyramidEncoder(Description(branch=Branch(backbone=RESNET), refiner=8))
    with pytest.raises(vos.VosError, match=r"No space left.*TMPDIR"):
        probes.CycleProbe([CLIP], SETTINGS, Full(), episodes=1)(encoder)
