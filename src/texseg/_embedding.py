"""Where the package keeps the C header and the static library."""

from pathlib import Path


def get_include() -> str:
    """Return the folder that holds ``texseg.h``, for the compiler's ``-I``."""
    return _folder_of("include", "texseg.h")


def get_library_dir() -> str:
    """Return the folder that holds the static library ``libtexseg.a``, for the linker's ``-L``."""
    return _folder_of("lib", "libtexseg.a")


def _folder_of(folder: str, name: str) -> str:
    from importlib.resources import files  # Slow to import, and seldom needed.

    # In an editable install only the files are real, not the folders.
    return str(Path(str(files("texseg") / folder / name)).parent)
