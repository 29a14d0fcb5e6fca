"""Options, declared once in a frozen dataclass, and read from Python, text or TOML alike."""

import dataclasses
import functools
import math
import numbers
import os
import types
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from edaforge.support.errors import InputError, suggest

OptionsT = TypeVar("OptionsT")

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
    list[float]: "a list of numbers",
    type(None): "none",
}


def option(
    default: Any = dataclasses.MISSING,
    help: str = "",
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    above: float | None = None,
    below: float | None = None,
    exact: bool = False,
) -> Any:
    """Declare a field of an `Options` dataclass. Without a default the option is required.

    The annotation may be bool, int, float, str, Path, a Literal, any class, or a union of these
    with None. `minimum` and `maximum` include their ends; `above` and `below` do not. An `exact`
    float refuses an integer that it would have to round.
    """
    limits = {"at least": minimum, "above": above, "at most": maximum, "below": below}
    given = {words: limit for words, limit in limits.items() if limit is not None}
    metadata = {"help": help, "limits": given, "exact": exact}
    return dataclasses.field(default=default, metadata=metadata)


def build_options(declaration: type[OptionsT], values: Mapping[str, Any], owner: str) -> OptionsT:
    """Check and convert `values`, naming `owner` in any error."""
    fields = {field.name: field for field in _fields(declaration)}
    converted: dict[str, Any] = {}
    for key, value in values.items():
        name = key.lower().replace("-", "_")
        if name not in fields:
            raise InputError(f"Unknown option '{key}' of {owner}. {suggest(name, fields)}")
        if name in converted:
            raise InputError(f"Option '{name}' of {owner} is given twice.")
        converted[name] = _checked(value, fields[name], _annotations(declaration)[name], owner)
    for name, field in fields.items():
        if name not in converted and _is_required(field):
            raise InputError(f"Option '{name}' of {owner} is required.")
        if name not in converted and isinstance(field.default, Path):
            converted[name] = _convert(field.default, Path)
    return declaration(**converted)


def describe_options(declaration: type) -> list[dict[str, str]]:
    """The name, accepted values, default and help of each option, as text."""
    return [
        {
            "name": field.name,
            "values": _expectation(field, _annotations(declaration)[field.name]),
            "default": "required" if _is_required(field) else _as_typed(field.default),
            "help": field.metadata.get("help", ""),
        }
        for field in _fields(declaration)
    ]


def path_options(declaration: type) -> list[str]:
    """The names of the options that take a path."""
    return [name for name, kind in _annotations(declaration).items() if Path in _alternatives(kind)]


def _as_typed(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _fields(declaration: Any) -> list[dataclasses.Field]:
    return [field for field in dataclasses.fields(declaration) if field.init]


def _is_required(field: dataclasses.Field) -> bool:
    return field.default is field.default_factory is dataclasses.MISSING


_annotations: Any = functools.cache(typing.get_type_hints)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        # None goes first, so that the word "none" is not taken for text.
        return tuple(sorted(typing.get_args(annotation), key=lambda kind: kind is not type(None)))
    return (annotation,)


def _expectation(field: dataclasses.Field, annotation: Any) -> str:
    limits = [f"{words} {limit:,.12g}" for words, limit in field.metadata.get("limits", {}).items()]
    names = []
    for kind in _alternatives(annotation):
        if typing.get_origin(kind) is Literal:
            names += [str(choice) for choice in typing.get_args(kind)]
        elif kind in (int, float) and limits:
            names.append(f"{_TYPE_NAMES[kind]} ({' and '.join(limits)})")
        else:
            names.append(_TYPE_NAMES.get(kind) or f"any {getattr(kind, '__name__', kind)}")
    return " or ".join(sorted(names, key=lambda name: name == "none"))


def _checked(value: Any, field: dataclasses.Field, annotation: Any, owner: str) -> Any:
    for kind in _alternatives(annotation):
        try:
            converted = _convert(value, kind)
        except (ValueError, KeyError, OverflowError):
            continue
        if field.metadata.get("exact") and _was_rounded(value, converted):
            raise InputError(
                f"Option '{field.name}' of {owner} is {value}, which a float cannot hold. "
                "Subtract a constant from it and from the values that it is compared with."
            )
        if _within(converted, field.metadata.get("limits", {})):
            return converted
    expected = _expectation(field, annotation)
    raise InputError(f"Option '{field.name}' of {owner} must be {expected}, not {value!r}.")


def _was_rounded(value: Any, converted: Any) -> bool:
    return str(value).strip().lstrip("+-").isdecimal() and int(value) != converted


def _within(value: Any, limits: Mapping[str, float]) -> bool:
    if not limits or not isinstance(value, int | float):
        return True
    return (
        limits.get("at least", -math.inf) <= value <= limits.get("at most", math.inf)
        and ("above" not in limits or value > limits["above"])
        and ("below" not in limits or value < limits["below"])
    )


def _convert(value: Any, kind: Any) -> Any:
    """`value` as a `kind`; ValueError or KeyError when it is not one."""
    word = str(value).strip().lower().replace("_", "-")
    is_number = isinstance(value, numbers.Real | str) and not isinstance(value, bool)
    if kind is Any:
        return value
    if kind is type(None) and word == "none":
        return None
    if kind is bool:
        return _TRUTH[word]
    if typing.get_origin(kind) is Literal:
        return {str(c).lower().replace("_", "-"): c for c in typing.get_args(kind)}[word]
    if kind is int and is_number:
        return _whole_number(value)
    if kind is float and is_number:
        return float(value)
    if kind == list[float] and not isinstance(value, numbers.Number):
        return _numbers(value)
    if kind is Path and isinstance(value, str | os.PathLike):
        return Path(value).expanduser().absolute()  # users' code may change the directory later
    if kind not in (int, float) and isinstance(value, typing.get_origin(kind) or kind):
        return value
    raise ValueError(value)


def _numbers(value: Any) -> list[float]:
    """From a sequence, or from text with commas."""
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, Iterable) or isinstance(items, Mapping):
        raise ValueError(value)
    return [_convert(item, float) for item in items]


def _whole_number(value: Any) -> int:
    """Accepts 1e6, and keeps every digit of a long integer such as a seed."""
    if isinstance(value, numbers.Integral) or str(value).strip().isdecimal():
        return int(value)
    if not float(value).is_integer():
        raise ValueError(value)
    return int(float(value))
