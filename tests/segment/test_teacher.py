import numpy as np
import torch

from vos.segment.teacher.discriminant import Discriminant
from vos.segment.teacher.views import PATCH, View, choose_views

NONE = np.zeros(0, np.intp)


def test_a_background_point_takes_its_whole_kind_out():
    features = torch.randn(3000, 40, generator=torch.Generator().manual_seed(0))
    fruit, flowers = slice(0, 40), slice(40, 80)
    features[:80, :10] += 4
    features[fruit, 10:15] += 4
    features[flowers, 15:20] += 4
    features -= features.mean(0)
    before, after = (Discriminant(features, points)(features[:5].mean(0), NONE) for points in (NONE, np.array([41])))
    assert before[flowers].mean() > 0.5 and after[flowers].max() < 0.4
    assert min(before[fruit].min(), after[fruit].min()) > 0.6


def test_views_keep_every_example_and_the_budget_however_long_the_video():
    frame, none = np.zeros((1080, 1920, 3), np.uint8), np.zeros((1080, 1920), np.uint16)
    examples = none.copy()
    examples[10:50, 10:50], examples[1000:1040, 1800:1840] = 1, 2
    read = []
    others = [lambda at=at: read.append(at) or View(str(at), frame, none) for at in range(9000)]
    views = choose_views([View("first", frame, examples)], others, 1.0, 4e6, seed=0)
    assert sum(view.examples.size for view in views) < 4.8e6
    assert sum(np.count_nonzero(view.examples) for view in views) == 2 * 40 * 40
    assert all(side % PATCH == 0 for view in views for side in view.examples.shape)
    assert 8 <= len(read) <= 24 and read[-1] == 8999
