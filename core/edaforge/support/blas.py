"""Keeps BLAS on one thread while edaforge computes.

Its sums depend on its thread count, which would tie results to the machine's settings, and its
threads would compete with the backend's.
"""

import sys
import threading
from typing import Any


class _SingleThreadedBlas:
    """A context manager that may be nested, and entered from several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._modules_seen = 0
        self._libraries: list[Any] = []
        self._restore: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if self._find_new_libraries() or self._depth == 1:
                for library in self._libraries:
                    if (threads := library.get_num_threads()) != 1:
                        self._restore.append((library, threads))
                        library.set_num_threads(1)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._depth -= 1
            while self._depth == 0 and self._restore:
                library, threads = self._restore.pop()
                library.set_num_threads(threads)

    def _find_new_libraries(self) -> bool:
        """A search takes milliseconds, and only an import can have loaded another BLAS."""
        if len(sys.modules) == self._modules_seen:
            return False
        from threadpoolctl import ThreadpoolController

        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._modules_seen = len(sys.modules)
        return True


_guard = _SingleThreadedBlas()


def single_threaded_blas() -> _SingleThreadedBlas:
    """`with single_threaded_blas():` runs BLAS on one thread, then restores the user's setting."""
    return _guard
