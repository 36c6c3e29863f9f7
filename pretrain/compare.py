"""Pretrains with the default objective, and prints the label-free probe beside J&F. Finished work is reused.

python pretrain/compare.py LABELLED_CLIPS VIDEOS... --out runs/objectives

LABELLED_CLIPS has the split `val`, and is used only for the table.
"""

from pathlib import Path
from typing import Any

import cyclopts

import vos

# Short runs keep their last weights, good or bad, to show whether the probe ranks them as J&F does.
LAST = {"probes": 1, "least_gain": -100}
RUNS: dict[str, dict[str, Any]] = {
    **{f"outlines-{seed}": {"seed": seed} for seed in range(3)},
    **{f"outlines-{steps}-steps": {"steps": steps} | LAST for steps in (30, 150, 600)},
}


def main(test: Path, *videos: Path, out: Path, rows: tuple[str, ...] = ("none", *RUNS)) -> None:
    print("| Run | Seconds | Probe before | Probe kept | Step kept | J&F | J&F visible |" + "\n" + "|---" * 7 + "|")
    for name in rows:
        encoder, cells = None, [""] * 4
        if name != "none":
            run = vos.pretrain_encoder(videos, encoder := out / name, **RUNS[name])
            cells = [f"{run.seconds:.0f}", f"{run.first_score:.1f}", f"{run.best_score:.1f}", str(run.best_step)]
        vos.propagate_to(test, out / f"{name}-masks", split="val", encoder=encoder, overlay=False)
        scores = vos.evaluate(test, out / f"{name}-masks", split="val")
        print("|", " | ".join([name, *cells, f"{100 * scores.jf:.1f}", f"{100 * scores.jf_visible:.1f}"]), "|")


if __name__ == "__main__":
    cyclopts.run(main)
