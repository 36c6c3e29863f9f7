"""How well the page outlines one click or box, with SAM 2 and by colour.

python scripts/bench_outlines.py DATA/fuji/test

Each photo's middle 1280×720 pixels are on screen. Fruit of over 300 pixels that lie wholly there are clicked about
2 pixels from their deepest point, or boxed 1 pixel loosely.
"""

import time
from pathlib import Path

import cyclopts
import numpy as np

from vos.io.dataset import training_images
from vos.io.labels.base import inner_point
from vos.pipeline.marking import outline_at
from vos.pipeline.outlining import Outliner
from vos.vision.regions import measure_regions


def main(data: Path, /) -> None:
    for outliner in (Outliner(precision="fp32"), Outliner(sam2=False)):
        rng, scores, seconds = np.random.default_rng(0), [], []
        for picture in training_images(data):
            mask, (height, width) = picture.labels.mask(picture.size), picture.size
            view = width / 2 - 640, height / 2 - 360, width / 2 + 640, height / 2 + 360
            outline = outliner.prepare(picture, picture.read(), view)
            for fruit in measure_regions(mask):
                box = np.array([[fruit.left, fruit.top], [fruit.left + fruit.width, fruit.top + fruit.height]])
                if fruit.area > 300 and (box[0] > view[:2]).all() and (box[1] < view[2:]).all():
                    true = mask == fruit.id
                    deepest = box[0] + inner_point(true[box[0, 1] : box[1, 1], box[0, 0] : box[1, 0]])
                    start = time.process_time()
                    clicked = outline_at(outline, [tuple(deepest + rng.normal(0, 2, 2))], picture.size)
                    seconds.append(time.process_time() - start)
                    boxed = outline_at(outline, [tuple(box[0] - 1), tuple(box[1])], picture.size)
                    scores.append([(found & true).sum() / (found | true).sum() for found in (clicked, boxed)])
        (click, boxes), name = 100 * np.mean(scores, axis=0), "SAM 2" if outliner.sam2 else "colour"
        cost = f"{1000 * np.median(seconds):.0f} ms of CPU a click"
        print(f"{name}: mean IoU of {len(scores)} fruit {click:.1f} from a click, {boxes:.1f} from a box; {cost}")


if __name__ == "__main__":
    cyclopts.run(main)
