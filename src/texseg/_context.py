"""The threads, CPU level and progress callback of a call into the core."""

import os
from collections.abc import Callable

from texseg._core import Context
from texseg._inputs import check_integer
from texseg._machine import MAX_THREADS, allowed_cores

CPU_LEVELS = ("baseline", "avx2", "avx512")

type Progress = Callable[[float], object]


def check_threads(threads: int | None) -> None:
    check_integer("threads", threads, 1, MAX_THREADS, optional=True)


def check_progress(progress: Progress | None) -> None:
    if progress is not None and not callable(progress):
        raise TypeError(f"progress is {progress!r}; it must be a function of the share done")


def new_context(threads: int | None = None, progress: Progress | None = None) -> Context:
    """A context with `threads` threads, or one for each core that this process may use.

    The environment variable TEXSEG_CPU caps the CPU level, for tests and benchmarks.
    """
    check_threads(threads)
    check_progress(progress)
    cap = os.environ.get("TEXSEG_CPU", CPU_LEVELS[-1])
    if cap not in CPU_LEVELS:
        raise ValueError(f"TEXSEG_CPU is {cap!r}; it must be one of {', '.join(CPU_LEVELS)}")
    return Context(threads or allowed_cores(), CPU_LEVELS.index(cap), progress)
