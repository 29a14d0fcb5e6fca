"""The calls of the objective on one block of rows, wherever that block runs."""

import dataclasses
import functools
import os
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import PackedRows, Rows
from edaforge.parallel.backend import Unfinished
from edaforge.parallel.requests import CallCounter
from edaforge.run.constraints import Constraints
from edaforge.run.measuring import (
    Reading,
    as_reading,
    failed_reading,
    join_checked,
    measure_many,
    own_violation,
    reader_for,
    stack,
    unstack,
    with_given,
)
from edaforge.run.values import are_ready
from edaforge.spaces.encoding import Encoding
from edaforge.steps.interfaces import Problem
from edaforge.support.errors import InputError
from edaforge.support.failures import CallFailed, call_within
from edaforge.support.signals import is_interrupt

#: A block starts no call after this many seconds. Its other rows are then cut up anew.
BLOCK_SECONDS = 0.2


def _this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


@dataclass
class Objective:
    """All that a worker needs to evaluate rows. Under MPI each rank builds its own."""

    problem: Problem
    encoding: Encoding
    constraints: Constraints
    noisy: bool = False
    #: The number of objectives.
    count: int = 1
    home: tuple[str, int] = field(default_factory=_this_process)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.noisy:
            from edaforge.support.generators import reseed

            reseed((self.problem, self.constraints), shared_too=self.home != _this_process())

    def fingerprint(self) -> str:
        """The space. The text of an object may hold its address, which differs between ranks."""
        space = self.encoding.describe()
        parts = space.get("variables", [space])
        return repr([p["name"] if p["type"] == "choice of objects" else p for p in parts])

    def own_objects(self) -> list[Any]:
        """The values of the space's `Choice` variables."""
        return self.encoding.choices()


