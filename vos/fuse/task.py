"""Training the fusion network on cached crops of its inputs."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vos.core.settings.fuse import FuseSettings
from vos.core.types import Evidence, Frame, Mask
from vos.fuse.fusers import KIND, Description, rescaled
from vos.fuse.network import RGB, STATIC, TEMPORAL, FusionNetwork, stack
from vos.io.overlay import draw_overlay
from vos.nn.device import Compute
from vos.nn.weights import save_model
from vos.training import Batch, Task

SIDE = 128
CROPS_A_FRAME = 4


def cut_crops(evidence: Evidence, truth: Mask, random: np.random.Generator, *, scale: float = 1) -> Tensor:
    """(n, 9, SIDE, SIDE) bytes, the truth last, from places where any source sees fruit. Others teach nothing."""
    evidence = rescaled(evidence, scale)
    truth = cv2.resize(truth, evidence.frame.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    maps = torch.cat([stack(evidence, torch.device("cpu")), torch.from_numpy(truth > 0)[None]])
    maps = F.pad(maps, (0, max(0, SIDE - truth.shape[1]), 0, max(0, SIDE - truth.shape[0])))
    places = np.argwhere(((truth > 0) | (evidence.static > 0.5) | (evidence.temporal > 0.5))[::4, ::4]) * 4
    chosen = random.choice(places, CROPS_A_FRAME) if len(places) else np.zeros((1, 2), int)
    corners = (chosen - random.integers(SIDE, size=chosen.shape)).clip(0, np.array(maps.shape[1:]) - SIDE)
    crops = torch.stack([maps[:, top : top + SIDE, left : left + SIDE] for top, left in corners])
    return (crops * 255).round().to(torch.uint8)


def build_task(
    training: Tensor, held_out: Tensor, settings: FuseSettings, compute: Compute, *, fruit_size: float | None = None
) -> Task:
    """`fruit_size` is their width in the crops."""
    about = Description(width=settings.width, fruit_size=fruit_size)
    network = FusionNetwork(settings.width)

    def batches(seed: int, step: int, rank: int) -> Batch:
        random = np.random.default_rng([seed, step, rank])
        crops = training[random.integers(len(training), size=settings.batch)].rot90(int(random.integers(4)), (2, 3))
        return {"crops": crops.flip(3) if random.random() < 0.5 else crops}

    def objective(batch: Batch) -> dict[str, Tensor]:
        crops = batch["crops"] / 255
        logits, truth = network(crops[:, :-1]), crops[:, -1]
        overlap = (logits.sigmoid() * truth).sum()
        union = logits.sigmoid().sum() + truth.sum() - overlap
        return {"bce": F.binary_cross_entropy_with_logits(logits, truth), "iou": 1 - (overlap + 1) / (union + 1)}

    def predict(crops: Tensor) -> Tensor:
        with compute.autocast():
            return torch.cat([network(part[:, :-1].to(compute.device) / 255).cpu() > 0 for part in crops.split(16)])

    def probe() -> float:
        found, truth = predict(held_out), held_out[:, -1] > 0
        return 100 * float((found & truth).sum() / (found | truth).sum().clamp_min(1))

    def picture() -> Frame:
        crops = held_out[:: max(1, len(held_out) // 8)][:8]
        greys = crops[:, STATIC], crops[:, TEMPORAL], predict(crops).byte() * 255, crops[:, -1]
        rows = [crops[:, RGB].permute(0, 2, 3, 1), *(grey[..., None].expand(-1, -1, -1, 3) for grey in greys)]
        names = "frame", "frame model", "propagated", "fused", "truth"
        strips = (np.hstack(list(row.numpy())) for row in rows)
        return np.vstack(
            [draw_overlay(s, np.zeros(s.shape[:2], np.uint8), caption=n) for s, n in zip(strips, names, strict=True)]
        )

    return Task(
        module=network,
        objective=objective,
        batches=batches,
        save=lambda folder: save_model(folder, KIND, about.model_dump(), network.state_dict()),
        probe=probe,
        score_name="fruit IoU on held-out crops",
        picture=picture,
    )
