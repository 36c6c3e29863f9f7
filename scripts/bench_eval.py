"""Times `vos eval` against vos-benchmark, each as a whole command, and measures its memory on a large input.

    python scripts/bench_eval.py speed DATASET RESULTS --rival OTHER_VENV/bin/python
    python scripts/bench_eval.py memory

vos-benchmark pulls in another build of OpenCV, so install it in an environment of its own. Linux and macOS only.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from measure import run

import vos
from vos.io.dataset import Dataset

RIVAL = """
import sys
from vos_benchmark.benchmark import benchmark
truth, results, workers, score = sys.argv[1:]
open(score, "w").write(str(benchmark([truth], [results], num_processes=int(workers), verbose=False)[0][0]))
"""


def run_ours(dataset: Path, results: Path, scratch: Path, *options: object) -> tuple[float, float, float]:
    """As `run`, and J&F in percent."""
    report = scratch / "scores.json"
    cost = run(sys.executable, "-m", "vos", "eval", dataset, results, "--out", scratch, "--json", report, *options)
    return *cost, 100 * json.loads(report.read_bytes())["jf"]


def speed(args: argparse.Namespace, scratch: Path) -> None:
    # vos-benchmark knows no splits and writes into the results, so it gets folders of links.
    truth, results = scratch / "truth", scratch / "results"
    truth.mkdir()
    results.mkdir()
    for clip in Dataset(args.dataset, args.split).sequences:
        (truth / clip.name).symlink_to(next(iter(clip.labels.values())).source.parent.resolve())
        (results / clip.name).symlink_to((args.results / clip.name).resolve())
    theirs, _ = run(args.rival, "-c", RIVAL, truth, results, args.workers, scratch / "score")
    print(f"{'vos-benchmark':24} {theirs:6.2f} s  J&F {float((scratch / 'score').read_text()):.4f}")
    # vos-benchmark scores late objects too, so where there are some, the second line is the one that does its work.
    for options in [], ["--late-objects"]:
        common = "--split", args.split, "--workers", args.workers
        ours, _, score = run_ours(args.dataset, results, scratch, *common, *options)
        print(f"{' '.join(['vos eval', *options]):24} {ours:6.2f} s  J&F {score:.4f}  {theirs / ours:.1f} times faster")


def memory(args: argparse.Namespace, scratch: Path) -> None:
    """Drifting discs at 1080p. The results are the same discs, a few pixels off."""
    random = np.random.default_rng(0)
    size = np.array([1920, 1080])
    starts, speeds = random.uniform(0, size, (args.objects, 2)), random.normal(0, 1, (args.objects, 2))
    radii, errors = random.integers(15, 50, args.objects), random.normal(0, 10, (args.objects, 2))
    for frame in range(args.frames):
        for folder, shift in ("data/Annotations/1080p", 0), ("results", errors):
            mask = np.zeros(size[::-1], np.uint8 if args.objects < 255 else np.uint16)
            for index, centre in enumerate((starts + frame * speeds + shift) % size):
                cv2.circle(mask, centre.astype(int).tolist(), int(radii[index]), index + 1, cv2.FILLED)
            vos.write_mask(scratch / folder / "discs" / f"{frame:05d}.png", mask)
    for options in [], ["--task", "unsupervised", "--late-objects"]:
        cost = run_ours(scratch / "data", scratch / "results", scratch, "--workers", args.workers, *options)
        seconds, peak, score = cost
        total = peak * (args.workers + 1 if args.workers > 1 else 1)
        name = " ".join(options) or "official"
        print(f"{name}: {seconds:.1f} s, largest process {peak:.0f} MiB, all under {total:.0f} MiB, J&F {score:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workers", type=int, default=2)
    jobs = parser.add_subparsers(required=True)
    job = jobs.add_parser("speed")
    job.set_defaults(job=speed)
    job.add_argument("dataset", type=Path)
    job.add_argument("results", type=Path)
    job.add_argument("--split", default="val")
    job.add_argument("--rival", required=True, help="a Python interpreter that has vos-benchmark")
    job = jobs.add_parser("memory")
    job.set_defaults(job=memory)
    job.add_argument("--objects", type=int, default=100)
    job.add_argument("--frames", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.job(args, Path(scratch))


if __name__ == "__main__":
    main()
