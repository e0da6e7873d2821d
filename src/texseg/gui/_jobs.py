"""Work off the UI thread, of which only the newest counts."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from napari.qt.threading import create_worker
from qtpy.QtCore import QObject, Signal

from texseg._context import Progress


class _Cancelled(Exception):
    """Raised in a progress callback, which unwinds the core and removes unfinished files."""


class Job(QObject):
    """Runs one piece of work at a time on a napari worker. Starting another cancels it."""

    failed = Signal(object)
    progressed = Signal(float)
    ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._worker: Any = None

    @property
    def is_running(self) -> bool:
        return self._worker is not None

    def start(self, work: Callable[[Progress], Iterable[Any]], take: Callable[[Any], Any]) -> None:
        """Iterate over `work` on a worker, and give each of its values to `take` on this thread."""

        def report(share: float) -> None:
            if worker.abort_requested:
                raise _Cancelled
            self.progressed.emit(share)

        def texseg_work() -> Iterator[Callable[[], Any]]:  # napari shows this name on quitting.
            try:
                for value in work(report):
                    yield partial(take, value)
            except _Cancelled:
                return
            except Exception as error:
                # Its frames may hold a whole image's features.
                yield partial(self.failed.emit, error.with_traceback(None))

        def deliver(step: Callable[[], Any]) -> None:
            try:
                if self._worker is worker:
                    step()
            except Exception as error:
                self.failed.emit(error)

        def finish() -> None:
            if self._worker is worker:
                self._worker = None
                self.ended.emit()

        if self._worker:
            self._worker.quit()
        signals = {"yielded": deliver, "finished": finish}
        self._worker = worker = create_worker(texseg_work, _connect=signals, _start_thread=False)
        worker.start()

    def cancel(self) -> None:
        """Stop the work, and deliver no more of it."""
        if self._worker:
            self._worker.quit()
            self._worker = None
            self.ended.emit()


def describe(error: BaseException) -> str:
    """Word an error for the viewer."""
    if isinstance(error, OSError) and error.filename:
        return f"{os.fsdecode(error.filename)}: {error.strerror}"
    return str(error) or ("out of memory" if isinstance(error, MemoryError) else repr(error))
