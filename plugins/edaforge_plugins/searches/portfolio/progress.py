"""Which members of a portfolio have been gaining of late."""

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.fronts.leads import leads_over, thinned

_GAINS_KEPT = 12
# What happened at evaluation t weighs (t / now)^3, so memory grows with the run.
_FADING, _SHORTEST_MEMORY = 3, 32


def size_of_gain(
    before: ef.Population | None, after: ef.Population, cost: np.ndarray, violation: np.ndarray
) -> list[float]:
    """How much the run's best has gained. Sizes are only ever compared, as lists are.

    A front has gained the mean of the leads of the new rows, whose costs and violations these are.
    """
    if before is None or not before.cost[0].max() < float("inf"):
        return [0.0, 0.0]
    if after.violation[0] < before.violation[0]:
        return [float(before.violation[0]) - float(after.violation[0]), 0.0]
    if before.cost.ndim == 1:
        return [0.0, float(before.cost[0]) - float(after.cost[0])]
    front, rivals = thinned(before.cost), cost[violation <= before.violation[0]]
    leads = leads_over(ef.unit_costs(front), ef.unit_costs(rivals, front))
    return [0.0, float(leads.clip(0, 1).sum()) / len(cost)]


@ef.storable
class Progress:
    """Compares each member's recent gains with those that its evaluations would lead one to expect.

    A gain is a proposal that improved the run's best. It counts by the rank of its size among the
    latest gains, so that the objective's scale plays no part.
    """

    def __init__(self, members: int) -> None:
        self._best: ef.Population | None = None
        #: The latest gains, oldest first, as a size, a member and a weight.
        self._gains: list[tuple[list[float], int, float]] = []
        self._gained, self._spent = [0.0] * members, [0.0] * members
        self._now = 1.0

    def record(self, member: int, spent: int, context: ef.Context) -> None:
        """Take in a proposal of `member` that has just entered the journal."""
        self._now = float(context.nfev + _SHORTEST_MEMORY) ** _FADING
        self._spent[member] += spent * self._now
        before, self._best = self._best, context.best
        if not spent or context.improved_at != context.nfev or context.best is None:
            return
        journal = context.journal
        news = journal.cost[-spent:], journal.violation[-spent:]
        gain = size_of_gain(before, context.best, *news), member, self._now
        self._gains = [*self._gains[1 - _GAINS_KEPT :], gain]
        self._gained = [0.0] * len(self._gained)
        for rank, (_, owner, weight) in enumerate(sorted(self._gains, key=lambda gain: gain[0]), 1):
            self._gained[owner] += weight * 2 * rank / (len(self._gains) + 1)

    def factor(self, member: int) -> float:
        """Its gains over those expected, with one added to both: 1 where nothing is known."""
        expected = sum(self._gained) * self._spent[member] / (sum(self._spent) or 1.0)
        return (self._gained[member] + self._now) / (expected + self._now)
