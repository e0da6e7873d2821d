"""Loads the C core with other weights, and with C functions that reach its inner stages.

Those functions are the .c files of this folder. They are linked with the static library of the
editable install, which importing texseg keeps current, so only they and the weights are compiled.
"""

import ctypes
import json
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

import texseg
from texseg._context import CPU_LEVELS
from training import weights

SOURCES = sorted(Path(__file__).resolve().parent.glob("*.c"))
WEIGHTS_SOURCE = weights.SHIPPED / "weights.c"


def _compiler(build: Path) -> list[str]:
    """Give the command that compiled the core, less its files. It runs in the build folder."""
    listing = build / "compile_commands.json"
    for entry in json.loads(listing.read_text()) if listing.exists() else []:
        if (build / entry["file"]).resolve() == WEIGHTS_SOURCE:
            words = shlex.split(entry["command"])
            return [word for word in words[: words.index("-MD")] if "visibility" not in word]
    raise RuntimeError("training needs the editable install of this folder, as `make test` makes")


def _as_c(argument: object) -> object:
    if isinstance(argument, np.ndarray):
        if not argument.flags.c_contiguous:
            raise ValueError("an array that goes to C must be contiguous")
        return argument.ctypes
    if isinstance(argument, int | np.integer):
        return ctypes.c_size_t(int(argument))
    return ctypes.c_double(argument) if isinstance(argument, float) else argument


class Core:
    """The core, with `arrays` in place of the weight files of the same names."""

    def __init__(
        self, arrays: Mapping[str, np.ndarray] = {}, more_sources: Iterable[Path] = ()
    ) -> None:
        archive = Path(texseg.get_library_dir()) / "libtexseg.a"
        build = archive.parents[1]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "weights").mkdir()
            for network, values in arrays.items():
                weights.write(folder / "weights" / f"{network}.inc", values)
            # -iquote is searched before -I, and the linker takes from the archive only what the
            # sources lack. So these weights replace the library's, and their lengths are checked.
            options = ["-iquote", name, "-shared", "-Wl,-z,defs", "-Wl,-Bsymbolic", "-o"]
            files = [folder / "core.so", *SOURCES, *more_sources, WEIGHTS_SOURCE, archive, "-lm"]
            command = [*_compiler(build), *options, *map(str, files)]
            done = subprocess.run(command, cwd=build, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"the core did not build:\n{done.stderr}")
            self._library = ctypes.CDLL(str(folder / "core.so"))
        self._library.open_context.restype = ctypes.c_void_p
        self._library.context_message.restype = ctypes.c_char_p

    def call(self, function: str, *arguments: object, cpu: str = CPU_LEVELS[-1]) -> None:
        """Call `texseg_status function(texseg_context *, ...)` on one thread.

        An array goes as a pointer, an integer or a bool as size_t, a float as double, None as NULL,
        and a ctypes value as it is. `cpu` caps the instruction set.
        """
        library = self._library
        context = ctypes.c_void_p(library.open_context(CPU_LEVELS.index(cpu)))
        try:
            if library[function](context, *map(_as_c, arguments)):
                raise RuntimeError(library.context_message(context).decode())
        finally:
            library.close_context(context)
