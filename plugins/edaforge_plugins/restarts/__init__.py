"""Policies for population sizes and restarts."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_restarts() -> Iterator[Entry]:
    yield Entry("doubling", f"{__name__}.doubling:Doubling", "Twice the population after a stall.")
