"""When, and how hard, to search a fitted sum of terms for rows to evaluate."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from edaforge.data.ranking import is_better
from edaforge.steps.context import Context
from edaforge.support.storable import storable

if TYPE_CHECKING:
    from edaforge.data.population import Population
    from edaforge.models.factor_graph import FactorGraph

_LEAST_TRUST, _FAIR_TRUST, _HIGH_TRUST = 0.3, 0.6, 0.9
_FIRST_EFFORT, _MOST_EFFORT = 0.01, 0.3
# The work allowed, as `search_model` counts it.
_FIRST_WORK, _FIRST_RIVAL_WORK, _WORK_PER_EVALUATION = 5e8, 4e7, 200
_SMALL_BITS = 64
_USUAL_SIZE = 500  # the limits grow for more variables
_IDLE_SEARCHES, _RIVAL_ROUNDS = 6, 3
_PAID_RIVALS = 2  # times the work, once a model has led to a gain
_EXACT_TRUST, _EXACT_FINAL_TRUST = 0.999, 0.99
_MISLEADING_GRAPHS = 3
_WAIT_PER_MISS = 0.2  # the growth of the run before another graph is searched


@storable
class OptimumFinder:
    """Finds the rows that a factor graph likes best, and that have not been tried.

    The inference engine's MAP search finds them, and is exact on a narrow graph. A graph that is
    highly trusted is searched ever harder, within a limit on counted work, and one that is not
    trusted is not searched. Where the rows of one graph after another gain nothing, ever fewer
    graphs are searched. The log potentials should have a variance of about 1.
    """

    def __init__(self, effort: float = 1.0) -> None:
        self._allowance = effort
        self._graph: FactorGraph | None = None
        self._trust, self._is_final = 0.0, False
        self._best: np.ndarray | None = None
        self._effort = self._work = 0.0
        #: Searches of this graph since the last gain; -1 before the first.
        self._idle = -1
        self._is_proven = False
        self._searched_at = 0
        #: Counted for each graph apart, or the rough early ones would use it all.
        self._rival_work = 0.0
        #: The rows given for the graph that was searched last, and the run's best and the trust
        #: before them.
        self._offered: np.ndarray | None = None
        self._best_before: Population | None = None
        self._trust_before = 0.0
        #: The graphs in a row whose rows gained nothing.
        self._misses = 0
        #: Whether the rows of a highly trusted graph have ever gained, and how often they did not.
        self._has_paid, self._sure_misses = False, 0

    def consider(self, graph: FactorGraph, trust: float, is_final: bool) -> None:
        """Search this graph from now on. One that `is_final` is not expected to improve."""
        if self._graph is None or not np.array_equal(graph.log_tables, self._graph.log_tables):
            self._effort, self._idle, self._rival_work = _FIRST_EFFORT, -1, 0.0
        self._graph, self._trust, self._is_final = graph, trust, is_final

    @property
    def is_sure(self) -> bool:
        """Whether the graph is trusted so far that its best rows should be tried at once."""
        return self._trust >= _HIGH_TRUST

    @property
    def best(self) -> np.ndarray | None:
        """The best row of the last search, tried or not."""
        return self._best

    @property
    def is_misled(self) -> bool:
        """Whether the graphs predict common rows well, and yet never say where the best are."""
        return not self._has_paid and self._sure_misses >= _MISLEADING_GRAPHS

    def favourites(self, context: Context) -> np.ndarray:
        """New rows that the graph likes, the best first; none if a search is not worth its work."""
        graph, found = self._graph, context.pending[:0]
        if graph is None or self._trust < _LEAST_TRUST or not graph.n_factors:
            return found
        if self._idle < 0 and not self._take_up(context):
            return found
        while self._idle < 0 or self._is_worth_more(context):
            found = _untried(self._search(graph, context), context)
            if self._idle == 0 and len(found):
                break
        return self._offer(found)

    def _take_up(self, context: Context) -> bool:
        """Whether to search a new graph, given what came of the last ones."""
        has_improved = 1 - self._trust < (1 - self._trust_before) / 3
        has_gained = self._has_gained(context)
        self._has_paid |= has_gained and self._trust_before >= _HIGH_TRUST
        misses = 0 if has_improved or has_gained else self._misses + 1
        wait = 0 if self._is_final or self._has_paid else _WAIT_PER_MISS * misses
        if context.nfev < (1 + wait) * self._searched_at:
            return False
        self._sure_misses += self._trust_before >= _HIGH_TRUST and not has_gained
        self._misses, self._offered = misses, context.pending[:0]
        self._best_before, self._trust_before = context.best, self._trust
        return True

    def _has_gained(self, context: Context) -> bool:
        if self._offered is None or self._best_before is None:
            return True
        journal, before = context.journal, self._best_before
        numbers = journal.find(self._offered)
        cost, violation = (
            column[numbers[numbers >= 0]] for column in (journal.cost, journal.violation)
        )
        return bool(is_better(cost, violation, before.cost, before.violation).any())

    def _offer(self, rows: np.ndarray) -> np.ndarray:
        if self._offered is not None and len(rows):
            self._offered = np.vstack((self._offered, rows))
        return rows

    def _is_worth_more(self, context: Context) -> bool:
        allowed = _FIRST_WORK * _scale(context) ** 2 + _WORK_PER_EVALUATION * context.nfev
        if not self.is_sure or self._is_proven or self._work >= self._allowance * allowed:
            return False
        is_exact = self._trust >= (_EXACT_FINAL_TRUST if self._is_final else _EXACT_TRUST)
        if not is_exact:  # its optimum is only near the true one
            is_hopeful = self._idle < 1 and (self._is_final or not self._misses)
        else:
            patience = _IDLE_SEARCHES if self._is_final else 1
            is_hopeful = self._idle < patience or context.nfev > 1.1 * self._searched_at
        return is_hopeful and not context.out_of_time()

    def _search(self, graph: FactorGraph, context: Context) -> np.ndarray:
        """One search, twice as long as the one before."""
        from edaforge.inference.optima import search_model

        start, relax = self._best, self._trust >= _FAIR_TRUST
        found = search_model(graph, start, self._effort, context.rng, context.backend, relax=relax)
        record = -np.inf if start is None or self._idle < 0 else graph.log_value(start)
        has_gained = graph.log_value(found.rows[0]) > record + 1e-6
        self._best, self._is_proven = found.rows[0], found.is_proven
        self._idle = 0 if has_gained else self._idle + 1
        self._work += found.work
        self._effort = min(2 * self._effort, _MOST_EFFORT * _scale(context))
        self._searched_at = context.nfev
        return found.rows

    def rivals(self, context: Context) -> np.ndarray:
        """New optima of shaken copies of the graph, for when its own has been tried."""
        graph, rows = self._graph, context.pending[:0]
        is_hopeful = self.is_sure and (self._is_final or self._has_paid or not self._misses)
        is_hopeful |= self._trust >= _FAIR_TRUST and self._is_final and self._misses < 2
        if graph is None or self._best is None or self._idle < 0 or not is_hopeful:
            return rows
        from edaforge.inference.optima import rivals

        # A small graph has few rivals, and is fitted again every few rows.
        size = min(np.log2(graph.cardinalities).sum() / _SMALL_BITS, 1)
        allowed = size**3 * _FIRST_RIVAL_WORK + size * _WORK_PER_EVALUATION * context.nfev
        allowed *= _PAID_RIVALS if self._has_paid else 1
        for _ in range(_RIVAL_ROUNDS):
            if self._rival_work > self._allowance * allowed or context.out_of_time():
                break
            found = rivals(graph, self._best, context.rng)
            self._rival_work += found.work
            if not len(new := _untried(found.rows, context)):
                break
            rows = np.vstack((rows, new))
        return self._offer(rows)


def _untried(rows: np.ndarray, context: Context) -> np.ndarray:
    """Those that are neither in the journal nor pending."""
    keys = context.journal.keys_of(rows)
    is_pending = np.isin(keys, context.journal.keys_of(context.pending))
    return rows[(context.journal.find_keys(keys) < 0) & ~is_pending]


def _scale(context: Context) -> float:
    return max(context.space.n / _USUAL_SIZE, 1)
