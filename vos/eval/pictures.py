"""Pictures of where an object's mask went wrong."""

from base64 import b64encode
from io import BytesIO

import numpy as np
from PIL import Image, ImageOps

from vos.core.types import Frame
from vos.eval.frame import bounding_slices
from vos.eval.result import Evaluation, ObjectScore
from vos.eval.sources import FramePair, load_pair
from vos.io.dataset import LabelledImage

RIGHT, MISSED, EXTRA = (90, 230, 120), (0, 140, 255), (255, 110, 0)
_SIZE = 480, 320


def worst_frames(score: ObjectScore, count: int = 3) -> list[int]:
    """The worst frame in each of `count` parts of the sequence, unless it is perfect."""
    scores = score.j_frames + score.f_frames
    stretches = np.array_split(np.flatnonzero(~np.isnan(scores)), count)
    worst = [int(stretch[scores[stretch].argmin()]) for stretch in stretches if len(stretch)]
    return [frame for frame in worst if scores[frame] < 2]


def error_picture(evaluation: Evaluation, score: ObjectScore, pair: FramePair) -> str:
    """A JPEG data URL of the frame round the object, tinted by what is right, missed and extra."""
    truth, predicted = (decoded.ids for decoded in load_pair(pair))
    if evaluation.settings.foreground:
        true, found = truth > 0, predicted > 0
    else:
        true, found = truth == score.id, (predicted == score.predicted_id) & (predicted > 0)
    box = bounding_slices((true | found).view(np.uint8), margin=min(truth.shape) // 12)
    picture = _grey_frame(evaluation, score.sequence, pair, truth.shape)[box].copy()
    true, found = true[box], found[box]
    for where, colour, tint in (true & found, RIGHT, 0.45), (true & ~found, MISSED, 0.7), (found & ~true, EXTRA, 0.7):
        picture[where] = picture[where] * (1 - tint) + np.multiply(colour, tint)
    file = BytesIO()
    ImageOps.contain(Image.fromarray(picture), _SIZE).save(file, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"


def _grey_frame(evaluation: Evaluation, sequence: str, pair: FramePair, size: tuple[int, ...]) -> Frame:
    """The frame in grey, so that orange fruit cannot pass for a tint. Masks without frames get a plain one."""
    clips = evaluation.dataset.sequences if evaluation.dataset else []
    clip = next((clip for clip in clips if clip.name == sequence and clip.has_frames), None)
    if clip is None:
        return np.full((*size, 3), 40, np.uint8)
    frame = Image.fromarray(LabelledImage(clip, pair.position, sequence).read())
    return np.asarray(frame.convert("L").resize((size[1], size[0])).convert("RGB"))
