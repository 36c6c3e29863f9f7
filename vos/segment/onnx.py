"""A frame model as one ONNX file, which finds fruit in a frame of any size with onnxruntime alone."""

import json
from pathlib import Path

import cv2
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import nms

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.atomic import atomic, clear_partials, protect
from vos.nn.runtime import to_onnx
from vos.segment.instances import DOUBTFUL, NMS_IOU, peak_filters, shift_odds
from vos.segment.model import FrameModel
from vos.segment.network import CELL, CENTRE, CLASSES, FRUIT, OFFSET, OFFSET_UNIT, SIZE
from vos.segment.tiling import GRID


@takes_paths
def export_onnx(run: PathArg, out: PathArg, *, overwrite: bool = False, fruit_size: float | None = None) -> Path:
    """Write the frame model in the run folder `run` to the file `out`. docs/frame-models.md has inputs and outputs.

    The file works at one scale: give `fruit_size`, in pixels, if the camera's fruit differ from those in training.

        vos.export_onnx("runs/apples", "apples.onnx", fruit_size=80)
    """
    path, model = Path(out), FrameModel(run, device="cpu", precision="fp32", fruit_size=fruit_size)
    if path.is_dir() or (path.exists() and not overwrite):
        raise VosError("exists already", "Give --out a new file such as model.onnx, or add --overwrite.", path=path)
    if model.network.fixed_size:
        problem = f"has an encoder that takes only {model.network.fixed_size}-pixel squares"
        raise VosError(problem, "Train with a convolutional --encoder to export it.", path=run)
    outputs = {"probability": {0: "H", 1: "W"}}
    if model.description.has_centres:
        outputs |= {name: {0: "K"} for name in ("boxes", "scores", "classes")}
    example = torch.zeros(4 * GRID, 4 * GRID, 3, dtype=torch.uint8)
    graph = onnx.load_from_string(to_onnx(_Detector(model).eval(), example, {"frame": {0: "H", 1: "W"}}, outputs))
    notes = {"classes": json.dumps(model.description.architecture.classes), "fruit_size": str(model.fruit_size)}
    onnx.helper.set_model_props(graph, notes)
    clear_partials([path])
    with protect(path), atomic(path) as partial:
        partial.write_bytes(graph.SerializeToString())
    return path


class _Detector(nn.Module):
    """`FrameModel.detect` at one scale, in operations that ONNX has. Boxes are the squares that the centres predict."""

    def __init__(self, model: FrameModel) -> None:
        super().__init__()
        self.network, self.about = model.network, model.description
        self.scale = self.about.working_size / model.fruit_size

    def forward(self, frame: Tensor) -> tuple[Tensor, ...]:
        image = frame.permute(2, 0, 1)[None].float() / 255
        scale = self.scale
        while scale <= 0.5:  # Bilinear sampling alone would alias.
            image, scale = F.avg_pool2d(image, 2, ceil_mode=True), 2 * scale
        image = F.interpolate(image, scale_factor=scale, mode="bilinear")
        height, width = image.shape[-2:]
        right, bottom = ((side + GRID - 1) // GRID * GRID - side for side in (width, height))
        # Picking the channels tells the exporter how many there are, which it forgets in the padding.
        maps = self.network(F.pad(image, (0, right, 0, bottom), mode="replicate")[:, [0, 1, 2]])
        logits = F.interpolate(maps[:, FRUIT, None], scale_factor=CELL / self.scale, mode="bilinear")
        margin = round(2 / self.scale) + 1  # Rounding down may have lost a last pixel.
        logits = F.pad(logits, (0, margin, 0, margin), mode="replicate")
        probability = logits[0, 0, : frame.shape[0], : frame.shape[1]].sigmoid()
        if not self.about.has_centres:
            return (probability,)
        return probability, *self._fruit(maps[0, :, : (height + 1) // CELL, : (width + 1) // CELL])

    def _fruit(self, maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        size, threshold = self.about.working_size / CELL, self.about.threshold
        sigma, reach = peak_filters(size)
        radius = round(3 * sigma)
        line = torch.from_numpy(cv2.getGaussianKernel(2 * radius + 1, sigma, cv2.CV_32F))
        centres = F.pad(maps[None, CENTRE, None].sigmoid(), (radius,) * 4, mode="reflect")
        smooth = F.conv2d(F.conv2d(centres, line[None, None]), line.T[None, None])
        highest = F.max_pool2d(smooth, 2 * reach + 1, 1, reach)[0, 0]
        smooth = smooth[0, 0]
        places = torch.nonzero((smooth >= highest) & (smooth >= float(shift_odds(DOUBTFUL, threshold))))
        y, x = places[:, 0], places[:, 1]
        heights, values = smooth[y, x], maps.permute(1, 2, 0)[y, x]
        middles = torch.stack([x, y], dim=1) + 0.5 + OFFSET_UNIT * values[:, OFFSET]
        half = size / 2 * (values[:, SIZE, None].exp() if self.about.architecture.sizes else 1)
        boxes = torch.cat([middles - half, middles + half], dim=1) * (CELL / self.scale)
        kept = nms(boxes, heights, NMS_IOU)
        classes = values[:, CLASSES].argmax(dim=1) if self.about.architecture.classes else x * 0
        return boxes[kept], shift_odds(heights[kept], 1 - threshold), classes[kept]
