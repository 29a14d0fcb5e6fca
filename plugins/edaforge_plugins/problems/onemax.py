"""OneMax."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.problems.summed import MAX_GENERATED, SummedProblem


class OneMax(SummedProblem):
    """Maximise sum_i x_i."""

    direction = "maximize"

    @dataclass(frozen=True)
    class Options:
        n: int = ef.option(100, "The number of bits.", minimum=1, maximum=MAX_GENERATED)

    def build(self) -> ef.Terms:
        n = self.options.n
        self.optimum = float(n)
        return ef.Terms.from_blocks(ef.Binary(n), [(np.arange(n)[:, None], [0, -1])])

    def evaluate(self, xs: Any) -> np.ndarray:
        # Counting needs no table look-ups, and no compiler.
        return self.space.check(xs, "the solutions").sum(axis=1, dtype=np.uint32).astype(np.float64)
