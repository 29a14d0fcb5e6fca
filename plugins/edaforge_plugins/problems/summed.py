"""The base of the problems that are sums of small terms."""

from typing import Any

import numpy as np

import edaforge as ef

MAX_VARIABLES = 10_000_000
#: Of a problem that has no file. Beyond it, the first generation alone takes many seconds.
MAX_GENERATED = 1_000_000


class SummedProblem(ef.Problem):
    """A problem whose value is the cost of its terms, negated if it is maximised."""

    domains = ("discrete",)
    compiled = True

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._terms = self.build()
        self.space = self._terms.space

    def build(self) -> ef.Terms:
        """The terms, from `self.options`."""
        raise NotImplementedError

    def evaluate(self, xs: Any) -> np.ndarray:
        costs = self._terms.evaluate(xs)
        return 0.0 - costs if self.direction == "maximize" else costs  # never -0.0

    def terms(self) -> ef.Terms:
        return self._terms

    def interactions(self) -> np.ndarray | None:
        return self._terms.interactions()
