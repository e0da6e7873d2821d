"""What the benchmarks share: timing, figures beside their targets, and a command line."""

import argparse
import ctypes
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Measurement(NamedTuple):
    name: str
    ms: float
    peak: int  # bytes


def best_ms(run: Callable[[], object], seconds: float = 0.5, calls: int = 3) -> float:
    """Return the least time of `run`, over at least so many calls and about `seconds`."""
    times = []
    while len(times) < calls or sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def peak_bytes(run: Callable[[], object]) -> int:
    """Return how far one call raises the resident memory at its peak. Needs Linux and glibc."""

    def resident(field: str) -> int:
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident("VmRSS")
    run()
    return resident("VmHWM") - before


def measure(name: str, run: Callable[[], object], is_large: bool) -> Measurement:
    """Time a call. A large one is made only once, and gives its peak of memory too."""
    if not is_large:
        return Measurement(name, best_ms(run, 0.05, 2), 0)
    times = []
    peak = peak_bytes(lambda: times.append(best_ms(run, 0, 1)))
    return Measurement(name, times[0], peak)


def report(
    name: str, value: float, *, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Print a figure and, if it has a target, whether it meets it."""
    verdict = ""
    if at_least is not None:
        verdict = f"at least {at_least:g}: {'met' if value >= at_least else 'SHORT'}"
    if at_most is not None:
        verdict = f"at most {at_most:g}: {'met' if value <= at_most else 'SHORT'}"
    print(f"{name:<64}{value:>9.3g}  {verdict}", flush=True)


def run_part(description: str, *parts: Callable[[Path], None]) -> None:
    """Run the part that the command line names, on the data folder."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("part", choices=by_name)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public images")
    arguments = parser.parse_args()
    by_name[arguments.part](arguments.data)
