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
