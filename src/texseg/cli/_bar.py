"""One progress bar for a run, on a terminal."""

import sys
import time
from contextlib import ExitStack
from typing import Any

import click

DELAY = 0.5  # In seconds: one image that is done sooner gets no bar.
_STEPS = 1000  # For each file.


class Bar(ExitStack):
    """Shows the share of some files that is done, while its block runs."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self._count, self._start = count, time.monotonic() + DELAY * (count == 1)
        self._bar: Any = None

    def show(self, index: int, share: float) -> None:
        """Move to a share of a file, as if all before it were done."""
        if self._bar is None and time.monotonic() >= self._start and sys.stderr.isatty():
            bar = click.progressbar(
                length=self._count * _STEPS, file=sys.stderr, item_show_func=lambda text: text
            )
            self._bar = self.enter_context(bar)
        if self._bar:
            steps = int((index + share) * _STEPS) - self._bar.pos
            self._bar.update(steps, f"{index + 1}/{self._count}" * (self._count > 1))

    def clear(self) -> None:
        """Make room for a line, which scrolls up above the bar."""
        if self._bar:
            click.echo("\r\033[K", nl=False, err=True)
