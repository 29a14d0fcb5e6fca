"""The clock that time limits run on. It stands still while a kernel is being compiled.

So a first run gets as much work done within `max_time` as the later ones, which find the cache.
"""

import threading
import time

_lock = threading.RLock()
_pauses = 0
# The seconds left out so far, and the reading if the clock stands. One value, read without a lock.
_state: tuple[float, float | None] = (0.0, None)


def now() -> float:
    """`time.time()`, less the seconds that this process has spent compiling."""
    left_out, reading = _state
    return time.time() - left_out if reading is None else reading


def wall_time(moment: float) -> float:
    """The `time.time()` at which `now()` reaches `moment`. Send this to another process."""
    return moment - now() + time.time()


def from_wall_time(moment: float) -> float:
    """What `now()` will read at the `time.time()` `moment`, unless the clock pauses first."""
    return moment - time.time() + now()


def pause() -> None:
    """Stop the clock until the matching `resume`. Pauses may nest."""
    global _pauses, _state
    with _lock:
        _pauses += 1
        _state = (_state[0], now())


def resume() -> None:
    """End one pause."""
    global _pauses, _state
    with _lock:
        _pauses -= 1
        if not _pauses:
            _state = (time.time() - now(), None)
