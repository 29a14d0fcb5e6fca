"""The gains of `counts_kernels`, to the last bit, counted row by row for many states."""

from typing import NamedTuple

import numpy as np

from edaforge.models.counting_kernels import add_axis, tally
from edaforge.models.scoring.counts_kernels import (
    UNIT,
    Formula,
    list_parents,
    score_deletions,
    table_score,
)
from edaforge.support.compiling import kernel


class Columns(NamedTuple):
    #: One variable a row.
    values: np.ndarray
    states: np.ndarray
    varies: np.ndarray


@kernel(_nrt=False)
def fill_gains_by_rows(
    columns: Columns,
    formula: Formula,
    children: np.ndarray,
    parents: np.ndarray,
    limit: int,
    members: np.ndarray,
    codes: np.ndarray,
    tables: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Fill the zeroed `gains` as `Scorer.gains` does. `tables` has room for two of the largest."""
    values, states, varies = columns
    table, margin, largest = tables[0], tables[1], tables.shape[1]
    for request in range(len(children)):
        child = children[request]
        size, count = list_parents(parents[request], states, child, largest, members)
        if not varies[child] or size > largest:
            continue
        members[count] = child
        family, stride = members[: count + 1], 1
        for row in range(len(codes)):
            codes[row] = 0
        for place in range(count, 0, -1):
            add_axis(codes, values[family[place]], stride)
            stride *= states[family[place]]
        tally(codes, values[family[0]], stride, states[family[0]], table)
        add_axis(codes, values[family[0]], stride)
        current = table_score(formula, table, size, states[child])
        score_deletions(formula, table, size, states, family, margin, gains[request], current)
        penalty = formula.penalty * (size - size // states[child])
        for variable in range(len(states) if count < limit else 0):
            if variable == child or parents[request, variable] or not varies[variable]:
                continue
            larger = size * states[variable]
            # The likelihood is at most 1, which bounds what a parent can gain.
            if larger <= largest and current + penalty * states[variable] < 0:
                tally(codes, values[variable], size, states[variable], table)
                gain = table_score(formula, table, larger, states[child]) - current
                gains[request, variable] = gain / UNIT
