"""Chooses the terms of a sparse polynomial, by stagewise least squares."""

import math
from collections.abc import Callable

import numpy as np

from edaforge_plugins.fitted_models.sparse_polynomial.polynomial import DEGREE, Basis, Polynomial

MAX_TERMS = 3200
MAX_ROUNDS = 16
#: Residuals below this, in standard deviations of the cost, are rounding errors.
EXACT = 1e-11
RIDGE = 1e-9
_WORK_BETWEEN_STOPS = 4e9  # multiplications
_PAIR_DEGREES = ((1, 1), (2, 1), (2, 2), (3, 1))
_ENTER, _KEEP = 2.0, 2.5  # the t statistics that a term needs to be tried, and to stay


def separable_terms(n: int) -> np.ndarray:
    """The constant, and each variable's terms of degrees 1 and 2."""
    return np.column_stack((np.r_[0, n : 3 * n], np.zeros(2 * n + 1, np.int64)))


def fit_sparse(
    rows: np.ndarray,
    costs: np.ndarray,
    terms: np.ndarray,
    stop: Callable[[], bool] = lambda: False,
    rounds: int = MAX_ROUNDS,
) -> tuple[Polynomial, float]:
    """A polynomial grown from `terms`, and the standard deviation of its residuals.

    `costs` have unit variance, and `terms` begin with the separable ones, which always stay.
    Each round adds the terms that correlate with the residual and drops those that add nothing.
    Once `stop()` is true, it returns the terms that it has fitted so far.
    """
    basis, n = Basis.of(rows), rows.shape[1]
    fit = _LeastSquares(basis.table(rows), costs)
    fit.add(terms, stop)
    for _ in range(rounds):
        room = min(MAX_TERMS, 2 * n + 1 + int(0.6 * (len(rows) - 2 * n))) - len(fit.terms)
        if fit.error < EXACT or room <= 0 or stop():
            break
        before = fit.error
        fit.add(_promising_terms(fit, n)[: min(room, fit.freedom // 5 + 1)], stop)
        if stop():
            break
        fit.drop_weak(n)
        if fit.error > 0.96 * before:
            break
    return Polynomial(basis, fit.terms, fit.weights), fit.error


class _LeastSquares:
    """A fit that keeps the inverse of its Gram matrix as terms come and go."""

    def __init__(self, table: np.ndarray, costs: np.ndarray) -> None:
        self.table, self.costs = table, costs
        self.terms, self.features = np.empty((0, 2), np.int64), table[:0]
        self.inverse = np.empty((0, 0))

    @property
    def freedom(self) -> int:
        return max(1, len(self.costs) - len(self.terms))

    def add(self, terms: np.ndarray, stop: Callable[[], bool]) -> None:
        """Bring terms in, a block at a time so that `stop` is heard soon."""
        total = len(self.terms) + len(terms)
        size = max(64, int(_WORK_BETWEEN_STOPS / (total * (len(self.costs) + 2 * total))))
        store = np.empty((total, len(self.costs)))
        store[: len(self.terms)] = self.features
        for start in range(0, len(terms), size):
            self._add_block(terms[start : start + size], store)
            if stop():
                break
        self._solve()

    def _add_block(self, terms: np.ndarray, store: np.ndarray) -> None:
        features = store[len(self.terms) : len(self.terms) + len(terms)]
        np.multiply(self.table[terms[:, 0]], self.table[terms[:, 1]], out=features)
        overlap = self.features @ features.T
        explained = self.inverse @ overlap
        remainder = features @ features.T - overlap.T @ explained
        remainder.flat[:: len(terms) + 1] += RIDGE * len(self.costs)
        corner = np.linalg.inv(remainder)
        side = -explained @ corner
        self.inverse = np.block([[self.inverse - side @ explained.T, side], [side.T, corner]])
        self.terms = np.concatenate((self.terms, terms))
        self.features = store[: len(self.terms)]

    def drop_weak(self, n: int) -> None:
        noise = max(self.error, 100 * EXACT)
        strength = np.abs(self.weights) / noise / np.sqrt(np.abs(self.inverse.diagonal()))
        # A pair stays on the strength of its best term, and its other terms then need less.
        _, pair = np.unique(np.sort(self.terms % n) @ (n, 1), return_inverse=True)
        joint = self.terms[:, 1] >= n
        strongest = np.zeros(len(strength))
        np.maximum.at(strongest, pair[joint], strength[joint])
        weak = (strength < _KEEP) | (joint & (strongest[pair] < _far(n)))
        weak[: 2 * n + 1] = False
        if weak.any():
            kept = self.inverse[~weak]
            side, corner = kept[:, weak], self.inverse[np.ix_(weak, weak)]
            self.inverse = kept[:, ~weak] - side @ np.linalg.solve(corner, side.T)
            self.terms, self.features = self.terms[~weak], self.features[~weak]
            self._solve()

    def _solve(self) -> None:
        self.weights, self.residual = np.zeros(len(self.terms)), self.costs
        for _ in range(3):  # refinement undoes the ridge, and the rounding in the inverse
            self.weights = self.weights + self.inverse @ (self.features @ self.residual)
            self.residual = self.costs - self.weights @ self.features
        self.error = math.sqrt(self.residual @ self.residual / self.freedom)


def _promising_terms(fit: _LeastSquares, n: int) -> np.ndarray:
    """Terms whose correlation with the residual stands out from their kind's, the best first."""
    factors = fit.table.reshape(DEGREE + 1, n, -1)
    unit = (fit.residual / np.linalg.norm(fit.residual)).astype(np.float32)
    linked = np.zeros((n, n), bool)
    i, j = (fit.terms[fit.terms[:, 1] >= n] % n).T
    linked[i, j] = linked[j, i] = True
    # A term competes with the n of its kind where it extends what is there, and else with all n².
    near, far = _ENTER, _far(n) - 0.5
    shrunk = math.sqrt(fit.freedom / len(unit))  # a new term is partly spanned by those in use

    own = np.abs(fit.table[3 * n :] @ unit) / shrunk - near
    found = np.flatnonzero(own > 0)
    terms, scores = [np.column_stack((3 * n + found, 0 * found))], [own[found]]
    singles = factors[:DEGREE].astype(np.float32)
    for first, second in _PAIR_DEGREES:
        score = np.abs((singles[first] * unit) @ singles[second].T) / shrunk
        score -= np.where(
            linked, near + 0.3 * (first + second - 2), far + 0.5 * (first + second - 2)
        )
        np.fill_diagonal(score, 0)
        i, j = np.nonzero((np.triu(score) if first == second else score) > 0)
        terms.append(np.column_stack((first * n + i, second * n + j)))
        scores.append(score[i, j])
    ranked = np.concatenate(terms)[np.argsort(-np.concatenate(scores), kind="stable")]
    code = np.array([len(fit.table), 1])
    return ranked[~np.isin(ranked @ code, fit.terms @ code)]


def _far(n: int) -> float:
    """About the largest of n² standard normals."""
    return 0.3 + math.sqrt(3.4 * math.log(n + 1))
