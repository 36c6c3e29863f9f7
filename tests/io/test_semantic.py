"""Masks whose values are classes have one object a blob; masks whose values are objects keep them."""

import numpy as np
import pytest

from vos import read_mask
from vos.io.labels import read_labels
from vos.io.masks import PALETTE

SIZE = 30, 120


def squares(*lefts):
    """Value k is at the k-th list of left edges."""
    mask = np.zeros(SIZE, np.uint8)
    for value, own in enumerate(lefts, 1):
        for left in own:
            mask[10:20, left : left + 10] = value
    return mask


APART = squares([0, 40], [80])
CUT = squares([0], [40], [80])
CUT[15] = 0
UNEQUAL = squares([0], [80])
UNEQUAL[10:17, 12:19] = 1


@pytest.mark.parametrize("colours", [[0, 7], [[0, 0, 0], [255, 0, 0]], PALETTE[:2], [0, 1, 2]])
def test_a_mask_of_classes_has_one_object_a_blob(put, colours):
    values = squares(*np.array_split(range(0, 108, 12), len(colours) - 1))
    file = put("a.png", np.array(colours, np.uint8)[values])
    assert len(np.unique(read_mask(file, instances=True))) == 10 and len(np.unique(read_mask(file))) == len(colours)


def test_two_fruit_of_a_class_that_lie_apart_are_two(put, caplog):
    file = put("a.png", APART)
    assert np.array_equal(read_mask(file, instances=True), squares([0], [40], [80]))
    assert len(read_labels(file)[0].points(SIZE)) == 3 and not caplog.text


def test_pieces_that_lie_together_are_one_fruit_unless_a_table_names_classes(put, caplog):
    file = put("a.png", CUT)
    assert np.array_equal(read_mask(file, instances=True), CUT) and "class_names.txt" in caplog.text
    put("class_names.txt", "background\nripe\ngreen\nrotten\n")
    assert read_mask(file, instances=True).max() == 6


@pytest.mark.parametrize(
    ("others", "mask", "count"),
    [([APART] * 3, UNEQUAL, 3), ([CUT] * 3, APART, 2), ([squares(*np.arange(0, 108, 12)[:, None])], APART, 2)],
)
def test_the_other_masks_of_a_folder_decide(put, tmp_path, caplog, others, mask, count):
    for name, each in zip("abcd", [mask, *others], strict=False):
        put(f"masks/{name}.png", each)
    assert len(read_labels(tmp_path)[0].points(SIZE)) == count and not caplog.text
