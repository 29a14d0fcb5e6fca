"""Concatenated deceptive traps."""

from dataclasses import dataclass

import numpy as np

import edaforge as ef
from edaforge.terms import Clauses
from edaforge_plugins.problems.summed import MAX_GENERATED, SummedProblem


class Trap(SummedProblem):
    """Maximise the sum over blocks of k bits, with u ones, of k if u = k and else k - 1 - u."""

    direction = "maximize"

    @dataclass(frozen=True)
    class Options:
        n: int = ef.option(
            100, "The number of bits: a multiple of k.", minimum=1, maximum=MAX_GENERATED
        )
        k: int = ef.option(5, "The bits in a block.", minimum=1)
        shuffle: bool = ef.option(False, "Scatter each block's bits over the string.")
        seed: int = ef.option(0, "Chooses the shuffle.", minimum=0)

    def build(self) -> ef.Terms:
        n, k = self.options.n, self.options.k
        if n % k:
            raise ef.InputError(f"'trap' needs n to be a multiple of k, not n={n} and k={k}.")
        self.optimum = float(n)
        rng, count = np.random.default_rng(self.options.seed), n // k
        bits = rng.permutation(n) if self.options.shuffle else np.arange(n)
        #: The bits of each block.
        self.blocks = bits.reshape(count, k)
        # A slope, and a bonus of k + 1 for a full block, need no table of 2^k entries.
        slope = [(np.empty((1, 0), int), [-count * (k - 1)]), (bits[:, None], [0, 1])]
        bonus = Clauses(np.arange(0, n + 1, k), bits, np.ones(n, int), np.full(count, -k - 1))
        return ef.Terms.from_blocks(ef.Binary(n), slope, bonus)
