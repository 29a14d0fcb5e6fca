"""Evaluates rows in blocks on a backend, and keeps every value that was paid for."""

import math
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edaforge.data.measurements import Measurements, Outcome
from edaforge.parallel.backend import Backend, Shared, Unfinished, even_slices
from edaforge.run.constraints import Constraints
from edaforge.run.measuring import checked_value, measure_many, with_constraints
from edaforge.spaces.encoding import Encoding
from edaforge.steps.interfaces import Problem

#: The most cells in one block, so that its 8-byte copy stays small.
BLOCK_CELLS = 1 << 19
# Blocks that are shared out are many and short, so that rows of uneven cost balance and a failed
# run stops soon, but long enough to hide what a block costs.
_BLOCKS_PER_WORKER = 16
_SHORTEST_BLOCK_SECONDS = 1e-3
_LONGEST_BLOCK_SECONDS = 1e-2
_ROWS_BETWEEN_PAUSES = 10
# Rows that were judged too quick to share out are judged again after this long.
_LONGEST_UNSHARED_SECONDS = 0.1


@dataclass(frozen=True)
class Objective:
    """All that a worker needs to evaluate rows. Under MPI each rank builds its own."""

    problem: Problem
    encoding: Encoding
    constraints: Constraints

    def choices(self) -> list[Any]:
        """The values of the space's `Choice` variables, which a solution may refer to."""
        return self.encoding.choices()


class BlockResult(NamedTuple):
    """The outcomes of a block's leading rows: all of them, unless time ran out or a call failed."""

    measured: Measurements
    seconds: float
    #: Solutions that the objective was given, but that got no value.
    failed_calls: int = 0


class Evaluated(NamedTuple):
    """The rows that got a value, by their numbers, and the first error."""

    rows: np.ndarray
    measured: Measurements
    error: BaseException | None
    failed_calls: int


def evaluate_block(objective: Objective, block: tuple[np.ndarray, float, bool]) -> BlockResult:
    """Evaluate rows until a deadline. The values before an error survive it.

    The first block makes one call however late it starts, so that a run always gets on.
    """
    rows, deadline, is_first = block
    problem, started = objective.problem, time.perf_counter()
    returned: Any = []
    count, error, failed_calls = 0, None, 0
    try:
        if problem.row_by_row:
            for x in objective.encoding.decode(rows):
                if time.time() >= deadline and (count or not is_first):
                    break
                value = problem.evaluate_one(x)
                returned.append(value if isinstance(value, Outcome) else checked_value(value))
                count += 1
        elif is_first or time.time() < deadline:
            solutions = rows if problem.compiled else objective.encoding.decode(rows)
            returned, count = problem.evaluate(solutions), len(rows)
    except BaseException as caught:
        error, failed_calls = caught, 1 if problem.row_by_row else len(rows)
    measured = measure_many(returned, count, "the objective's values")
    if count:
        measured = with_constraints(
            measured, rows[:count], problem, objective.encoding, objective.constraints
        )
    result = BlockResult(measured, time.perf_counter() - started, failed_calls)
    if error is not None:
        raise Unfinished(result, error)
    return result


class Evaluator:
    """Cuts rows into blocks for the backend, and learns how long a row takes."""

    def __init__(self, objective: Shared[Objective], backend: Backend) -> None:
        self._objective = objective
        self._problem = objective.value.problem
        self._backend = backend
        self._seconds_per_row: float | None = None
        #: The rows to a block of a vectorised objective, kept until its batch is through.
        self._fixed_rows: int | None = None

    def evaluate(self, rows: np.ndarray, deadline: float) -> Evaluated:
        """Values for some of the rows. The caller asks again for the others."""
        estimate = None if self._seconds_per_row is None else self._seconds_per_row * len(rows)
        slices = self._cut(rows, estimate)
        deadline = max(deadline, time.time() + 0.01)
        if len(slices) == 1 and self._backend.workers > 1:
            deadline = min(deadline, time.time() + _LONGEST_UNSHARED_SECONDS)
        finished: dict[int, BlockResult] = {}
        error = None
        try:
            self._backend.map(
                evaluate_block,
                self._objective,
                [(rows[where], deadline, where.start == 0) for where in slices],
                seconds=estimate,
                interpreted=not self._problem.compiled,
                deadline=deadline,
                finished=finished,
            )
        except BaseException as caught:
            error = caught
        # A copy, since a block that the backend gave up on may still end in another thread.
        numbered = sorted(finished.copy().items()) or [
            (0, BlockResult(Measurements(np.empty(0)), 0.0))
        ]
        outcomes = [outcome for _, outcome in numbered]
        done = np.concatenate([slices[i].start + np.arange(len(o.measured)) for i, o in numbered])
        if len(done):
            self._seconds_per_row = sum(outcome.seconds for outcome in outcomes) / len(done)
        if len(done) == len(rows):
            self._fixed_rows = None
        return Evaluated(
            done,
            Measurements.join([outcome.measured for outcome in outcomes]),
            error,
            sum(outcome.failed_calls for outcome in outcomes),
        )

    def stretch(self, seconds: float) -> float:
        """At least `seconds`: how long to go between pauses, at which all wait for the slowest."""
        if self._backend.workers == 1 or self._seconds_per_row is None:
            return seconds
        return max(seconds, _ROWS_BETWEEN_PAUSES * self._seconds_per_row)

    def _cut(self, rows: np.ndarray, estimate: float | None) -> list[slice]:
        problem, backend, count = self._problem, self._backend, len(rows)
        by_size = 1 if problem.compiled else -(-rows.size // BLOCK_CELLS)
        if not (problem.row_by_row or problem.compiled):
            # A vectorised function's sums may depend on its batch, so these blocks are fixed.
            size = self._fixed_rows or -(-count // max(by_size, min(16, count // 32), 1))
            self._fixed_rows = size
            return [slice(start, min(start + size, count)) for start in range(0, count, size)]
        if backend.workers == 1:
            return even_slices(count, by_size)
        if estimate is None and problem.row_by_row:
            # One row for each worker shows what a row costs.
            return even_slices(min(count, backend.workers), backend.workers)
        if estimate is None:
            return even_slices(count, backend.workers)
        parts = backend.parts_for(estimate) if problem.compiled else backend.workers
        each = min(int(estimate / parts / _SHORTEST_BLOCK_SECONDS), _BLOCKS_PER_WORKER)
        balanced = parts * each or backend.parts_for(estimate if problem.compiled else 0.0)
        return even_slices(
            count, max(by_size, balanced, math.ceil(estimate / _LONGEST_BLOCK_SECONDS))
        )
