"""A command's wall time and peak memory, for the benchmarks. Linux and macOS only."""

import subprocess
import sys
import time

# A child's peak counts the memory of the process that started it, so a small one stands in between.
_PARENT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10))
"""


def run(*command: object) -> tuple[float, float]:
    """Seconds, and the MiB of the largest process."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-S", "-c", _PARENT, *map(str, command)])
    return time.perf_counter() - start, float(peak)


def run_vos(*words: object) -> tuple[float, float]:
    return run(sys.executable, "-m", "vos", *words)
