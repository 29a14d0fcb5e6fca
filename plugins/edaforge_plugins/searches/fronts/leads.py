"""How far a row is ahead of a front: by how much its costs could all rise before one dominates it.

For costs y and a front P the lead is min over p in P of max over j of p[j] − y[j]. It is positive
for a row that joins the front, whether by progress or by filling a gap, and it takes no reference
point. This is the additive ε indicator of Zitzler and others (2003).
"""

import numpy as np

from edaforge.compiled import kernel

#: Of a larger front an even selection stands for the whole, so that a lead has a bounded price.
MOST_OF_FRONT = 4000
#: The lead over an empty front.
LARGEST_LEAD = 1e30


def thinned(front: np.ndarray) -> np.ndarray:
    """The rows that stand for a front."""
    return front[:: len(front) // MOST_OF_FRONT + 1]


def leads_over(front: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The lead of each row of `cost`. Both are finite, and in like units in every objective."""
    if front.shape[1] == 2:
        return _leads_of_two(front, cost)
    leads = np.empty(len(cost))
    _measure(np.array(front.T, order="C"), np.array(cost, order="C"), np.empty(len(front)), leads)
    return leads


def _leads_of_two(front: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Which objective has the larger gap depends on the side of y's diagonal that p lies on."""
    diagonals = front[:, 0] - front[:, 1]
    order = diagonals.argsort(kind="stable")
    sides = np.searchsorted(diagonals[order], cost[:, 0] - cost[:, 1])
    before = np.minimum.accumulate(np.append(LARGEST_LEAD, front[order, 1]))
    after = np.minimum.accumulate(np.append(LARGEST_LEAD, front[order[::-1], 0]))[::-1]
    return np.minimum(before[sides] - cost[:, 1], after[sides] - cost[:, 0])


def most_ahead(cost: np.ndarray, leads: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions and leads of `count` rows, each the furthest ahead after the earlier ones.

    `leads` are those over the front that they join.
    """
    count = min(count, len(cost))
    chosen, gains = np.empty(count, np.int64), np.empty(count)
    _choose(np.array(cost.T, order="C"), leads.copy(), np.empty(len(cost)), chosen, gains)
    return chosen, gains


@kernel(_nrt=False, fastmath=True)
def _measure(columns: np.ndarray, cost: np.ndarray, gaps: np.ndarray, leads: np.ndarray) -> None:
    for row in range(len(cost)):
        for member in range(len(gaps)):
            gaps[member] = columns[0, member] - cost[row, 0]
        for objective in range(1, len(columns)):
            column, own = columns[objective], cost[row, objective]
            for member in range(len(gaps)):
                gaps[member] = max(gaps[member], column[member] - own)
        lead = LARGEST_LEAD
        for member in range(len(gaps)):
            lead = min(lead, gaps[member])
        leads[row] = lead


@kernel(_nrt=False)
def _choose(
    columns: np.ndarray, leads: np.ndarray, gaps: np.ndarray, chosen: np.ndarray, gains: np.ndarray
) -> None:
    for step in range(len(chosen)):
        best = 0
        for row in range(len(leads)):
            gaps[row] = -np.inf
            if leads[row] > leads[best]:
                best = row
        chosen[step], gains[step] = best, leads[best]
        for objective in range(len(columns)):
            column, own = columns[objective], columns[objective, best]
            for row in range(len(leads)):
                gaps[row] = max(gaps[row], own - column[row])
        for row in range(len(leads)):
            leads[row] = min(leads[row], gaps[row])
        leads[best] = -np.inf
