"""Score-and-search learners: one greedy search, under a choice of scores."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import edaforge as ef
from edaforge.models.covariance import moments, most_parents
from edaforge.models.dag import check_pairs_fit
from edaforge.models.known_arcs import ArcOptions
from edaforge_plugins.learners.greedy.search import greedy_search


@dataclass(frozen=True)
class SearchOptions(ArcOptions):
    max_parents: int | None = ef.option(None, "The most parents of one variable.", minimum=0)
    smoothing: float = ef.option(
        0.5,
        "Added to each count of a discrete table, so no state is impossible.",
        above=0,
        maximum=1e9,
    )


class GreedyLearner(ef.Learner):
    """Adds and deletes arcs while a score improves, then fits the parameters."""

    Options: ClassVar[Any] = SearchOptions
    score: ef.Score

    def chosen_score(self, context: ef.Context) -> ef.Score:
        return self.score

    def check_space(self, space: ef.Space) -> None:
        self.options.known_arcs(space, self.options.max_parents)

    @ef.on_packed_rows
    def fit(self, data: Any, space: Any, context: ef.Context) -> ef.Model:
        score, backend = self.chosen_score(context), context.backend
        if not score.works_on(space.domain):
            raise ef.PluginError(f"Score '{score.name}' does not work on {space.domain} variables.")
        check_pairs_fit(space.n)
        known = self.options.known_arcs(space, self.options.max_parents)
        scorer = ef.call_packed(score.scorer, data, space, backend)
        dag = greedy_search(scorer, space.n, self._parent_limit(len(data), space), context, known)
        if space.domain == "real":
            summary = scorer.moments or moments(data, backend)
            return ef.GaussianNetwork.from_moments(space, dag, summary, backend)
        smoothing = self.options.smoothing
        if space.domain == "mixed":
            return ef.MixedNetwork.fit(data, space, dag, smoothing=smoothing)
        return ef.BayesianNetwork.fit(
            data, space, dag, smoothing=smoothing, backend=backend, columns=scorer.columns
        )

    def _parent_limit(self, rows: int, space: Any) -> int:
        n, given = space.n, self.options.max_parents
        limit = n if given is None else min(given, n)
        if space.domain == "discrete":
            return limit
        if given is None and 1 < rows <= n:
            # The best of n chance correlations explains 2 log(n) / rows of the variance, which
            # is more than BIC charges. Left alone, the search goes on until every fit is exact.
            limit = math.ceil(rows / (2 * math.log(n)))
        return min(limit, most_parents(rows))


class Bic(GreedyLearner):
    """The search of EBNA-BIC and EGNA-BIC. It takes any other score in place of BIC."""

    @dataclass(frozen=True)
    class Options(SearchOptions):
        score: str | ef.Score | None = ef.option(None, "A score plugin to use in place of BIC.")

    domains = ("discrete", "real", "mixed")
    takes_score = True

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        given = self.options.score
        self.score = ef.plugin(given) if isinstance(given, str) else given or ef.plugin("bic-score")
        if not isinstance(self.score, ef.Score):
            raise ef.PluginError(
                f"'{given}' is not a score. Try bic-score, k2-score or bdeu-score."
            )
        self.domains = self.score.domains  # type: ignore[misc, assignment]

    def chosen_score(self, context: ef.Context) -> ef.Score:
        if context.score is not None and self.options.score is not None:
            raise ef.PluginError(
                f"Two scores are named, '{self.score.name}' and '{context.score.name}'. Keep one."
            )
        return context.score or self.score


class K2(GreedyLearner):
    """The greedy search under the K2 score. It needs no order of the variables."""

    domains = ("discrete",)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.score = ef.plugin("k2-score")


class BDeu(GreedyLearner):
    """The greedy search under the BDeu score."""

    @dataclass(frozen=True)
    class Options(SearchOptions):
        sample_size: float = ef.option(
            1.0, "The prior's equivalent sample size.", minimum=1e-9, maximum=1e9
        )

    domains = ("discrete",)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.score = ef.plugin("bdeu-score", sample_size=self.options.sample_size)
