"""Gaussian BIC gains from a correlation matrix."""

import math

import numpy as np

from edaforge.compiled import inline, kernel

#: A residual variance below this share of the whole counts as this share: the fit is exact.
VARIANCE_FLOOR = 1e-8


@kernel(_nrt=False)
def fill_gains(
    correlation: np.ndarray,
    rows: int,
    children: np.ndarray,
    parents: np.ndarray,
    members: np.ndarray,
    scratch: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Fill the zeroed `gains` as `Scorer.gains` does.

    `members` has n entries, and `scratch` 2 + k rows of at least n + k, for up to k parents.
    """
    n, penalty = len(correlation), math.log(rows) / 2
    # An addition pays if it explains more than this share of the residual variance.
    break_even = 1 - math.exp(-2 * penalty / rows)
    variance, covariance, basis = scratch[0], scratch[1], scratch[2:]
    for request in range(len(children)):
        child, count = children[request], 0
        for variable in range(n):
            if parents[request, variable]:
                members[count] = variable
                count += 1
        remove_parents(correlation, members[:count], child, basis, variance, covariance)
        residual = max(variance[child], VARIANCE_FLOOR)
        for variable in range(n):
            square = covariance[variable] * covariance[variable]
            if square > break_even * residual * max(variance[variable], VARIANCE_FLOOR):
                explained = square / max(variance[variable], VARIANCE_FLOOR)
                smaller = max(residual - explained, VARIANCE_FLOOR)
                gains[request, variable] = rows / 2 * math.log(residual / smaller) - penalty
        gains[request, child] = 0
        for member in range(count):
            lost = covariance[n + member] * covariance[n + member] / -variance[n + member]
            larger = max(variance[child] + lost, VARIANCE_FLOOR)
            gains[request, members[member]] = rows / 2 * math.log(residual / larger) + penalty


@inline
def remove_parents(
    correlation: np.ndarray,
    members: np.ndarray,
    child: int,
    basis: np.ndarray,
    variance: np.ndarray,
    covariance: np.ndarray,
) -> None:
    """Each variable's variance, and covariance with the child, given `members`, by Gram-Schmidt.

    Column n + m starts as the m-th unit vector. It ends with minus the m-th parent's coefficient
    in `covariance`, and minus its entry on the diagonal of the parents' precision in `variance`.
    """
    n = len(correlation)
    for column in range(n):
        variance[column], covariance[column] = 1.0, correlation[child, column]
    for member in range(len(members)):
        parent, direction = members[member], basis[member]
        variance[n + member] = covariance[n + member] = 0.0
        for column in range(n):
            direction[column] = correlation[parent, column]
        for other in range(len(members)):
            direction[n + other] = other == member
        remove_overlaps(direction[: n + member], basis, member, parent)
        scale = 1 / math.sqrt(max(direction[parent], VARIANCE_FLOOR**2))
        shared = direction[child] * scale
        for column in range(n + member + 1):
            entry = direction[column] * scale
            direction[column] = entry
            variance[column] -= entry * entry
            covariance[column] -= entry * shared


@inline
def remove_overlaps(direction: np.ndarray, basis: np.ndarray, count: int, parent: int) -> None:
    """Subtract each of the first `count` rows of `basis`, times its own entry for `parent`."""
    # Four at a time, which saves three quarters of the stores.
    for row in range(0, count - 3, 4):
        one, two = basis[row], basis[row + 1]
        three, four = basis[row + 2], basis[row + 3]
        weights = one[parent], two[parent], three[parent], four[parent]
        for column in range(len(direction)):
            direction[column] -= (weights[0] * one[column] + weights[1] * two[column]) + (
                weights[2] * three[column] + weights[3] * four[column]
            )
    for row in range(count - count % 4, count):
        one = basis[row]
        weight = one[parent]
        for column in range(len(direction)):
            direction[column] -= weight * one[column]
