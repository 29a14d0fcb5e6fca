"""The published EDAs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import edaforge as ef
from edaforge.models.variable_groups import FactorOptions


class _PlainLoop(ef.Algorithm):
    """The plain loop round one learner and one sampler."""

    learner: ClassVar[str]
    learner_options: ClassVar[Mapping[str, Any]] = {}
    #: By default the loop's own, which gives way to the companion of a learner that the user names.
    samplers: ClassVar[tuple[str, ...]] = ()

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        return ef.Recipe([ef.plugin(self.learner, **self.learner_options), *self.samplers])


class EbnaBic(_PlainLoop):
    """Estimation of Bayesian Networks Algorithm, with greedy search by BIC."""

    domains = ("discrete",)
    learner = "bic"


class EbnaPc(_PlainLoop):
    """Estimation of Bayesian Networks Algorithm, with the PC algorithm's independence tests."""

    domains = ("discrete",)
    learner = "pc"


class EbnaLbp(EbnaBic):
    """EBNA whose last offspring is the network's most probable solution, by max-product."""

    samplers = ("lbp-map",)


class EgnaBic(_PlainLoop):
    """Estimation of Gaussian Networks Algorithm, with greedy search by BIC."""

    domains = ("real",)
    learner = "bic"


class EgnaEe(_PlainLoop):
    """Estimation of Gaussian Networks Algorithm, with edge-exclusion tests."""

    domains = ("real",)
    learner = "ee"


class Umda(_PlainLoop):
    """Univariate Marginal Distribution Algorithm."""

    domains = ("discrete", "real", "mixed")
    learner = "univariate"


class Pbil(_PlainLoop):
    """Population-Based Incremental Learning: marginals move a tenth of the way each generation."""

    domains = ("discrete", "real", "mixed")
    learner = "univariate"
    learner_options: ClassVar[Mapping[str, Any]] = {"learning_rate": 0.1}


class Mimic(_PlainLoop):
    """Mutual Information Maximising Input Clustering: a chain of pairwise dependences."""

    learner = "chain"


class Emna(_PlainLoop):
    """Estimation of Multivariate Normal Algorithm."""

    domains = ("real",)
    learner = "full-gaussian"


class Boa(ef.Algorithm):
    """Bayesian Optimization Algorithm: a network by the K2 score replaces the worse half."""

    domains = ("discrete",)

    @dataclass(frozen=True)
    class Options:
        max_parents: int = ef.option(
            4, "The most parents: one less than the bits in a building block.", minimum=0
        )

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        learner = ef.plugin("k2", max_parents=self.options.max_parents)
        return ef.Recipe([learner, ef.plugin("generational", fraction=0.5)])


class Hboa(ef.Algorithm):
    """Hierarchical BOA: decision trees, and restricted tournament replacement."""

    domains = ("discrete",)

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        window = max(min((setting.population or ef.Recipe.population) // 20, setting.space.n), 1)
        replacement = ef.plugin("restricted-tournament", window=window)
        return ef.Recipe(["decision-trees", replacement])


class Ecga(ef.Algorithm):
    """Extended Compact Genetic Algorithm: tournaments, and a product of marginal distributions."""

    domains = ("discrete",)

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        selection = ef.plugin("tournament", size=8, fraction=1)
        return ef.Recipe([selection, "marginal-product", "generational"])


class Cga(ef.Algorithm):
    """Compact Genetic Algorithm. It ends when its frequencies have converged."""

    domains = ("discrete",)

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        return ef.Recipe(["compact"], generations=None, max_evaluations=1_000_000)


class Bmda(ef.Algorithm):
    """Bivariate Marginal Distribution Algorithm: a forest's samples replace the worse half."""

    domains = ("discrete",)

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        return ef.Recipe(["forest", ef.plugin("generational", fraction=0.5)])


class Fda(ef.Algorithm):
    """Factorized Distribution Algorithm: only the best solution outlives its generation."""

    domains = ("discrete",)
    instead_of_terms = ("the option 'factors'",)
    Options = FactorOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.needs_terms = self.options.factors is None

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        learner = ef.plugin("factorised", factors=self.options.factors)
        selection = ef.plugin("truncation", fraction=0.3)
        return ef.Recipe([selection, learner, ef.plugin("generational", elites=1)])
