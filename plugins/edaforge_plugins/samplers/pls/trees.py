"""Probabilistic logic sampling of a network of decision trees."""

import numpy as np

import edaforge as ef
from edaforge.compiled import kernel
from edaforge.models.counting import joined
from edaforge.models.decision_trees import LEAF, Trees
from edaforge_plugins.samplers.pls.kernels import PRECISION, STRIP, random_number


def draw_from_trees(
    model: ef.DecisionTreeNetwork, count: int, rng: np.random.Generator, backend: ef.Backend
) -> np.ndarray:
    """`count` rows in the space's storage type. Each depends only on the seed and its number."""
    if count == 0:
        return np.empty((0, model.space.n), model.space.dtype)
    running = model.probabilities.cumsum(axis=1)
    thresholds = (running / running[:, -1:] * 2.0**PRECISION).astype(np.int64)
    seed, seconds = rng.integers(2**64, dtype=np.uint64), count * model.space.n * 8e-9
    common = model.trees, model.order, thresholds, seed, model.space.dtype
    cuts = ef.even_slices(count, backend.parts_for(seconds))
    return joined(backend.map(_draw, common, cuts, seconds=seconds))


def _draw(common: tuple, cut: slice) -> np.ndarray:
    trees, order, thresholds, seed, dtype = common
    rows = np.empty((cut.stop - cut.start, len(order)), dtype)
    _fill_rows(trees, order, thresholds, seed, cut.start, rows)
    return rows


@kernel(_nrt=False)
def _fill_rows(
    trees: Trees,
    order: np.ndarray,
    thresholds: np.ndarray,
    seed: np.uint64,
    first_row: int,
    rows: np.ndarray,
) -> None:
    """A row takes the first state whose threshold, at its leaf, is above its random number."""
    for start in range(0, len(rows), STRIP):
        for child in order:
            for row in range(start, min(start + STRIP, len(rows))):
                node = child
                while trees.following[node] != LEAF:
                    matches = rows[row, trees.tested[node]] == trees.state[node]
                    node = trees.following[node] + matches
                number, state = random_number(seed, (child << 40) + first_row + row), 0
                for column in range(thresholds.shape[1] - 1):
                    state += thresholds[node, column] <= number
                rows[row, child] = state
