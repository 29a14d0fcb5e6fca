"""The learner `tree`."""

from dataclasses import dataclass

import numpy as np

import edaforge as ef
from edaforge.models.dependence.arcs import forest, heaviest_tree
from edaforge.models.dependence.summaries import summarise
from edaforge.models.known_arcs import ArcOptions, KnownArcs


class Tree(ef.Learner):
    """The spanning tree of greatest mutual information, which is the most likely tree.

    Prim's algorithm grows it from variable 0. (Chow and Liu, "Approximating discrete probability
    distributions with dependence trees".)
    """

    @dataclass(frozen=True)
    class Options(ArcOptions):
        pass

    def fit(self, data: np.ndarray, space: ef.Space, context: ef.Context) -> ef.Model:
        known = self.options.known_arcs(space, max_parents=1)
        summary = summarise(data, space, context.backend)
        information = summary.information(context.backend)
        if known is None:
            dag = forest(heaviest_tree(information), information)
        else:
            weights = _permitted(information, known)
            dag = forest(_heaviest_branching(weights), weights)
        return summary.network(data, space, dag, context.backend)


def _permitted(information: np.ndarray, known: KnownArcs) -> np.ndarray:
    """Weights under which the heaviest branching has every required arc and no forbidden one."""
    weights = np.where(known.forbidden, -np.inf, information)
    weights[*known.required.T] = 1 + information.max(axis=0).sum()
    np.fill_diagonal(weights, 0)
    return weights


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
