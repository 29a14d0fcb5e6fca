"""Earlier evaluations that guide a new run, and how far the run may believe them."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edaforge.data.blocks import Block, block_of, measurements_in
from edaforge.data.evaluations import Evaluations, rows_in
from edaforge.data.fronts import spread_out
from edaforge.data.journal import Journal
from edaforge.data.measurements import Measurements
from edaforge.data.population import Population
from edaforge.data.ranking import front_positions
from edaforge.spaces.encoding import Encoding
from edaforge.spaces.tables import is_table
from edaforge.support.errors import InputError
from edaforge.support.storable import storable

SOURCE = "warm start"
_SAME = 1e-12
#: A best value that is off by less than this share of the values' spread was only rounded.
_ROUNDED = 0.01
_MOST_OF_FRONT = 5000


@storable
@dataclass(frozen=True)
class WarmStart:
    """Rows with their stored values, which wait until the best of them is evaluated again."""

    known: Population
    measured: Measurements

    def best_positions(self, max_evaluations: int | None) -> np.ndarray:
        """The best row or, with several objectives, as much of the front as the budget spares."""
        cost, violation = self.known.cost, self.known.violation
        if cost.ndim == 1:
            return self.known.order()[:1]
        front = front_positions(cost, violation)
        most = _MOST_OF_FRONT if max_evaluations is None else max(max_evaluations // 2, 1)
        return front[spread_out(cost[front], min(most, _MOST_OF_FRONT))]

    def enter(self, journal: Journal, again: Block | None, is_noisy: bool) -> Population:
        """Add the rows to the journal if `again`, the best one's new outcome, bears them out.

        Returns them, for searches to start from. None is then better than the best one is now.
        """
        place, known = int(self.best_positions(1)[0]), self.known
        block = block_of(known, self.measured)
        if again is None or np.isinf(again["violation"][0]):
            return known.take(slice(0))
        finite = known.cost[np.isfinite(known.cost).reshape(len(known), -1).all(axis=1)]
        with np.errstate(invalid="ignore"):
            error = np.nan_to_num(again["cost"][0] - known.cost[place], posinf=0, neginf=0)
        spread = np.subtract(*np.percentile(finite, (90, 10), axis=0)) if len(finite) else 0.0
        is_same = bool(np.isclose(again["cost"][0], known.cost[place], _SAME, 0).all())
        is_near = is_same or is_noisy or (np.all(abs(error) <= _ROUNDED * spread) and error.any())
        if is_near and _constraints_agree(block, place, again):
            is_exact = is_same and again["violation"][0] == known.violation[place]
            start = len(journal)
            block["id"] = np.arange(-len(known), 0)
            block["source"] = np.full(len(known), journal.source_code(SOURCE), np.uint16)
            journal.doubted = range(0) if is_exact else range(start, start + len(known))
            journal.add_block(block)
        if is_same and again["violation"][0] == known.violation[place]:
            return known
        if known.cost.ndim > 1:  # a stale front guides only as far as it was evaluated anew
            return known if is_near else known.take(slice(0))
        # A stale row that looked better than any true one would stay in a population for ever.
        cost = known.cost if is_noisy else np.maximum(known.cost + error, again["cost"][0])
        return Population(known.x, cost, np.maximum(known.violation, again["violation"][0]))


def _constraints_agree(block: Block, place: int, again: Block) -> bool:
    for name in ("constraints", "equalities", "violation"):
        then, now = (
            np.ravel(block[name][place] if name in block else ()),
            np.ravel(again.get(name, ())),
        )
        if then.shape != now.shape or not np.allclose(then, now, 1e-3, 1e-6):
            return False
    return True


def earlier_evaluations(
    given: Any, encoding: Encoding, objectives: int = 1
) -> tuple[np.ndarray, Measurements, str]:
    """The rows that lie in the space and have a value, and what to say of the others."""
    from edaforge.storage.tables import evaluations_in_table, read_table

    source = _source(given)
    if isinstance(source, Evaluations):
        block, old = source.kept_block(), source.encoding
        measured = dataclasses.replace(measurements_in(block), status=None, seconds=None, info=None)
        if old.describe() == encoding.describe():
            rows, inside = rows_in(encoding, block["x"], old), np.ones(len(measured), bool)
        else:
            rows, inside = encoding.from_columns(old.to_columns(block["x"], plain=True), _WHAT)
        total = len(source)
    else:
        table, number = (
            read_table(source, encoding) if isinstance(source, Path) else (source, float)
        )
        what = str(source) if isinstance(source, Path) else _WHAT
        rows, inside, measured = evaluations_in_table(table, number, encoding, what)
        total = len(measured)
    values = measured.values
    if len(values) and values[0].size != objectives:
        raise InputError(
            f"The run has {objectives} objective{'s' * (objectives > 1)}, but the warm start has "
            f"values for {values[0].size}. Those of several are the columns value0, value1, ..."
        )
    has_value = ~np.isnan(values.reshape(-1, objectives)).any(axis=1)
    if objectives == 1:
        measured = dataclasses.replace(measured, values=values.ravel())
    reasons = {
        "outside the space": np.count_nonzero(~inside),
        "without a value": np.count_nonzero(inside & ~has_value),
        "without a solution": total - len(measured),
    }
    left_out = " and ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    remark = left_out and f"Left out of the warm start's {total:,} rows: {left_out}."
    return rows[inside & has_value], measured.take(inside & has_value), remark


_WHAT = "the warm start"


def _source(given: Any) -> Any:
    """Evaluations, a table, or the path of a CSV file."""
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        if not path.is_dir() and not _is_archive(path):
            return path
        from edaforge.storage.runs import load_run

        given = load_run(path)
    if is_table(given) or isinstance(given, dict):
        return given
    found = getattr(getattr(given, "result", given), "evaluations", given)
    if not isinstance(found, Evaluations):
        raise InputError(
            "A warm start is a result or its evaluations, a run's folder, a DataFrame or a CSV "
            f"file, not {given!r:.80}. Give solutions without values as x0."
        )
    return found


def _is_archive(path: Path) -> bool:
    import zipfile

    if not zipfile.is_zipfile(path):
        return False
    if path.suffix.lower() in (".xlsx", ".xlsm", ".ods"):
        raise InputError(f"{path} is a workbook. Save its sheet as CSV, in UTF-8.")
    return True
