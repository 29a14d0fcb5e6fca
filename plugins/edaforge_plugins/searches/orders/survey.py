"""The random orders that a model is fitted to: whether they are worth having, and how many."""

import math

import numpy as np

import edaforge as ef

#: The rows at which the model is fitted, over (n + 1)². The first settle undirected adjacency or
#: precedence, the second directed adjacency or position, and the others their sums.
_STAGES, _SPARE_ROWS = (0.56, 1.15, 1.8, 2.4, 3.2), 30
_MOST_ENTRIES = 40_000_000
_SQUARES, _FEWEST_ITEMS_TO_PROBE = 12, 7
#: The interaction at which it asks for an equal share. Noise looks like interaction.
_EVEN_INTERACTION, _EVEN_IF_NOISY = 0.015, 0.3
_LEAST_SHARE, _MOST_SHARE, _MOST_LATE_SHARE = 0.01, 100.0, 2.0
_ROWS_FOR_OPTIMA, _TIGHT = 12, 0.7
_BATCHES_A_STAGE, _LEAST_BATCH = 32, 8


@ef.storable
class Survey:
    """Opens with squares of four orders: one, with its left half shuffled, its right, and both.

    In a sum over pairs and places the two shuffles add up, so f(x) - f(left) - f(right) + f(both)
    is 0. The interaction is that contrast's share of the variance within a square.
    """

    def __init__(self, n: int) -> None:
        stages = (int(stage * (n + 1) ** 2) + _SPARE_ROWS for stage in _STAGES)
        self._stages = [rows for rows in stages if rows * n <= _MOST_ENTRIES]
        self._stage = self._asked = self._told = 0
        self._numbers = np.empty(0, np.int64)
        self._has_probed = n < _FEWEST_ITEMS_TO_PROBE
        self._interaction = 0.0 if self._has_probed else None
        self.is_closed = not self._stages

    @property
    def is_due(self) -> bool:
        """Whether it has the rows for the next fit."""
        return not self.is_closed and self._told >= self._stages[self._stage]

    def share(self, context: ef.Context) -> float:
        """What it asks of a portfolio."""
        if self.is_closed or self.is_due:
            return math.inf if self.is_due else 0.0
        lacking = self._stages[self._stage] - self._asked
        left = (context.max_evaluations or math.inf) - context.nfev - len(context.pending)
        if not 0 < lacking < left - _ROWS_FOR_OPTIMA:
            return 0.0
        if self._interaction is None:
            return float(not self._has_probed)
        even = _EVEN_IF_NOISY if context.noisy else _EVEN_INTERACTION
        most = _MOST_SHARE if self._stage < 2 else _MOST_LATE_SHARE
        share = min(max((even / (self._interaction + 1e-9)) ** 3, _LEAST_SHARE), most)
        # A stage that the budget cuts short is wasted.
        return math.inf if share > 1 and lacking > _TIGHT * left else share

    def next_orders(
        self, space: ef.Permutation, count: int, context: ef.Context
    ) -> tuple[np.ndarray, bool]:
        """Orders to evaluate, and whether they are the squares."""
        if not self._has_probed:
            self._has_probed = True
            return _squares(space, context.rng), True
        wanted = 0 if self.is_closed else self._stages[self._stage]
        batch = max(
            wanted // _BATCHES_A_STAGE if self.share(context) > 1 else 0, _LEAST_BATCH, count
        )
        lacking = wanted - self._asked
        count = min(batch, lacking) if lacking > 0 else batch
        self._asked += count
        return space.sample(count, context.rng), False

    def record(self, outcomes: ef.Outcomes, are_probes: bool) -> None:
        """Take in the outcomes of `next_orders`."""
        numbers, costs = outcomes.numbers, outcomes.evaluated.cost
        if are_probes:
            self._interaction = _interaction(costs.reshape(-1, 4))
        elif not self.is_closed:
            self._numbers = np.append(self._numbers, numbers[np.isfinite(costs) & (numbers >= 0)])
            self._told += len(numbers)

    def adopt_scattered(self, journal: ef.Journal) -> None:
        """Count the earlier evaluations, as of a warm start, that are unlike the row before."""
        earlier = journal.since(0)
        steps = np.diff(np.take_along_axis(earlier.x[:-1].argsort(axis=1), earlier.x[1:], axis=1))
        is_unlike = (np.abs(steps) == 1).sum(axis=1) <= max(steps.shape[1] // 3, 2)
        found = journal.first + 1 + np.flatnonzero(is_unlike & np.isfinite(earlier.cost[1:]))
        self._numbers = found[-max(self._stages, default=1) :]
        self._asked = self._told = len(self._numbers)

    def take_stage(self, journal: ef.Journal) -> np.ndarray:
        """The journal's numbers of the rows to fit. The next stage begins."""
        self._stage = sum(rows <= self._told for rows in self._stages)
        self.is_closed = self._stage == len(self._stages)
        return np.unique(self._numbers[self._numbers >= journal.first])


def _squares(space: ef.Permutation, rng: np.random.Generator) -> np.ndarray:
    """The first and the middle item stay, so that the halves share no adjacent pair."""
    rows, middle = space.sample(_SQUARES, rng)[:, None].repeat(4, axis=1), space.n // 2
    rows[:, 1::2, 1:middle] = rng.permuted(rows[:, :1, 1:middle], axis=2)
    rows[:, 2:, middle + 1 :] = rng.permuted(rows[:, :1, middle + 1 :], axis=2)
    return rows.reshape(-1, space.n)


def _interaction(costs: np.ndarray) -> float:
    costs = costs[np.isfinite(costs).all(axis=1)]
    if len(costs) < 2 or costs.min() == costs.max():
        return 1.0
    scales = [costs / np.abs(costs).max()]
    if costs.min() > 0 or costs.max() < 0:  # A product is a sum of logarithms.
        scales.append(np.log(np.abs(costs)))
    contrasts = [np.square(y @ [1, -1, -1, 1]).sum() / 4 for y in scales]
    variances = [y.var(axis=1, ddof=1).sum() + 1e-300 for y in scales]
    return float(np.divide(contrasts, variances).min())
