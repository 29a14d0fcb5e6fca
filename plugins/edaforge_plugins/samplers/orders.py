"""The samplers of permutations."""

from dataclasses import dataclass

import numpy as np

import edaforge as ef
from edaforge.models.orders.base import OrderDistribution
from edaforge.models.orders.histograms import OrderHistogram


class Stagewise(ef.Sampler):
    """Exact draws, one place after another."""

    domains = ("permutation",)
    models = ("order-histogram", "mallows", "plackett-luce")
    companions = ("edge-histogram",)

    def draw(
        self, model: OrderDistribution, count: int, rng: np.random.Generator, context: ef.Context
    ) -> np.ndarray:
        return model.draw(count, rng)


class Template(ef.Sampler):
    """Row i is the i-th row that the histogram was learned from, with one stretch drawn again."""

    domains = ("permutation",)
    models = ("order-histogram",)
    companions = ("edge-histogram",)
    follows_model = False

    @dataclass(frozen=True)
    class Options:
        cuts: int = ef.option(3, "The stretches that a template is cut into.", minimum=1)

    options: Options

    def draw(
        self, model: OrderHistogram, count: int, rng: np.random.Generator, context: ef.Context
    ) -> np.ndarray:
        return model.redraw(count, self.options.cuts, rng)
