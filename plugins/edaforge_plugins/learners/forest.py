"""The learner `forest`."""

from dataclasses import dataclass

import numpy as np

import edaforge as ef
from edaforge.models.counting import SmoothingOptions
from edaforge.models.dag import check_pairs_fit
from edaforge.models.dependence.forests import heaviest_forest
from edaforge.models.dependence.summaries import DiscreteSummary
from edaforge.models.known_arcs import ArcOptions


class Forest(ef.Learner):
    """The forest of the most dependent pairs, among those that fail Pearson's χ² test.

    For bits at the level 0.05, those are the pairs with χ² above 3.84. From Pelikan and
    Mühlenbein, "The Bivariate Marginal Distribution Algorithm".
    """

    domains = ("discrete",)

    @dataclass(frozen=True)
    class Options(SmoothingOptions, ArcOptions):
        alpha: float = ef.option(0.05, "The level of each test.", above=0, below=1)

    options: Options

    def check_space(self, space: ef.Space) -> None:
        check_pairs_fit(space.n)
        self.options.known_arcs(space, max_parents=1)

    def fit(self, data: np.ndarray, space: ef.Categorical, context: ef.Context) -> ef.Model:
        summary = DiscreteSummary(data, space, context.backend)
        lower = summary.dependence(self.options.alpha, context.backend)
        dag = heaviest_forest(lower + lower.T, self.options.known_arcs(space, max_parents=1))
        return summary.network(data, space, dag, context.backend, self.options.smoothing)
