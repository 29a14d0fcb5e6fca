"""Networks in which each variable has at most one parent."""

import numpy as np

from edaforge.models.arrays import offsets_of
from edaforge.models.dag import Dag
from edaforge.models.known_arcs import KnownArcs

_NO_WEIGHT = 1e-12  # rounding error


def forest(parents: np.ndarray, weights: np.ndarray) -> Dag:
    """One parent for each variable, without the arcs of no weight. A root is its own parent."""
    linked = weights[parents, np.arange(len(parents))] > _NO_WEIGHT
    return Dag.from_offsets(offsets_of(linked), parents[linked])


def heaviest_forest(weights: np.ndarray, known: KnownArcs | None = None) -> Dag:
    """The forest of greatest weight that keeps to the known arcs. `weights` is symmetric."""
    if known is None:
        return forest(_heaviest_tree(weights), weights)
    permitted = _permitted(weights, known)
    return forest(_heaviest_branching(permitted), permitted)


def _heaviest_tree(weights: np.ndarray) -> np.ndarray:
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


def _permitted(weights: np.ndarray, known: KnownArcs) -> np.ndarray:
    """Weights under which the heaviest branching has every required arc and no forbidden one."""
    permitted = np.where(known.forbidden, -np.inf, weights)
    permitted[*known.required.T] = 1 + weights.max(axis=0).sum()
    np.fill_diagonal(permitted, 0)
    return permitted


def _heaviest_branching(weights: np.ndarray) -> np.ndarray:
    """Each variable's parent, or itself for a root, where directions weigh differently.

    Chu, Liu and Edmonds: each group of variables takes its best incoming arc, and groups whose
    arcs form a cycle merge and choose again. A later choice overrules those that it enters.
    """
    n = len(weights)
    # At [group, source]: what an arc gains over the group's choices so far, and where it ends.
    # Source n stands for no parent.
    gains = np.column_stack((weights.T, np.zeros(n)))
    np.fill_diagonal(gains, -np.inf)
    heads = np.repeat(np.arange(n)[:, None], n + 1, axis=1)
    group_of, source_of = np.arange(n + 1), np.full(n + 1, -1)
    choices, undecided = [], list(range(n))
    while undecided:
        group = undecided.pop()
        source = source_of[group] = gains[group].argmax()
        choices.append((source, heads[group, source], np.flatnonzero(group_of == group)))
        gains[group] -= gains[group, source]
        path = [group]
        while (step := group_of[source_of[path[-1]]]) != group and source_of[step] >= 0:
            path.append(step)
        if step == group:
            best = np.array(path)[gains[path].argmax(axis=0)], np.arange(n + 1)
            gains[group], heads[group] = gains[best], heads[best]
            group_of[np.isin(group_of, path)] = group
            gains[group, group_of == group] = -np.inf
            undecided.append(group)
    parents = np.full(n, -1)
    for source, head, members in reversed(choices):
        if (parents[members] < 0).all():
            parents[head] = head if source == n else source
    return parents
