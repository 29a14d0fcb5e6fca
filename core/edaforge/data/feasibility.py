"""When a constraint holds, and where each one stands at the best solution."""

from typing import Any

import numpy as np

from edaforge.data.blocks import Block
from edaforge.data.journal import Journal
from edaforge.data.linear import LinearConstraints
from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows
from edaforge.data.population import Population
from edaforge.spaces.descriptions import is_basic
from edaforge.spaces.mixed import Mixed
from edaforge.spaces.space import Space

#: An equality holds within this much, times its scale if that is below 1.
EQUALITY_TOLERANCE = 1e-6
#: One that is very steep also holds where this relative change of the solution would meet it.
_LEAST_CHANGE = 1e-11
#: The relative distances of the rows by which its slope is measured, and how many are looked at.
_NEAREST, _FARTHEST, _RECENT_ROWS = 1e-6, 1e-2, 64
#: Where nearly equal numbers cancel, what is left is tiny and has few binary digits.
_LARGEST_ROUNDING, _ROUNDING_DIGITS = 1e-9, 8
#: An inequality binds within this share of its usual size, which the first rows show.
_BINDING, _SIZING_ROWS = 1e-5, 4096
_MOST_NAMED = 20
_STEMS = {"constraints": "constraint", "equalities": "equality"}


def tolerance_for(scale: np.ndarray) -> np.ndarray:
    """How far an equality may be missed, given the size of the values that it can take."""
    return EQUALITY_TOLERANCE * np.minimum(scale, 1.0)


