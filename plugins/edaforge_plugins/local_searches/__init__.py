"""Ways to improve sampled rows."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_local_searches() -> Iterator[Entry]:
    yield Entry(
        "hill-climb", f"{__name__}.on_terms:HillClimb", "Single flips on a problem's exposed terms."
    )
    yield Entry(
        "anneal", f"{__name__}.on_terms:Anneal", "Annealing and crossover on exposed terms."
    )
    yield Entry(
        "neighbours",
        f"{__name__}.neighbours:Neighbours",
        "Also evaluates untried neighbours of the best rows.",
    )
