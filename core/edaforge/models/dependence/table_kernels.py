"""Two-way contingency tables: their χ² statistic and mutual information, for every pair."""

from typing import NamedTuple

import numpy as np

from edaforge.models.bayesian import MAX_TABLE
from edaforge.models.counting_kernels import add_axis, tally
from edaforge.support.compiling import inline, kernel, popcount

#: A χ² test is run only on this many rows for each cell of its table, on average.
ROWS_PER_CELL = 5


class Table(NamedTuple):
    """Room for flat counts, and for the row and column totals of one two-way table."""

    cells: np.ndarray
    row_totals: np.ndarray
    column_totals: np.ndarray
    #: The cell of each row of the data, when counting row by row.
    codes: np.ndarray


@inline
def is_testable(height: int, width: int, strata: int, rows: int) -> bool:
    cells = height * width * strata
    return cells * ROWS_PER_CELL <= rows and cells <= MAX_TABLE


@inline
def chi_squared_2x2(total: int, x_ones: int, y_ones: int, both: int) -> tuple[float, int]:
    """`chi_squared` in closed form."""
    spread = float(x_ones * (total - x_ones)) * float(y_ones * (total - y_ones))
    if spread == 0:
        return 0.0, 0
    excess = float(both * total - x_ones * y_ones)
    return total * excess * excess / spread, 1


@inline
def _sum_margins(table: Table, start: int, height: int, width: int) -> int:
    cells, row_totals, column_totals, _ = table
    for column in range(width):
        column_totals[column] = 0
    total = 0
    for row in range(height):
        row_total = 0
        for column in range(width):
            count = cells[np.uint64(start + row * width + column)]
            row_total += count
            column_totals[column] += count
        row_totals[row] = row_total
        total += row_total
    return total


@inline
def chi_squared(table: Table, start: int, height: int, width: int) -> tuple[float, int]:
    """Pearson's sum of (O - E)² / E, and its degrees of freedom without empty rows and columns."""
    cells, row_totals, column_totals, _ = table
    total = _sum_margins(table, start, height, width)
    filled_rows = filled_columns = 0
    for column in range(width):
        filled_columns += column_totals[column] > 0
        column_totals[column] = 1 / column_totals[column] if column_totals[column] else 0
    ratios = 0.0
    for row in range(height):
        if row_totals[row]:
            filled_rows += 1
            squares = 0.0
            for column in range(width):
                count = cells[np.uint64(start + row * width + column)]
                squares += count * count * column_totals[column]
            ratios += squares / row_totals[row]
    if filled_rows < 2 or filled_columns < 2:
        return 0.0, 0
    return total * (ratios - 1), (filled_rows - 1) * (filled_columns - 1)


@inline
def _information(table: Table, height: int, width: int, x_log_x: np.ndarray) -> float:
    cells, row_totals, column_totals, _ = table
    total = _sum_margins(table, 0, height, width)
    nats = x_log_x[total]
    for cell in range(height * width):
        nats += x_log_x[cells[cell]]
    for row in range(height):
        nats -= x_log_x[int(row_totals[row])]
    for column in range(width):
        nats -= x_log_x[int(column_totals[column])]
    return nats / total


@inline
def _common_rows(bits: np.ndarray, first: int, second: int) -> int:
    count = 0
    for word in range(bits.shape[1]):
        count += popcount(bits[first, word] & bits[second, word])
    return count


@inline
def _count_bits(
    bits: np.ndarray, totals: np.ndarray, first: np.ndarray, x: int, y: int, cells: np.ndarray
) -> None:
    """The last row and column follow from the states' totals."""
    height, width = first[x + 1] - first[x], first[y + 1] - first[y]
    last_row = (height - 1) * width
    for column in range(width):
        cells[last_row + column] = totals[first[y] + column]
    for row in range(height - 1):
        left = totals[first[x] + row]
        for column in range(width):
            count = left
            if column < width - 1:
                count = _common_rows(bits, first[x] + row, first[y] + column)
            left -= count
            cells[row * width + column] = count
            cells[last_row + column] -= count


@inline
def count_rows(
    columns: np.ndarray, first: np.ndarray, given: np.ndarray, x: int, y: int, table: Table
) -> None:
    """One table of x by y for each joint state of `given`, from one variable a row of `columns`."""
    codes, size, last = table.codes, first[y + 1] - first[y], x
    for row in range(len(codes)):
        codes[row] = columns[y, row]
    for variable in given:
        add_axis(codes, columns[last], size)
        size, last = size * (first[last + 1] - first[last]), variable
    tally(codes, columns[last], size, first[last + 1] - first[last], table.cells)


@kernel(_nrt=False)
def measure_pairs(
    bits: np.ndarray | None,
    columns: np.ndarray | None,
    first: np.ndarray,
    totals: np.ndarray,
    rows: int,
    largest: int,
    critical: np.ndarray | None,
    x_log_x: np.ndarray | None,
    table: Table,
    start: int,
    out: np.ndarray,
) -> None:
    """Fill the zeroed `out[x - start, y]` for y < x, counting on `bits` or else on `columns`.

    Given `x_log_x`, with the mutual information. Given the `critical` χ² by degrees of freedom,
    with Tschuprow's T² = χ² / (N sqrt(degrees)) where that is significant: it is 1 for a copy.
    A pair whose table has more than `largest` cells is left out.
    """
    for x in range(start, start + len(out)):
        height = first[x + 1] - first[x]
        for y in range(x):
            width = first[y + 1] - first[y]
            if height * width > largest:
                continue
            if critical is not None and not is_testable(height, width, 1, rows):
                continue
            if bits is not None and critical is not None and height == width == 2:
                both = _common_rows(bits, first[x], first[y])
                statistic, _ = chi_squared_2x2(rows, totals[first[x]], totals[first[y]], both)
                if statistic > critical[1]:
                    out[x - start, y] = statistic / rows
                continue
            if bits is not None:
                _count_bits(bits, totals, first, x, y, table.cells)
            if columns is not None:
                count_rows(columns, first, first[:0], x, y, table)
            if x_log_x is not None:
                out[x - start, y] = _information(table, height, width, x_log_x)
            if critical is not None:
                statistic, degrees = chi_squared(table, 0, height, width)
                if statistic > critical[degrees]:
                    out[x - start, y] = statistic / (rows * degrees**0.5)
