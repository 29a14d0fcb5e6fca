"""Decomposable network scores: what the greedy arc search asks of them."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from edaforge.models.scoring.scorer import Scorer
from edaforge.parallel.backend import Backend
from edaforge.plugin.base import Plugin
from edaforge.support.errors import PluginError


class Score(Plugin):
    """A score that is a sum over variables. Higher is better. A subclass implements `local`."""

    kind = "score"
    several_objectives = True

    @abstractmethod
    def local(self, data: np.ndarray, space: Any, child: int, parents: tuple[int, ...]) -> float:
        """The term of one variable given its parents, in rising order; -inf forbids them."""

    def scorer(self, data: np.ndarray, space: Any, backend: Backend) -> Scorer:
        """The score bound to one data set. Override it to score many arcs at once."""
        return LocalScorer(self, data, space)


class LocalScorer(Scorer):
    """Gains as differences of `Score.local`. A constant column takes part in no arc."""

    def __init__(self, score: Score, data: np.ndarray, space: Any) -> None:
        self.score, self.space = score, space
        self.data = np.asfortranarray(data).view()  # scores read columns
        self.data.flags.writeable = False
        self.varies = data.min(axis=0) < data.max(axis=0)
        self.seconds = space.n * (2e-5 + 5e-9 * len(data))

    def gains(self, children: np.ndarray, parents: np.ndarray, limit: int) -> np.ndarray:
        gains = np.zeros(parents.shape)
        for row, (child, mask) in enumerate(zip(children.tolist(), parents, strict=True)):
            own = set(np.flatnonzero(mask).tolist())
            changes = mask | self.candidates(child, mask) if len(own) < limit else mask
            current = self._local(child, own)
            for variable in np.flatnonzero(changes).tolist():
                changed = self._local(child, own ^ {variable})
                gains[row, variable] = changed - current if changed > current else 0.0
        return gains

    def candidates(self, child: int, parents: np.ndarray) -> np.ndarray:
        """A mask of the variables that are worth scoring as a further parent."""
        allowed = self.varies & self.varies[child]
        allowed[child] = False
        if self.space.domain == "discrete":
            from edaforge.models.bayesian import largest_table

            states = self.space.states
            size = states[child] * states[parents].prod()
            allowed &= size * states <= largest_table(*self.data.shape)
        return allowed

    def _local(self, child: int, own: set[int]) -> float:
        parents = tuple(sorted(own))
        value: Any = self.score.local(self.data, self.space, child, parents)
        if not isinstance(value, int | float | np.integer | np.floating) or not value < np.inf:
            raise PluginError(
                f"Score '{self.score.name}' gave {value!r} for variable {child} with parents "
                f"{parents}. It must give a finite number or -inf."
            )
        return float(value)
