"""Calls of the objective that give no value, and a time limit for one call."""

import contextvars
import ctypes
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from edaforge.support import clock
from edaforge.support.errors import InputError
from edaforge.support.signals import BrokenOff

_SHORTEST_WAIT = 1e-3


class CallFailed(InputError):
    """The objective gave no value for this solution, though it may for others."""


class CallTimedOut(CallFailed, TimeoutError):
    """A call outlasted `timeout`."""

    @classmethod
    def after(cls, seconds: float, what: str = "The objective") -> "CallTimedOut":
        return cls(f"{what} took more than {seconds:g} s.")


class CallCrashed(CallFailed, BrokenExecutor):
    """The process that made the call has died."""

    #: How many calls of the same block had ended before it.
    calls_before = 0

    @classmethod
    def of(cls, status: int, what: str) -> "CallCrashed":
        """A negative `status` is the number of a signal."""
        if status < 0:
            return cls(f"{what} was ended by signal {-status} ({signal.strsignal(-status)}).")
        return cls(f"{what} exited with status {status}.")


def call_within(seconds: float, function: Callable[[Any], Any], argument: Any) -> Any:
    """`function(argument)`, in a thread that is given up after `seconds`, compiling aside.

    That thread then ends at its next line of Python. Only a process can be stopped sooner.
    """
    future: Future = Future()

    def call() -> None:
        try:
            future.set_result(function(argument))
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(call,), daemon=True)
    end = time.monotonic() + seconds - clock.lag()
    thread.start()
    try:
        while thread.is_alive() and (left := end + clock.lag() - time.monotonic()) > 0:
            thread.join(min(max(left, _SHORTEST_WAIT), threading.TIMEOUT_MAX))
    finally:
        if is_late := not future.done():
            ident, kind = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(BrokenOff)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, kind)
    if is_late:
        raise CallTimedOut.after(seconds)
    return future.result()


def add_note(error: BaseException, note: str) -> None:
    """As `error.add_note`, also if its class is the user's, and frozen."""
    vars(error).setdefault("__notes__", []).append(note)
