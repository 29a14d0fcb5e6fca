"""Ways to propose rows and learn from their outcomes."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_searches() -> Iterator[Entry]:
    yield Entry("eda", "edaforge:Eda", "The EDA loop: select, learn, sample, replace.")
    yield Entry(
        "compact",
        f"{__name__}.compact:Compact",
        "The compact GA: two rows compete, and move the frequencies.",
    )
    yield Entry(
        "portfolio",
        f"{__name__}.portfolio.search:Portfolio",
        "Several searches that share one budget.",
    )
    yield Entry(
        "restarting",
        f"{__name__}.restarting:Restarting",
        "A search that starts afresh when it has finished.",
    )
    yield Entry(
        "tabu-walk", f"{__name__}.tabu_walk.search:TabuWalk", "Tabu search on values alone."
    )
    yield Entry(
        "fitted-search",
        f"{__name__}.fitted_search:FittedSearch",
        "The best rows of a fitted sum of terms, and random ones to fit it to.",
    )
    yield Entry(
        "linkage-mixing",
        f"{__name__}.linkage_mixing.search:LinkageMixing",
        "Members take linked groups of variables from each other.",
    )
    yield Entry(
        "adaptive-gaussian",
        f"{__name__}.gaussian.search:AdaptiveGaussian",
        "A Gaussian adapted by ranks, with correlations in the groups of variables that it finds.",
    )
    yield Entry(
        "guided-gaussian",
        f"{__name__}.gaussian.guided:GuidedGaussian",
        "adaptive-gaussian, led by a local model of the cost where that predicts.",
    )
    yield Entry(
        "growing",
        f"{__name__}.growing:Growing",
        "Restarts a search on reals, by turns with a larger population and a small one.",
    )
    yield Entry(
        "survey",
        f"{__name__}.survey:Survey",
        "The minimum of a model of the whole box, fitted to rows spread over it.",
    )
    yield Entry(
        "axis-search",
        f"{__name__}.axis_search:AxisSearch",
        "Searches each whole axis through the best solution, once the run has stalled.",
    )
    yield Entry(
        "neighbour-walk",
        f"{__name__}.neighbour_walk:NeighbourWalk",
        "Iterated local search on any space, by its neighbours.",
    )
    yield Entry(
        "quasi-newton",
        f"{__name__}.quasi_newton.search:QuasiNewton",
        "BFGS on differences of the cost, from the best row and from random ones.",
    )
    yield Entry(
        "bayesian-optimisation",
        f"{__name__}.bayesian_optimisation.search:BayesianOptimisation",
        "For small budgets: a spread-out start, then what a Gaussian process favours.",
    )
    yield Entry(
        "constrained-descent",
        f"{__name__}.constrained.descent_search:ConstrainedDescent",
        "Trust-region descents on a quadratic model of the cost and of each constraint.",
    )
    yield Entry(
        "constrained-gaussian",
        f"{__name__}.constrained.gaussian_search:ConstrainedGaussian",
        "A Gaussian whose samples are moved onto the modelled constraints.",
    )
    yield Entry(
        "constrained-terms",
        f"{__name__}.constrained.terms_search:ConstrainedTerms",
        "Solves sums of terms for the cost and for each constraint together.",
    )
    yield Entry(
        "constrained-walk",
        f"{__name__}.constrained.walk_search:ConstrainedWalk",
        "Swaps and longer moves that are expected to keep the constraints.",
    )
    yield Entry(
        "penalty-terms",
        f"{__name__}.constrained.penalty_search:PenaltyTerms",
        "Takes a steep penalty out of the objective, and solves it as a constraint.",
    )
    yield Entry(
        "front-regions",
        f"{__name__}.fronts.evolution:FrontRegions",
        "For several objectives: breeds within each region of the front.",
    )
    yield Entry(
        "front-models",
        f"{__name__}.fronts.modelled:FrontModels",
        "For several objectives: the rows that fitted models put furthest ahead of the front.",
    )
    yield Entry(
        "front-axes",
        f"{__name__}.fronts.axes:FrontAxes",
        "For several objectives: joins the gains of single variables.",
    )
    yield Entry(
        "front-bayesian",
        f"{__name__}.fronts.bayesian:FrontBayesian",
        "bayesian-optimisation for several objectives.",
    )
    yield Entry(
        "order-walk",
        f"{__name__}.orders.walk:OrderWalk",
        "Annealing on permutations that learns which moves to try.",
    )
    yield Entry(
        "fitted-orders",
        f"{__name__}.orders.fitted:FittedOrders",
        "The best orders of a fitted cost, and random ones to fit it to.",
    )
    yield Entry(
        "order-anneal",
        f"{__name__}.orders.on_terms:OrderAnneal",
        "Compiled search on the cost of an order that a problem exposes.",
    )
