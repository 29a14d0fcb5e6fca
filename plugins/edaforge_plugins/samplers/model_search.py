"""The sampler `model-search`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.inference import find_map

_FINAL_TRUST = 0.99
_LONE_EFFORT = 0.3


class ModelSearch(ef.Sampler):
    """Proposes the best rows of a factor graph, and then random rows for a learner to learn from.

    Once a fitness model's optimum has been tried, those of shaken copies of it follow.
    """

    domains = ("discrete",)
    models = (ef.FactorGraph.family,)
    follows_model = False
    companions = ("fitness-network",)
    remembers = ("_finder",)

    @dataclass(frozen=True)
    class Options:
        effort: float = ef.option(1.0, "Scales the limit on the work of searching.", above=0)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._finder = ef.OptimumFinder(self.options.effort)

    def draw(
        self, model: Any, count: int, rng: np.random.Generator, context: ef.Context
    ) -> np.ndarray:
        trust = model.trust if isinstance(model, ef.FitnessNetwork) else 1.0
        if len(context.journal):
            own = replace(context, rng=rng)
            self._finder.consider(model, trust, is_final=trust >= _FINAL_TRUST)
            rows = self._finder.favourites(own)
            rows = rows if len(rows) else self._finder.rivals(own)
        else:  # outside a run, no call may depend on the one before
            best = find_map(model, effort=_LONE_EFFORT * self.options.effort, rng=rng).assignment
            rows = np.array([best], model.space.dtype)
        return np.vstack((rows, model.space.sample(count, rng)))[:count]
