"""Ising spin glasses."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import edaforge as ef
from edaforge_plugins.problems.edge_lists import EdgeList, read_edge_list
from edaforge_plugins.problems.summed import MAX_GENERATED, SummedProblem

_DEFAULT_SPINS = 100


class Ising(SummedProblem):
    """Maximise -H = sum_{i<j} J_ij s_i s_j + sum_i h_i s_i, where s_i = 2 x_i - 1.

    In a file, the line `i j J` is a coupling, and `i i h` is the field on spin i.
    """

    direction = "maximize"

    @dataclass(frozen=True)
    class Options:
        n: int | None = ef.option(
            None,
            f"The spins of a random ±1 torus; {_DEFAULT_SPINS} if there is no file.",
            minimum=2,
            maximum=MAX_GENERATED,
        )
        seed: int = ef.option(0, "Chooses the torus's couplings, and the random fields.", minimum=0)
        file: Path | None = ef.option(None, "An edge list, in place of the torus.")
        field: float = ef.option(
            0.0, "A field on every spin, added to a file's.", minimum=-1e15, maximum=1e15
        )
        random_field: float = ef.option(
            0.0, "A further field of this size, with random signs.", minimum=0, maximum=1e15
        )

    def build(self) -> ef.Terms:
        options = self.options
        rng = np.random.default_rng(options.seed)
        if options.file is None:
            graph = _random_torus(options.n or _DEFAULT_SPINS, rng)
        else:
            graph = read_edge_list(options.file)
            if options.n not in (None, graph.n):
                raise ef.InputError(f"{options.file} has {graph.n} spins, but n is {options.n}.")
        fields = graph.diagonal() + options.field
        if options.random_field:
            fields += options.random_field * rng.choice([-1.0, 1.0], graph.n)
        return graph.terms(pair_costs=[[-1, 1], [1, -1]], singles=fields, single_costs=[1, -1])


def _random_torus(n: int, rng: np.random.Generator) -> EdgeList:
    """The squarest torus of n spins; a helical one where n has no sides of like length."""
    side = math.isqrt(n)
    height = next(rows for rows in range(side, 0, -1) if n % rows == 0)
    width, spins = n // height, np.arange(n)
    if height >= 3 and width <= 2 * height:
        right = spins - spins % width + (spins + 1) % width
    else:
        width, right = max(side, 2), (spins + 1) % n
    pairs = np.column_stack((spins, right, spins, (spins + width) % n)).reshape(-1, 2)
    if n <= 4:  # so small that it wraps onto itself
        pairs = np.column_stack(np.triu_indices(n, 1))
    return EdgeList(n, pairs, rng.choice([-1.0, 1.0], len(pairs)))
