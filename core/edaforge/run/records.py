"""Writes the history: a row for each generation."""

from edaforge.data.history import History, PhaseClock
from edaforge.data.packed_rows import PackedRows
from edaforge.data.population import Population
from edaforge.run.batch import Batch
from edaforge.steps.search import Status
from edaforge.support.hashing import count_distinct


def generation_record(
    generation: int,
    nfev: int,
    seconds: float,
    figures: dict[str, float],
    described: Population,
    status: Status,
    batch: Batch | None,
) -> dict[str, float]:
    """`figures` are those about the best, and `described` are the rows that stand for the rest."""
    rows = described.rows
    record = {
        "generation": generation,
        "nfev": nfev,
        **figures,
        "distinct": count_distinct(rows.words if isinstance(rows, PackedRows) else rows),
        "population": status.population_size or len(described),
        "restarts": status.restarts,
        "seconds": seconds,
    }
    phases = (batch.phases if batch else PhaseClock()).seconds
    record |= {f"{phase}_seconds": spent for phase, spent in phases.items()}
    for name, note in batch.notes.items() if batch else ():
        record[f"note_{name}" if name in record else name] = note
    return record


def with_last_figures(history: History, figures: dict[str, float]) -> History:
    """A copy whose last row has these figures."""
    table = history.table.copy()
    table[-1, [history.columns.index(name) for name in figures]] = list(figures.values())
    return History(history.columns, table)
