"""The fitted cost of an order, as a model that a result can show and store."""

from collections.abc import Mapping

import numpy as np

from edaforge.models.orders.base import OrderModel, Picture, pairs_of
from edaforge.spaces.permutation import Permutation
from edaforge.terms.orders.tables import OrderTerms

#: For each table: when its entry counts, and what its rows and columns are.
_MEANINGS = {
    "adjacency": ("one item is followed at once by another", "item", "next item"),
    "precedence": ("one item comes anywhere before another", "earlier item", "later item"),
    "position": ("an item takes a place", "item", "place"),
}


class OrderFitness(OrderModel):
    """`tables` are the keywords of an `OrderTerms`. `log_probability` is that cost, negated.

    `trust` is the share of the variance that it explained in rows that it was not fitted to.
    """

    family = "order-fitness"
    is_normalised = False

    def __init__(self, n: int, tables: Mapping[str, np.ndarray], trust: float) -> None:
        self.space, self.tables, self.trust = Permutation(n), dict(tables), trust

    def log_probabilities(self, rows: np.ndarray) -> np.ndarray:
        return -OrderTerms(self.space.n, **self.tables).evaluate(rows)

    def edges(self) -> np.ndarray:
        """From each item to the one that follows it most cheaply, if adjacency matters."""
        n = self.space.n
        if "adjacency" not in self.tables:
            return np.empty((0, 2), np.int64)
        costs = np.where(np.eye(n, dtype=bool), np.inf, self.tables["adjacency"][:n, :n])
        return pairs_of(costs.argmin(axis=1))

    def pictures(self) -> list[Picture]:
        pictures = []
        for name, table in self.tables.items():
            event, rows, columns = _MEANINGS[name]
            depot = " The last row and column are the two ends." * (len(table) > self.space.n)
            caption = (
                f"The fitted cost when {event}.{depot} "
                f"The model explains {self.trust:.1%} of the variance of fresh orders."
            )
            shown = table if name == "position" else np.where(np.eye(len(table)), np.nan, table)
            pictures.append(Picture(name.capitalize(), caption, shown, rows, columns, "cost"))
        return pictures
