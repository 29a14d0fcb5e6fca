"""The entry point. It only lists the plugins, so each is imported when it is first used."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_learners() -> Iterator[Entry]:
    yield Entry("window", f"{__name__}.learner:Window", "Each variable follows those before it.")


@hookimpl
def edaforge_samplers() -> Iterator[Entry]:
    yield Entry("mutating", f"{__name__}.sampler:Mutating", "pls, with random changes.")


@hookimpl
def edaforge_searches() -> Iterator[Entry]:
    yield Entry("cooling-walk", f"{__name__}.search:Annealing", "Simulated annealing.")


@hookimpl
def edaforge_problems() -> Iterator[Entry]:
    yield Entry("queens", f"{__name__}.problem:Queens", "Queens that attack one another.")


@hookimpl
def edaforge_backends() -> Iterator[Entry]:
    yield Entry("spawn", f"{__name__}.backend:Spawn", "The standard library's process pool.")
