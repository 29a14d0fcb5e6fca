"""The loop of `optimize`: ask, evaluate and tell, until the run is done."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from edaforge.data.blocks import measurements_in, size_of, taken
from edaforge.data.measurements import Measurements
from edaforge.parallel.backend import Shared
from edaforge.run.calls import Objective
from edaforge.run.evaluation import Evaluator
from edaforge.run.measuring import ConstraintCount
from edaforge.run.optimizer import Optimizer
from edaforge.run.progress import ProgressBar
from edaforge.run.settling import Evaluated
from edaforge.steps.result import Result
from edaforge.support.errors import InputError
from edaforge.support.failures import add_note
from edaforge.support.signals import InterruptsHeld, termination

if TYPE_CHECKING:
    from edaforge.run.folder import RunFolder

# With more workers, an MPI manager that evaluates keeps them waiting for more than it adds.
_FEW_WORKERS = 8


class Driver:
    """Asks for rows whenever an outcome has come, so that the workers never wait for each other."""

    def __init__(
        self,
        optimizer: Optimizer,
        objective: Shared[Objective],
        folder: RunFolder | None,
        *,
        isolate: bool = False,
    ) -> None:
        """With `isolate`, no call is made in this process if the backend can make it in another."""
        self._optimizer, self._objective, self._folder = optimizer, objective, folder
        self._evaluator = Evaluator(
            objective,
            optimizer.backend,
            optimizer.settings,
            optimizer.constraint_count,
            is_stored=folder is not None,
            isolate=isolate,
        )
        self._settled = self._evaluator.settled
        self._next_id = 0
        #: The calls that stopped the last sitting. Unless they rank worst, they are retried.
        self._earlier_failures = optimizer.coordinator.open_rows.failures(forget=True)
        self._held = InterruptsHeld()
        # A stored run finishes its step before it heeds a signal, so that it can be saved.
        self._whole_step = self._held if folder else contextlib.nullcontext()

    def run(self, progress: bool) -> Result:
        """The result. An exception carries the result so far."""
        optimizer, folder, errors = self._optimizer, self._folder, self._settled.errors
        if folder:
            folder.begin(optimizer, self._measure)
            folder.watch(self._evaluator.unsettled)
        self._evaluator.deadline = optimizer.deadline
        bar = ProgressBar(optimizer) if progress else None
        with self._evaluator, bar or contextlib.nullcontext():
            for stage in (lambda: self._search(bar), self._wind_up):
                try:
                    stage()
                except BaseException as error:
                    errors.append(error)
        try:
            with self._held:
                self._note_failures()
                if folder and optimizer.is_whole:
                    folder.save(optimizer)
            if errors:
                raise errors[0]
        except BaseException as error:
            _attach_result(error, optimizer.result, self._settled.lost_calls)
            raise
        return optimizer.result

    def _search(self, bar: ProgressBar | None) -> None:
        optimizer, evaluator, folder = self._optimizer, self._evaluator, self._folder
        has_few_workers = optimizer.backend.workers <= _FEW_WORKERS
        while not self._settled.errors and not optimizer.done:
            if (request := termination()) is not None:
                raise request
            if folder and folder.is_due():
                with self._held:
                    folder.save(optimizer)
            if evaluator.wants_rows:
                with self._whole_step:
                    self._ask()
            evaluator.advance(may_work=has_few_workers or optimizer.is_waiting)
            if not evaluator.is_busy and not self._settled.errors:
                self._settled.accept_second_failures()
            self._tell()
            if bar is not None:
                bar.update()

    def _ask(self) -> None:
        optimizer, evaluator = self._optimizer, self._evaluator
        ids, rows = optimizer.ask_rows(self._next_id)
        if not len(ids):
            return
        self._next_id = int(ids[-1]) + 1
        earlier = self._earlier_failures
        if size_of(earlier) and (has_failed := np.isin(ids, earlier["id"])).any():
            if evaluator.is_tolerant:
                failed = taken(earlier, np.isin(earlier["id"], ids))
                stored = Evaluated(failed["id"], failed["x"], measurements_in(failed))
                self._settled.finished.append(stored)
            else:
                evaluator.add(ids[has_failed], rows[has_failed], is_retry=True)
            ids, rows = ids[~has_failed], rows[~has_failed]
        evaluator.add(ids, rows)

    def _tell(self) -> None:
        settled, optimizer = self._settled, self._optimizer
        if not settled.finished:
            return
        with self._held if optimizer.backend.workers > 1 else self._whole_step:
            finished, settled.finished = _joined(settled.finished), []
            if self._folder:
                self._folder.record(*finished)
            if optimizer.is_whole:
                optimizer.tell_rows(finished.ids, finished.measured)
            else:
                settled.lost_calls += len(finished.ids)

    def _wind_up(self) -> None:
        """Collect the calls that are under way, as far as they end soon."""
        evaluator, errors = self._evaluator, self._settled.errors
        evaluator.stop()
        self._tell()
        while evaluator.is_busy and not evaluator.is_overdue:
            evaluator.advance(may_work=False)
            self._tell()
        if not errors:
            evaluator.give_up()
            self._tell()

    def _note_failures(self) -> None:
        self._settled.take_second_failures()
        for failed in self._settled.failed:
            self._optimizer.coordinator.open_rows.note_failures(*failed)

    def _measure(self, rows: np.ndarray) -> Measurements:
        """Evaluate rows apart from the run."""
        optimizer = self._optimizer
        evaluator = Evaluator(
            self._objective, optimizer.backend, optimizer.settings, ConstraintCount()
        )
        with evaluator:
            evaluator.add(np.arange(len(rows)), rows)
            while evaluator.is_busy and not evaluator.settled.errors:
                evaluator.advance()
        if evaluator.settled.errors:
            raise evaluator.settled.errors[0]
        finished = _joined(evaluator.settled.finished)
        return finished.measured.take(finished.ids.argsort())


def _joined(parts: list[Evaluated]) -> Evaluated:
    if len(parts) == 1:
        return parts[0]
    ids, rows, measured = zip(*parts, strict=True)
    return Evaluated(np.concatenate(ids), np.concatenate(rows), Measurements.join(measured))


def _attach_result(error: BaseException, result: Result, lost_calls: int) -> None:
    cause = "Interrupted." if isinstance(error, KeyboardInterrupt) else f"Ended by {error!r}."
    nfev = result.nfev + lost_calls
    # Set past any `__setattr__`: the exception's class is the user's, and may be frozen.
    vars(error)["result"] = dataclasses.replace(result, success=False, message=cause, nfev=nfev)
    if result.x is not None and not isinstance(error, InputError):
        best = f"best so far is {result.fun!r}, at {result.x!r}"
        if result.front is not None:
            best = f"front so far has {len(result.front):,} solutions"
        add_note(
            error, f"edaforge's {best}. The whole result is this exception's `result` attribute."
        )
