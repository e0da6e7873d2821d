"""Sharing one progress callback among the steps of a run."""

from collections.abc import Callable
from dataclasses import dataclass

from texseg._context import Progress, check_progress


@dataclass(frozen=True)
class Guarded:
    """A progress callback with a check that the core runs once it has chosen fine phases."""

    progress: Progress
    before_phases: Callable[[], object]

    def __call__(self, share: float) -> None:
        self.progress(share)


def rising(callback: Progress | None) -> Progress:
    """Check a user's callback, and pass it only shares that are above the last."""
    check_progress(callback)
    last = -1.0

    def report(share: float) -> None:
        nonlocal last
        if callback is not None and share > last:
            last = share
            callback(share)

    return report


def step(progress: Progress, start: float, stop: float) -> Progress:
    """Return the callback of a step that takes a run from one share to another."""
    return lambda share: progress(max(stop - (stop - start) * (1 - share), start))
