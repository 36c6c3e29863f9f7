"""Muon (Jordan et al. 2024): orthogonalised momentum, with which small networks converge in fewer steps."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
FEWEST_ROWS = 16
STEPS = 4


class Muon(torch.optim.AdamW):
    """Muon for weights with 16 or more inputs and outputs, and AdamW for the rest, at one learning rate.

    torch's own takes no convolutions, and works in bf16, which most CPUs only emulate.
    """

    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, fused=True)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        by_shape: dict[tuple[int, ...], list[tuple[Tensor, Tensor, dict[str, Any]]]] = defaultdict(list)
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1 and min(weight.shape[:2]) >= FEWEST_ROWS:
                    state = self.state[weight]
                    if not state:
                        state.update(step=weight.new_zeros(()), exp_avg=torch.zeros_like(weight))
                    nesterov = weight.grad.lerp(state["exp_avg"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM).flatten(1)
                    by_shape[tuple(nesterov.shape)].append((weight, nesterov, group))
                    weight.grad = None  # AdamW then skips it.
        for shape, members in by_shape.items():
            updates = _orthogonalise(torch.stack([nesterov for _, nesterov, _ in members]))
            for (weight, _, group), update in zip(members, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                # Scaled to the RMS of an AdamW update (Liu et al. 2025).
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * 0.2 * max(shape) ** 0.5)
        super().step()


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of (N, rows, columns) matrices near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    # Each step multiplies x by a polynomial of its Gram matrix, so only those small squares need be carried along.
    gram, factors = x @ x.mT, list[Tensor]()
    for _ in range(STEPS):
        gram = factors[-1] @ gram @ factors[-1] if factors else gram
        factors.append(torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315))
        factors[-1].diagonal(dim1=1, dim2=2).add_(3.4445)
    return reduce(torch.bmm, [*factors, x])
