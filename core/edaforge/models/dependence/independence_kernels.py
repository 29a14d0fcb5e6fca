"""Conditional independence tests, and the search for a set that separates two variables.

Each kind of test is a tuple of its data and its working room. Kernels here allocate nothing, so
they are compiled without reference counting, which would cost more than a test.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from edaforge.models.counting_kernels import StateBits, next_cell
from edaforge.models.dependence.table_kernels import (
    Table,
    chi_squared,
    chi_squared_2x2,
    count_rows,
    is_testable,
)
from edaforge.models.gaussian_kernels import RIDGE
from edaforge.support.compiling import inline, kernel, popcount


class CorrelationTest(NamedTuple):
    correlation: np.ndarray
    #: The largest squared partial correlation that counts as none.
    critical: float
    #: Entry [i, j], for j < i, is the covariance of members i and j given those before j, and
    #: entry [j, j] the inverse of such a variance. The two variables under test come last.
    factor: np.ndarray


class BitTest(NamedTuple):
    columns: StateBits
    rows: int
    #: The largest χ² that counts as independence, by degrees of freedom.
    critical: np.ndarray
    table: Table
    states: np.ndarray
    masks: np.ndarray


class RowTest(NamedTuple):
    """One pass over the rows counts a pair by more neighbours than a test is given.

    The next tests of that pair are given other subsets of them, and so need only sums of the table.
    """

    columns: np.ndarray
    first: np.ndarray
    critical: np.ndarray
    joint: Table
    #: The neighbours that `joint` has an axis for, the fastest first.
    members: np.ndarray
    #: The pair that it was counted for, and the number of members.
    counted: np.ndarray
    #: The cells of `joint`, and room for two of its sums.
    tables: np.ndarray


@inline
def _explained(factor: np.ndarray, first: int, second: int, members: int) -> float:
    total = 0.0
    for member in range(members):
        total += factor[first, member] * factor[second, member] * factor[member, member]
    return total


def _by_correlation(test, x, y, given, kept, around):  # type: ignore[no-untyped-def]
    correlation, critical, factor = test
    size = len(given)
    for place in range(kept, size):
        member = given[place]
        for earlier in range(place):
            explained = _explained(factor, place, earlier, earlier)
            factor[place, earlier] = correlation[given[earlier], member] - explained
        variance = 1 - _explained(factor, place, place, place)
        factor[place, place] = 1 / (variance if variance > RIDGE else RIDGE)
        factor[size, place] = correlation[x, member] - _explained(factor, size, place, place)
        factor[size + 1, place] = correlation[y, member] - _explained(
            factor, size + 1, place, place
        )
    covariance = correlation[x, y] - _explained(factor, size, size + 1, size)
    x_variance = 1 - _explained(factor, size, size, size)
    y_variance = 1 - _explained(factor, size + 1, size + 1, size)
    return covariance * covariance <= critical * x_variance * y_variance


@inline
def _shape(first: np.ndarray, x: int, y: int, given: np.ndarray) -> tuple[int, int, int]:
    strata = 1
    for variable in given:
        if strata < 2**24:  # far too many already, and more could overflow
            strata *= first[variable + 1] - first[variable]
    strata = strata if strata < 2**24 else 2**24
    return first[x + 1] - first[x], first[y + 1] - first[y], strata


@inline
def _binary_stratum(
    bits: np.ndarray, mask: np.ndarray, count: int, x_state: int, y_state: int
) -> tuple[float, int]:
    x_count = y_count = both = 0
    for word in range(len(mask)):
        x_rows, y_rows = mask[word] & bits[x_state, word], mask[word] & bits[y_state, word]
        x_count += popcount(x_rows)
        y_count += popcount(y_rows)
        both += popcount(x_rows & y_rows)
    return chi_squared_2x2(count, x_count, y_count, both)


@inline
def _count_stratum(columns: StateBits, mask: np.ndarray, x: int, y: int, cells: np.ndarray) -> None:
    """Four cells a pass, which halves the loads. An odd last state is counted twice."""
    bits, first = columns
    height, width = first[x + 1] - first[x], first[y + 1] - first[y]
    for top in range(0, height, 2):
        bottom = top + (top + 1 < height)
        top_bits, bottom_bits = bits[first[x] + top], bits[first[x] + bottom]
        for left in range(0, width, 2):
            right = left + (left + 1 < width)
            left_bits, right_bits = bits[first[y] + left], bits[first[y] + right]
            top_left = top_right = bottom_left = bottom_right = 0
            for word in range(len(mask)):
                top_rows, bottom_rows = mask[word] & top_bits[word], mask[word] & bottom_bits[word]
                top_left += popcount(top_rows & left_bits[word])
                top_right += popcount(top_rows & right_bits[word])
                bottom_left += popcount(bottom_rows & left_bits[word])
                bottom_right += popcount(bottom_rows & right_bits[word])
            cells[top * width + left], cells[top * width + right] = top_left, top_right
            cells[bottom * width + left], cells[bottom * width + right] = bottom_left, bottom_right


def _by_bits(test, x, y, given, kept, around):  # type: ignore[no-untyped-def]
    columns, rows, critical, table, states, masks = test
    bits, first = columns
    height, width, strata = _shape(first, x, y, given)
    if not is_testable(height, width, strata, rows):
        return False
    surely_dependent = critical[(height - 1) * (width - 1) * strata]
    statistic, degrees = 0.0, 0
    states[0], depth = -1, 0
    while statistic <= surely_dependent:
        _, count = next_cell(columns, given, states, masks, depth)
        if count == 0:
            return statistic <= critical[degrees]
        depth = len(given) - 1
        if height == width == 2:
            term, freedom = _binary_stratum(bits, masks[depth + 1], count, first[x], first[y])
        else:
            _count_stratum(columns, masks[depth + 1], x, y, table.cells)
            term, freedom = chi_squared(table, 0, height, width)
        statistic += term
        degrees += freedom
    return False


@inline
def _is_among(variable: int, variables: np.ndarray) -> bool:
    found = False
    for other in variables:
        found |= other == variable
    return found


@inline
def _count_joint(test: RowTest, x: int, y: int, given: np.ndarray, around: np.ndarray) -> None:
    """Count x and y by `given`, and by as many of the first neighbours as there is room for."""
    first, members, count = test.first, test.members, len(given)
    height, width, strata = _shape(first, x, y, given)
    cells = height * width * strata
    for place in range(count):
        members[place] = given[count - 1 - place]
    for variable in around:
        if variable == y or _is_among(variable, given):
            continue
        cells *= first[variable + 1] - first[variable]
        if count == len(members) or cells > len(test.joint.cells):
            break
        members[count] = variable
        count += 1
    count_rows(test.columns, first, members[:count], x, y, test.joint)
    test.counted[0], test.counted[1], test.counted[2] = x, y, count


@inline
def _sum_axis(table: np.ndarray, size: int, states: int, stride: int, out: np.ndarray) -> None:
    for block in range(size // (states * stride)):
        target, source = out[block * stride :], table[block * stride * states :]
        following = source[stride:]
        for cell in range(stride):
            target[cell] = source[cell] + following[cell]
        for state in range(2, states):
            following = source[state * stride :]
            for cell in range(stride):
                target[cell] += following[cell]


@inline
def _margin(test: RowTest, given: np.ndarray, size: int) -> int:
    """Sum all but `given` out of the joint table of `size` cells. Returns its row of `tables`."""
    row, stride = 0, size
    for place in range(test.counted[2] - 1, -1, -1):
        member = test.members[place]
        states = test.first[member + 1] - test.first[member]
        stride //= states
        if states > 1 and not _is_among(member, given):
            other = 1 + row % 2
            _sum_axis(test.tables[row], size, states, stride, test.tables[other])
            row, size = other, size // states
    return row


def _by_rows(test, x, y, given, kept, around):  # type: ignore[no-untyped-def]
    first, counted, joint = test.first, test.counted, test.joint
    height, width, strata = _shape(first, x, y, given)
    if not is_testable(height, width, strata, test.columns.shape[1]):
        return False
    is_counted = counted[0] == x and counted[1] == y
    for variable in given:
        is_counted &= _is_among(variable, test.members[: counted[2]])
    if not is_counted:
        _count_joint(test, x, y, given, around)
    _, _, joint_strata = _shape(first, x, y, test.members[: counted[2]])
    cells = test.tables[_margin(test, given, height * width * joint_strata)]
    table = Table(cells, joint.row_totals, joint.column_totals, joint.codes)
    surely_dependent = test.critical[(height - 1) * (width - 1) * strata]
    statistic, degrees = 0.0, 0
    for start in range(0, strata * height * width, height * width):
        if height == width == 2:
            neither, only_y, only_x, both = (
                cells[start],
                cells[start + 1],
                cells[start + 2],
                cells[start + 3],
            )
            total = neither + only_y + only_x + both
            term, freedom = chi_squared_2x2(total, only_x + both, only_y + both, np.int64(both))
        else:
            term, freedom = chi_squared(table, start, height, width)
        statistic += term
        degrees += freedom
        if statistic > surely_dependent:
            return False
    return statistic <= test.critical[degrees]


def _independent(
    test: Any, x: int, y: int, given: np.ndarray, kept: int, around: np.ndarray
) -> bool:
    """Whether x and y pass as independent, given some of the neighbours `around` x.

    `given[:kept]` is as it was in the last call.
    """
    raise TypeError("Only kernels can call this.")


_TEST_OPTIONS: Any = {"error_model": "numpy", "forceinline": True, "_nrt": False}


@overload(_independent, jit_options=_TEST_OPTIONS)
def _choose_test(test, x, y, given, kept, around):  # type: ignore[no-untyped-def]
    tests = {CorrelationTest: _by_correlation, BitTest: _by_bits, RowTest: _by_rows}
    return tests[test.instance_class]


@inline
def _next_subset(picks: np.ndarray) -> int:
    """Step falling positions on, in colexicographic order. Returns how many stay as they were."""
    place = len(picks) - 1
    while place > 0 and picks[place] + 1 == picks[place - 1]:
        picks[place] = len(picks) - 1 - place
        place -= 1
    picks[place] += 1
    return place


@inline
def _find_subset(
    test: Any,
    x: int,
    y: int,
    around: np.ndarray,
    allowance: int,
    picks: np.ndarray,
    given: np.ndarray,
) -> bool:
    """Try subsets of the neighbours `around` x, without y: all those of the first few first."""
    size = len(given)
    for place in range(size):
        picks[place] = size - 1 - place
    kept = 0
    y_place = len(around)  # until the walk reaches it
    for place in range(size if size < len(around) else 0):
        y_place = place if around[place] == y else y_place
    for _ in range(allowance):
        if picks[0] >= len(around) - 1:
            return False
        y_place = picks[0] if around[picks[0]] == y else y_place
        for place in range(kept, size):
            given[place] = around[picks[place] + (picks[place] >= y_place)]
        if _independent(test, x, y, given, kept, around):
            return True
        kept = _next_subset(picks)
    return False


@kernel(_nrt=False, unroll=False)
def separate(
    test: Any,
    offsets: np.ndarray,
    neighbours: np.ndarray,
    pairs: np.ndarray,
    allowance: int,
    picks: np.ndarray,
    separators: np.ndarray,
) -> None:
    """Write a set that separates each pair into its row of `separators`, or start that with -1."""
    for edge in range(len(pairs)):
        for side in range(2):
            x, y = pairs[edge, side], pairs[edge, 1 - side]
            around = neighbours[offsets[x] : offsets[x + 1]]
            if _find_subset(test, x, y, around, allowance, picks, separators[edge]):
                break
            separators[edge, 0] = -1
