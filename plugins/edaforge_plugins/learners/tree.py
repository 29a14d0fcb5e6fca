"""The learner `tree`."""

import numpy as np

import edaforge as ef
from edaforge.models.dependence.arcs import forest, heaviest_tree
from edaforge.models.dependence.summaries import summarise


class Tree(ef.Learner):
    """The spanning tree of greatest mutual information, which is the most likely tree.

    Prim's algorithm grows it from variable 0. (Chow and Liu, "Approximating discrete probability
    distributions with dependence trees".)
    """

    def fit(self, data: np.ndarray, space: ef.Space, context: ef.Context) -> ef.Model:
        summary = summarise(data, space, context.backend)
        information = summary.information(context.backend)
        dag = forest(heaviest_tree(information), information)
        return summary.network(data, space, dag, context.backend)
