"""Kernels for the moments and the least-squares parameters of Gaussian networks."""

import math

import numpy as np

from edaforge.models.dag import Dag
from edaforge.support.compiling import inline, kernel

#: The share of a variable's variance that no other variables can explain.
RIDGE = 1e-10
#: Its square, and its ratio to the largest bound, are still ordinary floats.
SMALLEST_DEVIATION = 1e-150


@kernel
def centre_and_spread(data: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> None:
    """Fill two zeroed vectors with each column's mean and its reach from the first row.

    Summing differences from that row keeps the mean of a constant column exact.
    """
    rows, n = data.shape
    for row in range(rows):
        for column in range(n):
            difference = data[row, column] - data[0, column]
            mean[column] += difference
            distance = abs(difference)
            spread[column] = distance if distance > spread[column] else spread[column]
    for column in range(n):
        mean[column] = data[0, column] + mean[column] / rows


@kernel
def standardise(data: np.ndarray, mean: np.ndarray, factor: np.ndarray, out: np.ndarray) -> None:
    for row in range(data.shape[0]):
        for column in range(data.shape[1]):
            out[row, column] = (data[row, column] - mean[column]) * factor[column]


@kernel
def to_correlation(products: np.ndarray, shrinkage: float) -> None:
    """Rescale cross products, in place, to a unit diagonal. The result is exactly symmetric."""
    n = len(products)
    factor = np.empty(n)
    for i in range(n):
        factor[i] = math.sqrt(shrinkage / products[i, i]) if products[i, i] > 0 else 0.0
    for i in range(n):
        for j in range(n):
            products[i, j] *= factor[i] * factor[j]
        products[i, i] = 1.0


@kernel(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, cache=False)
def _row_product(matrix: np.ndarray, first: int, second: int, length: int) -> float:
    total = 0.0
    for column in range(length):
        total += matrix[first, column] * matrix[second, column]
    return total


@inline
def extend_cholesky(
    correlation: np.ndarray, members: np.ndarray, size: int, variable: int, factor: np.ndarray
) -> None:
    """Given the Cholesky factor of `members[:size]`, write the row of `variable` below it.

    The row's diagonal entry is the deviation of the variable given those members.
    """
    for place in range(size):
        explained = _row_product(factor, size, place, place)
        remainder = correlation[variable, members[place]] - explained
        factor[size, place] = remainder / factor[place, place]
    variance = 1.0 - _row_product(factor, size, size, size)
    factor[size, size] = math.sqrt(variance if variance > RIDGE else RIDGE)


@kernel
def regress(
    correlation: np.ndarray,
    first: int,
    offsets: np.ndarray,
    parents: np.ndarray,
    factor: np.ndarray,
    weights: np.ndarray,
    deviations: np.ndarray,
) -> None:
    """Standardised least squares of the variables from `first` on, each on its parents.

    The factor of the parents that a child has in common with the one before is kept, so that
    a complete graph costs n³ and not n⁴.
    """
    previous = parents[0:0]
    for index in range(len(deviations)):
        members = parents[offsets[index] : offsets[index + 1]]
        solution = weights[offsets[index] : offsets[index + 1]]
        size = len(members)
        kept = 0
        while kept < size and kept < len(previous) and members[kept] == previous[kept]:
            kept += 1
        for place in range(kept, size + 1):
            variable = members[place] if place < size else first + index
            extend_cholesky(correlation, members, place, variable, factor)
        deviations[index] = factor[size, size]
        for place in range(size):
            solution[place] = factor[size, place]
        for place in range(size - 1, -1, -1):
            weight = solution[place] / factor[place, place]
            solution[place] = weight
            for earlier in range(place):
                solution[earlier] -= weight * factor[place, earlier]
        previous = members


@kernel
def add_squared_residuals(
    dag: Dag,
    weights: np.ndarray,
    means: np.ndarray,
    deviations: np.ndarray,
    rows: np.ndarray,
    totals: np.ndarray,
) -> None:
    offsets, parents = dag.offsets, dag.parents
    for row in range(len(rows)):
        for child in range(len(means)):
            residual = rows[row, child] - means[child]
            for arc in range(offsets[child], offsets[child + 1]):
                residual -= weights[arc] * (rows[row, parents[arc]] - means[parents[arc]])
            totals[row] += (residual / deviations[child]) ** 2
