"""Kernels that move whole rows."""

import numpy as np

from edaforge.support.compiling import inline, kernel


@kernel(_nrt=False)
def copy_rows(first: np.ndarray, second: np.ndarray, rows: np.ndarray, out: np.ndarray) -> bool:
    """Copy into `out` the given rows of `first` followed by `second`, if all are in range.

    Rows are viewed as bytes, so that one compilation serves every space.
    """
    for index, row in enumerate(rows):
        if not 0 <= row < len(first) + len(second):
            return False
        source = first[row] if row < len(first) else second[row - len(first)]
        target = out[index]
        for column in range(len(target)):
            target[column] = source[column]
    return True


@kernel(_nrt=False, unroll=False)
def transpose_bits(words: np.ndarray, strips: np.ndarray, to_rows: bool) -> None:
    """Fill either array from the other, as `PackedRows` lays them out. Both ways write `strips`."""
    moving_turn = 1 if to_rows else 0  # a loop, so that each step is compiled once
    for turn in range(2):
        if turn == moving_turn:
            _move_words(words, strips, to_rows)
            continue
        for strip in range(len(strips)):
            for first in range(0, strips.shape[1], 64):
                _transpose_squares(strips[strip], first)


@inline
def _move_words(words: np.ndarray, strips: np.ndarray, to_rows: bool) -> None:
    """Word w of 64 rows is a square of bits. It lies at `[strip, 64 w : 64 w + 64, lane]`."""
    lanes = strips.shape[2]
    for group in range(len(strips) * lanes):
        strip, lane = np.uint64(group // lanes), np.uint64(group % lanes)
        for word in range(words.shape[1]):
            for place in range(64):
                row, line = np.uint64(64 * group + (place ^ 7)), np.uint64(64 * word + place)
                is_there = np.int64(row) < len(words)
                if not to_rows:
                    strips[strip, line, lane] = words[row, word] if is_there else np.uint64(0)
                elif is_there:
                    words[row, word] = strips[strip, line, lane]


@inline
def _transpose_squares(strip: np.ndarray, first: int) -> None:
    """In every lane at once, by swapping quarters of ever smaller squares.

    Within each 8 x 8 bits it mirrors in the other diagonal, as `np.packbits` counts bits downwards.
    """
    size, mask = np.uint64(32), np.uint64(0xFFFFFFFF)
    while size:
        step = np.int64(size)
        for line in range(first, first + 64):
            if (line & step != 0) == (step < 8):
                upper, lower = strip[np.uint64(line)], strip[np.uint64(line ^ step)]
                for lane in range(len(upper)):
                    swapped = (upper[lane] >> size ^ lower[lane]) & mask
                    upper[lane] ^= swapped << size
                    lower[lane] ^= swapped
        size >>= np.uint64(1)
        mask ^= mask << size
