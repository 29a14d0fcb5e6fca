"""Splits a function's variance among its variables and their pairs, by sampling.

With a and b two random rows, and Δᵢ the change in f(a) when variable i is taken from b:

    total share of i = E[Δᵢ²] / (2 V)           (Jansen 1999)
    share of i with j = E[(Δᵢ Δⱼ f)²] / (4 V)   (Liu and Owen 2006)

where V is the variance of f. With all other variables in place of j, the second gives the part of
i's total that it has only with others. Both are exactly 0 where there is no such effect.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edaforge.spaces.space import Space

#: Pairs are measured among this many variables: those that interact the most.
MOST_PAIRED = 16
_MOST_DRAWS, _FEWEST_DRAWS, _DRAWS_IN_ALL = 2048, 64, 16_000


class Shares(NamedTuple):
    """Shares of the variance. Those of variables that interact overlap, so may add up past 1."""

    total: np.ndarray
    with_others: np.ndarray
    #: By pair of variables, i < j.
    pairs: dict[tuple[int, int], float]


def variance_shares(predict: Callable[[np.ndarray], np.ndarray], space: Space) -> Shares:
    """Over uniformly random rows of `space`."""
    rng = np.random.default_rng(0)
    draws = min(max(_DRAWS_IN_ALL // space.n, _FEWEST_DRAWS), _MOST_DRAWS)
    first, second = space.sample(draws, rng), space.sample(draws, rng)
    at_first, at_second = predict(first), predict(second)
    unit = np.ptp(np.append(at_first, at_second)) or 1.0
    variance = np.var(np.append(at_first, at_second) / unit) or 1.0

    def change(rows: np.ndarray, at: np.ndarray, donors: np.ndarray, *columns: int) -> np.ndarray:
        mixed = rows.copy()
        mixed[:, columns] = donors[:, columns]
        return (predict(mixed) - at) / unit

    forth = np.array([change(first, at_first, second, i) for i in range(space.n)])
    back = np.array([change(second, at_second, first, i) for i in range(space.n)])
    total = np.mean(forth**2 + back**2, axis=1) / (4 * variance)
    with_others = np.minimum(np.mean((forth + back) ** 2, axis=1) / (4 * variance), total)
    most = np.argsort(-with_others, kind="stable")[:MOST_PAIRED]
    pairs = {}
    for i, j in itertools.combinations(sorted(most[with_others[most] > 1e-6].tolist()), 2):
        joint = change(first, at_first, second, i, j) - forth[i] - forth[j]
        pairs[i, j] = float(np.mean(joint**2) / (4 * variance))
    return Shares(total, with_others, pairs)
