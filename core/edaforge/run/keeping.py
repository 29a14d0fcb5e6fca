"""`keep_feasible`: moves rows until they meet those constraints, at no evaluation."""

from typing import Any

import numpy as np

from edaforge.data import linear_moves
from edaforge.data.feasibility import tolerance_for
from edaforge.data.linear import LinearConstraints
from edaforge.run.constraints import Constraints
from edaforge.spaces.descriptions import is_basic
from edaforge.spaces.encoding import Encoding
from edaforge.spaces.mixed import Mixed
from edaforge.spaces.product import Product
from edaforge.spaces.projection import least_steps
from edaforge.steps.context import Context

#: The calls of the constraints that one way of moving may spend on a batch, and on a first row.
_CALLS, _CALLS_FOR_FIRST, _ATTEMPTS = 4000, 60_000, 4
_NEWTON_STEPS, _HALVINGS, _SAMPLES = 25, 12, 32
#: Rows are moved this much closer to an equality than the run demands.
_CLOSER = 1e-3
_MOST_PROGRAMS = 2  # integer programs for one batch


class NoFeasibleRow(Exception):
    """No row was found that meets the kept constraints."""


class Keeper:
    """A row that breaks a kept constraint becomes a nearby one that does not.

    Linear constraints are solved directly. For the others, reals take Newton steps, and then any
    variable takes random ones. A row that is still infeasible retreats towards a feasible one.
    """

    def __init__(self, kept: Constraints, encoding: Encoding, tolerance: float | None) -> None:
        self._constraints, self._encoding = kept, encoding
        self._space = space = encoding.space
        self._box = Mixed.of(space) if is_basic(space) else None
        #: As `_box`, but also for a product, whose numbers are its first columns.
        self._numbers = self._box
        if isinstance(space, Product) and is_basic(space.parts[0]):
            self._numbers = Mixed.of(space.parts[0])
        self._linear: LinearConstraints | None = kept.linear(encoding, tolerance)
        self._is_all_linear = self._linear is not None and kept.are_linear
        self._given_tolerance = tolerance
        self._equal: np.ndarray | None = None

    def _measure_scales(self) -> None:
        rows = self._space.sample(_SAMPLES, np.random.default_rng(0))
        values, self._equal = self._constraints.table(self._encoding.decode(rows))
        sizes = np.sort(np.nan_to_num(np.abs(values), nan=0.0, posinf=0.0), axis=0)
        scales = np.where(sizes[_SAMPLES // 2] > 0, sizes[_SAMPLES // 2], sizes[-1])
        self._scales = np.where(scales > 0, scales, 1.0)
        given = self._given_tolerance
        usual = _CLOSER * tolerance_for(self._scales) if given is None else given
        self._tolerances = np.where(self._equal, usual, 0.0)
        if (linear := self._linear) is not None and given is None:
            columns = np.flatnonzero(self._equal)
            own = linear.columns_in(rows, values[:, columns], equal=True)
            self._tolerances[columns[own[own >= 0]]] = linear.tolerances[linear.equal][own >= 0]

    def _values(self, rows: np.ndarray) -> np.ndarray:
        encoding, places = self._encoding, np.arange(len(rows))
        if len(rows) > encoding.cardinality:  # as in the search for a small space's last solutions
            rows, places = np.unique(encoding.canonical(rows), axis=0, return_inverse=True)
        return self._constraints.table(encoding.decode(rows))[0][places]

    def _excess(self, values: np.ndarray) -> np.ndarray:
        sizes = np.where(self._equal, np.abs(values), values)  # type: ignore[arg-type]
        return np.nan_to_num(np.maximum(sizes - self._tolerances, 0), nan=np.inf, posinf=np.inf)

    def _violation(self, rows: np.ndarray) -> np.ndarray:
        return (self._excess(self._values(rows)) / self._scales).sum(axis=1)

    def feasible(self, rows: np.ndarray, context: Context) -> np.ndarray:
        """`rows`, with each infeasible one moved."""
        if self._equal is None:
            self._measure_scales()
        if not len(rows) or not (broken := self._violation(rows) > 0).any():
            return rows
        rows = rows.copy()
        rows[broken], broken[broken.copy()] = self._moved(rows[broken], context.rng, _CALLS)
        if broken.any():
            anchors = self._anchors(rows[~broken], rows[broken], context)
            chosen = anchors[context.rng.integers(len(anchors), size=broken.sum())]
            rows[broken] = self._retreated(rows[broken], chosen, context.rng)
        return rows

    def _moved(self, rows: np.ndarray, rng: np.random.Generator, calls: int) -> Any:
        """Changes `rows`. Returns them, and a mask of those that are still infeasible."""
        broken = np.ones(len(rows), bool)
        for move in (self._solved, self._by_newton, self._by_random_steps, self._by_programs):
            if broken.any() and (moved := move(rows[broken], rng, calls)) is not None:
                rows[broken] = moved
                broken[broken.copy()] = self._violation(moved) > 0
        return rows, broken

    def _solved(self, rows: np.ndarray, rng: np.random.Generator, calls: int) -> Any:
        return self._linear and self._linear.nearby(rows, rng)

    def _by_programs(self, rows: np.ndarray, rng: np.random.Generator, calls: int) -> Any:
        if self._linear is None or not self._is_all_linear:
            return None
        for row in rows[:_MOST_PROGRAMS]:
            row[:] = linear_moves.nearest(self._linear, row)
        return rows

    def _by_newton(self, rows: np.ndarray, rng: np.random.Generator, calls: int) -> Any:
        box = self._numbers
        if box is None or self._is_all_linear:
            return None
        if not len(reals := np.flatnonzero(np.isinf(box.axes.counts))):
            return None
        # Nothing else can meet an equality.
        count = len(rows) if np.any(self._equal) else calls // (4 * len(reals) + 4)
        for row in rows[:count]:
            self._take_newton_steps(row, reals, box.low[reals], box.high[reals])
        return rows

    def _take_newton_steps(
        self, row: np.ndarray, reals: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> None:
        widths, equal, each = high - low, np.asarray(self._equal), np.arange(len(reals))
        for _ in range(_NEWTON_STEPS):
            values, here = self._values(row[None]), row[reals]
            if not self._excess(values).any():
                return
            spacing = 1e-7 * np.minimum(widths, np.abs(here) + 1e-3 * widths)
            spacing = np.where(here + spacing > high, -spacing, spacing)
            stencil = np.tile(row, (len(reals), 1))
            stencil[each, reals] = (here + spacing).clip(low, high)
            with np.errstate(all="ignore"):
                slopes = (self._values(stencil) - values).T / spacing
            if not np.isfinite(slopes).all():
                return
            # Steps towards a convex set would otherwise never arrive in it.
            margins = ~equal * (0.01 * np.maximum(values, 0) + 1e-12 * np.abs(slopes) @ abs(here))
            room = (low - here)[None] / widths, (high - here)[None] / widths
            step = least_steps(slopes * widths, values + margins, equal, *room)[0][0]
            row[reals] = (here + step * widths).clip(low, high)

    def _by_random_steps(self, rows: np.ndarray, rng: np.random.Generator, calls: int) -> Any:
        if self._is_all_linear:
            return None
        violation = self._violation(rows)
        while (count := len(broken := np.flatnonzero(violation))) and calls >= count:
            steps = self._space.random_neighbours(rows[broken], rng)
            twice = rng.random(count) < 0.3
            steps[twice] = self._space.random_neighbours(steps[twice], rng)
            after = self._violation(steps)
            taken = after <= violation[broken]
            rows[broken[taken]], violation[broken[taken]] = steps[taken], after[taken]
            calls -= max(count, 16)
        return rows

    def _anchors(self, feasible: np.ndarray, broken: np.ndarray, context: Context) -> np.ndarray:
        """Some feasible rows, at whatever effort."""
        known = np.vstack(
            (context.pending[-8:], context.best.x[:8] if context.best else broken[:0])
        )
        anchors = np.vstack((feasible, known[self._violation(known) == 0] if len(known) else known))
        starts = broken[:_SAMPLES]
        for _ in range(1 if self._is_all_linear else _ATTEMPTS):
            if not len(anchors):
                starts = np.vstack((starts[:8], self._space.sample(8, context.rng)))
                starts, is_broken = self._moved(starts, context.rng, _CALLS_FOR_FIRST // _ATTEMPTS)
                anchors = starts[~is_broken]
        if not len(anchors):
            raise NoFeasibleRow
        return anchors

    def failure(self) -> str:
        """The message of a run that ends for want of a feasible row."""
        return (
            "Found no solution that meets the keep_feasible constraints, so none is feasible and "
            "nothing was evaluated. If you know one, give it as x0."
        )

    def _retreated(
        self, rows: np.ndarray, anchors: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """By bisection on the way from each anchor to its row, on which categories take turns."""
        if self._box is None:
            return anchors
        turns, is_number = rng.random(rows.shape), np.isinf(self._box.axes.counts)
        is_number |= self._box.rounded & (rows.dtype.kind == "f")
        found, reached = anchors.copy(), np.zeros((len(rows), 1))
        for halving in range(1, _HALVINGS + 1):
            shares = reached + 0.5**halving
            between = (anchors + shares * (rows - 1.0 * anchors)).clip(
                self._box.low, self._box.high
            )
            trials = np.where(is_number, between, np.where(turns < shares, rows, anchors))
            holds = self._violation(trials := trials.astype(rows.dtype)) == 0
            found[holds], reached[holds] = trials[holds], shares[holds]
        return found
