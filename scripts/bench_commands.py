"""Times every command, through the CLI and through Python, on a small and a large drawn input.

python scripts/bench_commands.py [--sizes small]

The CLI's time includes starting up. The Python call comes second, in a process that has imported the libraries.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import cyclopts
from measure import run_vos

import vos
from vos.io.synthetic import write_orchard

INPUTS: dict[str, dict[str, Any]] = {
    "small": {"frames": 12, "size": (360, 640), "fruit": 8, "seed": 71},
    "large": {"frames": 120, "size": (1080, 1920), "fruit": 80, "seed": 72},
}


def main(*, sizes: tuple[Literal["small", "large"], ...] = ("small", "large"), steps: int = 20) -> None:
    print("| Input | Command | CLI, s | Python, s | CLI peak, MiB |\n|---|---|---|---|---|")
    for size in sizes:
        with TemporaryDirectory() as temporary:
            root = Path(temporary)
            write_orchard(data := root / "data", **INPUTS[size])
            frames, masks, model = data / "JPEGImages/480p/orchard-1", root / "propagate", root / "train"
            val, short = {"split": "val"}, {"steps": steps, "probes": 1}
            jobs: list[tuple[str, Any, list[Path], dict[str, Any]]] = [
                ("check", vos.check, [data], {}),
                ("frames", vos.extract_frames, [frames], {}),
                ("propagate", vos.propagate_to, [data], val),
                ("eval", vos.evaluate, [data, masks], val),
                ("export", vos.export_results, [masks], {"format": "mots"}),
                ("pretrain", vos.pretrain_encoder, [frames], short),
                ("train", vos.train, [data], val | short),
                ("segment", vos.segment_to, [data], val | {"model": model}),
                ("fuse", vos.train_fusion, [data], val | short | {"segmenter": model}),
                ("run", vos.run_to, [data], val | {"segmenter": model, "fusion": root / "fuse"}),
            ]
            for name, verb, paths, options in jobs:
                outs = [{} if name in ("check", "eval") else {"out": root / (name + end)} for end in ("", "-python")]
                flags = [word for key, value in (options | outs[0]).items() for word in (f"--{key}", value)]
                seconds, peak = run_vos(name, *paths, *flags)
                start = time.perf_counter()
                verb(*paths, **options, **outs[1])
                print(
                    f"| {size} | {name} | {seconds:.1f} | {time.perf_counter() - start:.1f} | {peak:.0f} |", flush=True
                )


if __name__ == "__main__":
    cyclopts.run(main)
