"""A cost that is a sum over an order's adjacent pairs, ordered pairs and places."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.permutation import Permutation
from edaforge.support.errors import InputError
from edaforge.terms.orders.base import OrderCost, checked_table
from edaforge.terms.orders.insertion import NO_TABLE, InsertionSearch
from edaforge.terms.orders.tours import TourLength


class OrderTerms(OrderCost):
    """c(x) = sum_i A[x_i, x_i+1] + sum_{i<j} B[x_i, x_j] + sum_i C[x_i, i], to be minimised.

    A is `adjacency`, B `precedence` and C `position`. Any may be left out. With n rows, A's last
    item leads back to the first. With n + 1, the tour starts and ends at a depot, which is row and
    column n. Zeros there make an open path.
    """

    def __init__(
        self,
        n: int,
        adjacency: ArrayLike | None = None,
        precedence: ArrayLike | None = None,
        position: ArrayLike | None = None,
    ) -> None:
        self.space = Permutation(n)
        given = {"adjacency": adjacency, "precedence": precedence, "position": position}
        #: Those that were given, by name.
        self.tables = {
            name: checked_table(table, f"the {name} costs")
            for name, table in given.items()
            if table is not None
        }
        for name, table in self.tables.items():
            if len(table) not in (n, n + (name == "adjacency")):
                raise InputError(f"The {name} costs have {len(table)} rows, for {n} items.")
        links, before, places = (self.tables.get(name, NO_TABLE) for name in given)
        self._arrays = links, before - before.T, places
        self._constant = float(np.triu(before, 1).sum())

    def _costs(self, rows: np.ndarray) -> np.ndarray:
        from edaforge.terms.orders.table_kernels import totals

        costs = np.empty(len(rows))
        totals(rows, *self._arrays, np.empty(self.n, np.int32), costs)
        return costs + self._constant

    @cached_property
    def _tour(self) -> TourLength:
        return TourLength(self.tables["adjacency"])

    @cached_property
    def _insertions(self) -> InsertionSearch:
        hottest = sum(float(np.abs(t - t.mean()).mean()) for t in self._arrays if t.size)
        return InsertionSearch(min(4 + self.n // 4, 24), hottest, NO_TABLE, *self._arrays)

    def _search(
        self, order: np.ndarray, best: np.ndarray, work: int, heat: float, state: np.ndarray
    ) -> int:
        if list(self.tables) == ["adjacency"]:
            return self._search_as_tour(order, best, work, heat, state)
        if list(self.tables) == ["position"]:
            from scipy.optimize import linear_sum_assignment

            order[:] = best[:] = linear_sum_assignment(self.tables["position"].T)[1]
            return 0
        return self._insertions.run(order, best, work, heat, state)

    def _search_as_tour(
        self, order: np.ndarray, best: np.ndarray, work: int, heat: float, state: np.ndarray
    ) -> int:
        if self._tour.n == self.n:
            return self._tour._search(order, best, work, heat, state)
        tours = np.tile(np.append(order, np.int32(self.n)), (2, 1))
        differences = self._tour._search(tours[0], tours[1], work, heat, state)
        order[:], best[:] = (np.roll(tour, -tour.argmax())[1:] for tour in tours)
        return differences


class OrderFeatures:
    """Orders as the 0-1 features by which `OrderTerms`' tables are multiplied, for fitting them.

    Its tables are a list of adjacency, precedence and position, where an empty one is left out.
    A precedence table is antisymmetric here, and counts by half.
    """

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = np.ascontiguousarray(rows, np.int32)
        self._where = np.empty(rows.shape[1], np.int32)

    def times(self, tables: list[np.ndarray]) -> np.ndarray:
        """Each row's cost, up to a constant."""
        from edaforge.terms.orders.table_kernels import totals

        costs = np.empty(len(self._rows))
        totals(self._rows, *tables, self._where, costs)
        return costs

    def tally(self, weights: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
        """The transpose of `times`: tables of these sizes, from a weight for each row."""
        from edaforge.terms.orders.table_kernels import tally

        links, leads, places = (np.zeros((size, size)) for size in sizes)
        tally(self._rows, links, leads, places, self._where, weights)
        return [links, (leads - leads.T) / 2, places]