class Feasibility:
    """Sums each evaluation's violation, before it enters the journal.

    The verdict on an equality depends on the journal and on the rows that enter with it, and on
    nothing else. So it needs no stored state, and timing cannot change it.
    """

    def __init__(
        self,
        journal: Journal,
        space: Space,
        linear: LinearConstraints | None = None,
        tolerance: float | None = None,
        moves_rows: bool = False,
    ) -> None:
        """`moves_rows`: rows are made feasible first, so their values do not show the scales."""
        self._journal, self._linear, self._tolerance = journal, linear, tolerance
        self._box = Mixed.of(space) if is_basic(space) else None
        size = 1.0 if self._box is None else (self._box.high - self._box.low).sum()
        self._least_scale = size if moves_rows else 0.0
        #: The largest size of each equality among the first so many evaluations. It is one value,
        #: since the thread that writes the journal to disk updates it too.
        self._sized = np.empty(0), 0
        self._linear_columns: np.ndarray | None = None

    def violation(self, rows: Rows, measured: Measurements) -> np.ndarray:
        """Each row's summed distance from feasible. It is infinite where a constraint is NaN."""
        total = np.zeros(len(measured)) if measured.violation is None else measured.violation
        if measured.constraints is not None:
            total = total + np.maximum(measured.constraints, 0).sum(axis=1)
        if measured.equalities is not None:
            total = total + self._excess(np.asarray(rows), measured.equalities).sum(axis=1)
        return np.where(np.isnan(total), np.inf, total) if np.count_nonzero(total) else total

    def _excess(self, rows: np.ndarray, equalities: np.ndarray) -> np.ndarray:
        sizes = np.abs(equalities)
        if self._tolerance is not None:
            return np.maximum(sizes - self._tolerance, 0)
        scales = self._scales(sizes)
        tolerances = np.tile(tolerance_for(scales), (len(rows), 1))
        if _LEAST_CHANGE * scales.max() > _FARTHEST * EQUALITY_TOLERANCE:
            self._widen_where_steep(tolerances, rows, equalities)
        tolerances[_is_rounding(sizes)] = _LARGEST_ROUNDING
        if self._linear is not None and self._linear.equal.any():
            columns = self._columns_of(self._linear, rows, equalities)
            known = self._linear.tolerances[self._linear.equal]
            tolerances[:, columns[columns >= 0]] = known[columns >= 0]
        return np.maximum(sizes - tolerances, 0)

    def _scales(self, sizes: np.ndarray) -> np.ndarray:
        (largest, seen), earlier = self._sized, self._journal.equalities
        if len(largest) != earlier.shape[1] or seen > len(earlier):
            largest, seen = np.zeros(earlier.shape[1]), 0
        largest = np.maximum(largest, _largest(np.abs(earlier[seen:])))
        self._sized = largest, len(earlier)
        scales = np.maximum(_largest(sizes), self._least_scale)
        return np.maximum(scales, largest) if len(scales) == len(largest) else scales

    def _columns_of(
        self, linear: LinearConstraints, rows: np.ndarray, equalities: np.ndarray
    ) -> np.ndarray:
        if self._linear_columns is not None and self._linear_columns.max() < equalities.shape[1]:
            return self._linear_columns
        columns = linear.columns_in(rows, equalities, equal=True)
        if equalities.shape[1] == len(columns) and (columns >= 0).all():
            self._linear_columns = columns
        return columns

    def _widen_where_steep(
        self, tolerances: np.ndarray, rows: np.ndarray, equalities: np.ndarray
    ) -> None:
        """Only nearby rows tell the slope: far ones may differ by any factor, as under `exp`."""
        box, journal = self._box, self._journal
        if box is None or box.is_finite:
            return
        recent = journal.since(max(len(journal) - _RECENT_ROWS, 0)).x
        known, values = rows, equalities
        if len(recent) and journal.equalities.shape[1] == equalities.shape[1]:
            known = np.vstack((rows, recent))
            values = np.vstack((equalities, journal.equalities[-len(recent) :]))
        widths = np.where(box.high > box.low, box.high - box.low, 1.0)
        centre = np.nan_to_num(np.abs(equalities).sum(axis=1), nan=np.inf).argmin()
        size = min(np.abs(rows[centre] / widths).max(), 1.0) or 1.0
        distances = np.abs((known - rows[centre]) / widths).max(axis=1) / size
        near = distances <= _FARTHEST
        with np.errstate(invalid="ignore"):
            changes = np.abs(values[near] - equalities[centre])
        slopes = _largest(changes / np.maximum(distances[near, None], _NEAREST))
        at = near[: len(rows)]
        tolerances[at] = np.maximum(tolerances[at], _LEAST_CHANGE * slopes)

    def standings(self, best: Population | None, unreleased: Block) -> list[dict[str, Any]]:
        """Each constraint's `name` and `value` at `best`, whether it is `met`, and is `binding`.

        A front has none, as its table shows them for each of its solutions.
        """
        journal, found = self._journal, []
        if (
            best is None
            or best.cost.ndim > 1
            or not _STEMS.keys() & {*journal.columns(), *unreleased}
        ):
            return []
        columns, number = journal.columns(), int(journal.find(best.x)[0])
        if number < 0 and unreleased:
            columns, number = unreleased, int((unreleased["x"] == best.x).all(axis=1).argmax())
        for kind in (kind for kind in _STEMS if kind in columns and number >= 0):
            values = columns[kind][number]
            excess = values if kind == "constraints" else self._excess(best.x, values[None])[0]
            met = binding = (excess <= 0) | (best.violation[0] == 0)
            if kind == "constraints":
                binding = met & (-values <= self._binding_slack(columns[kind][:_SIZING_ROWS]))
            for index, cells in enumerate(zip(values, met, binding, strict=True)):
                entry = zip(("value", "met", "binding"), cells, strict=True)
                found.append({"name": f"{_STEMS[kind]}{index}"} | {k: v.item() for k, v in entry})
        return found

    def _binding_slack(self, values: np.ndarray) -> np.ndarray:
        """Violations count by their median, since a failed design may give any number."""
        broken = np.ma.median(np.ma.masked_where(~(values > 0), values), axis=0)
        usual = np.maximum(_largest(-values), _largest(np.ma.filled(broken, 0.0)[None]))
        return usual * (1e-12 if self._box is None or self._box.is_finite else _BINDING)

    def why_infeasible(self, unreleased: Block) -> str:
        """For the message of a run that has found no feasible solution."""
        verdict, names = "The best solution found is infeasible.", self._never_met(unreleased)
        if names:
            more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
            return f"{verdict} Never met: {', '.join(names[:_MOST_NAMED])}{more}."
        columns = self._journal.columns() | unreleased
        count = sum(columns[kind].shape[1] for kind in _STEMS if kind in columns)
        return verdict + " Each constraint was met at times, but never all at once." * (count > 1)

    def _never_met(self, unreleased: Block) -> list[str]:
        names = []
        for kind, stem in _STEMS.items():
            blocks = [part[kind] for part in (self._journal.columns(), unreleased) if kind in part]
            if not blocks:
                continue
            values = np.vstack([part for part in blocks if part.shape[1] == blocks[-1].shape[1]])
            if kind == "equalities":
                sizes, scales = np.abs(values), self._scales(np.abs(values))
                usual = np.maximum(tolerance_for(scales), _LEAST_CHANGE * scales)
                values = sizes - (usual if self._tolerance is None else self._tolerance)
            names += [f"{stem}{index}" for index in np.flatnonzero(~(values <= 0).any(axis=0))]
        return names


def standing_of(constraint: dict[str, Any]) -> str:
    """One of `Result.constraints`, in a word."""
    return "binding" if constraint["binding"] else "met" if constraint["met"] else "violated"


def _largest(values: np.ndarray) -> np.ndarray:
    """Of each column's finite values, and at least 0."""
    return values.max(axis=0, initial=0.0, where=np.isfinite(values))


def _is_rounding(sizes: np.ndarray) -> np.ndarray:
    digits = np.ldexp(np.frexp(sizes)[0], _ROUNDING_DIGITS)
    return (sizes <= _LARGEST_ROUNDING) & (digits == np.floor(digits))
