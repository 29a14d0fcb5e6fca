"""Sampling a Gaussian mixture: a component first, and then a row of it."""

import numpy as np

import edaforge as ef


def draw_mixture(model: ef.GaussianMixture, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` rows of the mixture, each value then clipped to its bounds."""
    components = rng.choice(len(model.weights), count, p=model.weights)
    steps = rng.standard_normal((count, model.space.n))
    for index, factor in enumerate(model.factors):
        own = components % len(model.factors) == index
        steps[own] = steps[own] @ factor.T
    return np.clip(model.means[components] + steps, model.space.low, model.space.high)
