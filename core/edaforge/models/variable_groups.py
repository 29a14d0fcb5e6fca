"""Groups of variables in an option, such as arcs: `[(0, 1), ("rain", "wet")]` or `0:1,rain:wet`.

An option keeps them as text, so that a stored run can build its plugin again.
"""

import ast
import numbers
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from edaforge.spaces.base import Space
from edaforge.support.errors import InputError, suggest
from edaforge.support.options import option

_BETWEEN_GROUPS = re.compile(r"[,;\n]")
_WITHIN_GROUP = re.compile(r":|->|→")
_PLAIN_NAME = re.compile(r"\w([\w .\[\]]*[\w\]])?")

Groups = list[tuple[str, ...]]


@dataclass(frozen=True)
class FactorOptions:
    """A base for the `Options` of a plugin that is told which variables interact."""

    factors: str | Iterable | None = option(
        None, "Groups of variables that interact, as 0:1:2,2:3:4; none takes the problem's terms."
    )

    def __post_init__(self) -> None:
        vars(self).update(factors=as_text(read_groups(self.factors, "factors")))


def read_groups(given: str | Iterable[Any] | None, label: str) -> Groups:
    """Each group's variables, by name or number, as text."""
    try:
        if isinstance(given, str):
            is_list = given.lstrip().startswith(("[", "("))
            given = ast.literal_eval(given.strip()) if is_list else _BETWEEN_GROUPS.split(given)
        groups = [] if given is None else [_members(group) for group in given]
    except (TypeError, ValueError, SyntaxError):
        raise InputError(
            f"Option '{label}' takes groups of variables, such as [(0, 1), (2, 3)] or 0:1,2:3, "
            f"not {given!r:.100}."
        ) from None
    return [group for group in groups if group]


def _members(group: str | Iterable[Any]) -> tuple[str, ...]:
    if isinstance(group, str):
        group = [name.strip() for name in _WITHIN_GROUP.split(group)] if group.strip() else []
    members = tuple(group)
    if not all(isinstance(member, str | numbers.Integral) and member != "" for member in members):
        raise ValueError(group)
    return tuple(map(str, members))


def as_text(groups: Groups) -> str | None:
    """What `read_groups` turns back into these groups."""
    if all(_PLAIN_NAME.fullmatch(name) for group in groups for name in group):
        return ",".join(":".join(group) for group in groups) or None
    return repr(groups)


def names_of(space: Space) -> tuple[str, ...]:
    """The variables' names, or else their numbers."""
    return tuple(space.names or map(str, range(space.n)))


def numbered(groups: Groups, names: tuple[str, ...], label: str) -> list[list[int]]:
    """The groups as variable numbers. A name goes before a number that reads the same."""
    numbers_of = {str(number): number for number in range(len(names))}
    is_named = names != tuple(numbers_of)
    numbers_of |= {name: number for number, name in enumerate(names)}
    try:
        return [[numbers_of[name] for name in group] for group in groups]
    except KeyError as error:
        unknown = error.args[0]
        hint = f"The variables are 0 to {len(names) - 1}."
        if is_named and not unknown.isdecimal():
            hint = suggest(unknown, names)
        raise InputError(
            f"Option '{label}' names an unknown variable, '{unknown}'. {hint}"
        ) from None
