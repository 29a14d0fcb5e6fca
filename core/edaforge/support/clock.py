"""The clock that time limits run on. It stands still while a kernel is being compiled.

So a first run gets as much work done within `max_time` as the later ones, which find the cache.
"""

import math
import threading
import time
from collections.abc import Iterator, MutableSequence
from contextlib import contextmanager

_lock = threading.RLock()
_pauses: MutableSequence[int] = [0]
# The seconds left out, which are infinite during a pause, and the least that the clock may read.
# They are one value, so that reading them needs no lock.
_state = (0.0, -math.inf)


def now() -> float:
    """`time.time()`, less the seconds spent compiling."""
    left_out, least = _state
    return max(time.time() - left_out, least)


def lag() -> float:
    """How far `now()` is behind `time.time()`."""
    left_out, least = _state
    return min(left_out, time.time() - least)


def wall_time(moment: float) -> float:
    """The `time.time()` at which `now()` reaches `moment`. Send this to another process."""
    return moment + lag()


def pause() -> None:
    """Stop the clock until the matching `resume`. Pauses may nest."""
    global _state
    with _lock:
        _pauses[0] += 1
        _state = (math.inf, now())


def resume() -> None:
    """End one pause."""
    global _state
    with _lock:
        _pauses[0] -= 1
        if not _pauses[0]:
            _state = (lag(), _state[1])


@contextmanager
def clock_paused() -> Iterator[None]:
    """Within it, time does not count towards `max_time`."""
    pause()
    try:
        yield
    finally:
        resume()


def count_pauses_in(cell: MutableSequence[int]) -> None:
    """From now on `cell[0]`, which may be shared memory, is above 0 while this process compiles."""
    global _pauses
    with _lock:
        cell[0], _pauses = _pauses[0], cell


def make_up_for(seconds: float) -> None:
    """Stand still for this long from now on, for time that workers have lost to compiling."""
    global _state
    with _lock:
        _state = (_state[0] + seconds, now())
