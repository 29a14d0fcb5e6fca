"""One thread at a time talks to MPI."""

import threading

from edaforge.parallel import InterruptsHeld


class MessageLock:
    """While it is held, Ctrl-C waits too, so as not to cut a message short."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._interrupts_held = InterruptsHeld(firmly=True)

    def __enter__(self) -> None:
        self._interrupts_held.__enter__()
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()
        self._interrupts_held.__exit__()
