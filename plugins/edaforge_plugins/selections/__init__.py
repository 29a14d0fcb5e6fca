"""Ways to choose the rows to learn from."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_selections() -> Iterator[Entry]:
    yield Entry(
        "truncation", f"{__name__}.truncation:Truncation", "The best share of the population."
    )
    yield Entry(
        "tournament", f"{__name__}.tournament:Tournament", "The winners of random tournaments."
    )
    yield Entry(
        "rank",
        f"{__name__}.roulette:Rank",
        "By chance, with weights that fall evenly with the rank.",
    )
    yield Entry(
        "proportional", f"{__name__}.roulette:Proportional", "By chance, in proportion to fitness."
    )
    yield Entry(
        "boltzmann", f"{__name__}.roulette:Boltzmann", "By chance, with the weights exp(-cost / T)."
    )
    yield Entry(
        "pareto-selection",
        f"{__name__}.objectives:ParetoSelection",
        "The best share by Pareto level and crowding.",
    )
    yield Entry(
        "crowded-tournament",
        f"{__name__}.objectives:CrowdedTournament",
        "Tournaments by Pareto level and crowding.",
    )
    yield Entry(
        "decomposition-selection",
        f"{__name__}.objectives:DecompositionSelection",
        "The best row for each of many trade-offs.",
    )
