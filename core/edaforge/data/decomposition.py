"""Several objectives as many single ones, each for one trade-off (Zhang and Li, 2007: MOEA/D)."""

import functools
import itertools
import math

import numpy as np

from edaforge.data.fronts import cost_ranges, spread_out
from edaforge.data.population import Population

#: The weight of the sum of the costs, which decides between rows that tie in their largest.
_AUGMENTATION = 1e-3
_LEAST_WEIGHT = 1e-3
#: With more rows than this, a row competes only for the trade-offs of one block of this many.
_BLOCK = 256


@functools.lru_cache(maxsize=8)
def even_weights(count: int, objectives: int) -> np.ndarray:
    """`count` rows that each add up to 1, spread over a lattice on the simplex."""
    steps = next(k for k in itertools.count(1) if math.comb(k + objectives - 1, k) >= count)
    bars = np.array([*itertools.combinations(range(steps + objectives - 1), objectives - 1)])
    lattice = (np.diff(bars, axis=1, prepend=-1, append=steps + objectives - 1) - 1) / steps
    if count > 4 * _BLOCK:
        return lattice[np.linspace(0, len(lattice) - 1, count).round().astype(np.int64)]
    return lattice[np.sort(spread_out(lattice, count))]


def best_for_trade_offs(population: Population, count: int) -> np.ndarray:
    """The positions of `count` rows: for each trade-off w, the best that no earlier one has taken.

    A row's cost for w is max over j of (y[j] − least[j]) / (range[j] w[j]), with the least cost and
    the range of each objective over the front. Infeasible rows only fill places that are left.
    """
    cost, count = population.cost, min(count, len(population))
    if cost.ndim == 1:
        return population.order()[:count]
    usable = np.flatnonzero((population.violation == 0) & np.isfinite(cost).all(axis=1))
    if len(usable) <= count:
        return population.order()[:count]
    low, span = cost_ranges(population.take(usable).front().cost)
    units, chosen = ((cost[usable] - low) / span).clip(max=1e100), []
    factors = 1 / even_weights(count, cost.shape[1]).clip(_LEAST_WEIGHT)
    blocks = -(-count // _BLOCK)
    for block in range(blocks):  # each is an even selection of the trade-offs, and of the rows
        rows, own = usable[block::blocks], units[block::blocks]
        ties = _AUGMENTATION * own.sum(axis=1)
        for factor in factors[block::blocks]:
            best = ((own * factor).max(axis=1) + ties).argmin()
            chosen.append(rows[best])
            ties[best] = np.inf
    return np.array(chosen, np.int64)
