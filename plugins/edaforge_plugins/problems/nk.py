"""NK landscapes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

import edaforge as ef
from edaforge_plugins.problems.summed import MAX_GENERATED, SummedProblem

MAX_ENTRIES = 2**26


class NK(SummedProblem):
    """Maximise the mean of n tables, uniform in [0, 1), each of one bit and k others."""

    direction = "maximize"

    @dataclass(frozen=True)
    class Options:
        n: int = ef.option(100, "The number of bits.", minimum=1, maximum=MAX_GENERATED)
        k: int = ef.option(4, "How many other bits each table reads.", minimum=0, maximum=20)
        neighbours: Literal["adjacent", "random"] = ef.option(
            "adjacent", "Those bits: the next k round a ring, or any k."
        )
        shuffle: bool = ef.option(False, "Renumber the bits at random.")
        seed: int = ef.option(0, "Chooses the tables, neighbours and shuffle.", minimum=0)

    def build(self) -> ef.Terms:
        n, k = self.options.n, self.options.k
        if k >= n:
            raise ef.InputError(f"'nk' needs k below n, not n={n} and k={k}.")
        if n * 2 ** (k + 1) > MAX_ENTRIES:
            raise ef.InputError(f"With n={n} and k={k}, 'nk' has over {MAX_ENTRIES:,} entries.")
        rng = np.random.default_rng(self.options.seed)
        #: Table i has an axis for each bit of `scopes[i]`.
        self.tables = rng.random((n, *[2] * (k + 1)))
        steps = np.tile(np.arange(k + 1), (n, 1))
        if self.options.neighbours == "random":
            steps[:, 1:] = 1 + _distinct_draws(n, k, n - 1, rng)
        self.scopes = (np.arange(n)[:, None] + steps) % n
        if self.options.shuffle:
            self.scopes = rng.permutation(n)[self.scopes]
        return ef.Terms.from_blocks(ef.Binary(n), [(self.scopes, self.tables / -n)])


def _distinct_draws(rows: int, count: int, below: int, rng: np.random.Generator) -> np.ndarray:
    """For each row, `count` different numbers under `below`, by Floyd's sampling."""
    draws = np.empty((rows, count), np.int64)
    for column, largest in enumerate(range(below - count, below)):
        drawn = rng.integers(0, largest + 1, rows)
        taken = (draws[:, :column] == drawn[:, None]).any(axis=1)
        draws[:, column] = np.where(taken, largest, drawn)
    return draws
