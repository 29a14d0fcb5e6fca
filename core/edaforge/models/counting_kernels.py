"""Counting on bit-packed columns, where a set of rows is a bit string, and row by row."""

from typing import Any, NamedTuple

import numpy as np

from edaforge.support.compiling import inline, kernel, popcount


class StateBits(NamedTuple):
    """Bit r of `bits[first[v] + s]` says whether row r has variable v in state s."""

    bits: np.ndarray
    first: np.ndarray


@kernel(_nrt=False)
def pack_rows(data: np.ndarray, first: np.ndarray, words: np.ndarray, bits: np.ndarray) -> None:
    """Fill `bits`, which has a column for every 64 rows of `data`. `words` is room for one."""
    rows, n = data.shape
    for word in range(bits.shape[1]):
        for column in range(len(words)):
            words[column] = 0
        for row in range(64 * word, min(64 * word + 64, rows)):
            for variable in range(n):
                holder = np.uint64(first[variable] + data[row, variable])
                words[holder] |= np.uint64(1) << np.uint64(row & 63)
        for column in range(len(words)):
            bits[column, word] = words[column]


@inline
def next_cell(
    columns: StateBits, family: np.ndarray, states: np.ndarray, masks: np.ndarray, depth: int
) -> tuple[int, int]:
    """Step to the next joint state of `family` that some row has: its table index and count.

    `states` holds the walk's place, and `masks[d + 1]` the rows that match up to `family[d]`.
    A walk starts at depth 0 with `states[0] = -1` and `masks[0]` all ones, goes on from the last
    depth, and ends with a count of 0.
    """
    bits, first = columns
    while depth >= 0:
        states[depth] += 1
        column = first[family[depth]] + states[depth]
        if column == first[family[depth] + 1]:
            depth -= 1
            continue
        count = 0
        for word in range(bits.shape[1]):
            rows = masks[depth, word] & bits[column, word]
            masks[depth + 1, word] = rows
            count += popcount(rows)
        if count and depth == len(family) - 1:
            cell = 0
            for place in range(len(family)):
                cell = cell * (first[family[place] + 1] - first[family[place]]) + states[place]
            return cell, count
        if count:
            depth += 1
            states[depth] = -1
    return 0, 0


@kernel(_nrt=False, unroll=False)
def count_families(
    columns: StateBits,
    family_offsets: np.ndarray,
    families: np.ndarray,
    table_offsets: np.ndarray,
    states: np.ndarray,
    masks: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write each family's contingency table into the zeroed `counts`."""
    for index in range(len(family_offsets) - 1):
        family = families[family_offsets[index] : family_offsets[index + 1]]
        depth: Any = np.int64(0)  # a literal would have `next_cell` compiled twice
        states[0] = -1
        while True:
            cell, count = next_cell(columns, family, states, masks, depth)
            if count == 0:
                break
            counts[table_offsets[index] - table_offsets[0] + cell] = count
            depth = len(family) - 1


@inline
def add_axis(codes: np.ndarray, column: np.ndarray, size: int) -> None:
    """From each row's cell in a table of `size` entries, its cell with `column` as a first axis."""
    for row in range(len(codes)):
        codes[row] += column[row] * size


@inline
def tally(codes: np.ndarray, column: np.ndarray, size: int, states: int, table: np.ndarray) -> None:
    """Count the rows into the table that `add_axis` would give, leaving `codes` as it is."""
    for cell in range(size * states):
        table[cell] = 0
    for row in range(len(codes)):
        table[np.uint64(column[row] * size + codes[row])] += 1
