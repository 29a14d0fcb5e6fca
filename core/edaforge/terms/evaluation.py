"""Kernels that add up terms for many rows.

Rows are transposed a tile at a time, so that each term is one vector loop across the tile. Every
row still gets its terms one by one, in their order, whatever tile it falls in.
"""

import numpy as np

from edaforge.support.compiling import inline, kernel

TILE_ROWS = 256


@inline
def _fill_tile(rows: np.ndarray, tile: np.ndarray) -> None:
    count, size = rows.shape
    whole = count - count % 8
    # Eight rows at once make eight neighbouring stores, which merge into one.
    for first in range(0, whole, 8):
        for variable in range(size):
            for lane in range(8):
                row = np.uint64(first + lane)
                tile[variable, row] = rows[row, variable]
    for last in range(whole, count):
        for variable in range(size):
            tile[variable, last] = rows[last, variable]


@inline
def _add_bit_pair(
    first: np.ndarray, second: np.ndarray, logs: np.ndarray, start: int, costs: np.ndarray
) -> None:
    neither, only_second = logs[start], logs[start + 1]
    only_first, both = logs[start + 2], logs[start + 3]
    for row in range(len(costs)):
        with_first = both if second[row] else only_first
        without_first = only_second if second[row] else neither
        costs[row] -= with_first if first[row] else without_first


@kernel
def add_tables(
    rows: np.ndarray,
    tile: np.ndarray,
    states: np.ndarray,
    scope_offsets: np.ndarray,
    scopes: np.ndarray,
    table_offsets: np.ndarray,
    logs: np.ndarray,
    all_costs: np.ndarray,
) -> None:
    """Subtract each table's log potential from the cost of each row."""
    entries = np.empty(TILE_ROWS, np.uint32)
    for first_row in range(0, len(rows), TILE_ROWS):
        _fill_tile(rows[first_row : first_row + TILE_ROWS], tile)
        costs = all_costs[first_row : first_row + TILE_ROWS]
        for term in range(len(scope_offsets) - 1):
            start, stop = scope_offsets[term], scope_offsets[term + 1]
            table = table_offsets[term]
            if stop - start == 2 and states[scopes[start]] == states[scopes[start + 1]] == 2:
                _add_bit_pair(tile[scopes[start]], tile[scopes[start + 1]], logs, table, costs)
                continue
            for row in range(len(costs)):
                entries[row] = 0
            for slot in range(start, stop):
                column, count = tile[scopes[slot]], np.uint32(states[scopes[slot]])
                for row in range(len(costs)):
                    entries[row] = entries[row] * count + column[row]
            for row in range(len(costs)):
                costs[row] -= logs[np.uint64(table) + entries[row]]


@kernel
def add_clauses(
    rows: np.ndarray,
    tile: np.ndarray,
    offsets: np.ndarray,
    variables: np.ndarray,
    states: np.ndarray,
    clause_costs: np.ndarray,
    all_costs: np.ndarray,
) -> None:
    """Add the cost of each clause to the rows that break it."""
    differences = np.empty(TILE_ROWS, np.uint16)
    for first_row in range(0, len(rows), TILE_ROWS):
        _fill_tile(rows[first_row : first_row + TILE_ROWS], tile)
        costs = all_costs[first_row : first_row + TILE_ROWS]
        for clause in range(len(clause_costs)):
            for row in range(len(costs)):
                differences[row] = 0
            for literal in range(offsets[clause], offsets[clause + 1]):
                column, state = tile[variables[literal]], np.uint16(states[literal])
                for row in range(len(costs)):
                    differences[row] |= column[row] ^ state
            cost = clause_costs[clause]
            for row in range(len(costs)):
                costs[row] += 0.0 if differences[row] else cost
