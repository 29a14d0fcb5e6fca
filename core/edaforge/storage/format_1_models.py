"""The models of version 0.1's `auto`, rebuilt from their stored data. No learner makes them now."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edaforge.models.base import Model
from edaforge.models.bayesian import BayesianNetwork
from edaforge.models.fitness import FitnessNetwork
from edaforge.spaces.base import Real

_MARGIN, _NARROWEST = 0.05, 1e-290


class NetworkWithFitness(BayesianNetwork):
    """A Bayesian network that shows the graph of its `fitness` model, where that knew more."""

    fitness: FitnessNetwork | None
    shown_edges: np.ndarray

    def edges(self) -> np.ndarray:
        return self.shown_edges


class FoldedGaussian(Model):
    """A Gaussian with correlations within groups, folded into the bounds.

    The fold is the identity but within a margin a of each bound, where it is the parabola
    x = low + (g - low + a)² / 4a. It reflects beyond the parabola's vertex.
    """

    family = "folded-gaussian"
    space: Real
    centre: np.ndarray
    scale: np.ndarray
    #: For each size of group: its members, and the roots of their correlations with the inverses.
    blocks: list[list[np.ndarray]]
    shown_edges: np.ndarray

    def edges(self) -> np.ndarray:
        return self.shown_edges

    def groups(self) -> list[list[int]]:
        """The sets of two or more variables whose correlations were learned together."""
        return sorted(group for block in self.blocks for group in self._free()[block[0]].tolist())

    @property
    def mean(self) -> np.ndarray:
        """The row at the centre."""
        low, high, margin = self._box()
        first, span = low - margin, np.maximum(high - low + 2 * margin, margin)
        inside = first + span - np.abs((self.centre - first) % (2 * span) - span)
        values = np.where(
            inside > high - margin, high - (high + margin - inside) ** 2 / (4 * margin), inside
        )
        values = np.where(inside < low + margin, low + (inside - first) ** 2 / (4 * margin), values)
        row = self.space.low.copy()
        row[self._free()] = values.clip(low, high)
        return row

    def log_probability(self, xs: ArrayLike) -> np.ndarray:
        """The log density before folding, which is the rows' own away from the bounds."""
        steps = (self._unfolded(self.space.check(np.atleast_2d(xs))) - self.centre) / self.scale
        volume = np.log(math.sqrt(2 * math.pi) * self.scale).sum()
        for members, root, inverse in self.blocks:
            steps[:, members] = np.einsum("rgi,gij->rgj", steps[:, members], inverse)
            volume += np.linalg.slogdet(root)[1].sum()
        density = -0.5 * np.square(steps).sum(axis=1) - volume
        return density[0] if np.ndim(xs) == 1 else density

    def _free(self) -> np.ndarray:
        varies = self.space.high - self.space.low > _NARROWEST
        return np.flatnonzero(varies) if varies.any() else np.arange(1)

    def _box(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        low, high = self.space.low[self._free()], self.space.high[self._free()]
        return low, high, _MARGIN * np.where(high - low > _NARROWEST, high - low, 1.0)

    def _unfolded(self, rows: np.ndarray) -> np.ndarray:
        """The points that fold to `rows`, on the centre's side of each bound."""
        (low, high, margin), values = self._box(), rows[:, self._free()]
        first, span = low - margin, np.maximum(high - low + 2 * margin, margin)
        below_high = high + margin - 2 * np.sqrt(margin * (high - values))
        points = np.where(values > high - margin, below_high, values)
        points = np.where(
            values < low + margin, first + 2 * np.sqrt(margin * (values - low)), points
        )
        turns = np.floor((self.centre - first) / span)
        return np.where(turns % 2, 2 * first + (turns + 1) * span - points, points + turns * span)


def _network(stored: Mapping[str, Any]) -> Model:
    space, state = stored["space"], stored["state"]
    fitness = state["fitness"] and FitnessNetwork.from_state(space, state["fitness"])
    shown = {"fitness": fitness, "shown_edges": stored["edges"], "directed": stored["directed"]}
    return NetworkWithFitness.from_state(space, state | shown)


def _gaussian(stored: Mapping[str, Any]) -> Model:
    state = {name: stored["state"][name] for name in ("centre", "scale")}
    state |= {"blocks": stored["state"]["shape"]["blocks"], "shown_edges": stored["edges"]}
    return FoldedGaussian.from_state(stored["space"], state)


def _fitness(stored: Mapping[str, Any]) -> Model:
    return FitnessNetwork.from_state(stored["space"], stored["state"])


#: By the module, without its package, and the class that a file of format 1 names.
CONVERTERS: dict[tuple[str, str], Callable[[Mapping[str, Any]], Model]] = {
    ("learners.fitness.model", "FitnessNetwork"): _fitness,
    ("learners.guided", "GuidedNetwork"): _network,
    ("learners.adaptive.model", "GroupedGaussian"): _gaussian,
}
