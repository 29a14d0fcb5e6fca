"""Columns that apply only when other columns have certain values."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

#: More solutions than this cannot be tried one by one, and count as infinitely many.
MOST_COUNTED = 2.0**53
_MOST_CASES = 4096


class Condition(NamedTuple):
    """Columns `start` to `stop - 1` apply only if column `parent` does, at one of `levels`.

    A level is the whole number that a category or a rounded column stands for. In a sequence of
    conditions, those on a parent come before those that it decides.
    """

    start: int
    stop: int
    parent: int
    levels: tuple[int, ...]


def conditions_from(stored: Iterable[Sequence]) -> tuple[Condition, ...]:
    """From conditions, or from the lists that `describe_conditions` makes of them."""
    return tuple(Condition(start, stop, parent, tuple(at)) for start, stop, parent, at in stored)


def describe_conditions(conditions: Sequence[Condition]) -> dict[str, list]:
    """Their entry in a space's description, if there are any."""
    listed = [[start, stop, parent, list(at)] for start, stop, parent, at in conditions]
    return {"conditions": listed} if listed else {}


def active_columns(conditions: Sequence[Condition], levels: np.ndarray) -> np.ndarray:
    """For each entry of rows of levels, whether it applies."""
    active = np.ones(levels.shape, bool)
    for start, stop, parent, wanted in conditions:
        active[:, start:stop] &= (active[:, parent] & np.isin(levels[:, parent], wanted))[:, None]
    return active


def requirements(conditions: Sequence[Condition]) -> dict[int, dict[int, frozenset[int]]]:
    """For each conditional column, the levels that it needs of each column above it."""
    needs: dict[int, dict[int, frozenset[int]]] = {}
    for start, stop, parent, wanted in conditions:
        own = needs.get(start, {})
        for column, levels in [*needs.get(parent, {}).items(), (parent, frozenset(wanted))]:
            own[column] = own.get(column, levels) & levels
        needs.update(dict.fromkeys(range(start, stop), own))
    return needs


def count_solutions(counts: np.ndarray, conditions: Sequence[Condition] = ()) -> float:
    """The number of solutions when column i has `counts[i]` values; inf past `MOST_COUNTED`."""
    widths = {parent: 1 for _, _, parent, _ in conditions}
    widths |= {start: stop - start for start, stop, _, _ in conditions}
    decides: dict[int, dict[int, frozenset[int]]] = {start: {} for start in widths}
    for start, _, parent, wanted in conditions:
        decides[parent][start] = frozenset(wanted)
    free = np.ones(len(counts), bool)
    # The number of ways to reach each set of later variables that are switched off.
    ways: Mapping[frozenset[int], float] = {frozenset(): 1.0}
    for start in _depth_first(decides):
        columns = slice(start, start + widths[start])
        free[columns] = False
        ways = _extended(ways, start, _product(counts[columns]), decides[start])
        if len(ways) > _MOST_CASES:
            return math.inf
    total = _product(counts[free]) * sum(ways.values())
    return total if total <= MOST_COUNTED else math.inf


def _product(counts: np.ndarray) -> float:
    with np.errstate(over="ignore"):
        return float(counts.prod(dtype=np.float64))


def _depth_first(decides: Mapping[int, Iterable[int]]) -> Iterable[int]:
    """Each variable soon after its parents, so that few sets are open at a time."""
    waiting = Counter(child for children in decides.values() for child in children)
    ready = [start for start in decides if not waiting[start]]
    while ready:
        yield (start := ready.pop())
        waiting.subtract(list(decides[start]))
        ready += [child for child in decides[start] if not waiting[child]]


def _extended(
    ways: Mapping[frozenset[int], float],
    start: int,
    count: float,
    children: Mapping[int, frozenset[int]],
) -> dict[frozenset[int], float]:
    named = frozenset().union(*children.values())
    effects = Counter(
        frozenset(child for child, wanted in children.items() if level not in wanted)
        for level in named
    )
    cases = [*effects.items(), (frozenset(children), count - len(named))]
    extended: dict[frozenset[int], float] = defaultdict(float)
    for off, number in ways.items():
        for switched_off, values in [(frozenset(children), 1)] if start in off else cases:
            if values:
                extended[off - {start} | switched_off] += number * values
    return extended
