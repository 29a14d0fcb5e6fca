"""Arrays that grow at one end, and rows of few states in few bits."""

import copy
import math
import weakref
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edaforge.data.packed_rows import PackedRows, Rows
from edaforge.spaces.base import Categorical, Space

_MOST_PACKED_BITS = 4
#: Large enough for NumPy to ask for huge pages.
_SEGMENT_BYTES = 1 << 23


class Column:
    """Entries are appended in place. Gaps, and the ends of narrower entries, hold `blank`."""

    __slots__ = ("_blank", "_buffer", "_length", "_most")

    def __init__(self, start: np.ndarray, blank: Any = None, most: float = np.inf) -> None:
        """It begins as `start`, which it never changes. Spare room stops at `most` entries."""
        self._buffer, self._length, self._blank, self._most = start, len(start), blank, most

    @classmethod
    def within(cls, room: np.ndarray) -> Self:
        """An empty column that writes into `room`."""
        column = cls(room)
        column._length = 0
        return column

    def __len__(self) -> int:
        return self._length

    def write(self, start: int, entries: np.ndarray) -> None:
        """Put entries at `start`, which is at or past the end."""
        stop, buffer = start + len(entries), self._buffer
        is_as_wide = entries.ndim == 1 or entries.shape[1:] == buffer.shape[1:]
        if stop > len(buffer) or (not is_as_wide and entries.shape[1:] > buffer.shape[1:]):
            buffer = self._grow(stop, max(entries.shape[1:], buffer.shape[1:]))
        if start > self._length:
            buffer[self._length : start] = self._blank
        if is_as_wide:
            buffer[start:stop] = entries
        else:
            _copy_padded(buffer[start:stop], entries, self._blank)
        self._length = stop

    def array(self, length: int = 0) -> np.ndarray:
        """Without a copy, and filled up to at least `length` entries."""
        if length > self._length:
            self.write(length, self._buffer[:0])
        return self._buffer[: self._length]

    def since(self, start: int = 0) -> "Column":
        """The entries from `start` on. Neither column is affected by what the other gets later."""
        return Column(self._buffer[start : self._length], self._blank, self._most)

    def _grow(self, length: int, width: tuple[int, ...]) -> np.ndarray:
        # Pages that are never touched cost nothing, whereas every move costs fresh ones.
        is_small = length * math.prod(width) * self._buffer.itemsize < _SEGMENT_BYTES
        roomy = (8 if is_small else 2) * length
        grown = np.empty((int(max(min(roomy, self._most), length)), *width), self._buffer.dtype)
        _copy_padded(grown[: self._length], self._buffer[: self._length], self._blank)
        self._buffer = grown
        return grown


def _copy_padded(target: np.ndarray, entries: np.ndarray, blank: Any) -> None:
    if entries.shape == target.shape:
        target[...] = entries
    elif len(target):
        target[:, : entries.shape[1]], target[:, entries.shape[1] :] = entries, blank


@dataclass(frozen=True)
class RowPacking:
    """Each row of `n` small categories as `bits` strings of bits. With no bits, it is unchanged."""

    n: int
    bits: int

    @classmethod
    def of(cls, space: Space) -> Self:
        """The tightest that is quick."""
        is_small = isinstance(space, Categorical) and space.dtype == np.uint8
        bits = max(int(space.states.max()) - 1, 1).bit_length() if is_small else 0  # type: ignore[attr-defined]
        return cls(space.n, bits if bits <= _MOST_PACKED_BITS else 0)

    def pack(self, rows: Rows) -> np.ndarray:
        if self.bits == 1 and isinstance(rows, PackedRows):
            return rows.octets
        rows = np.asarray(rows)
        if self.bits == 1 and not self.n % 8:  # the same bytes, several times sooner
            return np.packbits(rows).reshape(len(rows), self.n // 8)
        if self.bits <= 1:
            return np.packbits(rows, axis=1) if self.bits else rows
        return np.hstack([np.packbits(rows & (1 << bit), axis=1) for bit in range(self.bits)])

    def unpack(self, packed: np.ndarray) -> np.ndarray:
        if not self.bits:
            return packed
        planes = np.hsplit(packed, self.bits)
        rows = np.unpackbits(planes[0], axis=1, count=self.n)
        for bit in range(1, self.bits):
            rows |= np.unpackbits(planes[bit], axis=1, count=self.n) << bit
        return rows


class RowStore:
    """Rows in the order of their arrival: packed and in segments, until all are wanted at once.

    A segment is never moved, and the memory of one that is dropped serves the next.
    """

    def __init__(self, packing: RowPacking, packed: np.ndarray, most: int) -> None:
        """It begins with the rows `packed`, and takes no spare room beyond `most` rows."""
        self._packing, self._most = packing, most
        self._segment_rows = max(_SEGMENT_BYTES // (packed.shape[1] * packed.itemsize), 1)
        self._segments = [Column(packed, most=self._segment_rows)]
        self._length, self._is_joined = len(packed), False
        self._spare: list[np.ndarray] = []

    def __len__(self) -> int:
        return self._length

    def append(self, new: Rows) -> None:
        self._length += len(new)
        rows = np.asarray(new) if self._is_joined else self._packing.pack(new)
        last = self._segments[-1]
        while not self._is_joined and len(last) + len(rows) > self._segment_rows:
            fitting = max(self._segment_rows - len(last), 0)
            last.write(len(last), rows[:fitting])
            rows, last = rows[fitting:], self._new_segment(rows)
            self._segments = [*self._segments, last]
        last.write(len(last), rows)

    def _new_segment(self, like: np.ndarray) -> Column:
        """Its memory is spare again once no store, and no earlier view of one, refers to it."""
        shape = self._segment_rows, like.shape[1]
        memory = self._spare.pop() if self._spare else np.empty(shape, like.dtype)
        room = np.frombuffer(memory.data, like.dtype)
        weakref.finalize(room, self._spare.append, memory).atexit = False
        return Column.within(room.reshape(shape))

    def array(self) -> np.ndarray:
        """All rows, which stay one array from now on."""
        if not self._is_joined:
            self._segments = [Column(self._packing.unpack(self.packed()), most=self._most)]
            self._is_joined = True
        return self._segments[0].array()

    def packed(self) -> np.ndarray:
        """All rows, packed."""
        if self._is_joined:
            return self._packing.pack(self.array())
        return np.concatenate([segment.array() for segment in self._segments])

    def take(self, positions: np.ndarray) -> np.ndarray:
        """A copy of some rows."""
        if self._is_joined:
            return self.array()[positions]
        like, start = self._segments[0].array(), 0
        rows = np.empty((len(positions), like.shape[1]), like.dtype)
        for segment in self._segments:
            inside = (positions >= start) & (positions < start + len(segment))
            rows[inside] = segment.array()[positions[inside] - start]
            start += len(segment)
        return self._packing.unpack(rows)

    def since(self, start: int = 0) -> Self:
        """The rows from `start` on. Neither store is affected by what the other gets later."""
        later = copy.copy(self)
        later._spare = self._spare
        later._length, segments = self._length - start, list(self._segments)
        while len(segments) > 1 and start >= len(segments[0]):
            start -= len(segments.pop(0))
        later._segments = [segments[0].since(start), *(each.since() for each in segments[1:])]
        return later

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spare": []}
