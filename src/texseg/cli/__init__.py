"""The ``texseg`` command. Each subcommand has a module of its name."""

import atexit
import gc
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

import texseg
from texseg._inputs import USER_ERRORS
from texseg.cli._errors import remark, report


class _Commands(click.Group):
    """Imports only the subcommand that runs, since most of a small image's time is start-up."""

    def list_commands(self, context: click.Context) -> list[str]:
        return ["fit", "gui", "info", "score", "segment", "synth"]

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        is_known = name in self.list_commands(context)
        return getattr(import_module(f"texseg.cli._{name}"), name) if is_known else None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(texseg.__version__, message="texseg %(version)s")
def texseg_command() -> None:
    """Split images into regions of like texture.

    \b
    Examples:
      texseg segment photo.png --overlay overlay.png
      texseg fit a.tif b.tif --seeds a_marks.png b_marks.png -o steel.model
      texseg segment scans/ --model steel.model -o labels/ --table areas.csv
      texseg score labels/c_labels.tif c_truth.png
    """


class _Terminated(BaseException):
    """Unwinds as Ctrl-C does, which removes unfinished outputs. It holds the signal's number."""


def _skip_last_collection() -> None:
    """Spare the process a search of all modules for garbage."""
    if "torch" not in sys.modules:  # Its Triton would report the frozen objects as leaks.
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 1 for a failure, 2 for wrong usage."""
    if arguments is None:
        atexit.register(_skip_last_collection)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A console or a pipe may lack a name's letters.
            stream.reconfigure(errors="backslashreplace")
    try:
        with _stopping_cleanly(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: remark(str(message))
            return texseg_command.main(arguments, "texseg", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.Abort:
        remark("interrupted")
        return 130
    except _Terminated as stop:
        remark("terminated")
        return 128 + int(stop.args[0])
    except (click.ClickException, *USER_ERRORS) as error:
        report(error)
        return getattr(error, "exit_code", 1)


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    def stop(number: int, frame: Any) -> NoReturn:
        signal.signal(number, signal.SIG_IGN)  # A second one must not cut the cleaning short.
        raise _Terminated(number)

    with ExitStack() as handlers:
        for number in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP")):
            is_ours = number and signal.getsignal(number) == signal.SIG_DFL
            if number and is_ours and threading.current_thread() is threading.main_thread():
                handlers.callback(signal.signal, number, signal.signal(number, stop))
        yield
