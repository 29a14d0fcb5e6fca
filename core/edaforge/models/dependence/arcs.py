"""What keeps a graph from independence tests small and meaningful on converged populations."""

import numpy as np

from edaforge.models.arrays import offsets_of
from edaforge.models.dag import Dag
from edaforge.models.dependence.summaries import Summary
from edaforge.models.known_arcs import KnownArcs

_COPY = 1 - 1e-9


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
