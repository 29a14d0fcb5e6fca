"""The learner `guided`: a Bayesian network and a fitness model, each learned in its own turn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

import edaforge as ef
from edaforge.models.dag import Dag
from edaforge_plugins.learners.fitness.basis import can_model
from edaforge_plugins.learners.fitness.learner import FitnessLearner
from edaforge_plugins.learners.fitness.model import FitnessNetwork
from edaforge_plugins.restarts.turns import MIX, MODEL, WALK

_SHOWN_TRUST = 0.5


class GuidedNetwork(ef.BayesianNetwork):
    """A Bayesian network that carries a fitness model, which is None until it has been fitted.

    Its graph is that of the model that knows more: the undirected graph of `fitness` if that is
    trusted or the network has no arcs, and else the network's. Its probabilities are the network's.
    """

    fitness: FitnessNetwork | None = None

    @classmethod
    def of(cls, network: ef.BayesianNetwork, fitness: FitnessNetwork | None) -> Self:
        model = cls.__new__(cls)
        vars(model).update(vars(network), fitness=fitness)
        return model

    @property
    def directed(self) -> bool:  # type: ignore[override]
        fitness = self.fitness
        return fitness is None or (fitness.trust < _SHOWN_TRUST and len(self.parent_indices) > 0)

    def edges(self) -> np.ndarray:
        return super().edges() if self.fitness is None or self.directed else self.fitness.edges()

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"fitness": self.fitness and self.fitness.get_state()}

    @classmethod
    def from_state(cls, space: Any, state: Mapping[str, Any]) -> Self:
        fitness = state["fitness"] and FitnessNetwork.from_state(space, state["fitness"])
        return super().from_state(space, {**state, "fitness": fitness})

    def __repr__(self) -> str:
        return f"{super().__repr__()} with {self.fitness!r}"


def fitness_of(model: ef.Model | None) -> FitnessNetwork | None:
    """The fitness model that this model is or carries, if any."""
    if isinstance(model, GuidedNetwork):
        return model.fitness
    return model if isinstance(model, FitnessNetwork) else None


class Guided(ef.Learner):
    """Runs `fitness-network` or a learner of Bayesian networks, as `context.turn` asks.

    Without a restart plugin that takes turns, it runs both in every generation.
    """

    domains = ("discrete",)
    takes_score = True
    companions = ("by-turn",)

    @dataclass(frozen=True)
    class Options:
        network: str = ef.option("bic", "The learner of the Bayesian network.")

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._fitness = FitnessLearner()
        self._network = ef.plugin(self.options.network)
        self.takes_score = getattr(self._network, "takes_score", False)  # type: ignore[misc]

    def model_family(self, space: ef.Space) -> str:
        learner, family = self._network, GuidedNetwork.family
        is_learner = isinstance(learner, ef.Learner) and learner.works_on(space.domain)
        if not is_learner or learner.model_family(space) != family:
            raise ef.PluginError(
                f"'{learner.name}' does not learn Bayesian networks, as 'bic' does."
            )
        return family

    def fit(self, data: np.ndarray, space: Any, context: ef.Context) -> ef.Model:
        network, fitness, turn = context.model, fitness_of(context.model), context.turn
        if turn not in (MODEL, WALK, MIX):
            network = self._network.fit(data, space, context)
        elif not isinstance(network, ef.BayesianNetwork):
            uniform = np.repeat(1 / space.states, space.states)
            network = ef.BayesianNetwork.from_arrays(space, Dag.empty(space.n), uniform)
        if turn in (MODEL, "") and len(context.journal) and can_model(space):
            fitness = self._fitness.fit(data, space, context)
        return GuidedNetwork.of(network, fitness)

    def get_state(self) -> dict[str, Any]:
        return {"fitness": self._fitness.get_state(), "network": self._network.get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._fitness.set_state(state["fitness"])
        if state["network"]:
            self._network.set_state(state["network"])
