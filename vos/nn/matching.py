"""The matching kernel: each tile of query cells against its own short list of memory cells."""

import torch
from torch import Tensor
from torch.nn import functional as F

GROUP = 16
# A CPU is fastest while a batch of scores stays in its cache; a GPU wants few launches.
SCORES_AT_ONCE = {"cpu": 1 << 20}
SCORES_AT_ONCE_ELSEWHERE = 1 << 27


def local_topk(
    queries: Tensor, memory: Tensor, candidates: Tensor, *, k: int, bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each query's k best dot products among its tile's candidates, and the memory rows that gave them.

    queries (B, Q, C); memory (N, C); candidates (B, M) rows of memory, negative for none; bias (Q, M) is added
    to every tile's scores. Both results are (B, Q, k), best first; a score is -inf where candidates ran out.
    """
    spare = max(-candidates.shape[1] % GROUP, k - candidates.shape[1])
    candidates = F.pad(candidates, (0, spare), value=-1)
    absent = torch.where(candidates < 0, -torch.inf, 0).to(queries.dtype)[..., None]  # (B, M, 1)
    offset = 0 if bias is None else F.pad(bias, (0, spare)).T.to(queries.dtype).contiguous()
    budget = SCORES_AT_ONCE.get(queries.device.type, SCORES_AT_ONCE_ELSEWHERE)
    tiles = max(1, budget // (queries.shape[1] * candidates.shape[1]))
    batches = (part.split(tiles) for part in (queries, candidates.clamp_min(0), absent))
    best, rows = [], []
    for query, row, penalty in zip(*batches, strict=True):
        keys = memory.index_select(0, row.flatten()).unflatten(0, row.shape)  # (b, M, C)
        # Queries come last, so that every search among the candidates runs across them in vector registers.
        scores = (keys @ query.mT).add_(penalty + offset)  # (b, M, Q)
        places = _shortlist(scores, k)
        places = places.gather(1, _largest(scores.gather(1, places), k))  # (b, k, Q)
        best.append(scores.gather(1, places))
        rows.append(row.gather(1, places.flatten(1)).view_as(places))
    return torch.cat(best).float().mT, torch.cat(rows).mT


def _shortlist(scores: Tensor, k: int) -> Tensor:
    """(b, n, Q) places along axis 1. The k best scores lie in the k groups with the best maxima."""
    count = scores.shape[1]
    if (groups := count // GROUP) <= k:
        return torch.arange(count, device=scores.device)[:, None].expand_as(scores)
    maxima = scores
    while maxima.shape[1] > groups:  # three times quicker than amax in bf16
        maxima = torch.maximum(*maxima.chunk(2, 1))
    members = torch.arange(0, count, groups, device=scores.device)[:, None, None]
    return (_largest(maxima, k)[:, None] + members).flatten(1, 2)


def _largest(scores: Tensor, k: int) -> Tensor:
    """`scores.topk(k, dim=1).indices`, several times quicker: torch finds maxima in vectors, but not their places."""
    left = scores.float().clamp_min(torch.finfo(torch.float32).min)  # -inf is for those already taken.
    numbers = torch.arange(scores.shape[1], device=scores.device, dtype=torch.float32)[:, None]
    places = []
    for _ in range(k):
        behind = (left - left.amax(1, keepdim=True)).sign_()
        places.append(torch.add(numbers, behind, alpha=len(numbers)).amax(1, keepdim=True).long())
        left.scatter_(1, places[-1], -torch.inf)
    return torch.cat(places, 1)
