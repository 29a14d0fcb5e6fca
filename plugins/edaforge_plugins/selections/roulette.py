"""Selection by chance, with weights from the ranks or from the costs."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import edaforge as ef


@dataclass(frozen=True)
class RouletteOptions:
    fraction: float = ef.option(1.0, "Rows selected per member.", above=0, maximum=1)


class Roulette(ef.Selection):
    """Stochastic universal sampling: evenly spaced pointers, with one random start.

    A row is selected as often as its share of the weight says, rounded up or down.
    """

    domains = None
    Options: ClassVar[Any] = RouletteOptions

    def select(self, population: ef.Population, context: ef.Context) -> ef.Population:
        count = max(round(self.options.fraction * len(population)), 1)
        weights = self.weights(population)
        running = (weights if weights.any() else np.ones(len(weights))).cumsum()
        pointers = (np.arange(1, count + 1) - context.rng.random()) / count
        return population.take((running / running[-1]).searchsorted(pointers))

    @abstractmethod
    def weights(self, population: ef.Population) -> np.ndarray:
        """A finite weight for each row. If all are 0, all rows are equally likely."""


class Rank(Roulette):
    """Weights fall evenly from `pressure` for the best row to 2 - `pressure` for the worst.

    Equal rows share their weights.
    """

    several_objectives = True

    @dataclass(frozen=True)
    class Options(RouletteOptions):
        pressure: float = ef.option(
            2.0, "The best row's weight, where the mean is 1.", minimum=1, maximum=2
        )

    def weights(self, population: ef.Population) -> np.ndarray:
        _, level, equals = np.unique(population.ranks(), return_inverse=True, return_counts=True)
        mean_places = (equals.cumsum() - (equals + 1) / 2)[level] / max(len(population) - 1, 1)
        return self.options.pressure - 2 * (self.options.pressure - 1) * mean_places


class _ByCost(Roulette):
    """An infeasible row costs as much as the worst feasible one, plus its violation."""

    def weights(self, population: ef.Population) -> np.ndarray:
        cost, violation = population.cost, population.violation
        feasible = violation == 0
        worst = cost[feasible].max() if feasible.any() else 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            cost = np.where(feasible, cost, worst + violation)
        finite = np.isfinite(cost)
        if np.isneginf(cost).any() or not finite.any():
            return (population.ranks() == 0).astype(float)
        # In this unit no sum or difference can overflow.
        unit = float(np.abs(cost[finite]).max()) or 1.0
        weights = np.zeros(len(cost))
        weights[finite] = self.weights_of_costs(cost[finite] / unit, unit)
        return weights if weights.any() else finite.astype(float)

    @abstractmethod
    def weights_of_costs(self, cost: np.ndarray, unit: float) -> np.ndarray:
        """The weights of finite costs, which are given in multiples of `unit`."""


class Proportional(_ByCost):
    """A row's weight is how much better it is than the worst, or else its value itself."""

    @dataclass(frozen=True)
    class Options(RouletteOptions):
        shift: bool = ef.option(
            True, "Measure from the worst row. If false, maximise values that are at least 0."
        )

    def weights_of_costs(self, cost: np.ndarray, unit: float) -> np.ndarray:
        if self.options.shift:
            return cost.max() - cost
        if cost.max() > 0:
            raise ef.InputError(
                f"With shift=false, selection '{self.name}' needs an objective that is maximised "
                "and never negative."
            )
        return -cost


class Boltzmann(_ByCost):
    """A row's weight is exp(-cost / T).

    Without a fixed temperature, T is the standard deviation of the costs divided by `pressure`,
    so that their units do not matter.
    """

    @dataclass(frozen=True)
    class Options(RouletteOptions):
        temperature: float | None = ef.option(
            None, "In the objective's units; none follows the spread of the values.", above=0
        )
        pressure: float = ef.option(1.0, "Divides the temperature.", above=0, maximum=1e6)

    def weights_of_costs(self, cost: np.ndarray, unit: float) -> np.ndarray:
        fixed, excess = self.options.temperature, cost - cost.min()
        with np.errstate(over="ignore"):
            scaled = excess / (excess.std() or 1) if fixed is None else excess / fixed * unit
            return np.exp(-self.options.pressure * scaled)
