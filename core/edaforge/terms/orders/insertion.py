"""Calls the search that takes items out and puts them back."""

from typing import NamedTuple

import numpy as np

NO_TABLE = np.empty((0, 0))
_WORK_OF_A_PLACE, _WORK_OF_A_MACHINE = 7, 4
_MOST_ADDED_WORK = 300_000_000


class InsertionSearch(NamedTuple):
    """Its settings for one cost, which has a flow shop's `times` or else some tables."""

    most_removed: int
    #: The temperature at full heat.
    hottest: float
    times: np.ndarray = NO_TABLE
    links: np.ndarray = NO_TABLE
    leads: np.ndarray = NO_TABLE
    places: np.ndarray = NO_TABLE

    def run(
        self, order: np.ndarray, best: np.ndarray, work: int, heat: float, state: np.ndarray
    ) -> int:
        """As `OrderCost._search`."""
        from edaforge.terms.orders.insertion_kernels import Pricing, search

        n, machines = len(order), self.times.shape[1]
        if n < 2:
            return 0
        heads, tails = np.zeros((2, n + 1, machines))
        room = np.empty(n), np.empty(n, np.int32), heads, tails
        tables = self.times, self.links, self.leads, self.places
        pricing = Pricing(*tables, 1e-9 * self.hottest, *room)
        each = n * (_WORK_OF_A_PLACE + _WORK_OF_A_MACHINE * machines)
        # A descent that is cut short is followed by no kick, so small work is rounded up.
        insertions = max(work // each, min(8 * n, _MOST_ADDED_WORK // each), 1)
        temperature = heat * self.hottest
        search(
            pricing, order.copy(), order, best, insertions, self.most_removed, temperature, state
        )
        return insertions * n
