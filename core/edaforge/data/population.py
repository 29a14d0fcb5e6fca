"""Evaluated solutions."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edaforge.data.packed_rows import PackedRows, Rows, rows_at
from edaforge.data.ranking import best_position, front_positions, is_better, rank_order, ranks
from edaforge.spaces.base import Space

_MOST_ROWS, _MOST_VALUES = 1 << 16, 1 << 26


@dataclass(frozen=True)
class Population:
    """Rows with their costs. Treat the arrays as read-only: populations share them.

    `cost` is always to be minimised (a maximised value is negated) and is never NaN. With several
    objectives it has a column for each.
    `violation` is 0 for a feasible row. A row whose value was NaN has both infinite, so that it
    ranks below every other.
    """

    x: np.ndarray
    cost: np.ndarray
    violation: np.ndarray

    @staticmethod
    def of(rows: Rows, cost: np.ndarray, violation: np.ndarray) -> "Population":
        """From rows that may be packed. They stay so until `x` is read."""
        if isinstance(rows, PackedRows):
            return PackedPopulation(rows, cost, violation)
        return Population(rows, cost, violation)

    @property
    def rows(self) -> Rows:
        """`x` or, for bits that were sampled packed, the `PackedRows`."""
        return self.x

    @classmethod
    def empty(cls, space: Space, objectives: int = 1) -> Self:
        cost = np.empty(0 if objectives == 1 else (0, objectives))
        return cls(np.empty((0, space.n), space.dtype), cost, np.empty(0))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more populations, one after another."""
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((part.x, part.cost, part.violation) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.cost)

    def order(self) -> np.ndarray:
        """Row numbers from best to worst: by violation, then cost, then position."""
        return rank_order(self.cost, self.violation)

    def ranks(self) -> np.ndarray:
        """For each row, the number of rows that are strictly better."""
        return ranks(self.cost, self.violation)

    def beats(self, rivals: Self) -> np.ndarray:
        """Row by row, whether it is strictly better than its rival, or than the only one."""
        return is_better(self.cost, self.violation, rivals.cost, rivals.violation)

    def best(self, count: int) -> Self:
        """The best `count` rows, best first."""
        cost = self.cost
        if cost.ndim == 1 and not (
            np.count_nonzero(self.violation) or np.count_nonzero(cost[1:] < cost[:-1])
        ):
            return self.take(slice(count))  # already in order, as after an elitist merge
        return self.take(self.order()[:count])

    def front(self) -> Self:
        """With several objectives, the rows that none is better than, by rising costs."""
        return self.take(front_positions(self.cost, self.violation)) if len(self) else self

    def take(self, rows: np.ndarray | slice) -> Self:
        """The given rows: numbers, a mask or a slice."""
        chosen: Any = rows_at(self.rows, rows)  # packed, if this population is
        return type(self)(chosen, self.cost[rows], self.violation[rows])

    def join(self, other: Self) -> Self:
        """These rows followed by the other's."""
        return type(self)(
            np.concatenate((self.x, other.x)),
            np.concatenate((self.cost, other.cost)),
            np.concatenate((self.violation, other.violation)),
        )


class PackedPopulation(Population):
    """A population that unpacks its rows only if a step looks inside them."""

    _rows: Rows

    def __init__(self, x: Rows, cost: np.ndarray, violation: np.ndarray) -> None:
        vars(self).update(_rows=x, cost=cost, violation=violation)

    @functools.cached_property
    def x(self) -> np.ndarray:  # type: ignore[override]
        return np.asarray(self._rows)

    @property
    def rows(self) -> Rows:
        return self._rows


def better_of(best: Population | None, candidates: Population) -> Population | None:
    """`best` itself, unless a candidate is strictly better. The first of equals wins.

    With several objectives the best is a front, which any candidate that it does not match joins.
    """
    if not len(candidates):
        return best
    cost, violation = candidates.cost, candidates.violation
    if cost.ndim > 1:
        everyone = best.join(candidates) if best else candidates
        rows = front_positions(everyone.cost, everyone.violation)
        return best if best and rows.max() < len(best) else everyone.take(rows)
    row = best_position(cost, violation)
    if best is not None and not is_better(
        cost[row], violation[row], best.cost[0], best.violation[0]
    ):
        return best
    return candidates.take(np.array([row]))


def grown_population(size: int, factor: float, space: Space) -> int:
    """The size of the population after a restart, within a limit on memory."""
    return max(size, min(round(factor * size), _MOST_ROWS, _MOST_VALUES // space.n))


def gather_rows(
    first: np.ndarray, second: np.ndarray, rows: np.ndarray, out: np.ndarray | None = None
) -> np.ndarray:
    """`np.concatenate((first, second))[rows]`, without copying the rows that are left out.

    It fills `out`, a C-ordered array, if that is given.
    """
    from edaforge.data.row_kernels import copy_rows

    shape, dtype = (len(rows), first.shape[1]), first.dtype
    out = np.empty(shape, dtype) if out is None else out
    if (out.shape, out.dtype) != (shape, dtype) or second.shape[1:] != shape[1:]:
        raise ValueError(f"Expected rows of {shape[1]} values, and room for {shape[0]} of them.")
    sources = [np.ascontiguousarray(x, dtype).view(np.uint8) for x in (first, second)]
    if not copy_rows(*sources, rows, out.view(np.uint8)):
        raise IndexError("A row number is out of range.")
    return out
