"""MAP search: exact elimination where that is cheap, and otherwise exact moves on large blocks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edaforge.inference import blocks
from edaforge.inference.answer import Configuration
from edaforge.inference.constraints import FOUND, IMPOSSIBLE, find_possible
from edaforge.inference.elimination import cheap_order, solve
from edaforge.inference.restriction import ImpossibleError, Restricted, restrict
from edaforge.inference.settings import Settings
from edaforge.models.evidence import allowed_states
from edaforge.models.factor_graph import FactorGraph, as_factor_graph
from edaforge.models.potentials import log_values
from edaforge.models.wiring import Floats, Ints
from edaforge.support.errors import InputError

# At an effort of 1.
_EXACT_ENTRIES = 2e7
_BACKTRACKING_WORK = 2e8
_SEARCH_WORK = 2e8
_WORK_PER_VARIABLE = 1200  # about one move on a sparse graph, so that a huge one gets that much


def find_map(
    graph: Any,
    *,
    evidence: Mapping[int, int] | None = None,
    effort: float = 1.0,
    rng: Any = 0,
    start: ArrayLike | None = None,
) -> Configuration:
    """A most probable assignment, by search alone. It is no worse than `start`, if that is given.

    `optimal` is true if elimination proved it. Time grows in proportion to `effort`.
    """
    graph, effort = as_factor_graph(graph), Settings.checked(effort=effort).full_effort
    if start is not None:
        if np.ndim(graph.log_value(start)):
            raise InputError("start must be a single assignment.")
        start = np.asarray(start, np.int64)
    found = maximise(restrict(graph, allowed_states(graph, evidence)), effort, rng, start)
    if found is None:
        raise InputError("No assignment of positive probability was found. Raise the effort.")
    return found


def maximise(
    restricted: Restricted, effort: float, rng: Any, start: Ints | None, *, eliminate: bool = True
) -> Configuration | None:
    """The best assignment found, or None if all that were found have probability zero."""
    graph = restricted.graph
    order = cheap_order(graph, _EXACT_ENTRIES * max(effort, 0.05)) if eliminate else None
    if order:
        states = solve(graph, order, maximise=True, marginals=False).assignment
    else:
        generator = generator_for(rng)
        budget = effort * _full_work(graph)
        first = (
            generator.integers(graph.cardinalities)
            if start is None
            else restricted.own_states(start)
        )
        possible = make_possible(graph, first, np.zeros(graph.wiring.state_offsets[-1]), effort)
        states = blocks.search(graph, first if possible is None else possible, budget, generator)
    assignment = restricted.original_states(states)
    value = restricted.original.log_value(assignment)
    return Configuration(assignment, value, bool(order)) if value > -np.inf else None


def effort_for(graph: FactorGraph, work: float) -> float:
    """The effort, up to 1, at which the search does this much work; 0 if no move fits in it."""
    if work < _WORK_PER_VARIABLE * graph.n_variables + len(graph.log_tables):
        return 0.0
    return min(work / _full_work(graph), 1.0)


def _full_work(graph: FactorGraph) -> float:
    return max(_SEARCH_WORK, _WORK_PER_VARIABLE * graph.n_variables)


def generator_for(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a generator or a seed of 0 or more, not {rng!r}.") from None


def make_possible(
    graph: FactorGraph, states: Ints, log_beliefs: Floats, effort: float
) -> Ints | None:
    """`states` if its probability is positive, else a like assignment whose is, else None."""
    wiring = graph.wiring
    if not graph.has_zeros or log_values(wiring, states[None])[0] > -np.inf:
        return states
    preference = log_beliefs.copy()
    preference[wiring.state_offsets[:-1] + states] = np.inf
    budget = int(max(effort, 1) * (_BACKTRACKING_WORK + 50 * len(graph.log_tables)))
    outcome, found = find_possible(wiring, graph.traversal.variables, preference, budget)
    if outcome == IMPOSSIBLE:
        raise ImpossibleError
    return found if outcome == FOUND else None
