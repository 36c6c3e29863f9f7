import cv2
import numpy as np
import pytest
import torch
from skimage.measure import regionprops

from vos.segment.losses.blobs import label_blobs
from vos.segment.losses.centres import centre_loss
from vos.segment.losses.circularity import circularity_loss
from vos.segment.losses.convexity import convexity_loss
from vos.segment.losses.count import count_loss
from vos.segment.losses.lcfcn import lcfcn_losses
from vos.segment.losses.point import point_loss
from vos.segment.losses.split import flood_prediction, split_loss


def discs(*circles):
    ids = np.zeros((40, 48), np.uint8)
    for number, (x, y, radius) in enumerate(circles, 1):
        cv2.circle(ids, (x, y), radius, number, -1)
    return ids


def logits_of(ids):
    return torch.from_numpy(np.where(ids > 0, 2.0, -2.0)).float()[None]


def marks(fruit, background=()):
    points = torch.zeros((1, 40, 48), dtype=torch.int8)
    for places, value in ((fruit, 1), (background, -1)):
        for x, y in places:
            points[0, y, x] = value
    return points


def descend(loss, ids, steps=40):
    logits = logits_of(ids).requires_grad_()
    optimizer = torch.optim.Adam([logits], 0.15)
    for _ in range(steps):
        optimizer.zero_grad()
        loss(logits).backward()
        optimizer.step()
    return label_blobs(logits)[0]


def largest(blobs):
    return max(regionprops(blobs), key=lambda region: region.area)


def test_descending_convexity_alone_fills_a_dent():
    bitten = discs((24, 20, 12))
    bitten[15:25, 22:] = 0
    assert largest(bitten).solidity < 0.75
    assert largest(descend(convexity_loss, bitten)).solidity > 0.93


def test_descending_circularity_alone_makes_a_blob_rounder():
    def elongation(blobs):
        return largest(blobs).axis_major_length / largest(blobs).axis_minor_length

    oval = cv2.ellipse(discs(), (24, 20), (11, 5), 20, 0, 360, 1, -1)
    after = descend(circularity_loss, oval)
    assert elongation(oval) > 1.9
    assert elongation(after) < 1.4
    assert largest(after).area > 0.7 * oval.sum()


def test_the_shape_priors_prefer_a_disc():
    bent = discs((20, 20, 6), (30, 20, 6), (20, 10, 5))
    for loss in (convexity_loss, circularity_loss):
        assert loss(4 * logits_of(discs((24, 20, 9)))) < loss(4 * logits_of(bent)) / 5


@pytest.mark.parametrize("fruit", [[(8, 8)], [(8, 8), (24, 20), (40, 30), (8, 30), (40, 8)]])
def test_descending_the_count_alone_reaches_it(fruit):
    three, points = discs((8, 8, 4), (24, 20, 4), (40, 30, 4)), marks(fruit)
    assert count_loss(logits_of(three), points) == 1.5
    after = descend(lambda logits: count_loss(logits, points), three)
    assert after.max() == len(fruit)
    assert after[8, 8]


def test_the_point_loss_looks_only_at_points():
    logits, points = logits_of(discs()).requires_grad_(), marks([(5, 5)], [(20, 20), (30, 30)])
    point_loss(logits, points).backward()
    assert logits.grad.sign().equal(-points.float())


def test_the_split_loss_parts_touching_fruit_and_fills_their_regions():
    regions, points = discs((16, 20, 9), (31, 20, 9)), marks([(16, 20), (31, 20)])
    bridge = cv2.line(discs(), (16, 20), (31, 20), 1, 3)
    after = descend(lambda logits: split_loss(logits, torch.from_numpy(regions)[None], points), bridge)
    assert after.max() == 2
    assert (after > 0).sum() > 0.7 * (regions > 0).sum()
    assert not after[regions == 0].any()


def test_flooding_the_prediction_keeps_only_the_fruit_markers_regions():
    blobs = discs((12, 20, 6), (22, 20, 6), (40, 8, 4))
    regions = flood_prediction(logits_of(blobs), marks([(12, 20), (22, 20)], [(40, 8), (40, 34)]))[0]
    assert [regions[20, 8], regions[20, 26], regions[8, 40], regions[36, 44]] == [1, 2, 0, 0]


def test_lcfcn_leaves_one_blob_a_point():
    points = marks([(12, 20), (22, 20), (6, 35)])
    after = descend(lambda x: sum(lcfcn_losses(x, points).values()), discs((12, 20, 6), (22, 20, 6), (40, 8, 3)), 60)
    assert after.max() == 3
    assert {after[20, 12], after[20, 22], after[35, 6]} == {1, 2, 3}


def test_every_loss_is_finite_without_fruit():
    logits, none = logits_of(discs()).requires_grad_(), marks([])
    total = convexity_loss(logits) + circularity_loss(logits) + count_loss(logits, none) + point_loss(logits, none)
    total = (
        total + split_loss(logits, flood_prediction(logits, none), none) + centre_loss(logits, none.float(), none + 1.0)
    )
    (total + sum(lcfcn_losses(logits, none).values())).backward()
    assert logits.grad.isfinite().all()
    assert (logits.grad >= 0).all()
