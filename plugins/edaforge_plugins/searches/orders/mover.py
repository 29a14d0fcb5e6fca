"""Which moves to try on one order, and how warm to keep the walk."""

import math

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.orders import kernels

_KINDS = len(ef.Permutation.MOVES)
_MOST_WEIGHTS, _ROWS_REMEMBERED = 1 << 18, 16_381
_FEW_TRIES, _MANY_TRIES, _MOST_TRIES = 2, 4, 32
#: An arm's chance follows this power of its mean reward, beside a least chance.
_GREED, _LEAST_CHANCE, _MEMORY = 5, 0.01, 0.995
_SIZE_POWER = 0.6
_OUTLIER = 3.0  # typical changes
_MOST_SAVED = 16
_WARMING, _SCALE_RATE, _FALLING_RATE = 0.15, 0.02, 0.2


@ef.storable
class Thermostat:
    """Holds the temperature at which the walk goes uphill as often as is wanted."""

    def __init__(self) -> None:
        #: The typical size of a move's change; 0 until one has been seen.
        self.scale = self.temperature = 0.0

    def measure(self, changes: np.ndarray) -> np.ndarray:
        """Take in the changes of some moves, and return them in a range that is fit to learn."""
        finite = changes < 1e150
        if not self.scale:
            self.scale = min(float(np.abs(changes[finite]).sum()) / len(changes), 1e150)
            self.temperature = 0.01 * self.scale
        limited = np.maximum(np.minimum(changes, _OUTLIER * self.scale), -_OUTLIER * self.scale)
        if sizes := np.abs(limited[finite]).tolist():
            size = sum(sizes) / len(sizes)
            # Far smaller changes, but not none at all, show a cost that falls exponentially.
            rate = _FALLING_RATE if 0 < size < self.scale / 20 else _SCALE_RATE
            self.scale += rate * (size - self.scale)
        return limited

    def adjust(self, went_uphill: bool, wanted: float) -> None:
        """After each step. `wanted` is the share of the steps that should go uphill."""
        temperature = self.temperature * math.exp(_WARMING * (wanted - went_uphill))
        self.temperature = min(max(temperature, 1e-4 * self.scale), 10 * self.scale)


@ef.storable
class Mover:
    """A bandit whose arms are the kinds of move, each as the best of few or of many forecasts.

    A move is rewarded for changing the cost much, in a way that the walk could accept.
    """

    def __init__(self, n: int) -> None:
        opinions, spans = kernels.OPINIONS, n.bit_length()
        self._forecaster = kernels.Forecaster(
            weights=np.zeros((opinions, min(1 << (n * n).bit_length(), _MOST_WEIGHTS))),
            blends=np.full((_KINDS, opinions), 1 / opinions),
            means=np.zeros((_KINDS, spans)),
            seen=np.zeros((_KINDS, spans)),
            sums=np.zeros(opinions),
            sizes=np.zeros(opinions),
            steps=np.zeros(opinions),
            tried=np.zeros(_ROWS_REMEMBERED, np.int64),
        )
        self._tries = np.repeat([_FEW_TRIES, min(max(n // 12, _MANY_TRIES), _MOST_TRIES)], _KINDS)
        self._rewards, self._pulls = np.full(2 * _KINDS, 0.1), np.full(2 * _KINDS, 0.1)
        #: Good moves that the walk could not take, as it took another. They name their items.
        self._saved = np.empty((0, 3), np.int64)

    def propose(
        self, order: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, with their arms and moves. A last row with neither makes all the saved moves."""
        order, rows = order.astype(np.int64), np.empty((count, len(order)), np.int64)
        if len(self._saved):
            count, rows[-1] = count - 1, order
            kernels.replay(rows[-1], self._saved, np.empty_like(order))
            self._saved = self._saved[:0]
        merits = (self._rewards / self._pulls + 1e-9) ** _GREED
        chances = (merits + _LEAST_CHANCE * merits.sum()).cumsum()
        draws = rng.random((count, self._tries[-1] + 1))
        arms = chances[:-1].searchsorted(draws[:, -1] * chances[-1])
        moves = np.empty((count, 3), np.int64)
        moves[:, 0] = arms % _KINDS
        kernels.choose(self._forecaster, order, draws, self._tries[arms], moves, rows)
        return rows, arms, moves

    def learn(
        self,
        order: np.ndarray,
        arms: np.ndarray,
        moves: np.ndarray,
        changes: np.ndarray,
        thermostat: Thermostat,
    ) -> None:
        """Take in what these moves of `order` changed."""
        limited = thermostat.measure(changes)
        if not (thermostat.temperature and thermostat.scale):
            return
        kernels.learn(self._forecaster, order.astype(np.int64), moves, limited / thermostat.scale)
        losses = np.maximum(limited, 0) / thermostat.temperature
        worth = np.where(changes > 0, np.exp(-losses) / 2, 1) * (changes < np.inf)
        rewards = np.abs(limited / thermostat.scale) ** _SIZE_POWER * worth
        self._rewards = _MEMORY * self._rewards + np.bincount(arms, rewards, 2 * _KINDS)
        self._pulls = _MEMORY * self._pulls + np.bincount(arms, minlength=2 * _KINDS)

    def save(self, order: np.ndarray, moves: np.ndarray) -> None:
        """Keep these moves of `order` for the next proposal."""
        moves = moves[:_MOST_SAVED].copy()
        moves[:, 1:] = order[moves[:, 1:]]
        self._saved = np.concatenate((moves, self._saved))[:_MOST_SAVED]
