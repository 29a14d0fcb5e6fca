"""The k most probable configurations, by splitting the space on max-marginals.

This is the best max-marginal first method of Yanover and Weiss, "Finding the M most probable
configurations using loopy belief propagation". Each cell of a partition holds one configuration
already found. Its runner-up has the cell's largest max-marginal among the states that this
configuration does not use, so two inferences give the next configuration.
"""

from __future__ import annotations

import contextlib
import dataclasses
import heapq
import itertools
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from edaforge.inference.answer import Answer, Configuration
from edaforge.inference.decoding import flip_gains
from edaforge.inference.propagation import infer_within
from edaforge.inference.restriction import ImpossibleError
from edaforge.inference.settings import Settings
from edaforge.models.evidence import allowed_states
from edaforge.models.factor_graph import FactorGraph, as_factor_graph
from edaforge.models.wiring import Flags
from edaforge.parallel.backend import Backend
from edaforge.support.errors import InputError

MAX_K = 100_000


def most_probable(
    graph: Any,
    k: int,
    *,
    evidence: Mapping[int, int] | None = None,
    rng: Any = 0,
    backend: Backend | None = None,
    **settings: Any,
) -> list[Configuration]:
    """Up to `k` distinct configurations of positive probability, the most probable first.

    They are the true k best on trees, and wherever elimination is cheap; `optimal` says so.
    Further keywords are the fields of `Settings`, with `exact=True` as the default.
    """
    if not isinstance(k, Integral) or not 1 <= k <= MAX_K:
        raise InputError(f"k must be a whole number from 1 to {MAX_K:,}, not {k!r}.")
    graph = as_factor_graph(graph)
    checked = Settings.checked(**{"exact": True, **settings, "algorithm": "max-product"})
    cells = _Cells(graph, checked, rng, backend or Backend())
    allowed = allowed_states(graph, evidence)
    cells.open(allowed.copy())
    if not cells.found:
        raise InputError("No assignment of positive probability was found. Raise the effort.")
    if not cells.exact:
        cells.settings = dataclasses.replace(checked, exact=False)
    while len(cells.found) < k and cells.queue:
        cells.split(last=len(cells.found) == k - 1)
    found = cells.found
    if not cells.exact and checked.full_effort > 0:
        found = _with_neighbours(graph, allowed, found, k)
    ranked = heapq.nlargest(k, found, key=lambda configuration: configuration.log_value)
    return [configuration._replace(optimal=cells.exact) for configuration in ranked]


def _with_neighbours(
    graph: FactorGraph, allowed: Flags, found: list[Configuration], k: int
) -> list[Configuration]:
    """Add what k steps of a best-first walk reach, changing one variable at a time.

    Loopy max-marginals tie or mislead, and so can miss a runner-up that is right next door.
    """
    starts, gains = graph.wiring.state_offsets, np.empty(len(allowed))
    known = {each.assignment.tobytes(): each for each in found}
    worst = min(each.log_value for each in found) if len(found) == k else -np.inf
    # An entry is the negated value, an assignment, and a state to put in it.
    queue = [(-each.log_value, each.assignment.tobytes(), each.assignment[0]) for each in found]
    heapq.heapify(queue)
    visited: set[bytes] = set()
    while queue and len(visited) < k:
        _, origin, state = heapq.heappop(queue)
        variable = np.searchsorted(starts, state, "right") - 1
        states = np.frombuffer(origin, np.int64).copy()
        states[variable] = state - starts[variable]
        if (key := states.tobytes()) in visited:
            continue
        visited.add(key)
        value = known.setdefault(
            key, Configuration(states, graph.log_value(states), False)
        ).log_value
        flip_gains(graph.wiring, states, gains)
        gains[starts[:-1] + states] = gains[~allowed] = -np.inf
        for state in np.argsort(-gains, kind="stable")[:k]:
            if value + gains[state] > worst:
                heapq.heappush(queue, (-value - gains[state], key, state))
    return list(known.values())


class _Cells:
    """The configurations found, and a queue of their cells by the value of the runner-up."""

    def __init__(self, graph: FactorGraph, settings: Settings, rng: Any, backend: Backend) -> None:
        self.graph, self.settings, self.rng, self.backend = graph, settings, rng, backend
        self.found: list[Configuration] = []
        self.queue: list[tuple[float, int, int, Flags, Configuration]] = []
        self.tickets = itertools.count()
        self.exact = True

    def open(self, allowed: Flags) -> None:
        """Find the best configuration of a new cell."""
        answer = self._infer(allowed, improve=True)
        if answer.assignment is not None:
            self.found.append(Configuration(answer.assignment, answer.log_value, answer.optimal))
            self._enqueue(allowed, self.found[-1], answer)

    def split(self, last: bool) -> None:
        """Split the most promising cell on the state that its runner-up has."""
        _, _, state, allowed, holder = heapq.heappop(self.queue)
        starts = self.graph.wiring.state_offsets
        variable = np.searchsorted(starts, state, "right") - 1
        inside, count = allowed.copy(), len(self.found)
        inside[starts[variable] : starts[variable + 1]] = False
        inside[state], allowed[state] = True, False
        with contextlib.suppress(ImpossibleError):  # approximate max-marginals can point to nothing
            self.open(inside)
        if not last or len(self.found) == count:
            self._enqueue(allowed, holder, self._infer(allowed, improve=False))

    def _infer(self, allowed: Flags, improve: bool) -> Answer:
        answer = infer_within(
            self.graph, allowed, self.settings, self.rng, self.backend, improve=improve
        )
        self.exact &= answer.exact
        return answer

    def _enqueue(self, allowed: Flags, holder: Configuration, answer: Answer) -> None:
        others = answer.log_beliefs.copy()
        others[self.graph.wiring.state_offsets[:-1] + holder.assignment] = -np.inf
        state = int(others.argmax())
        if others[state] > -np.inf:
            value = holder.log_value + others[state]
            heapq.heappush(self.queue, (-value, next(self.tickets), state, allowed, holder))
