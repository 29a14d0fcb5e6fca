"""From the dependences of pairs to a graph that stays small and meaningful on converged data."""

import numpy as np

from edaforge.models.arrays import offsets_of
from edaforge.models.dag import Dag
from edaforge.models.dependence.summaries import Summary
from edaforge.models.known_arcs import KnownArcs

_COPY = 1 - 1e-9
_NO_WEIGHT = 1e-12  # rounding error


def heaviest_tree(weights: np.ndarray) -> np.ndarray:
    """Each variable's parent in a spanning tree of greatest weight, by Prim's algorithm from 0."""
    n = len(weights)
    parents, best, outside = np.zeros(n, np.int64), np.full(n, -np.inf), np.ones(n, bool)
    last = 0
    for _ in range(n - 1):
        outside[last], best[last] = False, -np.inf
        closer = outside & (weights[last] > best)
        parents[closer] = last
        np.copyto(best, weights[last], where=closer)
        last = int(best.argmax())
    return parents


def forest(parents: np.ndarray, weights: np.ndarray) -> Dag:
    """One parent for each variable, without the arcs of no weight. A root is its own parent."""
    linked = weights[parents, np.arange(len(parents))] > _NO_WEIGHT
    return Dag.from_offsets(offsets_of(linked), parents[linked])


def copy_arcs(dependence: np.ndarray) -> np.ndarray:
    """An arc to each column that copies an earlier one, from the first such.

    `dependence` is 1 for copies; only the part below its diagonal is read. Given one copy, another
    is independent of everything, so tests that saw both would cut both off.
    """
    alike = (dependence >= _COPY) & np.tri(len(dependence), k=-1, dtype=bool)
    copies = np.flatnonzero(alike.any(axis=1))
    return np.column_stack((alike[copies].argmax(axis=1), copies))


def affordable_dag(arcs: np.ndarray, summary: Summary, known: KnownArcs | None = None) -> Dag:
    """The graph of `arcs`, strongest first, without the parents that the rows cannot support."""
    if known is not None:
        arcs = known.imposed_on(arcs)
    order = by_variable(arcs[:, 1])
    parents, children = arcs[order].T
    costs, budgets = summary.parent_costs()
    offsets = offsets_of(np.bincount(children, minlength=summary.n))
    spent = np.append(0.0, costs[parents].cumsum())
    kept = spent[1:] - spent[offsets[children]] <= budgets[children]
    if known is not None:
        kept |= order < len(known.required)
    return Dag.from_offsets(offsets_of(kept)[offsets], parents[kept])


def by_variable(variables: np.ndarray) -> np.ndarray:
    """A stable sorting order. NumPy sorts 16-bit keys, which a summary's fit, in linear time."""
    return variables.astype(np.uint16).argsort(kind="stable")
