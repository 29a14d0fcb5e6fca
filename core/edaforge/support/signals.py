"""Holds Ctrl-C back while a run's state is half changed."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def interrupts_deferred(pending: list[BaseException]) -> Iterator[None]:
    """A first Ctrl-C in the block is added to `pending`. A second one is raised at once."""
    is_main = threading.current_thread() is threading.main_thread()
    earlier = signal.getsignal(signal.SIGINT)  # under MPI, the backend's
    if not is_main or not callable(earlier):
        yield
        return

    def defer(number: int, frame: FrameType | None) -> None:
        try:
            earlier(number, frame)
        except KeyboardInterrupt:
            pending.append(KeyboardInterrupt())
            signal.signal(signal.SIGINT, earlier)

    signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
