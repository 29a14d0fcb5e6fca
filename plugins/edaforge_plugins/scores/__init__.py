"""Network scores for the greedy search."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_scores() -> Iterator[Entry]:
    yield Entry(
        "bic-score", f"{__name__}.bic.score:BicScore", "Penalised likelihood, discrete or Gaussian."
    )
    yield Entry(
        "k2-score", f"{__name__}.dirichlet:K2Score", "Marginal likelihood with a uniform prior."
    )
    yield Entry(
        "bdeu-score",
        f"{__name__}.dirichlet:BDeuScore",
        "Marginal likelihood with an equivalent sample.",
    )
