"""A flag for every setting of every segmenter, derived from its fields and its docstring."""

import dataclasses
import inspect
import re
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import click

import texseg
from texseg.cli import _deep, _filters

METHODS: dict[str, Any] = {
    "default": texseg.TextureSegmenter,
    "quadtree": texseg.QuadtreeSegmenter,
    "histogram": texseg.SpectralHistogramSegmenter,
}
_PLACEHOLDERS = {int: "N", float: "X", Sequence: "LIST"}


class SettingsCommand(click.Command):
    """A command that also takes the settings of some methods, and lists them by method."""

    methods: tuple[str, ...] = tuple(METHODS)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        next(param for param in self.params if param.name == "deep").hidden = True  # type: ignore[attr-defined]
        # Methods may share a name but not its type, so values stay text until one is chosen.
        hints = {name: hint for method in self.methods for name, hint in _fields(method).items()}
        for name, hint in hints.items():
            flag = _flag(name)
            declaration = f"{flag}/--no-{flag[2:]}" if hint is bool else flag
            self.params.append(click.Option([declaration, name], default=None, hidden=True))

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_options(context, formatter)
        for method in self.methods:
            with formatter.section(f"Settings of the {method} method"):
                formatter.write_dl(list(_help_rows(method)))


def build_segmenter(method: str, flags: Mapping[str, Any]) -> Any:
    """Make a method's segmenter from the values of the flags, None where not given."""
    fields = _fields(method)
    settings = {}
    for name, text in flags.items():
        if text is None:
            continue
        if name not in fields:
            owners = " or ".join(other for other in METHODS if name in _fields(other))
            raise click.UsageError(f"{_flag(name)} is a setting of --method {owners}")
        try:
            settings[name] = _convert(text, fields[name])
        except click.BadParameter as error:
            raise click.UsageError(f"{_flag(name)}: {error.message}") from None
    try:
        return METHODS[method](**settings)
    except (ValueError, TypeError) as error:
        first, space, rest = str(error).partition(" ")
        raise click.UsageError(
            (_flag(first) if first in fields else first) + space + rest
        ) from None


def prediction_settings(segmenter: Any, flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that a fitted model takes, and refuse those that it has fixed."""
    taken = ("min_size", "threads")
    for name, value in flags.items():
        if value is not None and name not in taken:
            raise click.UsageError(
                f"{_flag(name)} has no effect with --model; give it to `texseg fit`"
            )
    return {name: getattr(segmenter, name) for name in taken}


def _flag(name: str) -> str:
    return "--" + name.removeprefix("n_").replace("_", "-")


def _flagged(method: str) -> list[dataclasses.Field[Any]]:
    """Return the settings that text can give. `extra_features` has ``--deep`` instead."""
    return [f for f in dataclasses.fields(METHODS[method]) if f.name != "extra_features"]


def _fields(method: str) -> dict[str, Any]:
    """Return the type of each setting, without the None of an optional one."""
    hints = typing.get_type_hints(METHODS[method])
    fields = {field.name: hints[field.name] for field in _flagged(method)}
    for name, hint in fields.items():
        if typing.get_origin(hint) in (typing.Union, types.UnionType):
            fields[name] = typing.get_args(hint)[0]
    return fields


def _convert(text: Any, hint: Any) -> Any:
    if typing.get_origin(hint) is Literal:
        return click.Choice(typing.get_args(hint)).convert(text, None, None)
    if typing.get_origin(hint) is Sequence:
        return _filters.parse_filters(text)
    return click.types.convert_type(hint).convert(text, None, None)


def _placeholder(hint: Any) -> str:
    if typing.get_origin(hint) is Literal:
        return "|".join(typing.get_args(hint))
    return _PLACEHOLDERS[typing.get_origin(hint) or hint]


def _help_rows(method: str) -> Iterator[tuple[str, str]]:
    fields = _fields(method)
    entries = re.findall(
        r"^([\w, ]+) : .*\n((?: +.*\n?)+)", inspect.getdoc(METHODS[method]) or "", re.M
    )
    texts = {name: text for names, text in entries for name in names.split(", ")}
    texts["filters"] = _filters.HELP
    for field in _flagged(method):
        flag, hint = _flag(field.name), fields[field.name]
        text = re.sub(
            r"`+(\w+)`+", lambda m: _flag(m[1]) if m[1] in fields else m[1], texts[field.name]
        )
        if hint is bool:
            flag += f" / --no-{flag[2:]}" if field.default else ""
            text += " [default: on]" if field.default else ""
        else:
            flag += f" {_placeholder(hint)}"
            text += "" if field.default is None else f" [default: {field.default}]"
        yield flag, " ".join(text.split())
    if method == "default":
        yield "--deep", _deep.HELP
