"""Gaussian networks by edge-exclusion tests."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

import edaforge as ef
from edaforge.models.dependence.arcs import affordable_dag, copy_arcs
from edaforge.models.dependence.summaries import RealSummary, critical_square
from edaforge.models.gaussian_kernels import SMALLEST_DEVIATION
from edaforge.models.known_arcs import ArcOptions


class EdgeExclusion(ef.Learner):
    """The arc i → j, for i < j, stays if the two are correlated given all other variables.

    With W the inverse of the covariance, r² = W_ij² / (W_ii W_jj). Where the true value is 0,
    r² is Beta(1/2, (N - n) / 2) for N rows of n variables. The parameters are least squares.
    """

    domains = ("real",)

    @dataclass(frozen=True)
    class Options(ArcOptions):
        alpha: float = ef.option(0.05, "The level of each test.", above=0, below=1)

    def check_space(self, space: ef.Space) -> None:
        self.options.known_arcs(space)

    def fit(self, data: np.ndarray, space: ef.Real, context: ef.Context) -> ef.Model:
        summary = RealSummary(data, context.backend)
        correlation = summary.moments.correlation
        arcs = copy_arcs(np.square(correlation))
        tested = summary.moments.scale > SMALLEST_DEVIATION
        tested[arcs[:, 1]] = False
        if len(data) > 2 and tested.sum() > 1:
            among = correlation.compress(tested, 0).compress(tested, 1)
            kept = _kept_arcs(among, len(data), self.options.alpha)
            arcs = np.concatenate((arcs, np.flatnonzero(tested)[kept]))
        dag = affordable_dag(arcs, summary, self.options.known_arcs(space))
        return summary.network(data, space, dag, context.backend)


def _kept_arcs(correlation: np.ndarray, rows: int, alpha: float) -> np.ndarray:
    """The arcs that pass, strongest first. `correlation` is used up."""
    n = len(correlation)
    ridge = max(0.0, 2 * n / rows - 1)
    np.fill_diagonal(correlation, 1 + ridge)
    factor, _ = lapack.dpotrf(correlation.T, overwrite_a=True)
    squares = lapack.dpotri(factor, overwrite_c=True)[0].T  # filled on and below the diagonal
    inverse_diagonal = 1 / squares.diagonal()
    squares *= squares
    squares *= inverse_diagonal
    squares *= inverse_diagonal[:, None]
    np.fill_diagonal(squares, 0)
    places = np.flatnonzero(squares > critical_square(alpha, _degrees(rows, n, ridge)))
    children, parents = np.divmod(places[np.argsort(-squares.take(places), kind="stable")], n)
    return np.column_stack((parents, children))


def _degrees(rows: int, n: int, ridge: float) -> float:
    """The degrees of freedom of r² for independent variables: N - n, or more with a ridge k.

    The mean of r² is then (m2 / m1² - 1) / n, where m1 and m2 are the first two moments of the
    eigenvalues of W. The Marchenko-Pastur law with ratio g gives g k m1² + (1 - g + k) m1 = 1,
    and m2 = -dm1/dk.
    """
    if not ridge:
        return rows - n
    ratio = n / (rows - 1)
    slope = 1 - ratio + ridge
    root = math.sqrt(slope**2 + 4 * ratio * ridge)
    first = (root - slope) / (2 * ratio * ridge)
    second = (ratio * first**2 + first) / root
    return n / (second / first**2 - 1) + 1
