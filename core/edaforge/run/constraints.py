"""SciPy's forms of constraint, as one measure of how far a solution is from feasible."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edaforge.spaces.base import numeric_array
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

    def violation(self, x: Any) -> float:
        returned = self.function(x, *self.args)
        if returned is None or np.asarray(returned).dtype == bool:
            raise InputError(f"A constraint must return numbers, but one returned {returned!r}.")
        value = numeric_array(returned, "a constraint's value")
        if np.isnan(value).any():
            return math.inf
        try:
            with np.errstate(invalid="ignore"):
                return float(np.fmax(np.fmax(self.low - value, value - self.high), 0.0).sum())
        except ValueError:
            bounds = np.size(self.low)
            raise InputError(
                f"A constraint has {value.size} values, but {bounds} bounds."
            ) from None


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

    def violation(self, x: Any) -> float:
        """The summed distance of every constrained value from its allowed range."""
        return sum(constraint.violation(x.copy()) for constraint in self._constraints)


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
    slack = np.where(np.equal(low, high), EQUALITY_TOLERANCE, 0.0)
    return _Constraint(function, low - slack, high + slack, args)
