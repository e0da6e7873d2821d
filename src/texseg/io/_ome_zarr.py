"""Writing an OME-Zarr image of version 0.5, with one level."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from texseg._extras import import_extra
from texseg.io._encoders import Layout, Put, bands_apart, zarr_writer
from texseg.io._header import Frame

_LEVEL = "0"
_TYPES = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}
_UNITS = {"pm": "picometer", "Å": "angstrom", "nm": "nanometer", "µm": "micrometer"}
_UNITS |= {"mm": "millimeter", "cm": "centimeter", "m": "meter", "km": "kilometer", "ft": "foot"}
_UNITS |= {"s": "second", "sec": "second", "ms": "millisecond", "msec": "millisecond"}
_UNITS |= {"µs": "microsecond", "usec": "microsecond", "min": "minute", "h": "hour", "hr": "hour"}


@contextmanager
def ome_zarr_writer(
    path: Path, layout: Layout, steps: Mapping[str, Any], frame: Frame
) -> Iterator[Put]:
    """Write the group, and the array in it with the bands after T, where OME has them."""
    names = [name for name in _TYPES if name in layout.axes.lower()]
    axes = [{"name": name, "type": _TYPES[name]} for name in names]
    for axis, name in zip(axes, names, strict=True):
        if name in steps and (unit := steps[name][1]):
            axis["unit"] = _UNITS.get(unit, unit)
    moves = [{"type": "scale", "scale": [steps.get(name, [1.0])[0] for name in names]}]
    if shifts := frame.get("shifts"):
        lengths = [
            shifts.get(n, 0) * step for n, step in zip(names, moves[0]["scale"], strict=True)
        ]
        moves.append({"type": "translation", "translation": lengths})
    level = {"path": _LEVEL, "coordinateTransformations": moves}
    ome: dict[str, Any] = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}
    if layout.palette is not None:
        rows = enumerate(layout.palette.tolist())
        colours = [{"label-value": i, "rgba": [*rgb, 255 * bool(i)]} for i, rgb in rows]
        named = [{"label-value": i, "name": name} for i, name in layout.names.items()]
        ome["image-label"] = {"colors": colours} | ({"properties": named} if named else {})
    import_extra("zarr").create_group(path, attributes={"ome": ome})
    with ExitStack() as stack:
        yield bands_apart(
            layout,
            layout.axes.count("T"),
            lambda apart: stack.enter_context(zarr_writer(path / _LEVEL, apart, {})),
        )


def is_one_level(group: Any) -> bool:
    """Tell whether a group is an image as it is written here, and holds nothing else."""
    return "multiscales" in group.attrs.get("ome", ()) and list(group) == [_LEVEL]
