"""The settings of a propagation, from keywords or from a TOML file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from edaforge.support.errors import InputError, suggest
from edaforge.support.files import read_toml
from edaforge.support.options import build_options, option

Nodes = int | str | Sequence[int | str]

_ITERATIONS = 500
_ENTRIES = 1e8  # at an effort of 1


@dataclass(frozen=True)
class Rule:
    """When `nodes` fire: after `count` messages, or once all of `receive` have sent one.

    Nodes are "x0" or 0 for a variable and "f0" for a factor, singly or in a list, or else
    "variables", "factors" or "all". A count rule sends to the neighbours that it has not heard
    from. A set rule sends to `send`, and fires once, at the start, if `receive` is empty.
    """

    nodes: Nodes
    count: int | None = None
    receive: Nodes | None = None
    send: Nodes | None = None

    def __post_init__(self) -> None:
        if self.count is None:
            valid = self.receive is not None and self.send is not None
        else:
            is_count = type(self.count) is not bool and hasattr(self.count, "__index__")
            valid = is_count and 1 <= self.count < 2**62 and self.receive is None is self.send
        if not valid:
            raise InputError(
                f"The rule for {self.nodes!r} needs either a count of 1 or more, "
                "or both receive and send."
            )


@dataclass(frozen=True)
class Settings:
    """The keywords of `propagate`. `Settings.checked(...)` validates them."""

    algorithm: Literal["sum-product", "max-product"] = option(
        "sum-product", "Marginals and the log-partition, or max-marginals and a MAP assignment."
    )
    schedule: Literal["auto", "flooding", "sequential", "rules"] = option(
        "auto", "auto is rules if any are given, else sequential on trees, else flooding."
    )
    max_iterations: int | None = option(
        None, f"The most iterations; none is {_ITERATIONS}.", minimum=1, maximum=1e15
    )
    tolerance: float = option(
        1e-6, "The allowed difference: log-messages that differ by less are the same.", minimum=0
    )
    damping: float | None = option(
        None,
        "The weight of a factor's old message; none is 0.5, or 0 on trees.",
        minimum=0,
        below=1,
    )
    comparisons: int = option(
        1, "How many comparisons running must agree before a node stops.", minimum=1, maximum=1e15
    )
    cache_size: int = option(
        0, "The past messages that a node keeps, to detect cycles.", minimum=0, maximum=1e4
    )
    max_messages: int | None = option(
        None, "The most times that one node calculates its messages.", minimum=1, maximum=1e15
    )
    exact: bool = option(
        False, "Eliminate variables instead of passing messages, if that is cheap."
    )
    max_entries: float | None = option(
        None, "With exact: the most table entries in all; none is 1e8 times the effort.", minimum=0
    )
    sample: bool = option(
        True, "With exact: where elimination is too wide, estimate marginals by sampling."
    )
    effort: float | None = option(
        None,
        "Scales the work of elimination, sampling and MAP search; 0 is plain. "
        "None is 1, or less if the messages are cut short.",
        minimum=0,
        maximum=1e6,
    )
    rules: Any = option((), "A list of rules, for the rules schedule.")
    start: Any = option(None, "The nodes that send first, under rules.")
    initial_messages: Any = option((), "Messages to start from, by (sender, receiver).")
    fixed_messages: Any = option((), "Messages that never change, by (sender, receiver).")

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Settings from loosely typed values, such as those of a TOML file."""
        if "rules" in values:
            values["rules"] = tuple(_rule(rule) for rule in _listed(values["rules"], "rules"))
        for name in values.keys() & {"initial_messages", "fixed_messages"}:
            values[name] = _messages(values[name], name)
        settings = build_options(cls, values, "propagate")
        if settings.has_rules and settings.schedule not in ("auto", "rules"):
            raise InputError(
                f"Rules and start nodes do not go with schedule '{settings.schedule}'."
            )
        return settings

    @property
    def maximise(self) -> bool:
        return self.algorithm == "max-product"

    @property
    def iteration_limit(self) -> int:
        return self.max_iterations or _ITERATIONS

    @property
    def full_effort(self) -> float:
        """The effort where nothing holds it back."""
        return 1.0 if self.effort is None else self.effort

    @property
    def entry_limit(self) -> float:
        return _ENTRIES * self.full_effort if self.max_entries is None else self.max_entries

    @property
    def has_rules(self) -> bool:
        return self.schedule == "rules" or bool(self.rules) or self.start is not None

    @property
    def sets_messages(self) -> bool:
        return bool(self.initial_messages or self.fixed_messages)

    @property
    def per_node(self) -> bool:
        """Whether nodes must be run, and reported, one by one."""
        stopping = self.comparisons > 1 or self.cache_size > 1 or self.max_messages is not None
        return stopping or self.has_rules or self.sets_messages


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The keywords of `propagate` that a TOML file gives."""
    values = {key.lower().replace("-", "_"): value for key, value in read_toml(path).items()}
    try:
        Settings.checked(**values)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return values


def _listed(value: Any, name: str) -> Sequence[Any]:
    if value is not None and not isinstance(value, list | tuple):
        raise InputError(f"'{name}' must be a list, not {value!r}.")
    return value or ()


def _rule(value: Any) -> Rule:
    if isinstance(value, Rule):
        return value
    if not isinstance(value, Mapping):
        raise InputError(f"A rule is a Rule or a table of its fields, not {value!r}.")
    value = {str(key).lower(): item for key, item in value.items()}
    if isinstance(value.get("count"), str) and value["count"].isdecimal():
        value["count"] = int(value["count"])
    known = [field.name for field in fields(Rule)]
    for key in value:
        if key not in known:
            raise InputError(f"Unknown key '{key}' in a rule. {suggest(key, known)}")
    if "nodes" not in value:
        raise InputError("A rule must name its nodes.")
    return Rule(**value)


def _messages(value: Any, name: str) -> tuple[tuple[Any, Any, Any], ...]:
    """(sender, receiver, potentials), from a dict by pair or from TOML's list of tables."""
    try:
        if isinstance(value, Mapping):
            return tuple((sender, to, values) for (sender, to), values in value.items())
        if all(item.keys() == {"from", "to", "values"} for item in value or ()):
            return tuple((item["from"], item["to"], item["values"]) for item in value or ())
    except (TypeError, ValueError, AttributeError):
        pass
    raise InputError(
        f"'{name}' must map (sender, receiver) to values, or list tables with from, to and values."
    )
