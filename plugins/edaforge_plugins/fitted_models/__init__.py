"""Models of one output, fitted to the evaluations."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_fitted_models() -> Iterator[Entry]:
    yield Entry(
        "sparse-terms",
        f"{__name__}.sparse_terms.fitting:SparseTerms",
        "A sum of few terms, each of a few discrete variables.",
    )
    yield Entry(
        "sparse-polynomial",
        f"{__name__}.sparse_polynomial.model:SparsePolynomial",
        "A sum of few polynomials, each in one or two numbers.",
    )
    yield Entry(
        "local-quadratic",
        f"{__name__}.local_quadratic:LocalQuadratic",
        "A quadratic fitted to the nearest rows.",
    )
    yield Entry(
        "gaussian-process",
        f"{__name__}.gaussian_process.model:GaussianProcess",
        "A Gaussian process on numbers, categories and conditional variables.",
    )
    yield Entry(
        "secant-quadratic",
        f"{__name__}.secant_quadratic:SecantQuadratic",
        "A quadratic from slopes, and from how they change.",
    )
    yield Entry(
        "differences",
        f"{__name__}.differences:Differences",
        "What each change of one discrete variable adds, round a centre that moves.",
    )
    yield Entry(
        "radial-basis",
        f"{__name__}.radial_basis:RadialBasis",
        "Cubic interpolation of any number of outputs.",
    )
    yield Entry(
        "order-terms",
        f"{__name__}.order_terms.model:OrderTermsModel",
        "A sum over an order's adjacent pairs, ordered pairs and places.",
    )
