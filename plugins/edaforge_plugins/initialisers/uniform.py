import numpy as np

import edaforge as ef


class Uniform(ef.Initialiser):
    """Every solution of the space is equally likely."""

    domains = None

    def initialise(self, count: int, context: ef.Context) -> np.ndarray:
        return context.space.sample(count, context.rng)
