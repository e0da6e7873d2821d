"""Sharing one progress callback among the steps of a run."""

from collections.abc import Callable

type Progress = Callable[[float], object]


def rising(callback: Progress | None) -> Progress:
    """Check a user's callback, and pass it only shares that are above the last."""
    if callback is not None and not callable(callback):
        raise TypeError(f"progress is {callback!r}; it must be a function of the share done")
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
