"""The usual test problems with several objectives. Their fronts are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.problems.summed import MAX_GENERATED

_FRONT_POINTS = 2000
_SHIFT_STREAM = 1  # so that a run with the problem's seed does not draw its optimum


@dataclass(frozen=True, kw_only=True)
class ShiftOptions:
    shift: bool = ef.option(False, "Move the distance variables' optimum to a random place.")
    seed: int = ef.option(0, "Chooses that place.", minimum=0)


class FrontProblem(ef.Problem):
    """The first variables give a position along the front, and the others a distance from it."""

    domains = ("real",)
    objectives: int

    def _set_up(self, n: int, best: float, low: float = 0.0, high: float = 1.0) -> None:
        """The distance variables lie from `low` to `high`, with their optimum at `best`."""
        positions = self.objectives - 1
        if n <= positions:
            raise ef.InputError(f"'{self.name}' needs n of at least {self.objectives}, not {n}.")
        is_distance = np.arange(n) >= positions
        self.space = ef.Real(np.where(is_distance, low, 0.0), np.where(is_distance, high, 1.0))
        rng = np.random.default_rng([self.options.seed, _SHIFT_STREAM])
        shares = rng.uniform(0.2, 0.8, n - positions)
        #: The values of the distance variables on the front.
        self.solution = low + (high - low) * shares if self.options.shift else shares * 0 + best

    def evaluate(self, xs: Any) -> np.ndarray:
        rows = self.space.check(xs, "the solutions")
        positions = self.objectives - 1
        return self._values(rows[:, :positions], rows[:, positions:] - self.solution)

    def front(self) -> np.ndarray:
        positions = self._spread_positions()
        values = self._values(positions, np.zeros((len(positions), len(self.solution))))
        return values[ef.front_positions(values, np.zeros(len(values)))]

    def _values(self, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _spread_positions(self) -> np.ndarray:
        return np.linspace(0, 1, _FRONT_POINTS)[:, None]


class Zdt(FrontProblem):
    """Minimise f₁ and g h(f₁, g), from Zitzler, Deb and Thiele (2000).

    1 has a convex front, 2 a concave one, 3 one in five pieces, 4 many local fronts, and 6 few
    solutions near its front. Number 5, which is on bits, is not included.
    """

    objectives = 2

    @dataclass(frozen=True)
    class Options(ShiftOptions):
        number: int = ef.option(1, "Which problem: 1, 2, 3, 4 or 6.", minimum=1, maximum=6)
        n: int | None = ef.option(
            None,
            "The number of variables: 30, or 10 for 4 and 6.",
            minimum=2,
            maximum=MAX_GENERATED,
        )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if (number := self.options.number) == 5:
            raise ef.InputError("'zdt' has the numbers 1, 2, 3, 4 and 6.")
        bounds = (-5, 5) if number == 4 else (0, 1)
        self._set_up(self.options.n or (30 if number < 4 else 10), 0.0, *bounds)

    def _values(self, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        number, first = self.options.number, positions[:, 0]
        g = 1 + 9 * np.abs(offsets).mean(axis=1) ** (0.25 if number == 6 else 1)
        if number == 4:
            g = 1 + (10 + offsets**2 - 10 * np.cos(4 * np.pi * offsets)).sum(axis=1)
        if number == 6:
            first = 1 - np.exp(-4 * first) * np.sin(6 * np.pi * first) ** 6
        h = 1 - (first / g) ** (2 if number in (2, 6) else 0.5)
        if number == 3:
            h -= first / g * np.sin(10 * np.pi * first)
        return np.column_stack((first, g * h))

    def _spread_positions(self) -> np.ndarray:
        # The first sixth of the range of number 6 already gives every value of its f₁.
        return super()._spread_positions() / (6 if self.options.number == 6 else 1)


class Dtlz(FrontProblem):
    """Any number of objectives to minimise, from Deb, Thiele, Laumanns and Zitzler (2002).

    1 has a flat front and 2 to 4 a spherical one; 1 and 3 have many local fronts, and 4 crowds its
    solutions at one edge. The front of 5 and 6 is a curve, and that of 7 is in pieces.
    """

    @dataclass(frozen=True)
    class Options(ShiftOptions):
        number: int = ef.option(2, "Which problem.", minimum=1, maximum=7)
        objectives: int = ef.option(3, "The number of objectives.", minimum=2, maximum=10)
        n: int | None = ef.option(
            None,
            "The number of variables: the objectives and 9 more; 4 for 1, and 19 for 7.",
            maximum=MAX_GENERATED,
        )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        number, n, self.objectives = self.options.number, self.options.n, self.options.objectives
        usual = self.objectives + {1: 4, 7: 19}.get(number, 9)
        self._set_up(usual if n is None else n, 0.0 if number > 5 else 0.5)

    def _values(self, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        number = self.options.number
        if number == 7:
            g = 1 + 9 * np.abs(offsets).mean(axis=1)
            waves = (positions * (1 + np.sin(3 * np.pi * positions))).sum(axis=1)
            return np.column_stack((positions, (1 + g) * self.objectives - waves))
        terms = np.abs(offsets) ** (0.1 if number == 6 else 2)
        if number in (1, 3):
            terms = 100 * (1 + terms - np.cos(20 * np.pi * offsets))
        g = terms.sum(axis=1, keepdims=True)
        if number == 1:
            return (1 + g) / 2 * _products(positions, 1 - positions)
        if number in (5, 6):
            positions = np.hstack((positions[:, :1], (1 + 2 * g * positions[:, 1:]) / (2 + 2 * g)))
        angles = np.pi / 2 * positions ** (100 if number == 4 else 1)
        return (1 + g) * _products(np.cos(angles), np.sin(angles))

    def front(self) -> np.ndarray | None:  # type: ignore[override]
        number = self.options.number
        if number <= 4:
            weights = ef.even_weights(_FRONT_POINTS // 2, self.objectives)
            return weights / (2 if number == 1 else np.linalg.norm(weights, axis=1, keepdims=True))
        # With more objectives, the front of 5 and 6 has further parts that no formula gives.
        return super().front() if number == 7 or self.objectives <= 3 else None

    def _spread_positions(self) -> np.ndarray:
        line, positions = super()._spread_positions(), self.objectives - 1
        if self.options.number != 7:
            return line.repeat(positions, axis=1)
        waves = line[:, 0] * (1 + np.sin(3 * np.pi * line[:, 0]))
        useful = line[waves >= np.maximum.accumulate(waves), 0]
        return np.random.default_rng(0).choice(useful, (len(line), positions))


def _products(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """Column j is the product of all but the last j of `inner`, times the next of `outer`."""
    ones = np.ones((len(inner), 1))
    return (np.hstack((ones, inner)).cumprod(axis=1) * np.hstack((outer, ones)))[:, ::-1]
