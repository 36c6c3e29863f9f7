from pathlib import Path

import cv2
import numpy as np
import pytest
import timm
import torch
from torchvision.transforms import Normalize

from vos import Propagator, VosError
from vos.core.settings.propagate import PropagateSettings
from vos.io.synthetic import orchard_clip
from vos.propagate.matching import windows
from vos.propagate.matching.labels import Labels
from vos.propagate.matching.memory import Encoded, MemoryFrame
from vos.propagate.matching.tracker import MatchingTracker
from vos.propagate.matching.view import View, WorkingScale
from vos.propagate.matching.voting import vote
from vos.vision.estimates import sighted

RECIPES = Path(__file__).parents[2] / "eval"
FOLIAGE = next(orchard_clip(frames=1, size=(128, 512), fruit=0))[0]


@pytest.fixture(scope="module")
def built():
    return MatchingTracker(PropagateSettings(pixels=128 * 192))


@pytest.fixture
def tracker(built):
    built.reset()
    return built


def scene(*fruit, camera=0, leaf=None):
    """Identical fruit at these x of the orchard, of which the first is object 1."""
    frame, mask = FOLIAGE.copy(), np.zeros(FOLIAGE.shape[:2], np.uint8)
    for x in fruit:
        cv2.circle(frame, (x, 64), 12, (240, 140, 20), -1)
    cv2.circle(mask, (fruit[0], 64), 12, 1, -1)
    if leaf is not None:
        frame[34:94, leaf - 20 : leaf + 20], mask[34:94, leaf - 20 : leaf + 20] = (30, 90, 40), 0
    return frame[:, camera : camera + 192].copy(), mask[:, camera : camera + 192].copy()


def follow(tracker, scenes):
    return [tracker.step(frame, None if time else mask).mask for time, (frame, mask) in enumerate(scenes)]


def iou(found, truth):
    return ((found > 0) & (truth > 0)).sum() / ((found > 0) | (truth > 0)).sum()


def test_fruit_that_leaves_ends_and_no_look_alike_takes_its_id(tracker):
    scenes = [scene(30, 130, 230, camera=8 * time) for time in range(14)]
    found = follow(tracker, scenes)
    assert iou(found[1], scenes[1][1]) > 0.8
    assert not any(mask.any() for mask in found[7:])


def test_fruit_comes_back_from_behind_a_leaf(tracker):
    scenes = [scene(100, camera=2 * time, leaf=min(45 + 11 * time, 100 + 11 * max(0, time - 18))) for time in range(24)]
    found = follow(tracker, scenes)
    assert not any(mask.any() for mask in found[6:18])
    assert iou(found[-1], scenes[-1][1]) > 0.8


def test_a_hidden_fruit_does_not_jump_to_its_twin(tracker):
    assert not any(mask.any() for mask in follow(tracker, [scene(30), *[scene(150)] * 10])[1:])


def test_state_stays_bounded_however_many_masks_are_given(tracker):
    frame, mask = scene(60)
    sizes = []
    for time in range(24):
        tracker.step(frame, np.roll(mask, 10 * time, 1) * (time + 1) if time % 2 == 0 else None)
        sizes.append(len(tracker.state_dict()["memory"]))
    assert max(sizes) <= 9


@pytest.mark.parametrize("size", [(9, 13), (40, 700), (301, 33)])
def test_frames_of_any_shape(tracker, size):
    frame, mask = (cv2.resize(part, size[::-1], interpolation=cv2.INTER_NEAREST) for part in scene(96))
    found = follow(tracker, [(frame, mask)] * 2)[-1]
    assert found.shape == size
    assert iou(found, mask) > 0.3


def test_too_many_objects_are_refused(tracker):
    with pytest.raises(VosError, match="limit is 2000"):
        tracker.step(scene(60)[0], np.arange(128 * 192, dtype=np.uint16).reshape(128, 192))


def test_large_frames_keep_small_fruit_and_cost_no_more_for_large_ones():
    def cell(width):
        corners = sighted([1, 2], np.array([(0, 0, width, width), (1920 - width, 1080 - width, 1920, 1080)]))
        return WorkingScale.fit(corners, (1080, 1920), PropagateSettings().with_preset()).cell

    assert cell(20) == pytest.approx(5)
    assert cell(100) == pytest.approx(8.94, abs=0.01)


