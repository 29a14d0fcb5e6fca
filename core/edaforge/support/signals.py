"""Signals during a run: they wait while its state is half changed, and let it be saved.

Only handlers that are still Python's or the system's own are replaced.
"""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NoReturn

#: The signals that ask a process to end. Windows has only the first.
TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# Hardly any program uses it, and without a handler it does nothing.
_BREAK_SIGNAL = getattr(signal, "SIGURG", None)


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP has come. Its argument is the signal's number."""


class BrokenOff(KeyboardInterrupt):
    """Raised in a call that nobody waits for any more."""


@dataclass
class _State:
    """Only the main thread gets signals, so all this is about that thread."""

    #: The holds that it is in, each with whether it withstands a second Ctrl-C.
    holds: list[bool] = field(default_factory=list)
    pending: KeyboardInterrupt | None = None
    ignoring: bool = False
    termination: Terminated | None = None
    breakable: list[BrokenOff] = field(default_factory=list)
    wanted_break: BrokenOff | None = None


_state = _State()


def _forget_the_run() -> None:
    """A child that the objective forks, as for a `Pool`, must end when it is told to."""
    vars(_state).update(vars(_State()))
    for number in (signal.SIGINT, *TERMINATIONS):
        if signal.getsignal(number) is _handle:
            is_ctrl_c = number == signal.SIGINT
            signal.signal(number, signal.default_int_handler if is_ctrl_c else signal.SIG_DFL)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_run)


def _in_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


@contextmanager
def handling_signals(*, terminations: bool) -> Iterator[None]:
    """Within it, the holds and breaks of this module work.

    With `terminations`, SIGTERM and SIGHUP raise `Terminated`, and end the process on the way out.
    """
    defaults: dict[Any, Any] = {signal.SIGINT: signal.default_int_handler}
    defaults |= {_BREAK_SIGNAL: signal.SIG_DFL} if _BREAK_SIGNAL else {}
    defaults |= dict.fromkeys(TERMINATIONS if terminations else (), signal.SIG_DFL)
    is_main = _in_main_thread()
    taken = [n for n, default in defaults.items() if is_main and signal.getsignal(n) is default]
    for number in taken:
        signal.signal(number, _handle)
    try:
        yield
    except Terminated as relayed:  # from another MPI rank
        _state.termination = relayed
        raise
    finally:
        for number in taken:
            if signal.getsignal(number) is _handle:
                signal.signal(number, defaults[number])
        if _state.termination is not None and _state.termination.args[0] in taken:
            _end_by(_state.termination.args[0])


def _end_by(number: int) -> NoReturn:
    _state.termination = None
    with suppress(OSError, ValueError):  # after a hang-up, the terminal is gone
        sys.stdout.flush()
        sys.stderr.flush()
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # The first process of a container outlives the signal.


def _handle(number: int, frame: FrameType | None) -> None:
    if number == _BREAK_SIGNAL:
        wanted, _state.wanted_break = _state.wanted_break, None
        if wanted is not None and wanted in _state.breakable and not _state.holds:
            raise wanted
        return
    interrupt = KeyboardInterrupt()
    if number != signal.SIGINT:
        if _state.termination is not None:
            return  # `timeout` and Slurm send it more than once
        interrupt = _state.termination = Terminated(number)
    if _state.ignoring:
        return
    insists = _state.pending is not None and number == signal.SIGINT and not any(_state.holds)
    if _state.holds and not insists:
        _state.pending = _state.pending or interrupt
        return
    _state.pending = None
    raise interrupt


def termination() -> Terminated | None:
    """The request to end that has come, if any. A call may have swallowed its exception."""
    return _state.termination


class InterruptsHeld:
    """An interrupt within it is raised on leaving. A second Ctrl-C is at once, unless `firmly`."""

    def __init__(self, *, firmly: bool = False) -> None:
        self._firmly = firmly

    def __enter__(self) -> None:
        if _in_main_thread():
            _state.holds.append(self._firmly)

    def __exit__(self, *exception: object) -> None:
        if _in_main_thread() and _state.holds:
            _state.holds.pop()
            if _state.pending is not None and not _state.holds:
                pending, _state.pending = _state.pending, None
                raise pending


@contextmanager
def interrupts_ignored() -> Iterator[None]:
    """For a process that serves another, which gets the same signals and acts on them."""
    earlier, _state.ignoring = _state.ignoring, _state.ignoring or _in_main_thread()
    try:
        yield
    finally:
        _state.ignoring = earlier


class Breakable:
    """While the main thread is within it, another thread can raise `error` there."""

    def __init__(self) -> None:
        self.error = BrokenOff()
        handler = signal.getsignal(_BREAK_SIGNAL) if _BREAK_SIGNAL else None
        #: False off the main thread, and on Windows.
        self.works = _in_main_thread() and handler is _handle

    def __enter__(self) -> None:
        if self.works:
            _state.breakable.append(self.error)

    def __exit__(self, *exception: object) -> None:
        if self.error in _state.breakable:
            _state.breakable.remove(self.error)

    def break_off(self) -> None:
        """It ends a sleep or a wait too, but not a call into compiled code."""
        if _BREAK_SIGNAL and self.error in _state.breakable:
            _state.wanted_break = self.error
            signal.pthread_kill(threading.main_thread().ident or 0, _BREAK_SIGNAL)


def is_interrupt(error: BaseException) -> bool:
    """Whether it comes from a signal, perhaps through a handler of the user's."""
    if isinstance(error, KeyboardInterrupt):
        return True
    handlers = map(signal.getsignal, (signal.SIGINT, *TERMINATIONS))
    codes = {getattr(handler, "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))
