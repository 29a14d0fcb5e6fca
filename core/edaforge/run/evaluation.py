"""Evaluates rows in blocks on a backend, and keeps every value that was paid for."""

import math
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edaforge.parallel.backend import Backend, Shared, Unfinished, even_slices
from edaforge.run.constraints import Constraints
from edaforge.run.objective import checked_value, checked_values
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


class Outcome(NamedTuple):
    """The values of a block's leading rows: all of them, unless time ran out or a call failed."""

    values: np.ndarray
    violation: np.ndarray
    seconds: float
    #: Solutions that the objective was given, but that got no value.
    failed_calls: int = 0


class Evaluated(NamedTuple):
    """The rows that got a value, by their numbers, and the first error."""

    rows: np.ndarray
    values: np.ndarray
    violation: np.ndarray
    error: BaseException | None
    failed_calls: int


def evaluate_block(objective: Objective, block: tuple[np.ndarray, float, bool]) -> Outcome:
    """Evaluate rows until a deadline. The values before an error survive it.

    The first block makes one call however late it starts, so that a run always gets on.
    """
    rows, deadline, is_first = block
    started = time.perf_counter()
    values: Any = []
    violation: Any = []
    error, failed_calls = None, 0
    try:
        if objective.problem.row_by_row:
            _evaluate_each(objective, block, values, violation)
        elif is_first or time.time() < deadline:
            values, violation = _evaluate_together(objective, rows)
    except BaseException as caught:
        error, failed_calls = caught, 1 if objective.problem.row_by_row else len(rows)
    violation = violation[: len(values)] if len(violation) else np.zeros(len(values))
    seconds = time.perf_counter() - started
    outcome = Outcome(np.asarray(values, float), np.asarray(violation), seconds, failed_calls)
    if error is not None:
        raise Unfinished(outcome, error)
    return outcome


def _evaluate_each(
    objective: Objective, block: tuple[np.ndarray, float, bool], values: list, violation: list
) -> None:
    rows, deadline, is_first = block
    problem, evaluate_one = objective.problem, objective.problem.evaluate_one
    constrained = bool(objective.constraints) or type(problem).violation is not Problem.violation
    for index, x in enumerate(objective.encoding.decode(rows)):
        if time.time() >= deadline and (index or not is_first):
            return
        if constrained:
            violation.append(_violation(objective, rows[index : index + 1])[0])
        values.append(checked_value(evaluate_one(x)))


def _evaluate_together(objective: Objective, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    violation = _violation(objective, rows)
    values = objective.problem.evaluate(_solutions(objective.problem, objective.encoding, rows))
    return checked_values(values, len(rows), "the objective's values"), violation


def _violation(objective: Objective, rows: np.ndarray) -> np.ndarray:
    return total_violation(objective.problem, objective.encoding, objective.constraints, rows)


def total_violation(
    problem: Problem | None, encoding: Encoding, constraints: Constraints, rows: np.ndarray
) -> np.ndarray:
    """How far each row is from feasible, by the problem's own measure and by the constraints."""
    total = np.zeros(len(rows))
    if problem is not None and type(problem).violation is not Problem.violation:
        own = problem.violation(_solutions(problem, encoding, rows))
        total += 0.0 if own is None else checked_values(own, len(rows), "the violations")
    if constraints:
        total += [constraints.violation(x) for x in encoding.decode(rows)]
    return total


def _solutions(problem: Problem, encoding: Encoding, rows: np.ndarray) -> Any:
    return rows if problem.compiled else encoding.decode(rows)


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
        finished: dict[int, Outcome] = {}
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
        numbered = sorted(finished.copy().items()) or [(0, Outcome(np.empty(0), np.empty(0), 0.0))]
        outcomes = [outcome for _, outcome in numbered]
        done = np.concatenate([slices[i].start + np.arange(len(o.values)) for i, o in numbered])
        if len(done):
            self._seconds_per_row = sum(outcome.seconds for outcome in outcomes) / len(done)
        if len(done) == len(rows):
            self._fixed_rows = None
        return Evaluated(
            done,
            np.concatenate([outcome.values for outcome in outcomes]),
            np.concatenate([outcome.violation for outcome in outcomes]),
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
