"""One of Optuna's parameters as one of edaforge's variables."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from optuna.distributions import CategoricalDistribution, IntDistribution

import edaforge as ef
from edaforge.spaces.base import MAX_BOUND
from edaforge.spaces.variables import MAX_INTEGER, MAX_LOG_INTEGER


@dataclass(frozen=True)
class Parameter:
    """Categories and evenly spaced numbers are searched by their index, others as they are.

    A parameter whose range is too wide for that, or differs from trial to trial, is searched by its
    place in the range, from 0 to 1. What the search sees is called its level.
    """

    distribution: Any
    has_moving_range: bool = False

    @property
    def is_by_place(self) -> bool:
        kind = self.distribution
        if self.has_moving_range or _is_choice(kind):
            return self.has_moving_range
        if _is_grid(kind):
            return _last_index(kind) > MAX_INTEGER
        return max(-kind.low, kind.high) > (MAX_LOG_INTEGER if kind.step else MAX_BOUND)

    @property
    def count(self) -> float:
        """The number of its levels, if they are indices."""
        kind = self.distribution
        is_indexed = not self.is_by_place and (_is_choice(kind) or _is_grid(kind))
        return _last_index(kind) + 1 if is_indexed else math.inf

    @property
    def is_ordered(self) -> bool:
        return not _is_choice(self.distribution)

    def variable(self, when: Mapping[str, Any] | None) -> Any:
        kind = self.distribution
        if self.is_by_place:
            return ef.Real(0, 1, when=when)
        if _is_choice(kind):
            return ef.Choice(range(len(kind.choices)), when=when)
        if _is_grid(kind):
            return ef.Integer(0, _last_index(kind), when=when)
        return (ef.Integer if kind.step else ef.Real)(kind.low, kind.high, log=kind.log, when=when)

    def level(self, value: Any, its_distribution: Any) -> float | None:
        """The level of a trial's value, or None if that is out of range."""
        kind = its_distribution if self.has_moving_range else self.distribution
        try:
            internal = kind.to_internal_repr(value)
        except ValueError:
            return None
        if not kind._contains(internal):
            return None
        if self.is_by_place:
            return _place_of(kind, value)
        if _is_choice(kind):
            return int(internal)
        return round((value - kind.low) / kind.step) if _is_grid(kind) else value

    def value(self, level: Any, distribution: Any) -> Any:
        """The value at a level, where a trial asks for it with `distribution`."""
        kind = self.distribution
        if self.is_by_place:
            return value_at_place(distribution, level)
        return _value_at_index(kind, level) if self.count < math.inf else level

    @functools.cached_property
    def middle(self) -> Any:
        """The level that stands in where a trial ended before it asked for this parameter."""
        return self.level(value_at_place(self.distribution, 0.5), self.distribution)


def value_at_place(kind: Any, place: float) -> Any:
    """The value that a place from 0 to 1 stands for. Uniform places give uniform values."""
    if _is_choice(kind) or _is_grid(kind):
        last = _last_index(kind)
        return _value_at_index(kind, min(int(place * (last + 1)), last))
    low, high = _ends(kind)
    value = (1 - place) * low + place * high
    value = math.exp(value) if kind.log else value
    return min(max(round(value) if kind.step else value, kind.low), kind.high)


def _place_of(kind: Any, value: float) -> float:
    if _is_grid(kind):
        return min(((value - kind.low) / kind.step + 0.5) / (_last_index(kind) + 1), 1.0)
    low, high = (end / 2 for end in _ends(kind))  # halves, whose difference cannot overflow
    half = (math.log(value) if kind.log else value) / 2
    return (half - low) / (high - low) if high > low else 0.5


def _ends(kind: Any) -> tuple[float, float]:
    margin = 0.5 if kind.step else 0.0
    low, high = kind.low - margin, kind.high + margin
    return (math.log(low), math.log(high)) if kind.log else (low, high)


def _is_choice(kind: Any) -> bool:
    return isinstance(kind, CategoricalDistribution)


def _is_grid(kind: Any) -> bool:
    return kind.step is not None and not kind.log


def _last_index(kind: Any) -> int:
    if _is_choice(kind):
        return len(kind.choices) - 1
    width = kind.high - kind.low
    return width // kind.step if isinstance(kind, IntDistribution) else round(width / kind.step)


def _value_at_index(kind: Any, index: int) -> Any:
    if _is_choice(kind):
        return kind.choices[index]
    return min(kind.low + index * kind.step, kind.high)
