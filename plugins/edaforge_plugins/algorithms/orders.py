"""The published EDAs on permutations."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import edaforge as ef

_LEAST_POPULATION, _MOST_POPULATION = 20, 2000


def population_for(space: ef.Space, rows_an_item: int) -> int:
    return min(max(rows_an_item * space.n, _LEAST_POPULATION), _MOST_POPULATION)


def histogram_steps(learner: str | ef.Plugin, cuts: int) -> list[str | ef.Plugin]:
    """The histogram of the whole population, whose members each meet their own offspring."""
    sampler = ef.plugin("template", cuts=cuts) if cuts else "stagewise"
    return [ef.plugin("truncation", fraction=1), learner, sampler, "one-to-one"]


@dataclass(frozen=True)
class _HistogramOptions:
    cuts: int = ef.option(3, "The stretches of a template; 0 samples without one.", minimum=0)


class Nhbsa(ef.Algorithm):
    """Node Histogram Based Sampling Algorithm, for assignments."""

    domains = ("permutation",)
    Options: ClassVar[type] = _HistogramOptions

    def learner(self) -> ef.Plugin:
        return ef.plugin("position-histogram")

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        steps = histogram_steps(self.learner(), self.options.cuts)
        return ef.Recipe(steps, population_for(setting.space, 2), generations=1000)


class Ehbsa(Nhbsa):
    """Edge Histogram Based Sampling Algorithm, for tours."""

    @dataclass(frozen=True)
    class Options(_HistogramOptions):
        directed: bool = ef.option(False, "Whether a then b is another edge than b then a.")

    def learner(self) -> ef.Plugin:
        return ef.plugin("edge-histogram", directed=self.options.directed)


def _ranking_recipe(learner: ef.Plugin, space: ef.Space) -> ef.Recipe:
    """A population of 10 n, a model of its best tenth, and the best of parents and offspring."""
    steps = [ef.plugin("truncation", fraction=0.1), learner, ef.plugin("stagewise")]
    return ef.Recipe(steps, population_for(space, 10))


class MallowsEda(ef.Algorithm):
    """An EDA with a Mallows model, whose spread is bounded so that the samples stay varied."""

    domains = ("permutation",)

    @dataclass(frozen=True)
    class Options:
        distance: Literal["kendall", "cayley"] = ef.option(
            "cayley", "The swaps between two orders: of adjacent items, or of any."
        )
        generalised: bool = ef.option(False, "A spread for each place, in place of one for all.")

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        # At this spread a sample lies two random swaps, or about n adjacent ones, from the centre.
        n = setting.space.n
        spread = math.log(2 + n * n / 4) if self.options.distance == "cayley" else math.log(2)
        learner = ef.plugin("mallows", max_spread=spread, **vars(self.options))
        return _ranking_recipe(learner, setting.space)


class PlackettLuceEda(ef.Algorithm):
    """An EDA with a Plackett-Luce model."""

    domains = ("permutation",)

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        return _ranking_recipe(ef.plugin("plackett-luce", iterations=50), setting.space)
