"""Unlike functions with no known optimum, to be maximised, for comparisons at a fixed budget."""

import math

import numpy as np

from tests import hard_functions as hard


def _function(value, n, states=2):
    return hard.Hard(value, n, math.inf, states)


def partition(n, rng):
    """Less the gap between two heaps of random numbers."""
    weights = rng.integers(1, 2**40, n).astype(float)
    total = weights.sum()
    return _function(lambda x: -abs(2 * (weights @ x) - total), n)


def subset_sum(n, rng):
    """Less the logarithm of how far the chosen numbers are from a given total."""
    weights = rng.integers(1, 2**30, n).astype(float)
    total = 0.47 * weights.sum()
    return _function(lambda x: -math.log1p(abs(weights @ x - total)), n)


def vector_partition(n, rng):
    """Less the largest gap between two heaps of items that each have four sizes."""
    sizes = rng.random((4, n))
    halves = sizes.sum(axis=1) / 2
    return _function(lambda x: -np.abs(sizes @ x - halves).max(), n)


def labs(n, rng):
    """The merit factor of a sequence's autocorrelations."""
    order, flips = rng.permutation(n), rng.integers(2, size=n)

    def value(x):
        spins = 2.0 * (x[order] ^ flips) - 1
        correlations = np.correlate(spins, spins, "full")[n:]
        return n * n / (2 * (correlations @ correlations))

    return _function(value, n)


def _regression_data(n, rng):
    """Correlated columns, of which a tenth matter, and a noisy response."""
    columns = rng.normal(size=(400, n)) + rng.normal(size=(400, 10)) @ rng.normal(0, 0.25, (10, n))
    slopes = rng.normal(size=n) * (rng.permutation(n) < n // 10)
    return columns, columns @ slopes + rng.normal(0, 2, 400)


def ridge_features(n, rng):
    """Feature selection: less the held-out error of a ridge regression on the chosen columns."""
    columns, response = _regression_data(n, rng)
    train, test = columns[:200], columns[200:]
    gram, moments = train.T @ train + 5 * np.eye(n), response[:200] @ train

    def value(x):
        chosen = np.flatnonzero(x)
        slopes = np.linalg.solve(gram[chosen][:, chosen], moments[chosen])
        return -float(np.square(test[:, chosen] @ slopes - response[200:]).mean())

    return _function(value, n)


def neighbour_features(n, rng):
    """Feature selection: the accuracy of the nearest neighbour, which moves in steps."""
    columns, response = _regression_data(n, rng)
    columns, labels = columns[:200].astype(np.float32), response[:200] > 0

    def value(x):
        train, test = np.split(columns[:, x == 1], 2)
        nearest = (np.square(train).sum(axis=1) - 2 * test @ train.T).argmin(axis=1)
        return float((labels[nearest] == labels[100:]).mean())

    return _function(value, n)


def satisfiability(n, rng):
    """The satisfied clauses of a random 3-SAT formula."""
    variables, signs = rng.integers(n, size=(3, 5 * n)), rng.integers(2, size=(3, 5 * n))
    return _function(lambda x: float((x[variables] == signs).any(axis=0).sum()), n)


def dense_glass(n, rng):
    """A spin glass in which every pair is coupled."""
    couplings = np.triu(rng.normal(size=(n, n)), 1)
    return _function(lambda x: float((x - 0.5) @ couplings @ (x - 0.5)), n)


def facilities(n, rng):
    """Less the cost of some sites, and each customer's distance to the nearest of them."""
    distances = np.linalg.norm(rng.random((n, 1, 2)) - rng.random((1, n, 2)), axis=2)
    costs = rng.uniform(0.2, 0.6, n)
    return _function(lambda x: -float(costs @ x + distances[x == 1].min(0, initial=2).sum()), n)


def colouring(n, rng):
    """Less the edges of a random graph whose ends have the same of four colours."""
    left, right = rng.integers(n, size=(2, 5 * n))
    return _function(lambda x: -float(np.count_nonzero(x[left] == x[right])), n, 4)


def network(n, rng):
    """The output of a random neural network."""
    layers = rng.normal(size=(32, n)) * 4 / n**0.5, rng.normal(size=(16, 32)) / 3
    last = rng.normal(size=16)
    return _function(lambda x: float(last @ np.tanh(layers[1] @ np.tanh(layers[0] @ (x - 0.5)))), n)


LADDER = {
    "ridge features 200": lambda rng: ridge_features(200, rng),
    "neighbour features 200": lambda rng: neighbour_features(200, rng),
    "3-SAT 80": lambda rng: satisfiability(80, rng),
    "dense glass 60": lambda rng: dense_glass(60, rng),
    "facilities 100": lambda rng: facilities(100, rng),
    "colouring 40": lambda rng: colouring(40, rng),
    "neural network 100": lambda rng: network(100, rng),
    "LABS 64": lambda rng: labs(64, rng),
    "partition 70": lambda rng: partition(70, rng),
    "HIFF 64": lambda rng: hard.hiff(64, rng),
    "trap-5 100": lambda rng: hard.trap(100, 5, rng),
    "NK 80": lambda rng: hard.adjacent_nk(80, 5, rng),
}
