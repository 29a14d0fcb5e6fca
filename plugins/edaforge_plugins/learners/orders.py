"""The learners of permutations."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

import edaforge as ef
from edaforge.models import EdgeHistogram, MallowsModel, PlackettLuceModel, PositionHistogram
from edaforge.models.orders.base import counts_of

MAX_ITEMS = 2000
_BISECTIONS = 50


class _OrderLearner(ef.Learner):
    domains = ("permutation",)
    companions = ("stagewise",)
    family: ClassVar[str]

    def check_space(self, space: ef.Space) -> None:
        if space.n > MAX_ITEMS:
            raise ef.InputError(f"'{self.name}' takes up to {MAX_ITEMS:,} items, not {space.n:,}.")

    def model_family(self, space: ef.Space) -> str:
        return self.family


@dataclass(frozen=True)
class _HistogramOptions:
    bias: float = ef.option(
        0.005, "Added to each count, as a share of the mean count.", minimum=1e-12, maximum=1e6
    )


class EdgeHistogramLearner(_OrderLearner):
    """Counts how often each item follows each other, with the last followed by the first.

    From Tsutsui, "Probabilistic model-building genetic algorithms in permutation representation
    domain using edge histogram".
    """

    family = EdgeHistogram.family

    @dataclass(frozen=True)
    class Options(_HistogramOptions):
        directed: bool = ef.option(False, "Whether a then b is another edge than b then a.")

    options: Options

    def fit(self, data: np.ndarray, space: ef.Space, context: ef.Context) -> EdgeHistogram:
        counts = counts_of(data, np.roll(data, -1, axis=1), space.n)
        counts = counts if self.options.directed else counts + counts.T
        bias = self.options.bias * counts.sum() / max(space.n * (space.n - 1), 1)
        return EdgeHistogram(counts + bias, data.copy(), np.arange(space.n))


class PositionHistogramLearner(_OrderLearner):
    """Counts how often each item takes each place: Tsutsui's node histogram.

    Each model fills the places in a random sequence of its own.
    """

    family = PositionHistogram.family
    Options = _HistogramOptions

    def fit(self, data: np.ndarray, space: ef.Space, context: ef.Context) -> PositionHistogram:
        counts = counts_of(np.arange(space.n), data, space.n)
        weights = counts + self.options.bias * counts.mean()
        return PositionHistogram(weights, data.copy(), context.rng.permutation(space.n))


@dataclass(frozen=True)
class MallowsOptions:
    distance: Literal["kendall", "cayley"] = ef.option(
        "kendall", "The swaps between two orders: of adjacent items, or of any."
    )
    generalised: bool = ef.option(False, "A spread for each place, in place of one for all.")
    max_spread: float = ef.option(
        20.0, "The largest spread θ. A lower one keeps the samples varied.", above=0, maximum=100
    )


class Mallows(_OrderLearner):
    """A central order, and the spreads of greatest likelihood round it.

    The centre sorts the items by their mean place for Kendall's distance. For Cayley's, it is the
    order that agrees with the rows in the most places.
    """

    family = MallowsModel.family
    Options = MallowsOptions

    def fit(self, data: np.ndarray, space: ef.Space, context: ef.Context) -> MallowsModel:
        options, centre = self.options, self._centre(data)
        low, high = np.zeros(space.n - 1), np.full(space.n - 1, options.max_spread)
        observed = MallowsModel(centre, low, options.distance).stages(data).mean(axis=0)
        for _ in range(_BISECTIONS):  # The likelihood peaks where the means are as observed.
            middle = (low + high) / 2
            excess = MallowsModel(centre, middle, options.distance).mean_stages() - observed
            is_low = (excess if options.generalised else excess.sum()) > 0
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        return MallowsModel(centre, low, options.distance)

    def _centre(self, data: np.ndarray) -> np.ndarray:
        if self.options.distance == "kendall":
            return ef.Permutation.places(data).sum(axis=0).argsort(kind="stable")
        from scipy.optimize import linear_sum_assignment

        n = data.shape[1]
        return linear_sum_assignment(counts_of(np.arange(n), data, n), maximize=True)[1]


class PlackettLuce(_OrderLearner):
    """A weight for each item, by the iteration of Hunter, "MM algorithms for generalized
    Bradley-Terry models". A weak gamma prior keeps the weights of unanimous rows finite.
    """

    family = PlackettLuceModel.family

    @dataclass(frozen=True)
    class Options:
        prior: float = ef.option(0.01, "Imagined wins for each item.", minimum=1e-9, maximum=1e6)
        iterations: int = ef.option(200, "The most iterations.", minimum=1)

    options: Options

    def fit(self, data: np.ndarray, space: ef.Space, context: ef.Context) -> PlackettLuceModel:
        rows, prior, weights = data.astype(np.int64), self.options.prior, np.ones(space.n)
        wins = len(rows) - np.bincount(rows[:, -1], minlength=space.n)
        for _ in range(self.options.iterations):
            contests = 1 / PlackettLuceModel(weights).weights_left(rows)
            contests[:, -1] = 0  # The last item has no rival.
            entered = np.bincount(rows.ravel(), contests.cumsum(axis=1).ravel(), space.n)
            before, weights = weights, (wins + prior) / (entered + prior)
            weights /= weights.mean()
            if np.abs(weights / before - 1).max() < 1e-6 or context.out_of_time():
                break
        return PlackettLuceModel(weights)