class RowBlock(NamedTuple):
    """Rows to evaluate, and how."""

    rows: Rows
    #: The rows to a call of a vectorised objective; 1 for any other.
    rows_per_call: int
    #: Whether the block goes on after a call has failed.
    tolerant: bool
    timeout: float | None
    #: The `time.time()` after which no call starts.
    deadline: float
    #: Whether it makes one call however late it is, so that a run always gets on.
    must_start: bool
    are_bits: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Bits travel eight to a byte."""
        return RowBlock, (PackedRows.of(self.rows) if self.are_bits else self.rows, *self[1:])


def evaluate_block(objective: Objective, block: RowBlock) -> Measurements:
    """The outcomes of the block's leading rows, as far as there was time.

    An error comes as `Unfinished`, with the outcomes up to and including the failed call's.
    """
    return Calls(objective, block).run()


class Calls:
    """One block's calls. Another thread may look at what they have given so far."""

    def __init__(self, objective: Objective, block: RowBlock) -> None:
        self._objective, self._block = objective, block
        self._has_violation = type(objective.problem).violation is not Problem.violation
        self.error: BaseException | None = None
        # What each call has given: a reading if it had one row, and a part if it was vectorised.
        self._readings: list[float | Reading] = []
        self._parts: list[np.ndarray | Measurements] = []
        #: The seconds for each row of each call.
        self._seconds: list[float] = []

    def run(self) -> Measurements:
        """As `evaluate_block`."""
        seconds = min(self._block.deadline - time.time(), BLOCK_SECONDS)
        try:
            if seconds > 0 or self._block.must_start:
                loop = self._call_each if self._objective.problem.row_by_row else self._call_batches
                loop(time.perf_counter() + seconds)
        except BaseException as interrupt:  # between two calls
            self._stop_with(interrupt)
        try:
            measured = self.so_far()
        except InputError as disagreement:
            called = len(self._readings) + sum(map(len, self._parts))
            failed = failed_reading(disagreement, self._objective.count)
            measured, self.error = stack([failed] * called), disagreement
        if self.error is not None:
            raise Unfinished(measured, self.error)
        return measured

    @property
    def has_ended_a_call(self) -> bool:
        return bool(self._readings or self._parts)

    def so_far(self) -> Measurements:
        """The outcomes of the calls that have ended."""
        if parts := self._parts[:]:
            seconds = np.array(self._seconds[: len(parts)]).repeat(self._block.rows_per_call)
            if Measurements not in set(map(type, parts)):
                values: np.ndarray = np.concatenate(parts)  # type: ignore[arg-type]
                return Measurements(values, seconds=seconds[: len(values)])
            whole = join_checked(
                [p if isinstance(p, Measurements) else Measurements(p) for p in parts]
            )
            return dataclasses.replace(whole, seconds=seconds[: len(whole)])
        readings = self._readings[:]
        return stack(readings, np.array(self._seconds[: len(readings)]))

    def _call_each(self, stop: float) -> None:
        objective, timeout = self._objective, self._block.timeout
        rows = np.asarray(self._block.rows)
        problem, readings, seconds = objective.problem, self._readings, self._seconds
        call: Callable[[Any], Any] = problem.evaluate_one
        if timeout is not None:
            call = functools.partial(problem.evaluate_within, seconds=timeout)
        has_violation, read = self._has_violation, reader_for(objective.count)
        # The objective may overwrite its own copy.
        solutions = objective.encoding.decode(rows) if objective.constraints else None
        progress, clock = CallCounter.cell, time.perf_counter
        own_solutions, started = objective.encoding.decode(rows), clock()
        for index, x in enumerate(own_solutions):
            progress[0] = index
            try:
                reading = read(call(x))
                if has_violation:
                    reading = self._with_violation(reading, rows[index : index + 1])
                if solutions is not None:
                    reading = with_given(reading, objective.constraints, solutions[index])
            except BaseException as error:
                reading = self._failed(error)
            now = clock()
            seconds.append(now - started)
            readings.append(reading)
            if now >= stop or self.error is not None:
                return
            started = now

    def _with_violation(self, reading: float | Reading, row: np.ndarray) -> float | Reading:
        violation = own_violation(self._objective.problem, row, self._objective.encoding)
        return (
            reading if violation is None else as_reading(reading)._replace(violation=violation[0])
        )

    def _call_batches(self, stop: float) -> None:
        rows, size = self._block.rows, self._block.rows_per_call
        for index, start in enumerate(range(0, len(rows), size)):
            CallCounter.cell[0] = index
            started, batch = time.perf_counter(), np.asarray(rows[start : start + size])
            try:
                measured = self._measure_batch(batch)
            except BaseException as error:
                measured = stack([self._failed(error)] * len(batch))
            now = time.perf_counter()
            self._seconds.append((now - started) / len(batch))
            self._parts.append(measured)
            if now >= stop or self.error is not None:
                return

    def _measure_batch(self, rows: np.ndarray) -> np.ndarray | Measurements:
        objective, timeout = self._objective, self._block.timeout
        problem, encoding = objective.problem, objective.encoding
        if len(rows) == objective.count > 1:  # a square array could be read either way round
            parts: Any = [self._measure_batch(part) for part in (rows[:1], rows[1:])]
            return join_checked(parts)
        xs = rows if problem.compiled else encoding.decode(rows)
        values = call_within(timeout, problem.evaluate, xs) if timeout else problem.evaluate(xs)
        is_plain = objective.count == 1 and not (self._has_violation or objective.constraints)
        if is_plain and are_ready(values, len(rows)):
            return values.astype(np.float64)  # type: ignore[union-attr]
        measured = measure_many(
            values, len(rows), "the objective's values", objective.count, by_objective=True
        )
        if (violation := own_violation(problem, rows, encoding)) is not None:
            measured = dataclasses.replace(measured, violation=violation)
        if not objective.constraints:
            return measured
        readings = unstack(measured)
        for index, x in enumerate(encoding.decode(rows)):
            try:
                readings[index] = with_given(readings[index], objective.constraints, x)
            except Exception as error:  # The other rows have their values already.
                readings[index] = self._failed(error)
        return stack(readings)

    def _failed(self, error: BaseException) -> Reading:
        is_mistake = isinstance(error, InputError) and not isinstance(error, CallFailed)
        if not self._block.tolerant or is_mistake or is_interrupt(error):
            self._stop_with(error)
        return failed_reading(error, self._objective.count)

    def _stop_with(self, error: BaseException) -> None:
        if self.error is None:
            self.error = error
