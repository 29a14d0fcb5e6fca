"""Probabilistic logic sampling of a Gaussian network."""

import numpy as np

import edaforge as ef
from edaforge_plugins.samplers.pls.gaussian_kernels import (
    TILE_ROWS,
    Network,
    fill_normals,
    fill_samples,
)

# A block has its own random stream, which takes about as long to set up as 10,000 draws.
_VALUES_PER_BLOCK = 100_000
# A kernel draws the same numbers as NumPy in half the time, but is slow to take a generator.
_FEW_VALUES = 4000


def draw_gaussian(
    model: ef.GaussianNetwork, count: int, rng: np.random.Generator, context: ef.Context
) -> np.ndarray:
    """`count` rows of the normal distribution, each value then clipped to its bounds."""
    space = model.space
    network = Network(
        model.order,
        model.parent_offsets,
        model.parent_indices,
        model.weights,
        model.deviations,
        model.means,
        space.low,
        space.high,
    )
    block_rows = TILE_ROWS * max(1, _VALUES_PER_BLOCK // (TILE_ROWS * space.n))
    seconds = count * (4e-9 * space.n + 1e-10 * len(model.weights))
    blocks = ef.even_slices(-(-count // block_rows), context.backend.parts_for(seconds))
    parts = context.backend.map(
        _draw_rows,
        (network, int(rng.integers(2**63)), block_rows),
        [range(part.start * block_rows, min(part.stop * block_rows, count)) for part in blocks],
        seconds=seconds,
    )
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, space.n)), *parts])


def _draw_rows(job: tuple[Network, int, int], rows: range) -> np.ndarray:
    network, seed, block_rows = job
    samples = np.empty((len(rows), len(network.means)))
    for start in range(0, len(rows), block_rows):
        stream = np.random.SeedSequence(seed, spawn_key=(rows[start],))
        block = samples[start : start + block_rows]
        generator = np.random.Generator(np.random.SFC64(stream))
        if block.size < _FEW_VALUES:
            generator.standard_normal(out=block)
        else:
            fill_normals(generator, block.reshape(-1))
        fill_samples(network, block)
    return samples
