"""Ways to fit a model to the selected rows."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_learners() -> Iterator[Entry]:
    yield Entry(
        "bic", f"{__name__}.greedy.learner:Bic", "Greedy arc search by BIC, discrete or Gaussian."
    )
    yield Entry(
        "k2", f"{__name__}.greedy.learner:K2", "Greedy arc search by the K2 score, discrete."
    )
    yield Entry(
        "bdeu", f"{__name__}.greedy.learner:BDeu", "Greedy arc search by the BDeu score, discrete."
    )
    yield Entry(
        "pc", f"{__name__}.pc.learner:Pc", "PC-stable independence tests, discrete or Gaussian."
    )
    yield Entry("ee", f"{__name__}.edge_exclusion:EdgeExclusion", "Edge-exclusion tests, Gaussian.")
    yield Entry("univariate", f"{__name__}.univariate:Univariate", "No arcs, discrete or Gaussian.")
    yield Entry("chain", f"{__name__}.chain:Chain", "A greedy chain, discrete or Gaussian.")
    yield Entry("tree", f"{__name__}.tree:Tree", "The Chow-Liu tree, discrete or Gaussian.")
    yield Entry("full-gaussian", f"{__name__}.full_gaussian:FullGaussian", "Every arc, Gaussian.")
    yield Entry(
        "forest",
        f"{__name__}.forest:Forest",
        "The forest of pairs that fail a chi-squared test, discrete.",
    )
    yield Entry(
        "marginal-product",
        f"{__name__}.marginal_product:MarginalProduct",
        "Independent groups of variables, by description length, discrete.",
    )
    yield Entry(
        "decision-trees",
        f"{__name__}.decision_trees.learner:DecisionTrees",
        "A network with a decision tree for each variable, discrete.",
    )
    yield Entry(
        "factorised",
        f"{__name__}.factorised:Factorised",
        "A fixed network from known factors, discrete.",
    )
    yield Entry(
        "gaussian-mixture",
        f"{__name__}.gaussian_mixture:Mixture",
        "A mixture of full Gaussians, by expectation maximisation.",
    )
    yield Entry(
        "kernel-density", f"{__name__}.kernel_density:KernelDensity", "A normal kernel on each row."
    )
    yield Entry(
        "fitness-network",
        f"{__name__}.fitness:FitnessLearner",
        "The cost as a sparse Markov network, from all evaluations.",
    )
    yield Entry(
        "edge-histogram",
        f"{__name__}.orders:EdgeHistogramLearner",
        "How often each item of an order follows each other.",
    )
    yield Entry(
        "position-histogram",
        f"{__name__}.orders:PositionHistogramLearner",
        "How often each item of an order takes each place.",
    )
    yield Entry(
        "mallows",
        f"{__name__}.orders:Mallows",
        "A central order and its spread, plain or generalised.",
    )
    yield Entry(
        "plackett-luce", f"{__name__}.orders:PlackettLuce", "A weight for each item of an order."
    )
