"""A fitted model of the cost, as a result shows it."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from edaforge.models.factor_graph import FactorGraph


class FitnessNetwork(FactorGraph):
    """A Markov network whose log potentials add up to the predicted merit of a solution.

    That is the negated cost on a monotone scale, with a mean of 0 and a variance of about 1.
    """

    #: From 0 to 1: how well it predicts evaluations that it was not fitted to.
    trust: float = 0.0

    @classmethod
    def of(cls, graph: FactorGraph, trust: float) -> Self:
        """A graph of finite log potentials, without its constant and on the standard scale."""
        arities, sizes = np.diff(graph.scope_offsets), np.diff(graph.table_offsets)
        tables, sizes = graph.log_tables[(arities > 0).repeat(sizes)], sizes[arities > 0]
        if len(sizes):
            starts = sizes.cumsum() - sizes
            tables = tables - (np.add.reduceat(tables, starts) / sizes).repeat(sizes)
            tables /= np.abs(tables).max() or 1.0  # so that no square underflows
            tables /= np.sqrt(np.square(tables) @ (1 / sizes).repeat(sizes)) or 1.0
        offsets = np.append(0, arities[arities > 0].cumsum())
        network = cls.from_arrays(graph.cardinalities, offsets, graph.scopes, tables, log=True)
        network.trust = trust
        return network

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"trust": self.trust}

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.space, self.get_state())

    def __repr__(self) -> str:
        sizes = f"{self.n_variables} variables, {self.n_factors} factors"
        return f"FitnessNetwork({sizes}, trust {self.trust:.2f})"
