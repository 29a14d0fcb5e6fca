"""Steps in pairs d and −d, whose directions are at right angles.

A pair's difference shows the slope and its sum the curvature, with less noise than independent
rows have.
"""

import numpy as np

_ALWAYS_ORTHOGONAL = 10_000  # with more variables, random directions are at right angles anyway


def mirrored_steps(count: int, n: int, rng: np.random.Generator) -> np.ndarray:
    """Standard normal rows. Each odd one is minus the one before; up to n pairs are orthogonal."""
    pairs = max(1, (count + 1) // 2)
    directions = (
        rng.standard_normal((pairs, n)) if n > _ALWAYS_ORTHOGONAL else _frames(pairs, n, rng)
    )
    steps = np.empty((2 * pairs, n))
    steps[::2] = directions
    np.negative(directions, out=steps[1::2])
    return steps[:count]


def _frames(count: int, n: int, rng: np.random.Generator) -> np.ndarray:
    """Normal rows, made orthogonal at their own lengths: by Cholesky, in half the time of QR."""
    batches = -(-count // n)
    normals = rng.standard_normal((batches, n, -(-count // batches))).transpose(0, 2, 1)
    products = normals @ normals.transpose(0, 2, 1)
    squares = np.einsum("bii->bi", products)
    squares *= 1 + 4e-16 * squares.shape[1]  # keeps the products definite through rounding
    directions = np.linalg.solve(np.linalg.cholesky(products), normals)
    return (directions * np.sqrt(squares)[:, :, None]).reshape(-1, n)[:count]
