"""Kernels that tell rows apart by a 64-bit key."""

import numpy as np

from edaforge.support.compiling import inline, kernel, load_word

EMPTY = -1
_POSITION_STEP = np.uint64(0xD1B54A32D192ED03)
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def row_keys(rows: np.ndarray) -> np.ndarray:
    """One uint64 per row. Equal rows get equal keys; others collide about once in 2^64 pairs."""
    keys = np.empty(len(rows), np.uint64)
    _hash_rows(np.ascontiguousarray(rows).view(np.uint8), keys)
    return keys


def first_occurrences(keys: np.ndarray) -> np.ndarray:
    """For each key, the position at which it first occurs."""
    first = np.empty(len(keys), np.int64)
    probe(new_table(len(keys)), keys, keys, first, 0)
    return first


def count_distinct(rows: np.ndarray) -> int:
    """The number of different rows."""
    return int(np.count_nonzero(first_occurrences(row_keys(rows)) == np.arange(len(rows))))


def new_table(capacity: int) -> np.ndarray:
    """An open-addressing table that is at most half full with `capacity` keys."""
    return np.full(2 << capacity.bit_length(), EMPTY, np.int64)


@inline
def _mix(word: np.uint64, position: int) -> np.uint64:
    word = (word ^ (np.uint64(position + 1) * _POSITION_STEP)) * _ODD_MULTIPLIER
    word = (word ^ (word >> np.uint64(32))) * _ODD_MULTIPLIER
    word = (word ^ (word >> np.uint64(29))) * _ODD_MULTIPLIER
    return word ^ (word >> np.uint64(32))


@kernel(_nrt=False, unroll=False)
def _hash_rows(data: np.ndarray, keys: np.ndarray) -> None:
    """A key is the sum of the row's words, each scrambled with its position. That vectorises."""
    count, width = data.shape
    words = width // 8
    for row in range(count):
        tail = np.uint64(0)
        for column in range(8 * words, width):
            tail = (tail << np.uint64(8)) | np.uint64(data[row, column])
        key = _mix(tail, words)
        for position in range(words):
            key += _mix(load_word(data, row * width + 8 * position), position)
        keys[row] = key


@kernel(_nrt=False, vectorise=False)
def probe(
    table: np.ndarray, stored: np.ndarray, keys: np.ndarray, found: np.ndarray, insert_at: int
) -> None:
    """Set `found[i]` to the position in `stored` of `keys[i]`, or to EMPTY.

    Unless `insert_at` is EMPTY, a missing key is entered, at position `insert_at + i`.
    """
    mask = len(table) - 1
    for index, key in enumerate(keys):
        slot = np.int64(key >> np.uint64(1)) & mask
        while table[slot] != EMPTY and stored[table[slot]] != key:
            slot = (slot + 1) & mask
        if table[slot] == EMPTY and insert_at != EMPTY:
            table[slot] = insert_at + index
        found[index] = table[slot]
