"""The matching kernel: each tile of query cells against its own short list of memory cells."""

import torch
from torch import Tensor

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
    candidates = torch.nn.functional.pad(candidates, (0, spare), value=-1)
    if bias is not None:
        bias = torch.nn.functional.pad(bias, (0, spare)).to(queries.dtype)
    budget = SCORES_AT_ONCE.get(queries.device.type, SCORES_AT_ONCE_ELSEWHERE)
    tiles = max(1, budget // (queries.shape[1] * candidates.shape[1]))
    best, rows = [], []
    for query, row in zip(queries.split(tiles), candidates.split(tiles), strict=True):
        keys = memory.index_select(0, row.flatten().clamp_min(0)).unflatten(0, row.shape)  # (b, M, C)
        scores = query @ keys.mT  # (b, Q, M)
        if (absent := row < 0).any():
            scores += torch.where(absent, -torch.inf, 0).to(scores.dtype)[:, None]
        if bias is not None:
            scores += bias
        value, column = _topk(scores, k)
        best.append(value)
        rows.append(row.gather(1, column.flatten(1)).view_as(column))
    return torch.cat(best).float(), torch.cat(rows).clamp_min_(0)


def _topk(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Exact, and several times quicker than one topk: the k best lie in the k groups with the best maxima."""
    groups = scores.shape[-1] // GROUP
    if groups <= k:
        return scores.topk(k)
    maxima = scores
    while maxima.shape[-1] > groups:  # three times quicker than amax in bf16
        maxima = torch.maximum(*maxima.chunk(2, -1))
    leaders = maxima.topk(k, sorted=False).indices  # (b, Q, k)
    members = (leaders[..., None] + torch.arange(GROUP, device=scores.device) * groups).flatten(-2)
    value, place = scores.gather(-1, members).topk(k)
    return value, members.gather(-1, place)
