"""Hierarchical if-and-only-if."""

from dataclasses import dataclass

import numpy as np

import edaforge as ef
from edaforge.models.arrays import offsets_of
from edaforge.terms import Clauses
from edaforge_plugins.problems.summed import SummedProblem

MAX_BITS = 2**16


class Hiff(SummedProblem):
    """Maximise the summed sizes of the aligned blocks of 1, 2, 4, ..., n bits that are all equal.

    The optimum, n (log2 n + 1), is at all zeros and at all ones.
    """

    direction = "maximize"

    @dataclass(frozen=True)
    class Options:
        n: int = ef.option(64, "The number of bits: a power of 2.", minimum=2, maximum=MAX_BITS)
        shuffle: bool = ef.option(False, "Scatter each block's bits over the string.")
        seed: int = ef.option(0, "Chooses the shuffle.", minimum=0)

    def build(self) -> ef.Terms:
        n = self.options.n
        if n.bit_count() != 1:
            raise ef.InputError(f"'hiff' needs n to be a power of 2, not {n}.")
        levels = n.bit_length() - 1
        self.optimum = float(n * (levels + 1))
        rng = np.random.default_rng(self.options.seed)
        #: The bits in the order in which they form blocks.
        self.order = rng.permutation(n) if self.options.shuffle else np.arange(n)
        # Each block has two clauses, which reward all zeros and all ones. A single bit always pays.
        sizes = 2 ** np.arange(1, levels + 1)
        lengths = np.tile(sizes.repeat(n // sizes), 2)
        states = np.repeat([0, 1], n * levels)
        rewards = Clauses(offsets_of(lengths), np.tile(self.order, 2 * levels), states, -lengths)
        return ef.Terms.from_blocks(ef.Binary(n), [(np.empty((1, 0), int), [-n])], rewards)

    def interactions(self) -> None:
        """The largest block links every pair, which leaves a report nothing to show."""
