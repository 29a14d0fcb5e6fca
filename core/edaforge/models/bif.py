"""Bayesian networks as text in BIF, the Bayesian Interchange Format."""

import importlib.util
import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edaforge.models.base import Model
from edaforge.models.bayesian import MAX_ENTRIES, BayesianNetwork
from edaforge.models.decision_trees import DecisionTreeNetwork
from edaforge.spaces.base import Categorical
from edaforge.spaces.choice import Choice
from edaforge.spaces.encoding import encoding_of
from edaforge.support.errors import InputError, suggest

_QUOTED = r'"[^"\n]*"'
_COMMENT = re.compile(rf"({_QUOTED})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_BARE = re.compile(r'(?:[^\s{}()\[\];,|"/]|/(?![/*]))+')
#: The property that keeps the types of states that are numbers or booleans.
_VALUES = "edaforge_values"
#: Published files round their probabilities, some to two digits.
_ROUNDING = 0.011


def bif_text(model: Model) -> str:
    """`model`, with its names and states. Unnamed variables are x0, x1, ..."""
    if isinstance(model, DecisionTreeNetwork):
        model = model.to_bayesian_network()
    if not isinstance(model, BayesianNetwork):
        raise InputError(
            f"BIF holds only a bayesian-network of discrete variables, not a {model.family}. "
            "End the file's name in .npz."
        )
    n, known = model.space.n, model.encoding.states if model.encoding else {}
    keys = model.names or range(n)
    names = [_word(name) for name in model.names or _numbered(n)]
    lines, states = ["network unknown {", "}"], []
    for name, key, count in zip(names, keys, model.space.states.tolist(), strict=True):
        values = Choice(known.get(key, range(count))).written
        states.append([_word(str(value)) for value in values])
        lines += [f"variable {name} {{"]
        lines += [f"  type discrete [ {count} ] {{ {', '.join(states[-1])} }};"]
        if not any(isinstance(value, str | list | dict) for value in values):
            lines += [f"  property {_VALUES} = {json.dumps(values)} ;"]
        lines += ["}"]
    for child in range(n):
        parents = model.parents(child)
        given = f" | {', '.join(names[parent] for parent in parents)}" if parents else ""
        lines += [f"probability ( {names[child]}{given} ) {{"]
        cases = itertools.product(*(states[parent] for parent in parents))
        table = model.table(child).reshape(-1, len(states[child])).tolist()
        for case, row in zip(cases, table, strict=True):
            start = f"({', '.join(case)})" if parents else "table"
            lines += [f"  {start} {', '.join(map(repr, row))};"]
        lines += ["}"]
    return "\n".join(lines) + "\n"


def _numbered(n: int) -> list[str]:
    return [f"x{index}" for index in range(n)]


def _word(text: str) -> str:
    if '"' in text or "\n" in text or "\r" in text:
        raise InputError(f"BIF cannot hold {text!r}, with its quote or line break. Use .npz.")
    return text if _BARE.fullmatch(text) else f'"{text}"'


@dataclass
class _Family:
    """A `probability` block. Each entry has its place, its parents' states and its numbers."""

    place: int
    header: str
    entries: list[tuple[int, str, str]] = field(default_factory=list)


def parse_bif(text: str, source: str) -> BayesianNetwork:
    """The network in a file's text. `source` names the file in errors."""
    return _Parser(text, source).network()


class _Parser:
    def __init__(self, text: str, source: str) -> None:
        self._source, self._at = source, 0
        self._text = _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
        self._states: dict[str, list[str]] = {}
        self._values: dict[str, list[Any]] = {}
        self._families: list[_Family] = []

    def network(self) -> BayesianNetwork:
        if (stray := self._text.find("\ufffd")) >= 0:
            raise self._error("This is not UTF-8 text. Save the file as UTF-8.", stray)
        while not self._take(r"\Z"):
            self._read_block()
        if not self._states:
            raise self._error("There is no variable.")
        numbers = {name: number for number, name in enumerate(self._states)}
        parents, tables = {}, {}
        for family in self._families:
            child, *given = self._members(family)
            if child in tables:
                raise self._error(f"'{child}' has a second probability block.", family.place)
            parents[child], tables[child] = given, self._table(family, child, given)
        if missing := [name for name in numbers if name not in tables]:
            raise self._error(f"The file ends with no probability block for '{missing[0]}'.")
        space = Categorical([len(states) for states in self._states.values()])
        space.names = list(numbers)
        graph = [[numbers[parent] for parent in parents[name]] for name in numbers]
        try:
            network = BayesianNetwork(space, graph, [tables[name] for name in numbers])
        except InputError as error:
            named = re.sub(r"variable (\d+)", lambda i: repr([*numbers][int(i[1])]), str(error))
            raise InputError(f"{self._source}: {named}") from None
        return self._in_its_own_terms(network)

    def _in_its_own_terms(self, network: BayesianNetwork) -> BayesianNetwork:
        values = {name: self._values.get(name, states) for name, states in self._states.items()}
        counted = all(repr(own) == repr(list(range(len(own)))) for own in values.values())
        if counted and list(values) == _numbered(len(values)):
            return network
        encoding = encoding_of({name: Choice(own) for name, own in values.items()})
        has_pandas = importlib.util.find_spec("pandas") is not None
        return network.with_encoding(encoding.tabular(list(values)) if has_pandas else encoding)

    def _read_block(self) -> None:
        kind = self._expect(r"(network|variable|probability)\b", "network, variable or probability")
        place, header = self._at, self._until("{")
        if kind[1].lower() == "variable":
            self._read_variable(_unquoted(header), place)
        elif kind[1].lower() == "probability":
            self._families.append(self._read_family(_Family(place, header.strip())))
        else:
            while not self._take(r"\}"):
                self._expect(r"property\b", "property or }")
                self._until(";")
        self._take(";")

    def _read_variable(self, name: str, place: int) -> None:
        if not name or name in self._states:
            raise self._error(f"Expected the name of a new variable, not '{name}'.", place)
        stored = ""
        while not self._take(r"\}"):
            if self._take(r"property\b"):
                key, _, value = self._until(";").partition("=")
                stored = value if key.strip() == _VALUES else stored
                continue
            opening = r"type\s+discrete\s*\[\s*([0-9]{1,9})\s*\]\s*\{"
            count = int(self._expect(opening, "type discrete [ N ] { STATES };")[1])
            states = self._states[name] = _items(self._until("}"), count)
            if not 0 < len(set(states)) == len(states) == count:
                raise self._error(f"'{name}' needs {count} different states: {states!s:.200}.")
            self._take(";")
        if name not in self._states:
            raise self._error(f"'{name}' has no type.", place)
        if values := _typed(stored, self._states[name]):
            self._values[name] = values

    def _read_family(self, family: _Family) -> _Family:
        while not self._take(r"\}"):
            start = self._expect(r"\(|(?:table|default|property)\b", "(STATES), table or }")
            case = f"({self._until(')')}" if start[0] == "(" else start[0].lower()
            numbers = self._until(";")
            if case != "property":
                family.entries.append((start.start(), case, numbers))
        return family

    def _members(self, family: _Family) -> list[str]:
        header = family.header.removeprefix("(").removesuffix(")")
        names = [name for side in _split(header, "|") for name in self._names(side)]
        for name in names:
            if name not in self._states:
                hint = suggest(name, self._states)
                raise self._error(f"'{name:.80}' is no variable. {hint:.200}", family.place)
        if not names or len(set(names)) < len(names):
            raise self._error("Expected ( VARIABLE | PARENTS ), each named once.", family.place)
        return names

    def _names(self, text: str) -> list[str]:
        return [_unquoted(text)] if _unquoted(text) in self._states else _items(text)

    def _table(self, family: _Family, child: str, parents: Sequence[str]) -> np.ndarray:
        shape = [len(self._states[name]) for name in (*parents, child)]
        if math.prod(shape) > MAX_ENTRIES // 16 or len(shape) > 32:
            raise self._error(f"The table of '{child}' is too large.", family.place)
        table, default = np.full(shape, np.nan), None
        positions = [{state: i for i, state in enumerate(self._states[name])} for name in parents]
        for place, case, text in family.entries:
            if case == "default":
                default = self._probabilities(text, shape[-1:], place)
                continue
            at = () if case == "table" else self._case(case[1:], positions, place)
            if not np.isnan(table[at]).all():
                raise self._error(f"These probabilities of '{child}' were given before.", place)
            table[at] = self._probabilities(text, shape[len(at) :], place)
        if (unset := np.isnan(table[..., 0])).any():
            if default is None:
                first = np.unravel_index(unset.argmax(), unset.shape)
                case = ", ".join(self._states[p][i] for p, i in zip(parents, first, strict=True))
                raise self._error(f"'{child}' has no probabilities for ({case}).", family.place)
            table[unset] = default
        return table

    def _case(self, text: str, positions: Sequence[dict[str, int]], place: int) -> tuple[int, ...]:
        states = _items(text, len(positions))
        pairs = list(zip(states, positions, strict=False))
        if len(states) != len(positions) or any(state not in known for state, known in pairs):
            raise self._error(f"({text.strip():.200}) is not a state of each parent.", place)
        return tuple(known[state] for state, known in pairs)

    def _probabilities(self, text: str, shape: Sequence[int], place: int) -> np.ndarray:
        """In a whole `table` the variable's own state runs slowest, and its last parent fastest."""
        try:
            numbers = np.array(text.replace(",", " ").split(), np.float64)
        except ValueError as error:
            raise self._error(
                f"Expected probabilities and then ';': {error!s:.200}.", place
            ) from None
        if len(numbers) != math.prod(shape):
            raise self._error(f"Expected {math.prod(shape)} numbers, not {len(numbers)}.", place)
        table = numbers.reshape(shape[-1], -1).T.reshape(shape)
        totals = table.sum(axis=-1, keepdims=True)
        if not (table.min() >= 0 and np.abs(totals - 1).max() <= _ROUNDING):
            raise self._error("Expected probabilities that sum to 1.", place)
        return table / totals

    def _take(self, pattern: str) -> re.Match[str] | None:
        self._at = re.compile(r"\s*").match(self._text, self._at).end()  # type: ignore[union-attr]
        found = re.compile(pattern, re.IGNORECASE).match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _expect(self, pattern: str, expected: str) -> re.Match[str]:
        if found := self._take(pattern):
            return found
        rest = self._text[self._at : self._at + 30].partition("\n")[0]
        raise self._error(f"Expected {expected}, but {f'found {rest!r}' if rest else 'it ends'}.")

    def _until(self, end: str) -> str:
        return self._expect(rf'((?:{_QUOTED}|[^"{end}]++)*+)[{end}]', f"'{end}' further on")[1]

    def _error(self, problem: str, place: int | None = None) -> InputError:
        line = self._text.count("\n", 0, self._at if place is None else place) + 1
        return InputError(f"{self._source}, line {line}: {problem}")


def _split(text: str, separators: str) -> Iterator[str]:
    return (
        piece for piece in re.findall(rf'(?:{_QUOTED}|[^"{separators}])+', text) if piece.strip()
    )


def _items(text: str, count: int | None = None) -> list[str]:
    """Names between commas, which may hold spaces; or, in the older form, between spaces."""
    pieces = list(_split(text, ","))
    if len(pieces) == 1 and count != 1:
        pieces = re.findall(rf'{_QUOTED}|[^\s",]+', text)
    return [_unquoted(piece) for piece in pieces]


def _unquoted(text: str) -> str:
    return text.strip()[1:-1] if re.fullmatch(_QUOTED, text.strip()) else text.strip()


def _typed(stored: str, states: list[str]) -> list[Any] | None:
    """The values in our own property, unless the states have been edited since."""
    try:
        values = json.loads(stored)
    except (ValueError, RecursionError):
        return None
    return values if isinstance(values, list) and list(map(str, values)) == states else None
