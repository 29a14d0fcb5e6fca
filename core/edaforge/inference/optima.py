"""Good and varied assignments of a fitted factor graph, which is only near the truth."""

from typing import NamedTuple

import numpy as np

from edaforge.inference.search import find_map
from edaforge.models.factor_graph import FactorGraph
from edaforge.parallel.backend import Backend

_CHAINS = 8
_DENSE = 8  # factors for each variable
# Work is counted in visits to a variable of a factor, which take a few nanoseconds each.
_WORK_PER_EFFORT = 2e8
_LEAST_GAP = 3  # from the median strong factor to the median weak one
_QUICK_EFFORT, _QUICK_WORK = 0.005, 2e6
_RELAXATIONS, _MOST_RELAXED_WORK = 12, 5e7
_SHAKES = 0.012, 0.05  # the least and most noise on an entry, over the range of its table


class Optima(NamedTuple):
    """Good rows with the best first, whether that one is the model's optimum, and the work done."""

    rows: np.ndarray
    is_proven: bool
    work: float


def search_model(
    model: FactorGraph,
    start: np.ndarray | None,
    effort: float,
    rng: np.random.Generator,
    backend: Backend,
    *,
    relax: bool,
) -> Optima:
    """The engine's MAP search, with help where the graph is dense. No worse than `start`."""
    rows, work = [] if start is None else [start], effort * _WORK_PER_EFFORT
    size = len(model.scopes) + model.n_variables
    if model.n_factors > _DENSE * model.n_variables:  # too wide for the engine's exact moves
        rows += list(_annealed(model, int(work / (_CHAINS * size)) + 1, rng, backend))
        start, work = rows[int(model.log_value(np.array(rows)).argmax())], 2 * work
    found = find_map(model, effort=effort, rng=rng, start=start)
    rows.insert(0, found.assignment)
    relaxed_work = int(model.cardinalities.sum()) * size
    can_relax = not (found.optimal or model.has_zeros) and relaxed_work < _MOST_RELAXED_WORK
    if relax and can_relax and (strong := _strong_factors(model)) is not None:
        relaxed = _relaxed_optima(model, strong, found.assignment, rng)
        best = relaxed[model.log_value(relaxed).argmax()]
        rows += [find_map(model, effort=_QUICK_EFFORT, rng=rng, start=best).assignment, *relaxed]
        work += _RELAXATIONS * (relaxed_work / 4 + _QUICK_WORK)
    stacked = np.array(rows, model.space.dtype)
    order = np.argsort(-model.log_value(stacked), kind="stable")[:_CHAINS]
    return Optima(stacked[order], found.optimal, work + _QUICK_WORK)


def _annealed(
    model: FactorGraph, sweeps: int, rng: np.random.Generator, backend: Backend
) -> np.ndarray:
    from edaforge.terms import FlipSearch, Terms

    flips = FlipSearch(Terms.from_factor_graph(model))
    return flips.anneal(model.space.sample(_CHAINS, rng), rng, backend, sweeps=sweeps).x


def rivals(model: FactorGraph, best: np.ndarray, rng: np.random.Generator) -> Optima:
    """The optima of some slightly shaken copies of the model, each searched from `best`.

    The true optimum is often one of these, where noise or a dense term has blurred the model.
    """
    scales = _strengths(model).repeat(np.diff(model.table_offsets))
    structure, rows, work = (model.cardinalities, model.scope_offsets, model.scopes), [], 0.0
    for shake in np.geomspace(*_SHAKES, _CHAINS):
        tables = model.log_tables + shake * scales * rng.normal(size=len(scales))
        shaken = FactorGraph.from_arrays(*structure, tables, log=True)
        found = find_map(shaken, effort=_QUICK_EFFORT, rng=rng, start=best)
        rows.append(found.assignment)
        work += _QUICK_WORK / (5 if found.optimal else 1) + 10 * len(scales)
    return Optima(np.array(rows, best.dtype), False, work)


def _strengths(model: FactorGraph) -> np.ndarray:
    """The range of each table's finite entries."""
    tables, starts = model.log_tables, model.table_offsets[:-1]
    finite = np.where(np.isfinite(tables), tables, np.nan)
    return np.nan_to_num(np.fmax.reduceat(finite, starts) - np.fmin.reduceat(finite, starts))


def _strong_factors(model: FactorGraph) -> np.ndarray | None:
    """Marks as many of the strongest joint factors as can be solved exactly, if they stand out."""
    strengths = _strengths(model)
    joint = np.flatnonzero(np.diff(model.scope_offsets) > 1)
    joint = joint[np.argsort(-strengths[joint], kind="stable")]
    count = min(2 * model.n_variables, len(joint))
    while (count := int(0.8 * count)) > model.n_variables // 16:
        kept, dropped = strengths[joint[count // 2]], strengths[joint[(count + len(joint)) // 2]]
        strong = np.isin(np.arange(model.n_factors), joint[:count])
        if kept > _LEAST_GAP * dropped and find_map(_part(model, strong), effort=1e-4).optimal:
            return strong
    return None


def _relaxed_optima(
    model: FactorGraph, strong: np.ndarray, row: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Optima of the strong factors, with the others replaced by fields on single variables.

    A few dense terms link every variable, which defeats elimination and crossover. The fields are
    the weak factors' mean effect at the rows so far, as in the method of Frank and Wolfe.
    """
    core, weak, states = _part(model, strong), _part(model, ~strong), model.cardinalities
    variables = np.arange(len(states)).repeat(states)
    values = np.arange(len(variables)) - (states.cumsum() - states).repeat(states)
    scope_offsets = np.append(core.scope_offsets, len(core.scopes) + 1 + np.arange(len(states)))
    scopes = np.append(core.scopes, np.arange(len(states)))
    fields, rows = np.zeros(len(variables)), []
    for step in range(_RELAXATIONS):
        neighbours = row[None].repeat(len(variables), axis=0)
        neighbours[np.arange(len(variables)), variables] = values
        fields += 2 / (step + 2) * (weak.log_value(neighbours) - weak.log_value(row) - fields)
        tables = np.append(core.log_tables, fields)
        graph = FactorGraph.from_arrays(states, scope_offsets, scopes, tables, log=True)
        row = find_map(graph, effort=_QUICK_EFFORT, rng=rng, start=row).assignment
        rows.append(row)
    return np.array(rows)


def _part(model: FactorGraph, chosen: np.ndarray) -> FactorGraph:
    arities, sizes = np.diff(model.scope_offsets), np.diff(model.table_offsets)
    scopes, tables = model.scopes[chosen.repeat(arities)], model.log_tables[chosen.repeat(sizes)]
    offsets = np.append(0, arities[chosen].cumsum())
    return FactorGraph.from_arrays(model.cardinalities, offsets, scopes, tables, log=True)
