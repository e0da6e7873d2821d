"""The cores and the memory that this process may use, within a container's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

MAX_THREADS = 256

_ROOT = Path("/")


def allowed_cores() -> int:
    """Return the cores that the process may run on, within its CPU quota and our own limit."""
    return min(os.process_cpu_count() or 1, MAX_THREADS, *_cpu_quotas())


def machine_bytes() -> int | None:
    """Return the machine's memory or the container's, where the system tells it."""
    if not hasattr(os, "sysconf"):
        return None
    limits = (*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes"))
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(n for (n,) in limits)])


@cache
def _cpu_quotas() -> list[int]:
    limits = (*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return [math.ceil(quota / period) for quota, period in limits]


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """Yield the numbers in some files of each Linux control group above us that sets them.

    Version 1 has a tree for each controller; version 2 has one, whose controller is "".
    """
    try:
        lines = (_ROOT / "proc/self/cgroup").read_bytes().splitlines()
    except OSError:
        return
    for _, controllers, path in (os.fsdecode(line).split(":", 2) for line in lines):
        if controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for folder in (_ROOT / "sys/fs/cgroup" / controller / g for g in (group, *group.parents)):
            with suppress(OSError, ValueError):  # No limit is no file, "max" or -1.
                numbers = [int(n) for name in names for n in (folder / name).read_bytes().split()]
                if min(numbers) > 0:
                    yield numbers
