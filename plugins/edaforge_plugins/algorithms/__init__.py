"""Named sets of plugins and settings."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_algorithms() -> Iterator[Entry]:
    yield Entry("auto", f"{__name__}.auto:Auto", "The default: needs no settings, on any space.")
    yield Entry(
        "ebna-bic", f"{__name__}.classic:EbnaBic", "A Bayesian network by greedy BIC search."
    )
    yield Entry(
        "ebna-pc", f"{__name__}.classic:EbnaPc", "A Bayesian network by independence tests."
    )
    yield Entry(
        "ebna-lbp", f"{__name__}.classic:EbnaLbp", "ebna-bic plus the most probable individual."
    )
    yield Entry(
        "egna-bic", f"{__name__}.classic:EgnaBic", "A Gaussian network by greedy BIC search."
    )
    yield Entry("egna-ee", f"{__name__}.classic:EgnaEe", "A Gaussian network by edge exclusion.")
    yield Entry("umda", f"{__name__}.classic:Umda", "Independent variables.")
    yield Entry("pbil", f"{__name__}.classic:Pbil", "Independent variables, learned incrementally.")
    yield Entry("mimic", f"{__name__}.classic:Mimic", "A chain of variables.")
    yield Entry("emna", f"{__name__}.classic:Emna", "A full Gaussian.")
    yield Entry(
        "boa", f"{__name__}.classic:Boa", "A Bayesian network by the K2 score, with few parents."
    )
    yield Entry("hboa", f"{__name__}.classic:Hboa", "A network of decision trees, with niching.")
    yield Entry("ecga", f"{__name__}.classic:Ecga", "Independent groups of variables.")
    yield Entry(
        "cga",
        f"{__name__}.classic:Cga",
        "Independent variables, moved by one pair of solutions at a time.",
    )
    yield Entry("bmda", f"{__name__}.classic:Bmda", "A forest of dependent pairs.")
    yield Entry("fda", f"{__name__}.classic:Fda", "A factorisation that is known beforehand.")
    yield Entry("ehbsa", f"{__name__}.orders:Ehbsa", "Orders, by a histogram of their edges.")
    yield Entry(
        "nhbsa", f"{__name__}.orders:Nhbsa", "Orders, by a histogram of their items' places."
    )
    yield Entry(
        "mallows-eda",
        f"{__name__}.orders:MallowsEda",
        "Orders, by their distance from a central one.",
    )
    yield Entry(
        "plackett-luce-eda",
        f"{__name__}.orders:PlackettLuceEda",
        "Orders, by a weight for each item.",
    )
