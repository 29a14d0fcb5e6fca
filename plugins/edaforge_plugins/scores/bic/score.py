"""The Bayesian information criterion."""

import functools
import math
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.models.counting import x_log_x
from edaforge.models.scoring.counts import count_scorer, family_table, fixed_point
from edaforge.models.scoring.counts_kernels import UNIT, Formula
from edaforge.score import Scorer


class BicScore(ef.Score):
    """The maximised log likelihood, less log(N) / 2 for each free parameter, in nats.

    Discrete: sum_jk N_jk log(N_jk / N_j) - q (r - 1) log(N) / 2, for r states and q joint states
    of the parents. Gaussian: -N / 2 (log(2 pi v) + 1) - (k + 2) log(N) / 2, for k parents and the
    mean squared residual v of least squares. See "Parallel Estimation of Distribution Algorithms:
    New Approaches".

    On a mixed space a number has one Gaussian term for each joint state of its parents that are
    categories, and N in a variable's term counts the rows to which it applies.
    """

    domains = ("discrete", "real", "mixed")

    def local(self, data: np.ndarray, space: Any, child: int, parents: tuple[int, ...]) -> float:
        if space.domain == "real":
            from edaforge_plugins.scores.bic.gaussian import gaussian_bic

            return gaussian_bic(data, child, parents)
        if space.domain == "mixed":
            from edaforge_plugins.scores.bic.mixed import mixed_bic

            return mixed_bic(self, data, space, np.array([*parents, child]))
        table = family_table(data, space, child, parents)
        likelihood = x_log_x(table[table > 1]).sum() - x_log_x(table.sum(axis=1)).sum()
        return float(likelihood - (table.size - len(table)) * math.log(len(data)) / 2)

    @ef.on_packed_rows
    def scorer(self, data: Any, space: Any, backend: ef.Backend) -> Scorer:
        if type(self).local is not BicScore.local:  # a subclass with a formula of its own
            return super().scorer(np.asarray(data), space, backend)
        if space.domain == "real":
            from edaforge_plugins.scores.bic.gaussian import GaussianScorer

            return GaussianScorer(data, backend)
        if space.domain == "mixed":
            from edaforge_plugins.scores.bic.mixed import MixedScorer

            return MixedScorer(data, space, functools.partial(self.scorer, backend=backend))
        formula = _formula(len(data), int(space.states.max()))
        return count_scorer(data, space, formula, backend)


@functools.lru_cache(maxsize=2)
def _formula(rows: int, most_states: int) -> Formula:
    terms = fixed_point(x_log_x(np.arange(rows + 1)))[None]
    row_of = np.zeros(most_states + 1, np.int32)
    return Formula(terms, row_of, False, round(UNIT * math.log(rows) / 2), np.empty(0))
