"""Sets pictures aside for validation, by whole photo or video."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vos.io.dataset import LabelledImage
from vos.segment.samples import count_fruit

MOST_HELD = 200
USUAL_SHARE, ENOUGH_GROUPS = 0.15, 20
SURVEYED_GROUPS = 30


def hold_out(images: Sequence[LabelledImage], share: float | None) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Training and validation pictures; there are none of the latter if no group with fruit can be spared.

    The choice does not follow the run's seed, so that runs on the same data can be compared.
    """
    members: dict[str, list[LabelledImage]] = defaultdict(list)
    for image in images:
        members[image.group].append(image)
    groups = sorted(members)
    if share is None:
        share = USUAL_SHARE if len(groups) >= ENOUGH_GROUPS else 0
    groups = [groups[i] for i in np.random.default_rng(0).permutation(len(groups))]
    fruit: dict[str, float] = {}
    for group in groups:
        sample = members[group][:: max(1, len(members[group]) // 3)]
        if found := sum(map(count_fruit, sample)):
            fruit[group] = found * len(members[group]) / len(sample)
        if len(fruit) == SURVEYED_GROUPS:
            break
    if share == 0 or len(fruit) < 2:
        return list(images), []
    # The group with the most fruit is always trained on. The first one held out has fruit, so that it can be scored.
    richest = max(fruit, key=fruit.__getitem__)
    first = next(group for group in fruit if group != richest)
    held, room = {first}, min(share * len(images), MOST_HELD) - len(members[first])
    for group in groups:
        if group not in (first, richest) and len(members[group]) <= room:
            held.add(group)
            room -= len(members[group])
    return [image for image in images if image.group not in held], [image for image in images if image.group in held]
