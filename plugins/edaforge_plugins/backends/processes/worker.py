"""One worker process, which runs one call at a time and can be killed in the middle of it."""

import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from multiprocessing.reduction import ForkingPickler
from typing import Any

import edaforge as ef
from edaforge.parallel import TERMINATIONS, CallCounter, clock_paused, count_pauses_in, pack

_POLL_SECONDS = 0.5
_TICK_SECONDS = 0.1
_FAREWELL_SECONDS = 5.0


class WorkerProcess:
    """Started by loky, which needs no `__main__` guard and copies none of this process's state."""

    def __init__(self, environment: dict[str, str]) -> None:
        from loky.backend import get_context

        context = get_context("loky")
        #: The payloads that it holds.
        self.tokens: set[str] = set()
        self.is_usable = True
        #: For how long the last `run` stopped the clock, because the process was compiling.
        self.seconds_paused = 0.0
        self._busy = threading.Lock()
        self._connection, far_end = context.Pipe()
        self._progress, self._compiling = context.RawArray("q", 1), context.RawArray("q", 1)
        arguments = (far_end, _Inherited((self._progress, self._compiling)), os.getpid())
        self._process = context.Process(target=_serve, args=arguments, env=environment, daemon=True)
        with _children_allowed():
            self._process.start()
        far_end.close()

    def run(self, call: Callable[[], Any], timeout: float | None = None) -> Any:
        """What `call()` returns in the process. After an error the process is gone."""
        message = pack(call)
        with self._busy:
            try:
                self._progress[0] = 0
                self._connection.send_bytes(message)
                is_in_time = self._await_reply(math.inf if timeout is None else timeout)
                reply = self._connection.recv_bytes() if is_in_time else None
            except (EOFError, OSError):
                raise self._crash() from None
            if reply is None:
                self._kill()
                raise ef.CallTimedOut.after(timeout or 0)
        return pickle.loads(reply)

    def dismiss(self) -> None:
        """If it is idle it leaves by itself, which flushes what the objective wrote."""
        self.is_usable = False
        if self._busy.acquire(blocking=False):
            self._connection.close()
            self._busy.release()
        else:
            self._kill()

    def join(self) -> None:
        """Wait for its end."""
        self._process.join(_FAREWELL_SECONDS)
        self._kill()

    def _await_reply(self, seconds: float) -> bool:
        """While the process compiles, neither these seconds nor those of `max_time` run."""
        self.seconds_paused = 0.0
        while seconds > 0:
            is_compiling, start = self._compiling[0] > 0, time.monotonic()
            tick = min(seconds, _TICK_SECONDS)
            with clock_paused() if is_compiling else nullcontext():
                has_reply = self._connection.poll(_TICK_SECONDS if is_compiling else tick)
            if is_compiling:
                self.seconds_paused += time.monotonic() - start
            else:
                seconds -= time.monotonic() - start
            if has_reply:
                return True
            if not self._process.is_alive():  # a child of its own may keep the pipe open
                raise EOFError
        return self._connection.poll()

    def _crash(self) -> ef.CallCrashed:
        self._process.join(_POLL_SECONDS)
        self._kill()
        status = self._process.exitcode or 0
        if -status in TERMINATIONS:
            time.sleep(
                _POLL_SECONDS
            )  # If it is the job that is being ended, the manager hears now.
        crash = ef.CallCrashed.of(status, "The objective's process")
        crash.calls_before = self._progress[0]
        return crash

    def _kill(self) -> None:
        from loky.backend.utils import kill_process_tree

        self.is_usable = False
        if self._process.is_alive():
            kill_process_tree(self._process)


@dataclass
class _Inherited:
    """Shared memory for a process that is starting. Only multiprocessing's pickler knows how."""

    memory: Any

    def __reduce__(self) -> Any:
        return pickle.loads, (bytes(ForkingPickler.dumps(self.memory)),)


@contextmanager
def _children_allowed() -> Iterator[None]:
    """A daemon, such as a `Pool`'s worker, may have none, lest they outlive it. Ours do not."""
    this = multiprocessing.current_process()
    was_daemon, this.daemon = this.daemon, False
    try:
        yield
    finally:
        this.daemon = was_daemon


def _serve(connection: Any, cells: tuple[Any, Any], manager: int) -> None:
    CallCounter.cell, compiling = cells
    count_pauses_in(compiling)
    # Ctrl-C is the manager's to handle. SIG_IGN would pass to programs that the objective starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_end_with, args=(manager,), daemon=True).start()
    with _children_allowed(), suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(pack(pickle.loads(connection.recv_bytes())()))


def _end_with(manager: int) -> None:
    # On Windows a process keeps its parent's id for ever, but loky gives it a handle to wait on.
    if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
        parent.join()
    else:
        while os.getppid() == manager:
            time.sleep(_POLL_SECONDS)
    os._exit(1)
