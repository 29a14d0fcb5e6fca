"""The learner `tree`."""

import numpy as np

import edaforge as ef
from edaforge.models.dependence.forests import heaviest_forest
from edaforge.models.dependence.summaries import summarise
from edaforge.models.known_arcs import ArcOptions


class Tree(ef.Learner):
    """The spanning tree of greatest mutual information, which is the most likely tree.

    Prim's algorithm grows it from variable 0. (Chow and Liu, "Approximating discrete probability
    distributions with dependence trees".)
    """

    Options = ArcOptions

    def check_space(self, space: ef.Space) -> None:
        self.options.known_arcs(space, max_parents=1)

    def fit(self, data: np.ndarray, space: ef.Space, context: ef.Context) -> ef.Model:
        summary = summarise(data, space, context.backend)
        information = summary.information(context.backend)
        dag = heaviest_forest(information, self.options.known_arcs(space, max_parents=1))
        return summary.network(data, space, dag, context.backend)
