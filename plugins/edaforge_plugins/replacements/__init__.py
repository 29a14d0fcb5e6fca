"""Ways to merge parents and offspring."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_replacements() -> Iterator[Entry]:
    yield Entry(
        "elitist", f"{__name__}.elitist:Elitist", "The best of parents and offspring together."
    )
    yield Entry(
        "restricted-tournament",
        f"{__name__}.restricted_tournament:RestrictedTournament",
        "Each offspring competes with a similar member.",
    )
    yield Entry(
        "generational",
        f"{__name__}.generational:Generational",
        "The offspring replace all the parents, or the worst share.",
    )
    yield Entry(
        "pareto-replacement",
        f"{__name__}.objectives:ParetoReplacement",
        "The best of parents and offspring by Pareto level and crowding.",
    )
    yield Entry(
        "decomposition-replacement",
        f"{__name__}.objectives:DecompositionReplacement",
        "The best of parents and offspring for each of many trade-offs.",
    )
    yield Entry(
        "one-to-one",
        f"{__name__}.one_to_one:OneToOne",
        "Each offspring competes with the member of its own number.",
    )
