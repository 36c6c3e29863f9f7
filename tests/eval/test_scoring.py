import json
import math
import shutil

import numpy as np
import pytest
from PIL import Image

import vos
from vos import VosError
from vos.eval.pixels import ForegroundTally
from vos.eval.result import Statistics
from vos.io.video import write_video


@pytest.mark.parametrize("count", [1, 2, 3, 7, 255, 1001])
def test_decay_and_recall_at_any_length(count):
    scores = np.linspace(1, 0, count)
    edges = [math.floor(part * (count - 1) / 4 + 0.5) for part in range(5)]
    decay = scores[: edges[1] + 1].mean() - scores[edges[3] :].mean()
    assert Statistics.of(scores) == pytest.approx((scores.mean(), max(count // 2, 1) / count, decay))


def test_an_empty_mask_earns_nothing_on_visible_frames(squares):
    truth = [squares({1: 0})] * 2 + [squares()] * 4
    scores = vos.evaluate(truth, [squares()] * 6)
    assert (scores.jf, scores.jf_visible) == (0.75, 0)
    assert vos.evaluate(truth, [squares()] * 6, visible=True).jf == 0


def test_unused_ids_score_as_in_davis_with_a_note_but_not_past_its_range(squares):
    scores = vos.evaluate([squares({3: 0})] * 3, [squares()] * 3)
    assert scores.jf == pytest.approx(2 / 3)
    assert "sequence_1, sequence_2" in scores.notes[0]
    assert vos.evaluate([squares({300: 0})] * 3, [squares()] * 3).jf == 0


def test_colours_invent_no_unused_ids(squares, write_davis):
    root, results = write_davis({"row": ([squares()] * 3, [squares()] * 3)})
    for path in root.glob("Annotations/480p/row/*"):
        Image.fromarray(np.dstack([squares({255: 0}), squares(), squares()]).astype(np.uint8)).save(path)
    assert [each.jf for each in vos.evaluate(root, results).objects] == [0]


def test_late_objects_are_matched_and_given_ids_are_not(squares):
    truth = [squares({1: 0, 2: 20})] * 2 + [squares({1: 0, 2: 20, 3: 40, 4: 60, 5: 80})] * 3
    predicted = [squares({2: 0, 1: 20})] * 2 + [squares({2: 0, 1: 20, 900: 40, 3: 60})] * 3
    with pytest.raises(VosError, match=r"id 900.*--late-objects"):
        vos.evaluate(truth, predicted)
    objects = vos.evaluate(truth, predicted, late_objects=True).objects
    assert [(each.predicted_id, each.jf) for each in objects] == [(1, 0), (2, 0), (900, 1), (3, 1), (0, 0)]
    objects = vos.evaluate(truth, predicted, late_objects=True, task="unsupervised").objects
    assert [each.predicted_id for each in objects] == [2, 1, 900, 3, 0]


def test_matching_is_not_greedy_and_has_no_cap(squares):
    # Id 7 suits object 1 best, but is all that object 2 has.
    truth = [squares({1: 0})] * 5 + [squares({2: 50})] * 3
    predicted = [squares({7: 0})] * 3 + [squares({8: 0})] * 2 + [squares({7: 50})] + [squares()] * 2
    scores = vos.evaluate(truth, predicted, task="unsupervised", late_objects=True)
    assert [each.predicted_id for each in scores.objects] == [8, 7]
    assert scores.id_switches == 1
    many = np.kron(np.arange(1, 301).reshape(15, 20), np.ones((6, 6), int))
    with pytest.raises(VosError, match="stops at 20"):
        vos.evaluate([many], [301 - many], task="unsupervised")
    assert vos.evaluate([many], [301 - many], task="unsupervised", late_objects=True).jf == 1


def test_late_objects_when_nothing_is_predicted(squares):
    assert vos.evaluate([squares(), squares({1: 0})], [squares()] * 2, late_objects=True, ends=True).jf == 0


def test_the_papers_metrics(squares):
    truth, predicted = squares({1: 0, 2: 20, 3: 40}), squares({9: 5})
    tally = ForegroundTally()
    tally.add(truth, predicted)
    tally.add(truth, truth)
    miou = (350 / 650 + 8950 / 9250) / 2
    for each in tally, vos.evaluate([truth, truth], [predicted, truth], foreground=True).pixels:
        found = each.accuracy, each.iou, each.miou, each.count_mae, each.q_cs
        assert found == pytest.approx((9300 / 9600, 350 / 650, miou, 1, 100 * miou))


def test_every_form_of_arrays_and_paths_scores_alike(squares, write_davis):
    truth, predicted = [squares({1: left}) for left in range(5)], [squares({1: 0})] * 5
    root, results = write_davis({"row": (truth, predicted)})
    forms = [
        (root, results),
        (root, results / "row"),
        (root, {"row": predicted}),
        ({"row": truth}, results),
        (np.array(truth), (vos.Prediction(mask) for mask in predicted)),
        (np.array(truth, bool), np.array(predicted, np.uint8) * 255),
        ({5 * time: mask for time, mask in enumerate(truth)}, predicted * 5),
    ]
    for form in forms:
        assert vos.evaluate(*form).j.mean == pytest.approx(np.mean([9 / 11, 8 / 12, 7 / 13]))


def test_predictions_that_travelled_backward_are_scored_on_their_own_frames(squares):
    truth = [squares({1: 10 * time}) for time in range(6)]
    for order in [5, 4, 3, 2, 1, 0], [2, 3, 4, 5, 1, 0]:
        assert vos.evaluate(truth, (vos.Prediction(truth[time], index=time) for time in order)).jf == 1


def test_python_chooses_the_split_and_resolution_as_the_command_does(squares, write_davis):
    masks = [squares({1: 0})] * 3
    root, results = write_davis({"row": (masks, masks)})
    (root / "ImageSets/2017/train.txt").write_text("row")
    shutil.copytree(root / "JPEGImages/480p", root / "JPEGImages/Full")
    for time in range(3):
        vos.write_mask(root / f"Annotations/Full/row/{time:05d}.png", squares({1: 5}))
    assert vos.evaluate(root, results).split == "val"
    assert vos.evaluate(root, results, resolution="Full").j.mean == pytest.approx(1 / 3)


def test_swapped_folders_and_another_videos_results_are_named_as_such(squares, write_davis):
    masks = [squares({1: 0})] * 3
    root, results = write_davis({"row7": (masks, masks)})
    with pytest.raises(VosError, match="Give the truth first"):
        vos.evaluate(results, root)
    (results / "row7").rename(results / "row9")
    with pytest.raises(VosError, match=r"lack all of 'row7'\. They hold only row9\."):
        vos.evaluate(root, results)


def test_workers_give_the_same_scores_and_the_same_errors(random_sequence, write_davis):
    root, results = write_davis({"a": random_sequence(0, frames=70, size=(20, 30))})
    assert 0 < vos.evaluate(root, results, workers=2).jf == vos.evaluate(root, results).jf < 1
    vos.write_mask(results / "a/00040.png", np.zeros((5, 6), int))
    with pytest.raises(VosError, match=r"00040\.png.*6×5.*30×20"):
        vos.evaluate(root, results, workers=2)


def test_all_that_is_missing_is_listed_before_scoring(squares, write_davis):
    masks = [squares({1: 0})] * 9
    root, results = write_davis(dict.fromkeys("abc", (masks, masks)))
    (results / "a/00001.png").write_bytes(b"broken")
    shutil.rmtree(results / "b")
    for frame in 0, 2, 3, 4, 7:
        (results / f"c/{frame:05d}.png").unlink()
    with pytest.raises(VosError, match=r"lack all of 'b'; 'c' frames 00002 to 00004, 00007\."):
        vos.evaluate(root, results)


def test_davis_2016_with_its_two_valued_masks(squares, write_davis):
    masks = [squares({255: 0})] * 3
    root, results = write_davis({"bear": (masks, masks)})
    for time, mask in enumerate(masks):
        Image.fromarray(mask.astype(np.uint8)).save(root / f"Annotations/480p/bear/{time:05d}.png")
    shutil.rmtree(root / "ImageSets/2017")
    (root / "ImageSets/480p").mkdir()
    lines = [f"/JPEGImages/480p/bear/{time:05d}.jpg /Annotations/480p/bear/{time:05d}.png \n" for time in range(3)]
    (root / "ImageSets/480p/val.txt").write_text("".join(lines))
    assert [(each.name, each.jf) for each in vos.evaluate(root, results, split="val").objects] == [("bear_1", 1)]


def test_photos_of_different_sizes_with_blobs_counted(squares, tmp_path):
    for name, truth in {"north": squares({1: 0, 300: 20}), "south": squares({1: 0}).T}.items():
        vos.write_mask(tmp_path / f"test/{name}.png", truth)
        Image.new("RGB", truth.shape[::-1]).save(tmp_path / f"test/{name}.jpg")
        (tmp_path / "out/test").mkdir(parents=True, exist_ok=True)
        Image.fromarray(truth > 0).save(tmp_path / f"out/test/{name}.PNG")
    with pytest.raises(VosError, match="--foreground"):
        vos.evaluate(tmp_path / "test", tmp_path / "out")
    scores = vos.evaluate(tmp_path / "test", tmp_path / "out", foreground=True)
    assert (scores.jf, scores.pixels.pictures, scores.pixels.count_mae) == (1, 2, 0)


def test_a_video_with_masks_on_some_frames(squares, tmp_path):
    write_video(tmp_path / "data/row.mp4", np.zeros((16, 40, 120, 3), np.uint8), fps=10)
    for time in range(16):
        vos.write_mask(tmp_path / f"out/row/{time:05d}.png", squares({1: 5 if time == 10 else 0}))
    for time in range(0, 16, 5):
        vos.write_mask(tmp_path / f"data/row/{time:05d}.png", squares({1: 0}))
    assert vos.evaluate(tmp_path / "data", tmp_path / "out").objects[0].j_frames == pytest.approx([1, 1 / 3])


@pytest.mark.parametrize(("shape", "points"), [("rectangle", [[0, 10], [10, 20]]), ("polygon", None)])
def test_outlines_are_scored_and_boxes_refused(squares, tmp_path, shape, points):
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (120, 40)).save(tmp_path / "photos/a.jpg")
    shapes = [{"label": "apple", "shape_type": shape, "points": points or [[0, 10], [10, 10], [10, 20], [0, 20]]}]
    labels = {"imagePath": "a.jpg", "imageHeight": 40, "imageWidth": 120, "shapes": shapes}
    (tmp_path / "photos/a.json").write_text(json.dumps(labels))
    if points:
        with pytest.raises(VosError, match="points or boxes"):
            vos.evaluate(tmp_path / "photos", [squares({1: 0})], foreground=True)
    else:
        assert vos.evaluate(tmp_path / "photos", [squares({1: 0})], foreground=True).j.mean == 1


def test_comparison_resamples_sequences_not_objects(squares):
    three, one, none = [squares({1: 0, 2: 20, 3: 40})] * 3, [squares({1: 0})] * 3, [squares()] * 3
    truth = {"a": three, "b": one}
    ours, theirs = vos.evaluate(truth, {"a": three, "b": none}), vos.evaluate(truth, {"a": none, "b": one})
    comparison = vos.compare(ours, theirs)
    assert (comparison.difference, comparison.interval) == (0.5, (-1, 1))
    assert comparison.objects[0][0].name == "b_1"
    assert vos.compare(vos.evaluate(one, one), vos.evaluate(one, none)).interval is None
    with pytest.raises(VosError, match="same options"):
        vos.compare(ours, vos.evaluate(truth, truth, visible=True))
