"""Arrays that grow at one end, and rows of few states in few bits."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edaforge.spaces.base import Categorical, Space

_MOST_PACKED_BITS = 4


class Column:
    """Entries are appended in place. Gaps, and the ends of narrower entries, hold `blank`."""

    __slots__ = ("_blank", "_buffer", "_length", "_most")

    def __init__(self, start: np.ndarray, blank: Any = None, most: float = np.inf) -> None:
        """It begins as `start`, which it never changes. Spare room stops at `most` entries."""
        self._buffer, self._length, self._blank, self._most = start, len(start), blank, most

    def __len__(self) -> int:
        return self._length

    def write(self, start: int, entries: np.ndarray) -> None:
        """Put entries at `start`, which is at or past the end."""
        stop, buffer = start + len(entries), self._buffer
        if stop > len(buffer) or entries.shape[1:] > buffer.shape[1:]:
            buffer = self._grow(stop, max(entries.shape[1:], buffer.shape[1:]))
        if start > self._length:
            buffer[self._length : start] = self._blank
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
        roomy = 8 * length if length < 1 << 17 else 2 * length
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

    def pack(self, rows: np.ndarray) -> np.ndarray:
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
