"""The fast kernels against a brute-force twin, written straight from the definitions, and against the official tool."""

import math
from itertools import permutations, product

import numpy as np
import pytest
from scipy import ndimage

import vos
from vos.eval import bitplanes, boundary
from vos.eval.frame import score_frame
from vos.eval.series import j_and_f


@pytest.fixture(params=["bit planes", "points"])
def either_kernel(request, monkeypatch):
    if request.param == "points":
        monkeypatch.setattr(bitplanes, "_MOST_WORK", 0)


def slow_boundary(mask):
    line = np.zeros_like(mask)
    line[:, :-1] |= mask[:, :-1] != mask[:, 1:]
    line[:-1] |= mask[:-1] != mask[1:]
    line[:-1, :-1] |= mask[:-1, :-1] != mask[1:, 1:]
    return line


def slow_scores(truth, predicted):
    j = (truth & predicted).sum() / (truth | predicted).sum() if (truth | predicted).any() else 1
    true_line, line = slow_boundary(truth), slow_boundary(predicted)
    if not (true_line.any() and line.any()):
        return j, float(true_line.any() == line.any())
    radius = math.ceil(0.008 * math.hypot(*truth.shape))
    recall = np.mean(ndimage.distance_transform_edt(~line)[true_line] <= radius)
    precision = np.mean(ndimage.distance_transform_edt(~true_line)[line] <= radius)
    return j, 2 * precision * recall / (precision + recall) if precision + recall else 0


def slow_series(truth, predicted):
    return np.array([slow_scores(*pair) for pair in zip(truth, predicted, strict=True)]).T


@pytest.mark.parametrize("seed", range(40))
def test_semi_supervised_agrees_with_brute_force(random_sequence, seed, either_kernel):
    truth, predicted = random_sequence(seed)
    objects = vos.evaluate(truth, predicted).objects
    assert [each.id for each in objects] == [1, 2, 3]
    for each in objects:
        expected = slow_series(truth[1:-1] == each.id, predicted[1:-1] == each.id)
        np.testing.assert_allclose([each.j_frames, each.f_frames], expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(15))
def test_unsupervised_finds_the_best_of_all_assignments(random_sequence, seed, either_kernel):
    truth, predicted = random_sequence(seed, proposals=5)
    proposals = range(1, max(predicted.max(), 3) + 1)
    scores = {
        (true, found): slow_series(truth == true, (predicted == found) & (truth != 255)).mean()
        for true, found in product((1, 2, 3), proposals)
    }
    best = max(np.mean([scores[pair] for pair in enumerate(choice, 1)]) for choice in permutations(proposals, 3))
    assert vos.evaluate(truth, predicted, task="unsupervised").jf == pytest.approx(best, abs=1e-12)


@pytest.mark.parametrize("ids", [[1, 255, 65535], [1, 2, 3, 5, 6, 8]])
@pytest.mark.parametrize("size", [(30, 1100), (901, 23)])
def test_speckles_with_a_wide_tolerance(monkeypatch, size, ids):
    monkeypatch.setattr(boundary, "_POINTS_AT_ONCE", 500)
    random = np.random.default_rng(0)
    shares = [1 - 0.002 * len(ids), *[0.002] * len(ids)]
    truth, predicted = random.choice([0, *ids], (2, *size), p=shares).astype(np.uint16)
    pairs = np.array(list(product(ids, repeat=2)))
    found = j_and_f([score_frame(truth, predicted, all_pairs=True)], *pairs.T)
    np.testing.assert_allclose(np.hstack(found), [slow_scores(truth == a, predicted == b) for a, b in pairs])


@pytest.mark.parametrize("task", ["semi-supervised", "unsupervised"])
def test_agrees_with_the_official_tool(random_sequence, write_davis, task):
    official = pytest.importorskip("davis2017.evaluation", reason="needs davis2017-evaluation, which is not on PyPI")
    proposals = 3 if task == "semi-supervised" else 5
    draw = {
        f"s{seed}": random_sequence(seed, frames=5 + seed, size=(97, 211), proposals=proposals) for seed in range(8)
    }
    root, results = write_davis(draw)
    expected = official.DAVISEvaluation(str(root), task, "val").evaluate(str(results))
    objects = vos.evaluate(root, results, task=task).objects
    assert [each.name for each in objects] == list(expected["J"]["M_per_object"])
    for metric, found in ("J", [each.j for each in objects]), ("F", [each.f for each in objects]):
        np.testing.assert_allclose(np.transpose(found), [expected[metric][key] for key in "MRD"], atol=1e-9)
