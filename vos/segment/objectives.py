"""A frame network's training objectives: from masks, Triple-S or LC-FCN. All three train the same networks."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from vos.core.settings.segment import TrainSettings
from vos.segment.losses.centres import centre_loss, class_loss, regression_loss
from vos.segment.losses.circularity import circularity_loss
from vos.segment.losses.convexity import convexity_loss
from vos.segment.losses.count import count_loss
from vos.segment.losses.lcfcn import lcfcn_losses
from vos.segment.losses.pixels import cross_entropy, dice_loss
from vos.segment.losses.point import point_loss
from vos.segment.losses.split import flood_prediction, split_loss
from vos.segment.network import CENTRE, CLASSES, FRUIT, OFFSET, SIZE, FrameNetwork
from vos.training import Batch

CLASS_WEIGHT = 0.5
Terms = dict[str, tuple[float, Callable[[], Tensor]]]
"""Each loss's weight, and how to compute it if that is not 0."""


@dataclass(frozen=True)
class MaskObjective:
    """Binary cross-entropy and Dice against outlines."""

    network: FrameNetwork
    settings: TrainSettings

    @property
    def trains_centres(self) -> bool:
        return self.settings.centre_weight > 0

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        maps = self.network(batch["image"].permute(0, 3, 1, 2) / 255)
        terms, balance = self.terms(maps[:, FRUIT], batch), batch["balance"]
        if self.trains_centres:
            weight = self.settings.centre_weight
            terms["centre"] = weight, lambda: centre_loss(maps[:, CENTRE], batch["centres"], batch["known"])
            terms["offset"] = weight, lambda: regression_loss(maps[:, OFFSET], batch["offsets"], balance)
        if self.trains_centres and maps.shape[1] > SIZE:
            terms["size"] = weight, lambda: regression_loss(maps[:, SIZE, None], batch["sizes"][:, None], balance)
        if maps[:, CLASSES].numel():
            terms["class"] = CLASS_WEIGHT, lambda: class_loss(maps[:, CLASSES], batch["classes"], balance)
        return {name: weight * loss() for name, (weight, loss) in terms.items() if weight}

    def terms(self, logits: Tensor, batch: Batch) -> Terms:
        return {
            "bce": (1, lambda: cross_entropy(logits, batch["fruit"], batch["known"])),
            "dice": (self.settings.dice_weight, lambda: dice_loss(logits.sigmoid() * batch["known"], batch["fruit"])),
        }


class TripleS(MaskObjective):
    """Segmentation, split and shape losses from points (Akiva et al. 2020)."""

    def terms(self, logits: Tensor, batch: Batch) -> Terms:
        settings, points = self.settings, batch["points"]
        regions = batch["ids"] if settings.watershed == "image" else flood_prediction(logits, points)
        return {
            "point": (settings.point_weight, lambda: point_loss(logits, points)),
            "split": (settings.split_weight, lambda: split_loss(logits, regions, points)),
            "convexity": (settings.convexity_weight, lambda: convexity_loss(logits)),
            "circularity": (settings.circularity_weight, lambda: circularity_loss(logits)),
            "count": (settings.count_weight, lambda: count_loss(logits, points)),
        }


class LcFcn(MaskObjective):
    """The baseline from points, as published: no centres, and no background points."""

    @property
    def trains_centres(self) -> bool:
        return False

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        return lcfcn_losses(self.network(batch["image"].permute(0, 3, 1, 2) / 255)[:, FRUIT], batch["points"])


def build_objective(network: FrameNetwork, settings: TrainSettings, *, from_points: bool) -> MaskObjective:
    kind = {"triple-s": TripleS, "lc-fcn": LcFcn}[settings.point_loss] if from_points else MaskObjective
    return kind(network, settings)
