"""SciPy's forms of constraint."""

import copy
import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edaforge.data.feasibility import tolerance_for
from edaforge.data.linear import LinearConstraints
from edaforge.plugin.base import Plugin
from edaforge.run.values import EXACT_BELOW, as_floats, constraint_values, exactly, real_array
from edaforge.spaces.descriptions import is_basic
from edaforge.spaces.encoding import Encoding
from edaforge.spaces.mixed import Mixed
from edaforge.steps.recipe import Setting
from edaforge.support.errors import InputError


@dataclass(frozen=True)
class _Constraint:
    """`low <= function(x, *args) <= high`."""

    function: Callable[..., Any]
    low: Any
    high: Any
    args: Sequence[Any] = ()
    #: Whether all its values, or each one, must hold for every solution that is evaluated.
    is_kept: Any = False

    def values(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """A value for each finite bound, which holds at 0 or less, and one for each equality."""
        given = self.function(x, *self.args)
        value = constraint_values(given, "a constraint's values").ravel()
        if type(self.low) is type(self.high) is float:  # as in every dict, and much quicker
            if self.low == self.high:
                return value[:0], value - self.low
            if self.high == math.inf and self.low > -math.inf:
                return self.low - value, value[:0]
        low, high, below, above, equal = self.sides(len(value))
        if np.count_nonzero(np.abs(value) >= EXACT_BELOW):
            value, low, high = map(exactly, (real_array(given), low, high))  # type: ignore[arg-type]
        sides = low[below] - value[below], value[above] - high[above]
        return as_floats(np.concatenate(sides)), as_floats(value[equal] - low[equal])

    def sides(self, count: int) -> tuple[np.ndarray, ...]:
        """Both bounds of `count` values, then masks of the lower, upper and equal ones."""
        try:
            low, high = (np.broadcast_to(np.ravel(end), count) for end in (self.low, self.high))
        except ValueError:
            bounds = max(np.size(self.low), np.size(self.high))
            raise InputError(f"A constraint has {count} values, but {bounds} bounds.") from None
        equal = low == high
        return low, high, (abs(low) < math.inf) & ~equal, (abs(high) < math.inf) & ~equal, equal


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

    @property
    def are_linear(self) -> bool:
        """Whether all are a `LinearConstraint` or `Bounds`."""
        return all(each.function is _linear for each in self._constraints)

    def values(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """Those of the inequalities and of the equalities, at one solution."""
        if len(self._constraints) == 1:
            return self._constraints[0].values(x.copy())
        inequalities, equalities = zip(
            *(each.values(x.copy()) for each in self._constraints), strict=True
        )
        return np.concatenate(inequalities), np.concatenate(equalities)

    def table(self, solutions: Any) -> tuple[np.ndarray, np.ndarray]:
        """A row of `values` for each of one or more solutions, and a mask of the equalities."""
        pairs = [self.values(x) for x in solutions]
        if len({tuple(map(len, pair)) for pair in pairs}) > 1:
            raise InputError("A constraint must return as many values for every solution.")
        equal = np.repeat([False, True], list(map(len, pairs[0])))
        return np.array([np.concatenate(pair) for pair in pairs]), equal

    def kept(self) -> Self:
        """Only what is `keep_feasible`."""
        kept = copy.copy(self)
        kept._constraints = [
            dataclasses.replace(
                each,
                low=np.where(each.is_kept, each.low, -np.inf),
                high=np.where(each.is_kept, each.high, np.inf),
            )
            for each in self._constraints
            if np.any(each.is_kept)
        ]
        return kept

    def linear(self, encoding: Encoding, tolerance: float | None) -> LinearConstraints | None:
        """The linear ones, if there are any and they are linear in the encoding's rows too."""
        given = [each for each in self._constraints if each.function is _linear]
        if not given or not is_basic(encoding.space):
            return None
        from scipy import sparse

        space, pieces = Mixed.of(encoding.space), []
        rows = space.from_unit(np.repeat([[0.0], [1 - 1e-12], [0.37]], space.n, axis=1))
        solutions = encoding.decode(rows.astype(encoding.space.dtype))
        for each in given:
            count = len(_linear(solutions[0], *each.args))
            matrix = sparse.eye_array(count, format="csr") if each.args[0] is None else each.args[0]
            low, high, *masks = each.sides(count)
            sides = zip(
                (-1.0, 1.0, 1.0), (low, high, low), masks, (False, False, True), strict=True
            )
            for sign, limits, mask, is_equal in sides:
                flags = np.full(count, is_equal)[mask], np.broadcast_to(each.is_kept, count)[mask]
                pieces.append((sign * matrix[np.flatnonzero(mask)], sign * limits[mask], *flags))
        matrices, *columns = zip(*pieces, strict=True)
        limits, equal, kept = map(np.concatenate, columns)
        levels = space.levels(rows)
        if (line := _line_through(levels, solutions)) is None or not len(limits):
            return None
        given_matrix = sparse.vstack(matrices, format="csr")
        matrix = sparse.csr_array(given_matrix.multiply(line[0]))
        rounding = 1e-13 * np.abs(limits) + 4e-16 * abs(given_matrix) @ np.abs(solutions).max(
            axis=0
        )
        usual = np.maximum(tolerance_for(abs(matrix) @ (levels[1] - levels[0])), rounding)
        tolerances = equal * (usual if tolerance is None else tolerance)
        limits = limits - given_matrix @ line[1]
        return LinearConstraints(space, matrix, limits, equal, tolerances, kept)


def constrained_setting(
    setting: Setting, constraints: Constraints, named: Sequence[Plugin], encoding: Encoding
) -> Setting:
    """`setting` on the space of this encoding, with all that is known of the constraints."""
    linear = constraints.linear(encoding, setting.equality_tolerance)
    has_repair = any(part.kind == "repair" for part in named)
    return dataclasses.replace(
        setting,
        space=encoding.space,
        constrained=bool(constraints) or has_repair,
        given_constraints=len(constraints),
        linear=linear,
        all_linear=linear is not None and constraints.are_linear and not has_repair,
    )


def _line_through(levels: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Each variable's value as slope × level + offset. None if three rows refute it, as logs do."""
    spans = levels[1] - levels[0]
    slopes = np.where(spans > 0, (1.0 * values[1] - values[0]) / np.where(spans > 0, spans, 1), 1.0)
    offsets = values[0] - slopes * levels[0]
    errors = np.abs(slopes * levels[2] + offsets - values[2])
    return (slopes, offsets) if (errors <= 1e-9 * np.abs(values).max(axis=0)).all() else None


def _converted(given: Any) -> _Constraint:
    if isinstance(given, Mapping):
        kind = str(given.get("type")).lower()
        if kind not in ("eq", "ineq") or not callable(given.get("fun")):
            raise InputError("A constraint dict needs a 'type' of 'eq' or 'ineq', and a 'fun'.")
        most, args = 0.0 if kind == "eq" else math.inf, given.get("args", ())
        return _Constraint(given["fun"], 0.0, most, args, bool(given.get("keep_feasible")))
    if not (hasattr(given, "lb") and hasattr(given, "ub")):
        raise InputError(
            f"Expected a dict, LinearConstraint, NonlinearConstraint or Bounds, not {given!r}."
        )
    is_kept = np.ravel(getattr(given, "keep_feasible", False)).astype(bool)
    if len({np.size(given.lb), np.size(given.ub)} - {1}) > 1:
        raise InputError("A constraint has unequal numbers of lower and upper bounds.")
    if len({np.size(given.lb), np.size(given.ub), is_kept.size} - {1}) > 1:
        raise InputError("A constraint's keep_feasible must be one flag, or one for each bound.")
    low, high = np.ravel(given.lb), np.ravel(given.ub)
    if hasattr(given, "fun"):
        return _Constraint(given.fun, low, high, (), is_kept)
    return _Constraint(_linear, low, high, (_matrix_of(given),), is_kept)


def _matrix_of(given: Any) -> Any:
    """Sparse, so that a solution's sums are the same whatever the processor's vector width."""
    if not hasattr(given, "A"):
        return None
    from scipy.sparse import csr_array

    matrix = csr_array(given.A, dtype=np.float64, copy=True)
    if not np.isfinite(matrix.data).all():
        raise InputError("The matrix of a LinearConstraint must be finite.")
    matrix.eliminate_zeros()
    return matrix
