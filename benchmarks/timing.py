"""Wall-clock time and peak memory."""

import gc
import subprocess
import sys
from functools import partial
from statistics import fmean, median
from timeit import timeit

# A process started by fork would report this one's memory as its own, so a small one starts it.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work, repeats=1):
    """The median of `repeats` calls, each given its number."""
    return median(_times(work, repeats))


def mean_seconds(work, repeats=1):
    return fmean(_times(work, repeats))


def _times(work, repeats):
    return [timeit(partial(work, number), gc.enable, number=1) for number in range(repeats)]


def python(*arguments):
    """Seconds and peak megabytes of a new Python process."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    elapsed, peak = map(float, subprocess.check_output(command).split())
    return elapsed, peak / (1e6 if sys.platform == "darwin" else 1e3)
