"""Rows of bits that stay packed from the sampler to the learner, and on their way between ranks."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from edaforge.support.storable import storable

MethodT = TypeVar("MethodT", bound=Callable[..., Any])

_MOST_PADDED = 1 << 19


@storable
class PackedRows:
    """Read-only rows of `n` bits. `np.asarray` unpacks them, and an index chooses some rows.

    Each row of `words` has the bytes of `np.packbits`, and then zeros up to a whole word.
    """

    dtype = np.dtype(np.uint8)

    def __init__(self, words: np.ndarray, n: int) -> None:
        self.words, self.n = words, n

    @classmethod
    def of(cls, rows: "Rows") -> "PackedRows":
        """From rows of zeros and ones."""
        if isinstance(rows, PackedRows):
            return rows
        count, n = rows.shape
        if rows.size > _MOST_PADDED:
            return cls.from_octets(np.packbits(rows, axis=1), n)
        # A padded copy is packed in one sweep, in half the time that it takes row by row.
        padded = np.zeros((count, n + -n % 64), np.uint8)
        padded[:, :n] = rows
        return cls(np.packbits(padded).view(np.uint64).reshape(count, -(-n // 64)), n)

    @classmethod
    def from_octets(cls, octets: np.ndarray, n: int) -> Self:
        """From what `np.packbits` gives along each row. Bits past the first `n` are dropped."""
        packed = cls(np.zeros((len(octets), -(-n // 64)), np.uint64), n)
        (own := packed.octets)[...] = octets
        if n % 8:
            own[:, -1] &= 0xFF << -n % 8 & 0xFF
        return packed

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more, one after another."""
        if len(parts) == 1:
            return parts[0]
        return cls(np.concatenate([part.words for part in parts]), parts[0].n)

    @classmethod
    def from_columns(cls, strips: np.ndarray, count: int, n: int) -> Self:
        """From `strips[strip, variable, word]`, with 64 rows to a word, which it overwrites.

        Variables of zeros must follow the first `n`, up to a multiple of 64.
        """
        from edaforge.data.row_kernels import transpose_bits

        words = np.empty((count, strips.shape[1] // 64), np.uint64)
        transpose_bits(words, strips, True)
        return cls(words, n)

    def columns(self) -> np.ndarray:
        """Bit r % 64 of `[variable, r // 64]` is the variable's value in row r."""
        from edaforge.data.row_kernels import transpose_bits

        strips = np.empty((1, 64 * self.words.shape[1], -(-len(self) // 64)), np.uint64)
        transpose_bits(np.ascontiguousarray(self.words), strips, False)
        return strips[0, : self.n]

    @property
    def octets(self) -> np.ndarray:
        """As `np.packbits` along each row, without a copy."""
        return self.words.view(np.uint8)[:, : -(-self.n // 8)]

    @property
    def shape(self) -> tuple[int, int]:
        """That of the unpacked rows."""
        return len(self.words), self.n

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: np.ndarray | slice) -> "PackedRows":
        return PackedRows(rows_at(self.words, rows), self.n)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        rows = np.unpackbits(self.words.view(np.uint8), axis=1, count=self.n)
        return rows if dtype is None else rows.astype(dtype, copy=False)

    def unpacked(self) -> np.ndarray:
        """A fresh array with a byte for each bit."""
        return self.__array__()


Rows = np.ndarray | PackedRows
RowsT = TypeVar("RowsT", bound=Rows)


def rows_at(rows: RowsT, where: np.ndarray | slice) -> RowsT:
    """Some of the rows: by their numbers, a mask or a slice."""
    if isinstance(rows, np.ndarray) and isinstance(where, np.ndarray) and where.dtype != bool:
        return rows.take(where, axis=0)  # type: ignore[return-value]  # faster than indexing
    return rows[where]  # type: ignore[return-value]


_undecorated: dict[Callable[..., Any], Callable[..., Any]] = {}


def on_packed_rows(method: MethodT) -> MethodT:
    """Marks a method that can take `PackedRows` for an array of rows, and may return them.

    Only `call_packed` lets them through. So other callers get arrays, and so does an override.
    What it returns is unpacked for them by its own method `unpacked`, as a `Proposal` has one too.
    """

    @functools.wraps(method)
    def on_arrays(*arguments: Any, **keywords: Any) -> Any:
        returned = method(*arguments, **keywords)
        return returned.unpacked() if hasattr(returned, "unpacked") else returned

    _undecorated[on_arrays] = method
    return on_arrays  # type: ignore[return-value]


def call_packed(method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a plugin's method. Rows stay packed if it is marked with `on_packed_rows`."""
    if (undecorated := _undecorated.get(getattr(method, "__func__", method))) is not None:
        return undecorated(method.__self__, *arguments)  # type: ignore[attr-defined]
    return method(*(each.unpacked() if type(each) is PackedRows else each for each in arguments))
