"""What becomes of a block that has ended: outcomes to tell, a failure, or the end of the run."""

import logging
from typing import Any, NamedTuple

import numpy as np

from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows
from edaforge.run.measuring import ConstraintCount, failed_reading, stack
from edaforge.spaces.descriptions import plain
from edaforge.spaces.encoding import Encoding
from edaforge.support.errors import InputError
from edaforge.support.failures import CallFailed, add_note
from edaforge.support.signals import is_interrupt, termination

_LONGEST_SOLUTION = 2000


class Work(NamedTuple):
    """Rows that lack their outcomes."""

    ids: np.ndarray
    rows: Rows
    rows_per_call: int
    #: Their calls have stopped the run once before.
    is_retry: bool = False

    def part(self, start: int, stop: int | None = None) -> "Work":
        if not start and (stop is None or stop >= len(self.ids)):
            return self
        return Work(self.ids[start:stop], self.rows[start:stop], self.rows_per_call, self.is_retry)


class Evaluated(NamedTuple):
    """Rows with their outcomes."""

    ids: np.ndarray
    rows: Rows
    measured: Measurements

    @classmethod
    def of(cls, work: Work, measured: Measurements) -> "Evaluated":
        """The leading rows of `work`."""
        done = work.part(0, len(measured))
        return cls(done.ids, done.rows, measured)

    def take(self, rows: np.ndarray) -> "Evaluated":
        return Evaluated(self.ids[rows], self.rows[rows], self.measured.take(rows))


class Settlement:
    """Sorts the outcomes of blocks. Every call ends up in one of its first three fields."""

    def __init__(
        self, encoding: Encoding, constraint_count: ConstraintCount, objectives: int
    ) -> None:
        self._objectives = objectives
        self._encoding, self._constraint_count = encoding, constraint_count
        #: What the optimizer should be told, and the failed calls that stop the run.
        self.finished: list[Evaluated] = []
        self.failed: list[Evaluated] = []
        #: Calls that were interrupted, or whose values were lost.
        self.lost_calls = 0
        self.errors: list[BaseException] = []
        self._failed_again: list[Evaluated] = []
        self._has_value = self._has_warned = False

    @property
    def is_interrupted(self) -> bool:
        """A signal goes to the workers too, so from then on a failure is no fault of a solution."""
        return termination() is not None or any(map(is_interrupt, self.errors))

    def add(self, work: Work, measured: Measurements, error: BaseException | None = None) -> None:
        """Take in the outcomes of the leading rows of `work`, and what ended its block."""
        evaluated = Evaluated.of(work, measured)
        if error is not None:
            self.errors.append(error)
        try:
            self._constraint_count.check(measured)
        except InputError as disagreement:
            self.errors.append(disagreement)
            self.lost_calls += len(measured)
            return
        if measured.status is not None and (has_failed := measured.status != 0).any():
            self._add_failures(work, evaluated.take(has_failed), error)
            evaluated = evaluated.take(~has_failed)
        if len(evaluated.ids):
            self._has_value = True
            self.finished.append(evaluated)
        if self._has_value and self._failed_again:
            self.accept_second_failures()

    def add_loss(
        self, work: Work, error: BaseException, tolerated: bool, calls_before: int
    ) -> None:
        """A call has failed, and has taken the rest of its block along."""
        size = work.rows_per_call
        start = min(calls_before, (len(work.ids) - 1) // size) * size
        self.lost_calls += start
        call = work.part(start, start + size)
        failed = failed_reading(error, self._objectives)
        self.add(call, stack([failed] * len(call.ids)), None if tolerated else error)

    def add_error(self, work: Work, error: BaseException) -> None:
        """The backend has failed, perhaps for another block's fault."""
        self.errors.append(error)
        if not is_interrupt(error):
            add_note(self.errors[0], f"Under way: {self._describe(work.rows)}")

    def accept_second_failures(self) -> None:
        """They rank worst. Until some call has succeeded, the cause may lie in no solution."""
        self.finished += self._failed_again
        self._failed_again = []

    def take_second_failures(self) -> None:
        """The run has stopped before any call succeeded, so they still lack their outcomes."""
        self.failed += self._failed_again
        self._failed_again = []

    def fit_to_store(self, work: Work, measured: Measurements, tolerated: bool) -> Evaluated | None:
        """For another thread: those outcomes of a block that `add` will have told."""
        evaluated = Evaluated.of(work, measured)
        try:
            self._constraint_count.check(measured)
        except InputError:
            return None
        if measured.status is not None and (not tolerated or work.is_retry or self.is_interrupted):
            evaluated = evaluated.take(measured.status == 0)
        return evaluated if len(evaluated.ids) else None

    def _add_failures(self, work: Work, failed: Evaluated, error: BaseException | None) -> None:
        if self.is_interrupted:
            self.lost_calls += len(failed.ids)
        elif error is not None:
            self.failed.append(failed)
            self._name_solution(error, failed.rows[-work.rows_per_call :])
        else:
            (self._failed_again if work.is_retry else self.finished).append(failed)
            if not self._has_warned and failed.measured.info is not None:
                self._has_warned = True
                logging.getLogger("edaforge").warning(
                    "A call has failed and ranks worst; the table of evaluations lists all such "
                    "calls. %s It was the call for %s",
                    failed.measured.info[0]["error"].rstrip(".") + ".",
                    self._describe(failed.rows[: work.rows_per_call]),
                )

    def _name_solution(self, error: BaseException, rows: Rows) -> None:
        if "solution" in vars(error):
            return
        solutions = self._encoding.decode(rows)
        # Set past any `__setattr__`: the exception's class is the user's, and may be frozen.
        vars(error)["solution"] = solutions[0] if len(rows) == 1 else solutions
        words = f"It was the call for {self._describe(rows)}"
        if isinstance(error, CallFailed) or not isinstance(error, InputError):
            words += " With failure='worst' such a solution ranks worst, and the run goes on."
        if type(error) is InputError or isinstance(error, CallFailed):
            error.args = (f"{str(error).rstrip('.')}. {words}",)
        else:
            add_note(error, words)

    def _describe(self, rows: Rows) -> str:
        first: Any = plain(self._encoding.decode(rows[:1])[0])
        text = repr(first)
        text = text if len(text) <= _LONGEST_SOLUTION else f"{text[:_LONGEST_SOLUTION]} .."
        return f"{text}." if len(rows) == 1 else f"{text} and {len(rows) - 1} other solutions."
