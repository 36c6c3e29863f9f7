"""Trains each published learner from random weights, and prints its J&F under CRW's protocol. Finished work is reused.

python pretrain/from_scratch.py DAVIS VIDEOS... --split val10 --out runs/from-scratch [--short-context]

"statistics" is the untrained network with only its BatchNorm statistics fitted, which is the fair start.
"""

from pathlib import Path
from typing import Any

import cyclopts

import vos

HERE = Path(__file__).parent
RUNS: dict[str, dict[str, Any]] = {
    "untrained": {"config": HERE / "walk.toml", "steps": 1, "least_gain": 100},
    "statistics": {"config": HERE / "walk.toml", "steps": 50, "learning_rate": 1e-12},
    "walk": {"config": HERE / "walk.toml"},
    "timecycle": {"config": HERE / "timecycle.toml"},
}


def main(
    test: Path, *videos: Path, split: str, out: Path, rows: tuple[str, ...] = (*RUNS,), short_context: bool = False
) -> None:
    """`short_context` matches against the first and the last frame alone, within the radius, which is much quicker."""
    context: dict[str, Any] = {"recent_frames": 1, "search_anchor_everywhere": False} if short_context else {}
    print("| Run | Steps | Seconds | J&F |\n|---|---|---|---|")
    for name in rows:
        run = vos.pretrain_encoder(videos, out / name, **RUNS[name])
        masks, recipe = out / f"{name}-{'short' if short_context else 'crw'}", HERE.parent / "eval" / "crw.toml"
        vos.propagate_to(test, masks, split=split, config=recipe, encoder=run.folder, overlay=False, **context)
        score = 100 * vos.evaluate(test, masks, split=split).jf
        print(f"| {name} | {run.best_step} | {run.seconds:.0f} | {score:.1f} |", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
