"""Means, deviations and correlations that stay valid on converged populations."""

from typing import NamedTuple

import numpy as np

from edaforge.models.dag import check_pairs_fit
from edaforge.models.gaussian_kernels import (
    RIDGE,
    SMALLEST_DEVIATION,
    centre_and_spread,
    standardise,
    to_correlation,
)
from edaforge.parallel.backend import Backend, even_slices
from edaforge.spaces.base import MAX_BOUND
from edaforge.support.errors import InputError

_SECONDS_PER_PRODUCT = 2e-11


class Moments(NamedTuple):
    """Maximum-likelihood estimates: the covariance is `correlation * outer(scale, scale)`.

    `scale` is positive, and `correlation` is positive definite: its entries off the diagonal
    are multiplied by 1 - RIDGE, so no eigenvalue or partial variance is much below RIDGE.
    A constant column has the scale SMALLEST_DEVIATION and correlates with nothing.
    """

    rows: int
    mean: np.ndarray
    scale: np.ndarray
    correlation: np.ndarray


def moments(data: np.ndarray, backend: Backend | None = None) -> Moments:
    """The moments of C-ordered float64 rows. The blocks depend on the shape alone."""
    rows, n = data.shape
    check_pairs_fit(n)
    mean, spread = _centre_and_spread(data)
    products, *further = (backend or Backend()).map(
        _cross_products,
        (mean, spread),
        [data[block] for block in even_slices(rows, _block_count(rows, n))],
        seconds=rows * n * (n + 50) * _SECONDS_PER_PRODUCT,
    )
    for block in further:
        products += block
    scale = _scale(products.diagonal(), spread, rows)
    to_correlation(products, 1 - RIDGE)
    return Moments(rows, mean, scale, products)


def mean_and_scale(
    data: np.ndarray, backend: Backend | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Those two parts of `moments`, in time and memory linear in the data."""
    mean, spread = _centre_and_spread(data)
    squares = (backend or Backend()).map(
        _squares,
        (mean, spread),
        [data[block] for block in even_slices(len(data), data.size // 200_000)],
        seconds=data.size * 5e-10,
    )
    return mean, _scale(np.sum(squares, axis=0), spread, len(data))


def most_parents(rows: int) -> int:
    """Two rows for each parent. With one, least squares is exact and leaves no variance."""
    return (rows - 1) // 2


def _centre_and_spread(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, spread = np.zeros((2, data.shape[1]))
    centre_and_spread(data, mean, spread)
    if not spread.max() <= 2 * MAX_BOUND:
        raise InputError(
            f"Variable {spread.argmax()} of the data has values beyond ±{MAX_BOUND:g}."
        )
    return mean, spread


def _scale(squares: np.ndarray, spread: np.ndarray, rows: int) -> np.ndarray:
    return np.maximum(np.sqrt(squares / rows) * spread, SMALLEST_DEVIATION)


def _block_count(rows: int, n: int) -> int:
    """A power of two, small enough that the blocks' n x n results cost little to add or keep."""
    most = min(rows // 400, rows * n * n // 20_000_000, max(2, rows // n), 16)
    return 1 << max(most.bit_length() - 1, 0)


def _standardised(data: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    scores = np.empty(data.shape)
    factor = (spread > SMALLEST_DEVIATION) / np.maximum(spread, SMALLEST_DEVIATION)
    standardise(data, mean, factor, scores)
    return scores


def _cross_products(centring: tuple[np.ndarray, np.ndarray], data: np.ndarray) -> np.ndarray:
    scores = _standardised(data, *centring)
    return scores.T @ scores


def _squares(centring: tuple[np.ndarray, np.ndarray], data: np.ndarray) -> np.ndarray:
    scores = _standardised(data, *centring)
    return np.einsum("ij,ij->j", scores, scores)
