"""The chances of each choice's states, which are learned beside a Gaussian."""

import math

import numpy as np

import edaforge as ef

UNCHANGED = 0.73  # the most that the likeliest combination of states may get
SIGNAL = 1.5  # the ratio of an averaged gradient's signal to its noise that the step aims at


@ef.storable
class Choices:
    """Follows the natural gradient of the ranks, and keeps a margin for every state.

    The step grows while successive gradients agree. Both ideas are from Hamano and others,
    "CatCMA: Stochastic Optimization for Mixed-Category Problems".
    """

    def __init__(self, states: np.ndarray) -> None:
        exists = np.arange(states.max(initial=1)) < states[:, None]
        #: A row for each choice, and a column for each state.
        self.chances = exists / states[:, None]
        others = np.maximum(states - 1, 1)[:, None]
        self._margins = exists * (1 - UNCHANGED ** (1 / max(len(states), 1))) / others
        self._freedom = max(int((states - 1).sum()), 1)
        self._step, self._path, self._path_variance = 1.0, np.zeros(exists.shape), 0.0

    @classmethod
    def around(cls, chosen: np.ndarray, states: np.ndarray) -> np.ndarray | None:
        """The chances of choices that have settled on these states; None without choices."""
        if not len(states):
            return None
        choices = cls(states)
        choices.favour(chosen, 1.0)
        return choices.chances

    def favour(self, chosen: np.ndarray, share: float) -> None:
        """Give this share of each choice's chance to one of its states."""
        chances = (1 - share) * self.chances
        chances[np.arange(len(chosen)), chosen.astype(np.int64)] += share
        self._set(chances)

    def update(self, chosen: np.ndarray, weights: np.ndarray) -> None:
        """Learn from each sample's states. `weights` are 0 where a choice does not apply."""
        chances = self.chances
        places = chosen.astype(np.int64) + np.arange(len(chances)) * chances.shape[1]
        seen = np.bincount(places.ravel(), weights.ravel(), chances.size).reshape(chances.shape)
        gradient = seen - chances * weights.sum(axis=0)[:, None]
        whitened = gradient / np.sqrt(np.where(chances > 0, chances, 1))
        if not (length := float(np.linalg.norm(whitened))):
            return
        self._set(chances + min(self._step / length, 1) * gradient)
        decay = self._step / math.sqrt(self._freedom)
        self._path = (1 - decay) * self._path + math.sqrt(decay * (2 - decay)) * whitened / length
        self._path_variance = (1 - decay) ** 2 * self._path_variance + decay * (2 - decay)
        excess = float(np.square(self._path).sum()) / SIGNAL - self._path_variance
        self._step = min(self._step * math.exp(decay * excess), math.sqrt(self._freedom))

    def _set(self, chances: np.ndarray) -> None:
        spare = np.maximum(chances - self._margins, 0)
        room = 1 - self._margins.sum(axis=1, keepdims=True)
        self.chances = self._margins + spare * room / spare.sum(axis=1, keepdims=True)


def draw_states(chances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A state of each choice for each row. Every state comes about as often as its chance says."""
    strata = rng.permuted(np.tile(np.arange(count), (len(chances), 1)), axis=1)
    draws, ends = (strata + rng.random(strata.shape)) / count, chances.cumsum(axis=1)
    states = [
        end.searchsorted(draw * end[-1], "right") for end, draw in zip(ends, draws, strict=True)
    ]
    return np.transpose(states)
