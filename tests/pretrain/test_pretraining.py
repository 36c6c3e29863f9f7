from pathlib import Path

import numpy as np
import pytest

import vos
from vos.cli import main
from vos.core.settings.pretrain import PretrainSettings
from vos.core.settings.propagate import PropagateSettings
from vos.io.synthetic import orchard_clip, write_orchard
from vos.io.video import write_video
from vos.nn.encoders import load_run
from vos.pipeline import pretraining, probes
from vos.pretrain import episodes, outlines
from vos.pretrain.clips import POOL, STEPS_A_CLIP, ClipPool, Span


@pytest.fixture(autouse=True)
def short_probe(monkeypatch):
    monkeypatch.setattr(probes, "MOST_EPISODES", 2)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    write_video(folder / "row.mp4", (frame for frame, _ in orchard_clip(frames=16, size=(120, 160), fruit=4)), fps=30)
    (folder / "broken.mp4").write_bytes(b"not a video")
    return folder


def test_pretraining_skips_a_broken_video_and_leaves_an_encoder(footage, tmp_path, capsys):
    quick = ["--steps", "2", "--batch", "1", "--probes", "1", "--least-gain=-99"]
    assert main(["pretrain", str(footage), "--out", str(tmp_path), *quick]) == 0
    said = capsys.readouterr().out
    assert f"Skipped {footage / 'broken.mp4'}" in said
    assert "cycle J&F on held-out video" in said
    assert {"model.safetensors", "metrics.csv", "curves.png", "samples.jpg"} <= {p.name for p in tmp_path.iterdir()}
    (first, mask), (second, truth) = orchard_clip(frames=2, size=(120, 160), fruit=4)
    tracker = vos.Propagator(encoder=tmp_path)
    tracker.step(first, mask)
    assert (tracker.step(second).mask[truth > 0] == truth[truth > 0]).mean() > 0.7


@pytest.mark.parametrize("objective", ["outlines", "walk"])
def test_harmful_training_leaves_the_unchanged_encoder(footage, tmp_path, objective):
    write_orchard(tmp_path / "clips", frames=12, size=(96, 128), fruit=8)
    harm = {"steps": 2, "batch": 1, "probes": 1, "learning_rate": 30, "objective": objective, "warmup": 0}
    summary = vos.pretrain_encoder(footage / "row.mp4", tmp_path / "run", probe=tmp_path / "clips", split="val", **harm)
    assert summary.best_step == 0
    (first, mask), (second, _) = orchard_clip(frames=2, size=(96, 128), fruit=3)
    trackers = vos.Propagator(), vos.Propagator(encoder=tmp_path / "run")
    assert np.array_equal(*[[each.step(first, mask), each.step(second)][1].mask for each in trackers])


def test_the_outline_cycle_improves_masks_that_it_never_saw(footage, tmp_path, monkeypatch):
    monkeypatch.setattr(outlines, "STEPS_AN_EPISODE", 60)
    vos.pretrain_encoder(footage / "row.mp4", tmp_path, steps=600, batch=8, head=16, probes=1, least_gain=-99)
    frames, truths = zip(*orchard_clip(frames=8, size=(256, 320), fruit=20, seed=5), strict=True)
    scores = []
    for encoder in None, tmp_path:
        tracker = vos.Propagator(encoder=encoder, settings=PropagateSettings(pixels=256 * 320))
        masks = [tracker.step(frame, None if time else truths[0]).mask for time, frame in enumerate(frames)]
        scores.append(vos.evaluate({"row": truths}, {"row": masks}).jf)
    assert scores[1] > scores[0] + 0.01


def test_a_stopped_outline_cycle_resumes_to_the_same_weights(footage, tmp_path, monkeypatch):
    monkeypatch.setattr(outlines, "STEPS_AN_EPISODE", 2)
    monkeypatch.setattr(episodes, "LENGTH", 5)
    quick = {"steps": 5, "batch": 2, "probes": 1, "least_gain": -99, "checkpoint_seconds": 0, "device": "cpu"}

    def stop(task, done, total):
        if task.startswith("Training") and done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vos.pretrain_encoder(footage / "row.mp4", tmp_path / "stopped", progress=stop, **quick)
    runs = [vos.pretrain_encoder(footage / "row.mp4", tmp_path / name, **quick) for name in ("stopped", "whole")]
    assert runs[0].best_step == 5
    assert len({(run.folder / "model.safetensors").read_bytes() for run in runs}) == 1


def test_objectives_that_fit_features_have_their_own_defaults():
    chosen = PretrainSettings(objective="walk", batch=7).for_objective()
    assert (chosen.steps, chosen.batch, chosen.head) == (400, 7, 64)
    with pytest.raises(vos.VosError, match="--objective walk"):
        PretrainSettings(backbone_rate=0.1).for_objective()


def test_with_no_usable_video_the_fault_is_the_error(footage, tmp_path):
    with pytest.raises(vos.VosError, match=r"broken\.mp4"):
        vos.pretrain_encoder(footage / "broken.mp4", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_resumed_pool_holds_the_same_few_clips(footage):
    spans = [Span(vos.Video(footage / "row.mp4"), range(12))]
    walked, resumed, step = ClipPool(spans), ClipPool(spans), (POOL + 1) * STEPS_A_CLIP
    walked.at(3, 0, 0)
    pools = walked.at(3, step, 0), resumed.at(3, step, 0)
    assert len(pools[0]) == POOL
    assert all(np.array_equal(a.frames, b.frames) for a, b in zip(*pools, strict=True))


@pytest.mark.parametrize("count", [1, 7, 8, 13, 240])
def test_held_out_frames_are_never_trained_on(count):
    videos = [[number] * 40 for number in range(count)]
    sides = [{(v[0], t) for v, frames in spans for t in frames} for spans in pretraining._hold_out(videos)]
    assert sides[1]
    assert not sides[0] & sides[1]
    assert len(sides[0]) >= 0.75 * 40 * count


def test_from_scratch_trains_the_backbone_and_its_statistics_for_the_published_protocol(footage, tmp_path, capsys):
    recipes = Path(__file__).parents[2]
    flags = ["--config", str(recipes / "pretrain" / "walk.toml"), "--steps", "2", "--out", str(tmp_path)]
    assert main(["pretrain", str(footage / "row.mp4"), *flags]) == 0
    assert "no pretraining that we tried has gained" in " ".join(capsys.readouterr().out.split())
    network = load_run(str(tmp_path)).branches[0].network
    assert network.bn1.running_mean.any()
    assert network.bn1.bias.any()
    (first, mask), (second, truth) = orchard_clip(frames=2, size=(120, 164), fruit=4)
    tracker = vos.Propagator(encoder=tmp_path, settings=PropagateSettings.load(recipes / "eval" / "crw.toml"))
    tracker.step(first, mask)
    assert (tracker.step(second).mask[truth > 0] == truth[truth > 0]).mean() > 0.3
