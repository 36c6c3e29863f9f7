import pytest
import torch

from vos.nn.matching import local_topk


def brute_force(queries, memory, candidates, k, bias):
    scores = torch.einsum("bqc,nc->bqn", queries, memory)
    allowed = torch.full_like(scores, -torch.inf)
    for tile, rows in enumerate(candidates):
        allowed[tile][:, rows[rows >= 0]] = bias[:, rows >= 0]
    return (scores + allowed).topk(k)


@pytest.mark.parametrize(("tiles", "width", "k"), [(1, 7, 3), (3, 100, 5), (40, 777, 10), (2, 256, 1)])
def test_kernel_agrees_with_brute_force(tiles, width, k):
    torch.manual_seed(width)
    queries, memory, bias = torch.randn(tiles, 64, 12), torch.randn(900, 12), torch.randn(64, width)
    candidates = torch.stack([torch.randperm(900)[:width] for _ in range(tiles)])
    candidates[:, ::5] = -1
    scores, rows = local_topk(queries, memory, candidates, k=k, bias=bias)
    expected = brute_force(queries, memory, candidates, k, bias)
    torch.testing.assert_close(scores, expected.values)
    assert torch.equal(rows, expected.indices)


def test_too_few_candidates_score_minus_infinity():
    scores, rows = local_topk(torch.ones(1, 1, 2), torch.ones(9, 2), torch.tensor([[4, -1]]), k=20)
    assert scores[0, 0].tolist() == [2] + [-torch.inf] * 19
    assert rows[0, 0, 0] == 4


@pytest.mark.parametrize("shift", [0, -9])
def test_tied_and_negative_scores_come_from_distinct_rows(shift):
    torch.manual_seed(0)
    queries, memory = (torch.randint(-1, 2, shape).bfloat16() for shape in ((2, 64, 4), (300, 4)))
    bias = torch.full((1, 300), shift)
    scores, rows = local_topk(queries, memory, torch.arange(300).expand(2, -1), k=5, bias=bias)
    every = (queries @ memory.T).float() + shift
    assert torch.equal(scores, every.topk(5).values)
    assert torch.equal(scores, every.gather(2, rows))
    assert rows.sort().values.diff().all()
