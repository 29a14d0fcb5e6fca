"""Ways to draw new rows from a model."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_samplers() -> Iterator[Entry]:
    yield Entry(
        "pls", f"{__name__}.pls.sampler:Pls", "Probabilistic logic sampling: parents first."
    )
    yield Entry(
        "lbp-map", f"{__name__}.lbp_map:LbpMap", "pls, plus the most probable rows by max-product."
    )
    yield Entry(
        "model-search",
        f"{__name__}.model_search:ModelSearch",
        "The best rows of a fitness model, and random ones.",
    )
    yield Entry(
        "stagewise", f"{__name__}.orders:Stagewise", "Orders, drawn one place after another."
    )
    yield Entry(
        "template",
        f"{__name__}.orders:Template",
        "Known orders, each with a stretch drawn again from a histogram.",
    )
