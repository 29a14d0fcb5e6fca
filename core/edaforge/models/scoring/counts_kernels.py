"""Gains under any score of the form sum_jk f(N_jk) - sum_j g(N_j) - penalty * parameters.

The rows of a child's family are split into cells, one for each joint state that occurs. One pass
over a cell's bit mask then counts every candidate parent's states in it. Scores are fixed-point
integers, so sums are exact and equal gains are equal.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from edaforge.models.counting_kernels import StateBits, next_cell
from edaforge.models.scoring.vectors import CHUNK, LANES, count_tile, list_words, look_up
from edaforge.support.compiling import inline, kernel
from edaforge.support.lowering import passed_whole

#: The fixed-point value of 1.
UNIT = 2**28
#: Cells that are counted against one tile while it is in the cache.
BATCH = 32


@passed_whole
class Formula(NamedTuple):
    """f and g are rows of `terms`, which `row_of` finds by a key.

    With `keyed_by_size` the keys are the table's numbers of cells and of parent states.
    Otherwise they are 1 and the child's number of states.
    """

    terms: np.ndarray
    row_of: np.ndarray
    keyed_by_size: bool
    penalty: int
    #: Where `terms` stops short of the number of rows: row i goes on as log (priors[i])_N.
    priors: np.ndarray


@passed_whole
class Candidates(NamedTuple):
    """Every state but the first of each variable, as a column: the first has the other rows."""

    #: The columns' bits, indexed by [column // LANES, 32 rows, column % LANES].
    tiles: np.ndarray
    totals: np.ndarray
    states: np.ndarray
    varies: np.ndarray
    #: Where each run of variables with one number of states ends.
    run_ends: np.ndarray
    largest_table: int


@passed_whole
class Cells(NamedTuple):
    """A family's contingency table, and the rows of each of its cells that has any."""

    table: np.ndarray
    #: Cell i is `table[entries[i]]`.
    entries: np.ndarray
    #: Its rows are the bits of `masks` in `words`, from `starts[i]` to `starts[i + 1]`.
    starts: np.ndarray
    words: np.ndarray
    masks: np.ndarray


@passed_whole
class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    cells: Cells
    #: The family, and the states and masks of `next_cell`'s walk through it.
    members: np.ndarray
    place: np.ndarray
    walk: np.ndarray
    margin: np.ndarray
    #: Counts by column: for each of BATCH cells, for a group, and for the cells still to come.
    tallies: np.ndarray
    #: For each candidate parent, the sum of f and the sum of g.
    scores: np.ndarray
    #: For each way to split some rows in two, the sum of both parts' terms.
    splits: np.ndarray


