"""Spaces beyond bits, categories and reals."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_spaces() -> Iterator[Entry]:
    yield Entry("permutation", "edaforge.spaces.permutation:Permutation", "The orders of n items.")
