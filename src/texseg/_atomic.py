"""Writing a file or a Zarr folder so that it is either complete or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
lazy import shutil


@contextmanager
def atomic_path(
    path: str | os.PathLike[str], *, overwrite: bool = True, folder: bool = False
) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block succeeds.

    If the block fails, the scratch is removed and `path` stays as it was. Without `overwrite`,
    that holds for a file that appears in the meantime too.
    """
    target = Path(os.path.realpath(path))  # Write through a link instead of replacing it.
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if target.is_dir() and not folder:
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    exists = FileExistsError(f"{path} exists; pass overwrite=True to replace it")
    if not overwrite and target.exists():
        raise exists
    scratch, old = (target.with_name(f".texseg-{os.urandom(8).hex()}.part") for _ in range(2))
    try:
        yield scratch
        if not overwrite and _linked(scratch, target):
            return
        if target.exists():
            if not overwrite:
                raise exists
            scratch.chmod(target.stat().st_mode)  # A private file stays private.
            if folder:
                target.rename(old)
        scratch.replace(target)
    except OSError as error:
        if error.errno is not None and str(error.filename or scratch).startswith(str(scratch)):
            error.filename = os.fspath(path)  # The scratch name would mean nothing to the user.
        raise
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for leftover in (scratch, old):
            if folder:
                shutil.rmtree(leftover, ignore_errors=True)
            with suppress(OSError):
                leftover.unlink()


def _linked(scratch: Path, target: Path) -> bool:
    """Take a name only if it is free, in one step. Folders and some file systems cannot."""
    try:
        os.link(scratch, target)
    except OSError:
        return False
    return True
