"""The form in which a value crosses between ranks.

A short one is a single pickle. A long one is a list of sizes, then its pickle, then each of its
large arrays as a buffer that is never copied.
"""

import pickle
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from edaforge.parallel import pack
from edaforge_plugins.backends.mpi import replicas

_LARGE_BYTES = 1 << 16
# Before MPI 4, a count is a 32-bit integer.
_PIECE_BYTES = 1 << 30


class Message(NamedTuple):
    """The MPI buffers that carry one value, in order."""

    pieces: list[Any]


def wrap(value: Any) -> Message:
    """The message refers to the value's arrays, which must not change until it has arrived."""
    buffers: list[memoryview] = []
    data = pack(value, buffers, _LARGE_BYTES, replicas.dumps)
    if not buffers and len(data) < _PIECE_BYTES:
        return Message([data])
    parts = [memoryview(data), *buffers]
    # A pickle never starts with a zero.
    sizes = np.array([0, *map(len, parts)], np.int64).tobytes()
    return Message([sizes, *(piece for part in parts for piece in _pieces(part))])


def unwrap(first: bytearray, fill: Callable[[memoryview], object]) -> Any:
    """The value whose message starts with `first`. `fill` receives each further piece."""
    if first[0]:
        return pickle.loads(first)
    # NumPy asks for huge pages, which makes fresh memory many times faster to fill.
    parts = [np.empty(size, np.uint8).data for size in np.frombuffer(first, np.int64)[1:]]
    for part in parts:
        for piece in _pieces(part):
            fill(piece)
    return pickle.loads(parts[0], buffers=parts[1:])


def _pieces(part: memoryview) -> Iterator[memoryview]:
    return (part[start : start + _PIECE_BYTES] for start in range(0, len(part), _PIECE_BYTES))
