"""What every rank has built for itself need not travel: a model, or the values of a `Choice`."""

import io
import pickle
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.parallel import Replicated

# A prime, so that arrays with the same numbers in another order differ too.
_LANES = 1021

_known: list[Any] = []
_positions: dict[int, int] = {}


def checksum(value: Any) -> int | None:
    """Tells apart models, or `Replicated` values, that differ by accident. None for others."""
    if isinstance(value, Replicated):
        return zlib.crc32(value.fingerprint().encode())
    if not isinstance(value, ef.Model):
        return None
    buffers: list[pickle.PickleBuffer] = []
    total = zlib.crc32(pickle.dumps(value, 5, buffer_callback=buffers.append))
    for data in (buffer.raw() for buffer in buffers):
        # Summing in lanes first is ten times as fast as a CRC of every byte.
        whole = len(data) - len(data) % (8 * _LANES)
        lanes = np.frombuffer(data[:whole], np.uint64).reshape(-1, _LANES).sum(axis=0)
        total = zlib.crc32(data[whole:], zlib.crc32(lanes, total))
    return total


@contextmanager
def known(value: Any) -> Iterator[None]:
    """Meanwhile, pickles refer to this model, or this value's own objects, as "the receiver's"."""
    if isinstance(value, Replicated):
        _known[:] = value.own_objects()
    elif isinstance(value, ef.Model):
        _known[:] = [value]
    _positions.update((id(item), position) for position, item in enumerate(_known))
    try:
        yield
    finally:
        _known.clear()
        _positions.clear()


def dumps(value: Any, protocol: int, **keywords: Any) -> bytes:
    """As `pickle.dumps`."""
    if not _known:
        return pickle.dumps(value, protocol, **keywords)
    file = io.BytesIO()
    _Pickler(file, protocol, **keywords).dump(value)
    return file.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return (_own, (_positions[id(value)],)) if id(value) in _positions else NotImplemented


def _own(position: int) -> Any:
    return _known[position]
