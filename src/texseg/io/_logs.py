"""Catching what a decoding library logs, which would otherwise be printed."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def captured_log(library: str) -> Iterator[list[logging.LogRecord]]:
    """Collect the library's records from this thread. Those of other threads pass."""
    thread = threading.get_ident()
    records: list[logging.LogRecord] = []

    def passes(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            records.append(record)
        return record.thread != thread

    logger = logging.getLogger(library)
    logger.addFilter(passes)
    try:
        yield records
    finally:
        logger.removeFilter(passes)
