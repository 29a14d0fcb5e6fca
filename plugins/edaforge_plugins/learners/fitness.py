"""The learner `fitness-network`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef


class FitnessLearner(ef.Learner):
    """Models the cost itself as a sparse Markov network, with the fitted model `sparse-terms`.

    It reads `context.journal` or, if that is empty, `context.selected`, and not the selected rows
    alone: it needs their costs.
    """

    domains = ("discrete",)
    companions = ("model-search",)

    @dataclass(frozen=True)
    class Options:
        growth: float = ef.option(
            1.08, "Fit again when the evidence has grown by this factor.", minimum=1
        )
        effort: float = ef.option(1.0, "Scales the limit on the work of fitting.", above=0)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [ef.plugin("sparse-terms", **vars(self.options))]

    def model_family(self, space: ef.Space) -> str:
        return ef.FitnessNetwork.family

    def check_space(self, space: ef.Space) -> None:
        self.parts[0].check_space(space)

    def fit(self, data: np.ndarray, space: Any, context: ef.Context) -> ef.FitnessNetwork:
        fitted, evaluated = self.parts[0], context.journal.since(0) or context.selected
        if evaluated is None:
            raise ef.InputError(
                f"Learner '{self.name}' needs costs: pass a context whose `selected` has them."
            )
        fitted.fit_ranking(evaluated, context)
        return ef.FitnessNetwork.of(fitted.terms().tables, fitted.trust)