@pytest.mark.parametrize("recipe", ["crw", "dino"])
def test_published_protocols_agree_with_dense_matching(recipe):
    settings = PropagateSettings.load(RECIPES / f"{recipe}.toml", radius=3)
    torch.manual_seed(0)
    view, cells = View(0, 0, 24, 16, 16, 24), 16 * 24
    features = torch.nn.functional.normalize(torch.randn(3, cells, 6), dim=-1)
    masks = np.random.default_rng(0).integers(3, size=(2, 16, 24))
    sights = [Encoded(time, view, features[time], torch.empty(0)) for time in range(3)]
    memory = [MemoryFrame(sights[t], Labels.from_mask(masks[t], view, torch.device("cpu")), {}, t == 0) for t in (0, 1)]
    search = windows.fixed(sights[2], memory, settings, 3)
    found = vote(sights[2], memory, search, topk=settings.topk, temperature=settings.temperature, plain=True)

    places = torch.cartesian_prod(torch.arange(16.0), torch.arange(24.0))
    apart = places[:, None] - places
    near = apart.norm(dim=-1) < 3 if recipe == "crw" else apart.abs().amax(-1) <= 3
    allowed = torch.cat([near | (recipe == "crw"), near], 1)
    scores, rows = (features[2] @ features[:2].flatten(0, 1).T).masked_fill(~allowed, -torch.inf).topk(settings.topk)
    weights = (scores / settings.temperature).softmax(-1)
    for key in (1, 2):
        expected = (weights * (torch.from_numpy(masks).flatten()[rows] == key)).sum(1)
        torch.testing.assert_close((found.shares * (found.ids == key)).sum(1), expected, atol=1.1e-3, rtol=0)


@pytest.mark.parametrize("recipe", ["crw", "dino"])
def test_published_protocols_run(recipe):
    frame, mask = (cv2.resize(part, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST) for part in scene(96))
    tracker = MatchingTracker(PropagateSettings.load(RECIPES / f"{recipe}.toml"))
    assert iou(follow(tracker, [(frame, mask)] * 2)[-1], mask) > 0.5


def test_a_researchers_network_is_used_as_a_module_or_as_a_state_dict(tmp_path):
    torch.manual_seed(0)
    network = timm.create_model("test_resnet", features_only=True, out_indices=[1])
    torch.save(network.state_dict(), tmp_path / "own.pth")
    inputs = network.pretrained_cfg
    module = torch.nn.Sequential(Normalize(inputs["mean"], inputs["std"]), network)
    settings = PropagateSettings(pixels=128 * 192, precision="fp32")
    named = settings.model_copy(update={"architecture": "test_resnet", "layers": (1,)})
    scenes = [scene(96), scene(96, camera=6)]
    from_file = follow(Propagator(encoder=tmp_path / "own.pth", settings=named), scenes)[-1]
    assert iou(from_file, scenes[1][1]) > 0.7
    assert iou(follow(Propagator(encoder=module, settings=settings), scenes)[-1], from_file) > 0.99
    assert all(weights.requires_grad for weights in module.parameters())
    with pytest.raises(VosError, match="returns no feature maps"):
        follow(Propagator(encoder=torch.nn.Flatten()), scenes)


def test_the_crw_recipe_keeps_the_frames_size_and_pads_its_context_with_the_first_frame():
    torch.manual_seed(0)
    network = torch.nn.Conv2d(3, 8, 3, stride=8, padding=1)
    frames = np.random.default_rng(0).integers(256, size=(3, 75, 140, 3), dtype=np.uint8)
    first = cv2.circle(np.zeros((75, 140), np.uint8), (70, 35), 30, 1, -1)
    settings = PropagateSettings.load(RECIPES / "crw.toml", radius=3, recent_frames=4, precision="fp32")
    propagator = Propagator(encoder=network, settings=settings)
    found = [propagator.step(frame, None if time else first) for time, frame in enumerate(frames)][-1]

    maps = network(torch.from_numpy(frames).permute(0, 3, 1, 2) / 255).detach()
    cells = torch.nn.functional.normalize(maps, dim=1).flatten(2).mT
    places = torch.cartesian_prod(torch.arange(10.0), torch.arange(18.0))
    far = torch.cat([torch.zeros(180, 180, dtype=torch.bool), *[(places[:, None] - places).norm(dim=-1) >= 3] * 4], 1)
    labels = [torch.from_numpy(cv2.resize(np.float32(first), (18, 10))).flatten()]
    for time in (1, 2):
        context = [0, *(max(0, past) for past in range(time - 4, time))]
        scores, rows = (cells[time] @ cells[context].flatten(0, 1).T).masked_fill(far, -torch.inf).topk(10)
        labels.append(((scores / 0.05).softmax(1) * torch.cat([labels[past] for past in context])[rows]).sum(1))
    expected = cv2.resize(labels[-1].view(10, 18).numpy(), (140, 75))
    np.testing.assert_allclose(found.foreground, expected, atol=0.06)


def test_the_dino_recipe_resizes_as_its_authors_and_gives_each_cell_one_label():
    network = torch.nn.Conv2d(3, 8, 16, stride=16)
    settings = PropagateSettings.load(RECIPES / "dino.toml", stride=16, precision="fp32")
    propagator = Propagator(encoder=network, settings=settings)
    propagator.step(np.zeros((240, 427, 3), np.uint8), cv2.circle(np.zeros((240, 427), np.uint8), (99, 99), 50, 1, -1))
    (first,) = propagator.tracker.state_dict()["memory"]
    assert first["encoded"]["view"] == (0, 0, 427, 240, 30, 52)
    assert first["labels"][1].unique().tolist() == [0, 1]
