"""The sampler `by-turn`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.learners.guided import fitness_of
from edaforge_plugins.restarts.turns import MIX, MODEL, NETWORK, TURNS, WALK
from edaforge_plugins.samplers.linkage_mixing import LinkageMixing
from edaforge_plugins.samplers.model_search import ModelSearch
from edaforge_plugins.samplers.pls.sampler import Pls
from edaforge_plugins.samplers.tabu_walk import TabuWalk


class ByTurn(ef.Sampler):
    """Runs `tabu-walk`, `model-search`, `linkage-mixing` or `pls`, as `context.turn` asks.

    Without a restart plugin that takes turns, it adds the fitness model's best rows to `pls`'s.
    """

    domains = ("discrete",)
    models = ("bayesian-network",)
    companions = ("guided",)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._walk, self._search = TabuWalk(), ModelSearch()
        self._mixing, self._pls = LinkageMixing(), Pls()

    def draw(
        self, model: Any, count: int, rng: np.random.Generator, context: ef.Context
    ) -> np.ndarray:
        turn, fitness = context.turn, fitness_of(model)
        if turn == WALK:
            rows = self._walk.step(context.population, count, rng, context)
        elif turn == MIX:
            rows = self._mixing.draw(model, count, rng, context)
        elif turn == MODEL and fitness is not None:
            rows = self._search.draw(fitness, count, rng, context)
        else:
            rows = self._pls.draw(model, count, rng, context)
            if not turn and fitness is not None:
                rows = np.vstack((self._search.favourites(fitness, rng, context), rows))[:count]
            turn = NETWORK
        context.notes["turn"] = TURNS.index(turn)
        if fitness is not None:
            context.notes["trust"] = fitness.trust
        return rows

    def get_state(self) -> dict[str, Any]:
        return {turn: part.get_state() for turn, part in self._stateful().items()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        for turn, part in self._stateful().items():
            part.set_state(state[turn])

    def _stateful(self) -> dict[str, ef.Sampler]:
        return {WALK: self._walk, MODEL: self._search, MIX: self._mixing}
