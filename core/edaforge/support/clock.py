"""The clock that time limits run on. It stands still while a kernel is being compiled.

So a first run gets as much work done within `max_time` as the later ones, which find the cache.
"""

import math
import threading
import time

_lock = threading.RLock()
_pauses = 0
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
    global _pauses, _state
    with _lock:
        _pauses += 1
        _state = (math.inf, now())


def resume() -> None:
    """End one pause."""
    global _pauses, _state
    with _lock:
        _pauses -= 1
        if not _pauses:
            _state = (lag(), _state[1])


def make_up_for(seconds: float) -> None:
    """Stand still for this long from now on, for time that workers have lost to compiling."""
    global _state
    with _lock:
        _state = (_state[0] + seconds, now())
