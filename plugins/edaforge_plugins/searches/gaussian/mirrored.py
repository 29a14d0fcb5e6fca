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
    batches = -(-count // n)
    normals = rng.standard_normal((batches, n, -(-count // batches)))
    directions, triangle = np.linalg.qr(normals)
    lengths = np.sqrt(np.square(normals).sum(axis=1))
    directions *= np.copysign(lengths, triangle.diagonal(axis1=1, axis2=2))[:, None]
    return directions.transpose(0, 2, 1).reshape(-1, n)[:count]
