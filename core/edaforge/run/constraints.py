"""SciPy's forms of constraint, and how far an evaluation is from feasible."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edaforge.data.measurements import Measurements
from edaforge.run.values import constraint_values
from edaforge.support.errors import InputError

#: Sampling never hits an equality exactly, so one holds within this distance.
EQUALITY_TOLERANCE = 1e-6


@dataclass(frozen=True)
class _Constraint:
    """`low <= function(x, *args) <= high`."""

    function: Callable[..., Any]
    low: Any
    high: Any
    args: Sequence[Any] = ()

    def values(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """A value for each finite bound, which holds at 0 or less, and one for each equality."""
        value = constraint_values(self.function(x, *self.args), "a constraint's values").ravel()
        if type(self.low) is type(self.high) is float:  # as in every dict, and much quicker
            if self.low == self.high:
                return value[:0], value - self.low
            if self.high == math.inf and self.low > -math.inf:
                return self.low - value, value[:0]
        try:
            low, high = (
                np.broadcast_to(np.ravel(end), value.shape) for end in (self.low, self.high)
            )
        except ValueError:
            bounds = max(np.size(self.low), np.size(self.high))
            raise InputError(
                f"A constraint has {value.size} values, but {bounds} bounds."
            ) from None
        equal = low == high
        below, above = np.isfinite(low) & ~equal, np.isfinite(high) & ~equal
        sides = low[below] - value[below], value[above] - high[above]
        return np.concatenate(sides), value[equal] - low[equal]


def _linear(x: Any, matrix: Any) -> np.ndarray:
    if isinstance(x, Mapping):
        raise InputError("On a dict space, write a constraint as a function of the dict.")
    if matrix is not None and matrix.shape[1] != len(x):
        raise InputError(
            f"A LinearConstraint has {matrix.shape[1]} columns for {len(x)} variables."
        )
    return x if matrix is None else matrix @ x


class Constraints:
    """Dicts with `type` and `fun`, `LinearConstraint`, `NonlinearConstraint` and `Bounds`."""

    def __init__(self, *groups: Any) -> None:
        """Each group is one constraint, a list of them, or None."""
        lists = (group if isinstance(group, list | tuple) else [group] for group in groups)
        self._constraints = [_converted(c) for group in lists for c in group if c is not None]

    def __len__(self) -> int:
        return len(self._constraints)

    def values(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """Those of the inequalities and of the equalities, at one solution."""
        if len(self._constraints) == 1:
            return self._constraints[0].values(x.copy())
        inequalities, equalities = zip(
            *(each.values(x.copy()) for each in self._constraints), strict=True
        )
        return np.concatenate(inequalities), np.concatenate(equalities)

    def violation(self, measured: Measurements) -> np.ndarray:
        """Each row's summed distance from feasible. It is infinite where a constraint is NaN."""
        total = np.zeros(len(measured)) if measured.violation is None else measured.violation
        if measured.constraints is not None:
            total = total + np.maximum(measured.constraints, 0).sum(axis=1)
        if measured.equalities is not None:
            excess = np.abs(measured.equalities) - EQUALITY_TOLERANCE
            total = total + np.maximum(excess, 0).sum(axis=1)
        return np.where(np.isnan(total), np.inf, total) if np.count_nonzero(total) else total


def _converted(given: Any) -> _Constraint:
    args: Any = ()
    if isinstance(given, Mapping):
        kind = str(given.get("type")).lower()
        if kind not in ("eq", "ineq") or not callable(given.get("fun")):
            raise InputError("A constraint dict needs a 'type' of 'eq' or 'ineq', and a 'fun'.")
        function, low, high = given["fun"], 0.0, 0.0 if kind == "eq" else math.inf
        args = given.get("args", ())
    elif hasattr(given, "lb") and hasattr(given, "ub"):
        function, low, high = getattr(given, "fun", _linear), given.lb, given.ub
        args = () if hasattr(given, "fun") else (getattr(given, "A", None),)
        if np.size(low) != np.size(high) and 1 not in (np.size(low), np.size(high)):
            raise InputError("A constraint has unequal numbers of lower and upper bounds.")
    else:
        raise InputError(
            f"Expected a dict, LinearConstraint, NonlinearConstraint or Bounds, not {given!r}."
        )
    return _Constraint(function, low, high, args)
