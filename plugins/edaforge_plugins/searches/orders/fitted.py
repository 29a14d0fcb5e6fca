"""The search `fitted-orders`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.terms import OrderFitness, OrderTerms
from edaforge_plugins.searches.members import fitted_model
from edaforge_plugins.searches.orders.parts import orders_of
from edaforge_plugins.searches.orders.solver import Solver
from edaforge_plugins.searches.orders.survey import Survey

_LEAST_TRUST = 0.5
#: A model this good is worth a longer search, and several.
_HIGH_TRUST = 0.98
_SLICES, _MORE_SLICES, _MORE_SOLVES = 7, 56, 4
_SHARE_FOR_OPTIMA, _SHARE_FOR_RIVALS = 32.0, 0.5
_NEIGHBOURS_RATED, _RIVALS, _FRUITLESS_ROUNDS = 256, 6, 12


class FittedOrders(ef.Search):
    """Fits the cost of an order to random ones, and proposes the best orders of that model.

    Solving the model costs no evaluations. In a portfolio it asks for most of them if a few probes
    show that the cost is a sum of parts, and for hardly any if not. Other variables keep the
    values of the best solution at its start.
    """

    name = "fitted-orders"
    domains = ("permutation", "product")
    remembers = ("_survey", "_base", "_fitness", "_solver", "_solves", "_fruitless", "_asked_at")

    @dataclass(frozen=True)
    class Options:
        model: Any = ef.option("order-terms", "A fitted model whose terms are `OrderTerms`.")
        order: int = ef.option(0, "Which of a dict's permutations it fits.", minimum=0)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [fitted_model(self.options.model, self)]
        if self.model.works_on("permutation"):  # It sees one order's columns, in a product too.
            vars(self.model)["domains"] = self.domains

    @property
    def model(self) -> ef.FittedModel:
        """The model of the cost."""
        return self.parts[0]

    def prepare(self, setting: ef.Setting) -> None:
        orders = orders_of(setting.space, self)
        if self.options.order >= len(orders):
            raise ef.InputError(f"Option 'order' of '{self.name}' must be below {len(orders)}.")
        self._order, self._columns = orders[self.options.order]
        self.model.check_space(self._order)
        self._survey, self._solver = Survey(self._order.n), Solver()
        #: The row whose other variables it keeps, and the model if it predicts.
        self._base: np.ndarray | None = None
        self._fitness: OrderFitness | None = None
        #: The searches of the model that are due, and the rounds of rivals since the run gained.
        self._solves = self._fruitless = self._asked_at = 0

    def status(self, context: ef.Context) -> ef.Status:
        if self._solves:
            share = _SHARE_FOR_OPTIMA
        elif self._base is None and len(context.journal) > context.nfev:
            share = 1.0  # A warm start may have brought all the rows that it needs.
        elif not (share := self._survey.share(context)) and self._fitness is not None:
            is_spent = (
                self._fruitless >= _FRUITLESS_ROUNDS and context.improved_at <= self._asked_at
            )
            share = 0.0 if is_spent else _SHARE_FOR_RIVALS
        fitness = self._fitness
        return ef.Status(share=share, model=fitness, trust=fitness.trust if fitness else None)

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        if self._base is None:
            self._begin(context)
        if self._survey.is_due:
            self._refit(context)
        context.notes["trust"] = self.model.trust
        if self._fitness is not None and self._solves:
            return ef.Proposal(self._optimum(self._fitness, context))
        if self._fitness is not None and context.best and not self._survey.share(context):
            return ef.Proposal(self._rivals(context.best.x, context))
        orders, are_probes = self._survey.next_orders(self._order, count, context)
        assert self._base is not None
        return ef.Proposal(self._beside(self._base, orders), memo=[are_probes])

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        if outcomes.memo is not None:
            self._survey.record(outcomes, are_probes=outcomes.memo[0])

    def _begin(self, context: ef.Context) -> None:
        known = context.best.x if context.best is not None else context.x0
        self._base = (context.space.sample(1, context.rng) if known is None else known)[:1].copy()
        if self._order.n == context.space.n:
            self._survey.adopt_scattered(context.journal)

    def _beside(self, base: np.ndarray, orders: np.ndarray) -> np.ndarray:
        rows = base.repeat(len(orders), axis=0)
        rows[:, self._columns] = orders
        return rows

    def _refit(self, context: ef.Context) -> None:
        journal, model = context.journal, self.model
        numbers = self._survey.take_stage(journal)
        if len(numbers):
            orders = journal.rows(numbers)[:, self._columns].astype(self._order.dtype)
            model.fit(orders, journal.cost[numbers], context)
        self._survey.is_closed |= not model.is_learning
        terms: Any = model.terms()
        if isinstance(terms, OrderTerms) and model.trust >= _LEAST_TRUST:
            self._fitness, self._solver = OrderFitness(terms.n, terms.tables, model.trust), Solver()
            self._solves = 1 + _MORE_SOLVES * (model.trust >= _HIGH_TRUST)

    def _optimum(self, fitness: OrderFitness, context: ef.Context) -> np.ndarray:
        cost, self._solves = OrderTerms(self._order.n, **fitness.tables), self._solves - 1
        for _ in range(_SLICES if self._solver.best is None else _MORE_SLICES):
            self._solver.advance(cost, context.rng)
            if context.out_of_time():
                break
        base = self._base if context.best is None else context.best.x
        assert base is not None and self._solver.best is not None
        return self._beside(base, self._solver.best[None])

    def _rivals(self, best: np.ndarray, context: ef.Context) -> np.ndarray:
        """The untried neighbours of the best solution that the model likes most."""
        self._fruitless = 0 if context.improved_at > self._asked_at else self._fruitless + 1
        self._asked_at = context.nfev
        order = best[:, self._columns].astype(self._order.dtype)
        near = self._order.random_neighbours(order.repeat(_NEIGHBOURS_RATED, axis=0), context.rng)
        rows = self._beside(best, near[self.model.predict(near).argsort(kind="stable")])
        return rows[(context.journal.find(rows) >= 0).argsort(kind="stable")[:_RIVALS]]
