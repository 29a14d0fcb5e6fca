"""EqualProducts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.problems.summed import MAX_GENERATED

_EPSILON = float(np.finfo(np.float64).eps)
_SMALLEST_LOG = math.log(np.finfo(np.float64).smallest_normal)


class EqualProducts(ef.Problem):
    """Minimise |prod_{x_i = 1} a_i - prod_{x_i = 0} a_i|, for factors a_i uniform in (0, 2].

    From "Parallel Estimation of Distribution Algorithms: New Approaches". With
    S = sum_i log a_i and D the difference of the two products' logarithms, the value is
    exp((S + |D|) / 2) (1 - exp(-|D|)), which neither overflows early nor cancels.
    """

    domains = ("discrete",)
    compiled = True

    @dataclass(frozen=True)
    class Options:
        n: int = ef.option(100, "The number of factors.", minimum=1, maximum=MAX_GENERATED)
        seed: int = ef.option(0, "Chooses the factors.", minimum=0)
        log: bool = ef.option(False, "Report the natural log of the value, which cannot underflow.")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.space = ef.Binary(self.options.n)
        self.factors = 2.0 * (1.0 - np.random.default_rng(self.options.seed).random(self.space.n))
        self._logs = np.log(self.factors)
        self._log_product = math.fsum(self._logs)
        # A smaller difference is rounding error, and must not pass for a perfect split.
        self._resolution = _EPSILON * float(np.abs(self._logs).max())
        smallest = self._log_product / 2 + math.log(self._resolution)
        if smallest < _SMALLEST_LOG and not self.options.log:
            raise ef.InputError(
                f"With n={self.space.n}, the values of 'equal-products' underflow to a false "
                "optimum of 0. Give log=true to minimise their logarithm."
            )

    def evaluate(self, xs: Any) -> np.ndarray:
        from edaforge_plugins.problems import kernels

        rows = self.space.check(xs, "the solutions")
        differences = np.empty(len(rows))
        kernels.signed_sums(rows, self._logs, differences)
        gap = np.maximum(np.abs(differences), self._resolution)
        logs = (self._log_product + gap) / 2 + np.log(-np.expm1(-gap))
        return logs if self.options.log else np.exp(logs)
