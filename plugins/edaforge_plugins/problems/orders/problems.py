"""The problems `tsp`, `qap`, `flow-shop` and `linear-ordering`."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.terms import Makespan, OrderCost, OrderTerms, QuadraticAssignment, TourLength
from edaforge_plugins.problems.orders.matrices import MAX_MATRIX, read_flow_shop, read_matrices
from edaforge_plugins.problems.orders.tsplib import MAX_CITIES, read_tsplib

_DEFAULT_ITEMS = 20
_SIDE = 1_000_000  # of the square in which random cities lie


def _size_option(what: str, most: int) -> Any:
    meaning = f"The number of random {what}; {_DEFAULT_ITEMS} if there is no file."
    return ef.option(None, meaning, minimum=1, maximum=most)


class OrderProblem(ef.Problem):
    """A problem whose value is an `OrderCost`, negated if it is maximised."""

    domains = ("permutation",)
    compiled = True

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        given = self.options
        if given.file is None:
            self._cost = self.generate(given.n or _DEFAULT_ITEMS, np.random.default_rng(given.seed))
        elif given != self.Options(given.file):
            raise ef.InputError(f"With a file, '{self.name}' takes no other option.")
        else:
            self._cost = self.read(given.file)
        self.space = self._cost.space

    @abstractmethod
    def generate(self, n: int, rng: np.random.Generator) -> OrderCost:
        """The cost of a random instance."""

    @abstractmethod
    def read(self, file: Path) -> OrderCost:
        """The cost of the instance in a file."""

    def evaluate(self, xs: Any) -> np.ndarray:
        costs = self._cost.evaluate(xs)
        return 0.0 - costs if self.direction == "maximize" else costs  # never -0.0

    def terms(self) -> Any:
        return self._cost


class Tsp(OrderProblem):
    """Minimise the length of a closed tour. A file's city 1 is item 0."""

    _drawn_at: np.ndarray | None = None

    @dataclass(frozen=True)
    class Options:
        file: Path | None = ef.option(None, "A TSPLIB file of the type TSP or ATSP.")
        n: int | None = _size_option("cities", MAX_CITIES)
        directed: bool = ef.option(False, "Random distances each way, in place of random points.")
        seed: int = ef.option(0, "Chooses the random instance.", minimum=0)

    def generate(self, n: int, rng: np.random.Generator) -> OrderCost:
        if not self.options.directed:
            self._drawn_at = rng.integers(_SIDE, size=(n, 2)).astype(np.float64)
            return TourLength.between(self._drawn_at, "euc")
        if n > MAX_MATRIX:
            raise ef.InputError(f"A directed 'tsp' has at most {MAX_MATRIX:,} cities, not {n:,}.")
        return TourLength(rng.integers(1, 1001, (n, n)))

    def read(self, file: Path) -> OrderCost:
        cost, self._drawn_at = read_tsplib(file)
        return cost

    def coordinates(self) -> np.ndarray | None:
        return self._drawn_at


class Qap(OrderProblem):
    """The quadratic assignment problem: minimise sum_ij A[i, j] B[x_i, x_j]."""

    @dataclass(frozen=True)
    class Options:
        file: Path | None = ef.option(None, "A QAPLIB file: n, then the matrices A and B.")
        n: int | None = _size_option("facilities", MAX_MATRIX // 5)
        seed: int = ef.option(0, "Chooses the random instance.", minimum=0)

    def generate(self, n: int, rng: np.random.Generator) -> OrderCost:
        first, second = np.triu(rng.integers(100, size=(2, n, n)), 1)
        return QuadraticAssignment(first + first.T, second + second.T)

    def read(self, file: Path) -> OrderCost:
        return QuadraticAssignment(*read_matrices(file, 2))


class FlowShop(OrderProblem):
    """Minimise the time by which all jobs, in one order, have passed through all machines."""

    @dataclass(frozen=True)
    class Options:
        file: Path | None = ef.option(None, "Taillard's layout: a row of times for each machine.")
        n: int | None = _size_option("jobs", MAX_MATRIX)
        machines: int = ef.option(5, "The number of random machines.", minimum=1, maximum=1000)
        seed: int = ef.option(0, "Chooses the random instance.", minimum=0)

    def generate(self, n: int, rng: np.random.Generator) -> OrderCost:
        return Makespan(rng.integers(1, 100, (self.options.machines, n)))

    def read(self, file: Path) -> OrderCost:
        return Makespan(read_flow_shop(file))


class LinearOrdering(OrderProblem):
    """Maximise the sum of C[x_i, x_j] over i < j."""

    direction = "maximize"

    @dataclass(frozen=True)
    class Options:
        file: Path | None = ef.option(None, "A LOLIB file: n, then the matrix C.")
        n: int | None = _size_option("items", MAX_MATRIX)
        seed: int = ef.option(0, "Chooses the random instance.", minimum=0)

    def generate(self, n: int, rng: np.random.Generator) -> OrderCost:
        return OrderTerms(n, precedence=-rng.integers(100, size=(n, n)))

    def read(self, file: Path) -> OrderCost:
        (gains,) = read_matrices(file, 1)
        return OrderTerms(len(gains), precedence=-gains)
