"""The optimiser and its schedule."""

import math
from collections import defaultdict
from collections.abc import Mapping

from torch import nn, optim

from vos.core.settings.training import TrainingSettings
from vos.training.muon import Muon


def build_optimizer(module: nn.Module, settings: TrainingSettings, factors: Mapping[str, float]) -> optim.Optimizer:
    members: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
    for name, parameter in module.named_parameters():
        if parameter.requires_grad:
            factor = next((factor for prefix, factor in factors.items() if name.startswith(prefix)), 1.0)
            members[factor, settings.weight_decay if parameter.ndim > 1 else 0.0].append(parameter)
    groups = [{"params": group, "factor": factor, "weight_decay": decay} for (factor, decay), group in members.items()]
    if settings.optimizer == "sgd":
        return optim.SGD(groups, momentum=0.9)
    if settings.optimizer == "muon":
        return Muon(groups)
    return {"adamw": optim.AdamW, "adam": optim.Adam}[settings.optimizer](groups, fused=True)


def set_rate(optimizer: optim.Optimizer, settings: TrainingSettings, spent: float) -> float:
    """Set and return the learning rate for a run that has `spent` this share of its budget."""
    rate = settings.learning_rate
    if spent < settings.warmup:
        rate *= 0.05 + 0.95 * spent / settings.warmup
    elif settings.schedule == "cosine":
        rate *= (1 + math.cos(math.pi * (spent - settings.warmup) / (1 - settings.warmup))) / 2
    for group in optimizer.param_groups:
        group["lr"] = rate * group["factor"]
    return rate
