"""Writing a file so that it is either complete or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str], *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block succeeds.

    If the block fails, the scratch file is removed and `path` stays as it was.
    """
    target = Path(os.path.realpath(path))  # Write through a link instead of replacing it.
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if not overwrite and target.exists():
        raise FileExistsError(f"{path} exists; pass overwrite=True to replace it")
    scratch = target.with_name(f".texseg-{os.urandom(8).hex()}.part")
    try:
        yield scratch
        if target.exists():
            scratch.chmod(target.stat().st_mode)  # A private file stays private.
        scratch.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, scratch, str(scratch)):
            error.filename = os.fspath(path)  # The scratch name would mean nothing to the user.
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()
