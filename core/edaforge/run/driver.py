"""The loop of `optimize`: ask, evaluate and tell, until the run is done."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from edaforge.data.measurements import Measurements
from edaforge.run.evaluation import Evaluator
from edaforge.run.optimizer import Optimizer
from edaforge.steps.result import Result
from edaforge.support import clock
from edaforge.support.errors import InputError
from edaforge.support.signals import interrupts_deferred

if TYPE_CHECKING:
    from edaforge.run.folder import RunFolder


def drive(optimizer: Optimizer, evaluator: Evaluator, folder: RunFolder | None) -> Result:
    failed_calls = 0
    errors: list[BaseException] = []

    def whole_step() -> contextlib.AbstractContextManager[None]:
        """A stored run finishes its step before it heeds Ctrl-C, so that it can be saved."""
        return interrupts_deferred(errors) if folder else contextlib.nullcontext()

    def measure(rows: np.ndarray) -> Measurements:
        done = evaluator.evaluate(rows, np.inf)
        if done.error is not None:
            raise done.error
        return done.measured

    if folder:
        folder.begin(optimizer, measure)
    try:
        while not errors and not optimizer.done:
            if folder and folder.is_due():
                folder.save(optimizer)
            with whole_step():
                positions, rows = optimizer.ask_rows()
            if errors or not len(rows):
                continue
            pause = time.time() + evaluator.stretch(60.0) if folder else np.inf
            done = evaluator.evaluate(rows, min(pause, clock.wall_time(optimizer.deadline)))
            if done.error is not None:
                vars(done.error)["from_objective"] = True  # the command line shows its traceback
                errors.append(done.error)
                failed_calls = done.failed_calls
            with whole_step():
                if folder:
                    folder.record(positions[done.rows], rows[done.rows], done.measured)
                optimizer.tell_rows(positions[done.rows], done.measured)
    except BaseException as error:
        errors.append(error)
    try:
        if folder and optimizer.is_whole:
            with whole_step():
                folder.save(optimizer)
        if errors:
            raise errors[0]
    except BaseException as error:
        _attach_result(error, optimizer.result, failed_calls)
        raise
    return optimizer.result


def _attach_result(error: Any, result: Result, failed_calls: int) -> None:
    cause = "Interrupted." if isinstance(error, KeyboardInterrupt) else f"Ended by {error!r}."
    nfev = result.nfev + failed_calls
    # Set past any `__setattr__`: the exception's class is the user's, and may be frozen.
    vars(error)["result"] = dataclasses.replace(result, success=False, message=cause, nfev=nfev)
    if result.x is not None and not isinstance(error, InputError):
        error.add_note(
            f"edaforge's best so far is {result.fun!r}, at {result.x!r}. "
            "The whole result is this exception's `result` attribute."
        )