@kernel(_nrt=False)
def fill_gains(
    columns: StateBits,
    candidates: Candidates,
    formula: Formula,
    work: Workspace,
    children: np.ndarray,
    parents: np.ndarray,
    limit: int,
    gains: np.ndarray,
) -> None:
    """Fill the zeroed `gains` as `Scorer.gains` does."""
    states, largest = candidates.states, candidates.largest_table
    cells, members, margin, scores = work.cells, work.members, work.margin, work.scores
    for request in range(len(children)):
        child = children[request]
        size, count = list_parents(parents[request], states, child, largest, members)
        if not candidates.varies[child] or size > largest:
            continue
        members[count] = child
        found = split_rows(columns, members[: count + 1], size, work)
        current = table_score(formula, cells.table, size, states[child])
        penalty = formula.penalty * (size - size // states[child])
        # The likelihood is at most 1, so a child that is nearly determined can gain no parent.
        if count < limit and 2 * size <= largest and current + 2 * penalty < 0:
            score_additions(candidates, formula, work, found, size, states[child])
            for variable in range(len(states)):
                gain = (
                    scores[0, variable] - scores[1, variable] - penalty * states[variable] - current
                )
                allowed = candidates.varies[variable] & (size * states[variable] <= largest)
                gains[request, variable] = gain * allowed / UNIT
        gains[request, child] = 0
        score_deletions(
            formula,
            cells.table,
            size,
            states,
            members[: count + 1],
            margin,
            gains[request],
            current,
        )


@inline
def list_parents(
    mask: np.ndarray, states: np.ndarray, child: int, largest: int, members: np.ndarray
) -> tuple[int, int]:
    """The size of the family's table and the number of `members`. It stops once past `largest`."""
    size, count = states[child], 0
    for variable in range(len(states)):
        if mask[variable] and states[variable] > 1 and size <= largest:
            members[count] = variable
            size *= states[variable]
            count += 1
    return size, count


@inline
def score_deletions(
    formula: Formula,
    table: np.ndarray,
    size: int,
    states: np.ndarray,
    family: np.ndarray,
    margin: np.ndarray,
    gains: np.ndarray,
    current: int,
) -> None:
    """Write the gain of each parent's leaving, given the table of `family`, the child last."""
    child_states, stride = states[family[-1]], size
    for parent in family[:-1]:
        stride //= states[parent]
        sum_out(table, size, states[parent], stride, margin)
        without = table_score(formula, margin, size // states[parent], child_states)
        gains[parent] = (without - current) / UNIT


@inline
def split_rows(columns: StateBits, family: np.ndarray, size: int, work: Workspace) -> int:
    """List the cells that have rows, in the table's order, and return how many there are."""
    cells, rows, words = work.cells, work.walk[len(family)], 2 * columns.bits.shape[1]
    for entry in range(size):
        cells.table[entry] = 0
    depth: Any = np.int64(0)  # a literal would have `next_cell` compiled twice
    work.place[0], found, listed = -1, 0, 0
    while True:
        cells.starts[found] = listed
        entry, count = next_cell(columns, family, work.place, work.walk, depth)
        if count == 0:
            return found
        cells.table[entry], cells.entries[found] = count, entry
        for first in range(0, words, CHUNK):
            listed = list_words(rows, first, words, cells.words, cells.masks, listed)
        depth, found = len(family) - 1, found + 1


@inline
def term_rows(formula: Formula, size: int, child_states: int) -> tuple[int, int]:
    """The rows of f and of g for a table of this size."""
    if formula.keyed_by_size:
        return formula.row_of[size], formula.row_of[size // child_states]
    return formula.row_of[1], formula.row_of[child_states]


@inline
def term(formula: Formula, row: int, count: Any) -> int:
    if count < formula.terms.shape[1]:
        return formula.terms[row, count]
    prior = formula.priors[row]
    return round(UNIT * (math.lgamma(prior + count) - math.lgamma(prior)))


@inline
def table_score(formula: Formula, table: np.ndarray, size: int, child_states: int) -> int:
    f, g = term_rows(formula, size, child_states)
    score = -formula.penalty * (size - size // child_states)
    total, left = 0, child_states
    for entry in range(size):
        score += term(formula, f, np.int64(table[entry]))
        total += table[entry]
        left -= 1
        if left == 0:
            score -= term(formula, g, total)
            total, left = 0, child_states
    return score


@inline
def sum_out(table: np.ndarray, size: int, states: int, stride: int, margin: np.ndarray) -> None:
    """Sum `table` over the axis that has this many states and this stride."""
    start, within = 0, 0
    for entry in range(size // states):
        total, state = 0, 0
        while state < states * stride:
            total += table[start + within + state]
            state += stride
        margin[entry] = total
        within += 1
        if within == stride:
            start, within = start + states * stride, 0


@inline
def score_additions(
    candidates: Candidates,
    formula: Formula,
    work: Workspace,
    found: int,
    size: int,
    child_states: int,
) -> None:
    """The family's score, without its penalty, with each variable as a further parent."""
    cells, scores, width = work.cells, work.scores, len(candidates.totals)
    in_group, uncounted = work.tallies[BATCH], work.tallies[BATCH + 1]
    for column in range(width):
        in_group[column], uncounted[column] = 0, candidates.totals[column]
    for variable in range(scores.shape[1]):
        scores[0, variable] = scores[1, variable] = 0
    group_rows = 0
    for cell in range(found):
        # The last cell has the rows that the others leave.
        last = cell == found - 1
        if cell % BATCH == 0:
            count_cells(candidates.tiles, cells, cell, min(cell + BATCH, found - 1), work.tallies)
        counts = work.tallies[BATCH + 1 if last else cell % BATCH]
        for column in range(width):
            in_group[column] += counts[column]
        if not last:
            for column in range(width):
                uncounted[column] -= counts[column]
        rows = cells.table[cells.entries[cell]]
        group_rows += rows
        # A group is the cells with one joint state of the parents.
        group = cells.entries[cell] // child_states
        ends_group = last or cells.entries[cell + 1] // child_states != group
        for of_group in range(1 + ends_group):
            add_terms(candidates, formula, work, size, child_states, of_group, counts, rows)
            counts, rows = in_group, group_rows
        if ends_group:
            group_rows = 0
            for column in range(width):
                in_group[column] = 0


@inline
def count_cells(tiles: np.ndarray, cells: Cells, first: int, end: int, tallies: np.ndarray) -> None:
    for tile in range(len(tiles)):
        for cell in range(first, end):
            start, stop = cells.starts[cell], cells.starts[cell + 1]
            counts = tallies[cell - first][tile * LANES :]
            count_tile(tiles[tile], cells.words, cells.masks, start, stop, counts)


@inline
def add_terms(
    candidates: Candidates,
    formula: Formula,
    work: Workspace,
    size: int,
    child_states: int,
    of_group: int,
    counts: np.ndarray,
    rows: int,
) -> None:
    """Add f, or for a group g, of each part into which a variable splits these rows."""
    scores = work.scores[of_group]
    start = column = 0
    for stop in candidates.run_ends:
        states = candidates.states[start]
        larger = min(size * states, candidates.largest_table)
        terms = formula.terms[term_rows(formula, larger, child_states)[of_group]]
        if states == 2 and rows < stop - start:
            add_splits(terms, counts[column:], rows, work.splits, scores[start:stop])
        # With a constant for the number of states, the compiler unrolls the loop over them.
        elif states == 2:
            add_run(terms, counts[column:], np.int64(1), rows, scores[start:stop])
        elif states == 3:
            add_run(terms, counts[column:], np.int64(2), rows, scores[start:stop])
        elif states == 4:
            add_run(terms, counts[column:], np.int64(3), rows, scores[start:stop])
        else:
            add_run(terms, counts[column:], states - 1, rows, scores[start:stop])
        start, column = stop, column + (stop - start) * (states - 1)


@inline
def add_splits(
    terms: np.ndarray, counts: np.ndarray, rows: int, splits: np.ndarray, scores: np.ndarray
) -> None:
    """As `add_run` for bits that outnumber the rows, with half of the look-ups."""
    for count in range(rows + 1):
        splits[count] = look_up(terms, count) + look_up(terms, rows - count)
    for variable in range(len(scores)):
        scores[variable] += look_up(splits, counts[variable])


@inline
def add_run(
    terms: np.ndarray, counts: np.ndarray, width: Any, rows: int, scores: np.ndarray
) -> None:
    for variable in range(len(scores)):
        others, total = rows, 0
        for state in range(width):
            count = counts[np.uint64(variable * width + state)]
            total += look_up(terms, count)
            others -= count
        scores[variable] += total + look_up(terms, others)
