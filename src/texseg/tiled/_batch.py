"""Segmenting many files: small ones side by side, and large ones in turn on all cores."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from texseg import _budget
from texseg._context import Progress
from texseg._inputs import USER_ERRORS
from texseg._machine import allowed_cores
from texseg._texture import TextureSegmenter
from texseg.io._header import Selection
from texseg.io._open import read_header
from texseg.tiled._progress import rising
from texseg.tiled._segment import segment

_SMALL_PIXELS = 2**24
_SPARE_BYTES = 100  # For each pixel: its maps, its overlay and its regions.
_POLL_SECONDS = 0.1
_REMARKS: ContextVar[list[Any] | None] = ContextVar("remarks", default=None)

type Job = Mapping[str, Any]


class Outcome(NamedTuple):
    """What became of a file: what the work returned or else its error, and its warnings."""

    done: Any
    error: Exception | None
    remarks: list[Warning | str]


class _Need(NamedTuple):
    threads: int
    memory: int


def segment_files(
    jobs: Sequence[Job],
    *,
    work: Callable[..., Any] = segment,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: Progress | None = None,
) -> Generator[Outcome]:
    """Call `work` with each job, which holds the arguments of `segment`. Yield outcomes in order.

    `threads` and `memory` are for all files together. `progress` is called on this thread with the
    share of all that is done. An exception in it, or closing the generator, cancels the files in
    hand, which then leave nothing behind.
    """
    report, budget = rising(progress), _budget.parse_memory(memory)
    whole = _Need(threads or allowed_cores(), budget - _budget.PROGRAM_BYTES)
    shares: dict[int, float] = {}  # Of the files that are begun, and not yet yielded.
    pending = deque[Future[Outcome]]()
    running: dict[Future[Outcome], _Need] = {}
    yielded, cancelled, caller = 0, threading.Event(), threading.current_thread()

    def note(index: int, share: float) -> None:
        if cancelled.is_set():
            raise CancelledError
        shares[index] = share
        if threading.current_thread() is caller:
            show()

    def show() -> None:
        try:
            report((yielded + sum(shares.copy().values())) / len(jobs))
        except USER_ERRORS as error:
            raise _CallbackError from error

    def collect(need: _Need) -> Iterator[Outcome]:
        """Yield what is ready, until so much is free."""
        nonlocal yielded
        while True:
            for future in [future for future in running if future.done()]:
                del running[future]
            while pending and pending[0] not in running:
                shares.pop(yielded, None)
                yielded += 1
                yield pending.popleft().result()
            show()
            totals = map(sum, zip(need, *running.values(), strict=True))
            if not running or all(a <= b for a, b in zip(totals, whole, strict=True)):
                return
            wait(running, _POLL_SECONDS, FIRST_COMPLETED)

    with _sorting_warnings(), ThreadPoolExecutor(whole.threads) as pool:
        try:
            for index, job in enumerate(jobs):
                need = _need(job, whole, len(jobs))
                yield from collect(need)
                options = _on_threads(
                    job, need.threads if need.threads < whole.threads else threads
                )
                options |= {"memory": budget, "progress": partial(note, index)}
                if need.threads < whole.threads:
                    future = pool.submit(_attempt, work, options)
                    running[future] = need
                else:  # On this thread, it hears Ctrl-C at once.
                    future = Future()
                    future.set_result(_attempt(work, options))
                pending.append(future)
                if not running:
                    yield from collect(whole)
            yield from collect(whole)
        except _CallbackError as wrapped:
            raise wrapped.__cause__ or wrapped from None
        finally:
            cancelled.set()


class _CallbackError(Exception):
    """Carries an error of the caller's progress function past the handling of a file's errors."""


def _need(job: Job, whole: _Need, count: int) -> _Need:
    """Give a file its part of the cores and the memory. One that is not small gets all."""
    # An extractor's memory is not the files' to share, and a network fills the cores itself.
    has_extra = getattr(job.get("model") or job.get("segmenter"), "extra_features", None)
    if count > 1 and whole.threads > 1 and not (job.get("scheduler") or has_extra):
        selection = Selection(*map(job.get, Selection._fields))
        # The work itself will tell of any fault.
        with _REMARKS.set([]), suppress(*USER_ERRORS):
            header = read_header(Path(job["image"]), selection)
            model = job.get("model")
            classes = max(len(model.classes) if model else 0, 8)
            each = _budget.working_bytes(header.pixel_bytes, header.bands, 4, classes)
            memory = header.pixels * (each + _SPARE_BYTES + 8 * classes)
            abreast = min(whole.threads, count, whole.memory // memory)
            if header.pixels <= _SMALL_PIXELS and abreast > 1:
                return _Need(whole.threads // abreast, memory)
    return whole


def _on_threads(job: Job, threads: int | None) -> dict[str, Any]:
    if threads is None:  # A cluster's workers then take one each.
        return dict(job)
    if job.get("model"):
        return {**job, "threads": threads}
    segmenter = job.get("segmenter") or TextureSegmenter()
    return {**job, "segmenter": replace(segmenter, threads=threads)}


def _attempt(work: Callable[..., Any], options: Job) -> Outcome:
    remarks: list[Warning | str] = []
    with _REMARKS.set(remarks):
        try:
            return Outcome(work(**options), None, remarks)
        except USER_ERRORS as error:
            return Outcome(None, error, remarks)


@contextmanager
def _sorting_warnings() -> Iterator[None]:
    """Give each warning to the file that its thread is working on."""

    def show(message: Warning | str, *details: Any) -> None:
        if (remarks := _REMARKS.get()) is None:
            usual(message, *details)
        else:
            remarks.append(message)

    with warnings.catch_warnings(action="always", append=True):
        # Python's default shows a text only once, though it may hold for many files.
        filters: Any = warnings.filters
        filters[:] = [
            ("always", *rest) if how == "default" else (how, *rest) for how, *rest in filters
        ]
        usual, warnings.showwarning = warnings.showwarning, show  # type: ignore[assignment]
        yield
