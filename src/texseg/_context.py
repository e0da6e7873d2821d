"""The threads and CPU level that a call into the core may use."""

import os

from texseg._core import Context
from texseg._inputs import check_integer
from texseg._machine import allowed_cores

MAX_THREADS = 256
CPU_LEVELS = ("baseline", "avx2", "avx512")


def check_threads(threads: int | None) -> None:
    check_integer("threads", threads, 1, MAX_THREADS, optional=True)


def new_context(threads: int | None = None) -> Context:
    """A context with `threads` threads, or one for each core that this process may use.

    The environment variable TEXSEG_CPU caps the CPU level, for tests and benchmarks.
    """
    check_threads(threads)
    cap = os.environ.get("TEXSEG_CPU", CPU_LEVELS[-1])
    if cap not in CPU_LEVELS:
        raise ValueError(f"TEXSEG_CPU is {cap!r}; it must be one of {', '.join(CPU_LEVELS)}")
    return Context(threads or allowed_cores(), CPU_LEVELS.index(cap))
