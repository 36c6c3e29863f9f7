"""Triple-S's segmentation loss (Akiva et al. 2020, equation 2)."""

from torch import Tensor

from vos.segment.losses.pixels import cross_entropy


def point_loss(logits: Tensor, points: Tensor) -> Tensor:
    """Fruit and background points weigh the same in all, however many there are of each."""
    return cross_entropy(logits, points > 0, points > 0) + cross_entropy(logits, points > 0, points < 0)
