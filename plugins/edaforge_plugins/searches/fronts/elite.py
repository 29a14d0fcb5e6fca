"""A population of the journal's best rows, spread along the front."""

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.fronts.leads import LARGEST_LEAD, most_ahead

#: A row whose lead is below this share of the largest does not count for the objectives' units.
#: That leaves out rows which buy next to nothing in one objective at a huge cost in another.
_LEAST_LEAD = 0.01


@ef.storable
class Elite:
    """Keeps whole Pareto levels while they fit. Within a level, rows go by their leads."""

    def __init__(self, space: ef.Space, objectives: int) -> None:
        #: The best come first, and `numbers` are their places in the journal.
        self.members, self.numbers = ef.Population.empty(space, objectives), np.empty(0, np.int64)
        #: How many of the first members are in the first level.
        self.leaders = 0
        #: The least cost and the range of each objective, once there is a feasible row.
        self._units: tuple[np.ndarray, np.ndarray] | None = None
        self._read = 0

    def in_units(self, cost: np.ndarray) -> np.ndarray:
        """Costs on a scale where the front spans about 0 to 1 in every objective."""
        low, span = self._units or (0.0, 1.0)
        return ((cost - low) / span).clip(-1e12, 1e12)

    def update(self, size: int, context: ef.Context) -> None:
        """Take in the journal's new rows, whichever search proposed them."""
        journal = context.journal
        if len(journal) == self._read:
            return
        new, self._read = journal.since(self._read), len(journal)
        # A newcomer wins a tie, so that the population drifts over plateaus.
        everyone = new.join(self.members)
        numbers = np.append(np.arange(len(journal) - len(new), len(journal)), self.numbers)
        if context.noisy:  # a lucky value must not stay for ever
            is_recent = numbers >= min(0.7 * len(journal), len(journal) - 4 * size)
            everyone, numbers = everyone.take(is_recent), numbers[is_recent]
        kept = self._survivors(everyone, size)
        self.members, self.numbers = everyone.take(kept), numbers[kept]

    def _survivors(self, everyone: ef.Population, size: int) -> np.ndarray:
        cost = everyone.cost
        rows = np.flatnonzero((everyone.violation == 0) & np.isfinite(cost).all(axis=1))
        if not len(rows):
            self.leaders = max(min(size, len(cost)) // 4, 1)
            return everyone.order()[:size]
        rows = rows[np.lexsort(cost[rows].T)]
        rows = rows[np.append(True, (cost[rows[1:]] != cost[rows[:-1]]).any(axis=1))]
        levels = ef.pareto_levels(cost[rows], everyone.violation[rows])
        leaders = self._leaders(cost, rows[levels == 0], rows, size)
        self.leaders = len(leaders)
        if len(leaders) == size:
            return leaders
        order = everyone.order()
        is_distinct = np.isin(order, rows)
        others = np.append(order[is_distinct], order[~is_distinct])
        return np.append(leaders, others[~np.isin(others, leaders)])[:size]

    def _leaders(
        self, cost: np.ndarray, first: np.ndarray, feasible: np.ndarray, size: int
    ) -> np.ndarray:
        """The first level, in the order of their leads. It also sets the units."""
        self._units = self._units or ef.cost_ranges(cost[feasible])
        units = self.in_units(cost[first])
        start = np.where(np.arange(len(first)) == units.sum(axis=1).argmin(), 1, 0.5)
        chosen, leads = most_ahead(units, start * LARGEST_LEAD, size)
        gauge = first[chosen[leads >= _LEAST_LEAD * leads[1:].max(initial=0)]]
        spans = np.ptp(cost[gauge], axis=0)
        is_wide = len(gauge) > cost.shape[1] and spans.all()
        self._units = ef.cost_ranges(cost[gauge if is_wide else feasible])
        return first[chosen]
