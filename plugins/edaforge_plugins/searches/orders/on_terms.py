"""The search `order-anneal`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.orders.solver import Solver

_IDLE_SLICES_IN_THE_LEAD = 32


class OrderAnneal(ef.Search):
    """Searches the cost that a problem exposes, by its compiled differences.

    Each row that it proposes is the best of a slice of that work. In a portfolio it goes first for
    as long as it gains.
    """

    name = "order-anneal"
    domains = ("permutation",)
    needs_terms = True
    remembers = ("_solver", "_improved_at")

    @dataclass(frozen=True)
    class Options:
        effort: float = ef.option(1.0, "Scales the work behind each row.", above=0, maximum=1000)

    options: Options

    def prepare(self, setting: ef.Setting) -> None:
        self._solver, self._improved_at = Solver(self.options.effort), 0

    def status(self, context: ef.Context) -> ef.Status:
        return ef.Status(share=math.inf if self._solver.idle < _IDLE_SLICES_IN_THE_LEAD else 1.0)

    def ask(self, count: int, context: ef.Context) -> np.ndarray:
        cost: Any = context.terms
        if context.best is not None and context.improved_at > self._improved_at:
            self._solver.offer(cost, context.best.x[0])
        elif context.x0 is not None and not context.nfev:
            self._solver.offer(cost, context.x0[cost.evaluate(context.x0).argmin()])
        self._improved_at = context.improved_at
        order, differences = self._solver.advance(cost, context.rng)
        context.differences += differences
        return order[None]

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        """It knows their costs already."""
