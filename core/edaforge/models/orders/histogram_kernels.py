"""Fills places of orders in proportion to a histogram."""

import numpy as np

from edaforge.support.compiling import kernel


@kernel(_nrt=False, vectorise=False)
def refill(
    rows: np.ndarray,
    weights: np.ndarray,
    follows_edges: bool,
    sequence: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    draws: np.ndarray,
    free: np.ndarray,
) -> None:
    """In each row, deal out again the items in a cyclic stretch of the `sequence` of places.

    The row of `weights` is that of the item before, or else that of the place.
    """
    n = len(sequence)
    for index in range(len(rows)):
        row, start, length = rows[index], starts[index], lengths[index]
        for step in range(length):
            free[step] = row[sequence[(start + step) % n]]
        for step in range(length):
            place = sequence[(start + step) % n]
            odds, total = weights[row[place - 1] if follows_edges else place], 0.0
            for rival in range(step, length):
                total += odds[free[rival]]
            chosen, left = step, draws[index, step] * total - odds[free[step]]
            while left >= 0 and chosen + 1 < length:
                chosen += 1
                left -= odds[free[chosen]]
            free[step], free[chosen] = free[chosen], free[step]
            row[place] = free[step]
