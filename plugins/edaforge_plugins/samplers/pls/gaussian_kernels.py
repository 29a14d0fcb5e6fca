"""The kernel of Gaussian sampling. A tile holds one variable a row, so that arcs vectorise."""

from typing import NamedTuple

import numpy as np

from edaforge.compiled import inline, kernel

TILE_ROWS = 64


class Network(NamedTuple):
    order: np.ndarray
    offsets: np.ndarray
    parents: np.ndarray
    weights: np.ndarray
    deviations: np.ndarray
    means: np.ndarray
    low: np.ndarray
    high: np.ndarray


@inline
def _add_parents(network: Network, child: int, tile: np.ndarray, total: np.ndarray) -> None:
    parents, weights = network.parents, network.weights
    arc, end = network.offsets[child], network.offsets[child + 1]
    while arc + 4 <= end:  # four arcs a pass save loads and stores on dense networks
        p0, p1, p2, p3 = parents[arc], parents[arc + 1], parents[arc + 2], parents[arc + 3]
        w0, w1, w2, w3 = weights[arc], weights[arc + 1], weights[arc + 2], weights[arc + 3]
        for row in range(TILE_ROWS):
            total[row] += (w0 * tile[p0, row] + w1 * tile[p1, row]) + (
                w2 * tile[p2, row] + w3 * tile[p3, row]
            )
        arc += 4
    for last in range(arc, end):
        parent, weight = parents[last], weights[last]
        for row in range(TILE_ROWS):
            total[row] += weight * tile[parent, row]


@kernel(vectorise=False)
def fill_normals(rng: np.random.Generator, out: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] = rng.standard_normal()


@kernel
def fill_samples(network: Network, out: np.ndarray) -> None:
    """Turn the standard normal numbers in `out` into samples.

    It finds each variable's distance from its mean, parents first; then adds the mean and clips.
    """
    count, n = out.shape
    means, low, high = network.means, network.low, network.high
    tile = np.empty((n, TILE_ROWS + 8))  # a stride that is a power of two would thrash the cache
    total, normals = np.empty(TILE_ROWS), out.reshape(-1)
    for first in range(0, count, TILE_ROWS):
        rows = count - first if count - first < TILE_ROWS else TILE_ROWS
        for place, child in enumerate(network.order):
            deviation, own = network.deviations[child], normals[first * n + place * rows :]
            for row in range(rows):
                total[row] = deviation * own[row]
            for row in range(rows, TILE_ROWS):
                total[row] = 0.0
            _add_parents(network, child, tile, total)
            for row in range(TILE_ROWS):
                tile[child, row] = total[row]
        for row in range(rows):
            sample = out[first + row]
            for variable in range(n):
                value = means[variable] + tile[variable, row]
                value = value if value > low[variable] else low[variable]
                sample[variable] = value if value < high[variable] else high[variable]
