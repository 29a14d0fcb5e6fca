"""The costs of evaluated rows, and what a search is told of its proposal."""

from dataclasses import dataclass

import numpy as np

from edaforge.data.feasibility import Feasibility
from edaforge.data.journal import Journal
from edaforge.data.measurements import Measurements
from edaforge.data.objectives import Objectives
from edaforge.data.packed_rows import Rows
from edaforge.data.population import Population
from edaforge.run.batch import Batch
from edaforge.steps.search import Outcomes

_WORST_VIOLATION = np.finfo(np.float64).max


@dataclass(frozen=True)
class Scoring:
    """Turns what was measured of rows into their costs and violations."""

    objectives: Objectives
    feasibility: Feasibility
    journal: Journal
    #: The population without rows.
    nothing: Population

    def __call__(self, rows: Rows, measured: Measurements) -> Population:
        """A NaN ranks below every number, feasible or not."""
        if not len(rows):
            return self.nothing
        cost = self.objectives.sign * measured.values
        violation = self.feasibility.violation(rows, measured)
        if np.count_nonzero(np.isfinite(cost)) < cost.size or np.count_nonzero(violation):
            cost, violation = with_failures_last(cost, violation, measured, self.journal)
        return Population.of(rows, cost, violation)


def with_failures_last(
    cost: np.ndarray, violation: np.ndarray, measured: Measurements, journal: Journal
) -> tuple[np.ndarray, np.ndarray]:
    """Costs and violations as a `Population` has them: both infinite where a value is NaN."""
    table = cost.reshape(len(cost), -1)
    failed = np.isnan(table).any(axis=1)
    given = (measured.constraints, measured.equalities)
    count = sum(each.shape[1] for each in given if each is not None)
    if count < journal.constraints.shape[1] + journal.equalities.shape[1]:
        # A bare infinity among `Outcome`s is not known to be feasible.
        violation = np.where(np.isinf(table).any(axis=1), np.inf, violation)
    cost = np.where(failed[:, None], np.inf, table).reshape(cost.shape)
    return cost, np.where(failed, np.inf, np.fmin(violation, _WORST_VIOLATION))


def outcomes_of(
    batch: Batch,
    evaluated: Population,
    positions: np.ndarray,
    journal: Journal,
    unasked: Population | None,
) -> Outcomes:
    """`evaluated` are the batch's rows at `positions`, and the journal's last.

    Those of them that the search did not propose join `unasked`.
    """
    start, asked = len(journal) - len(evaluated), batch.asked or 0
    if len(evaluated) == len(batch.x) == batch.proposed == asked:
        return Outcomes(evaluated, start + positions, asked, batch.memo, unasked)
    numbers = np.full(len(batch.x), -1) if batch.keys is None else journal.find_keys(batch.keys)
    numbers[positions] = start + np.arange(len(positions))
    stop = batch.starts + batch.proposed
    is_unasked = (positions < batch.starts) | (positions >= stop)
    is_unasked &= positions < len(batch.x) - batch.repeats
    if is_unasked.any():
        new = evaluated.take(is_unasked)
        unasked = unasked.join(new) if unasked else new
    rows, numbers = batch.x[batch.starts : stop], numbers[batch.starts : stop]
    if cut := asked - batch.proposed:
        rows = np.vstack((rows, np.repeat(batch.x[:1], cut, axis=0)))
        numbers = np.append(numbers, np.full(cut, -1))
    cost, violation = np.full((asked, *evaluated.cost.shape[1:]), np.inf), np.full(asked, np.inf)
    if (known := numbers >= 0).any():
        cost[known] = journal.cost[numbers[known]]
        violation[known] = journal.violation[numbers[known]]
    return Outcomes(
        Population.of(rows, cost, violation), numbers, len(evaluated), batch.memo, unasked
    )
