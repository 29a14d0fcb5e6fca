"""Sparse Bayesian regression of the cost on terms, with far more candidates than rows.

It seeks the fixed point of approximate message passing (Donoho, Maleki and Montanari,
"Message-passing algorithms for compressed sensing"). With m rows, residual r and d degrees of
freedom used, a term with column c and weight w has the score z = ((m - d) w + c·r) / |r|, which is
standard normal if the term has no effect. Its weight is shrunk as that score deserves. Ridge steps
take the place of the usual iteration, which diverges on correlated columns.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import edaforge as ef
from edaforge_plugins.fitted_models.sparse_terms import prior
from edaforge_plugins.fitted_models.sparse_terms.basis import Basis, no_terms, orders
from edaforge_plugins.fitted_models.sparse_terms.candidates import (
    Candidates,
    find_candidates,
    subsets,
)
from edaforge_plugins.fitted_models.sparse_terms.columns import Columns, Contrasts
from edaforge_plugins.fitted_models.sparse_terms.kernels import DISTANCES
from edaforge_plugins.fitted_models.sparse_terms.link import Link

MAX_TERMS = 32_768
SHARP = 1e-3  # the unexplained share of the variance at which the terms are as good as known
EXACT = 1e-13  # and the share that is rounding error
_LEAST_SHRINKAGE = 0.2  # a term that would keep less of its weight is left out
_SURE = 0.8  # the presence at which a term links its variables and is extended
RELINK = 0.3  # the unexplained share below which predictions can set the scale
_ROUNDS, _MOST_ROUNDS, _PROGRESS = 4, 40, 0.93
_REWEIGHTINGS = 3
# A fit's first round scans all triples if that reads at most this many words, and now and then if
# it reads more. Later rounds do so if it reads far fewer.
_TRIPLE_WORDS, _TRIPLE_PERIOD = 3e7, 5
# Work is counted in rough nanoseconds.
_WORK_PER_ENTRY, _WORK_PER_WORD, _WORK_PER_TERM, _WORK_PER_ROUND = 0.07, 0.12, 400, 1e6


@ef.storable
@dataclass
class Fit:
    """All that one fit hands to the next. The first term is the constant."""

    terms: np.ndarray = field(default_factory=lambda: no_terms(1))
    weights: np.ndarray = field(default_factory=lambda: np.zeros(1))
    penalties: np.ndarray = field(default_factory=lambda: np.zeros(1))
    presence: np.ndarray = field(default_factory=lambda: np.ones(1))
    classes: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    shares: np.ndarray = field(default_factory=prior.first_shares)
    tried: np.ndarray = field(default_factory=lambda: np.full(prior.CLASSES, 100_000))
    freedom: float = 1.0
    #: The estimated share of the variance that it would miss on new rows.
    unexplained: float = 1.0
    runs: int = 0
    rounds: int = 0
    work: float = 0.0

    def predict(self, signs: np.ndarray) -> np.ndarray:
        return Columns.of(signs, self.terms).combine(self.weights)


class Regression:
    """Improves `fit` in place on these rows."""

    def __init__(self, fit: Fit, basis: Basis, signs: np.ndarray, link: Link) -> None:
        self._fit, self._basis, self._signs, self._link = fit, basis, signs, link
        self._rows = len(signs)
        self._steps = 3 if basis.space.is_binary else 9  # other contrasts are not orthogonal
        self._contrasts = Contrasts(signs)
        self._columns = Columns(self._contrasts, fit.terms)
        predictions = self._columns.combine(fit.weights)
        is_good = fit.unexplained < RELINK
        self.targets = link.targets(predictions) if is_good else link.first_targets()
        self._residual = self.targets - predictions

    def run(self, most_work: float, out_of_time: Callable[[], bool]) -> None:
        """Take rounds until they stop helping, `fit.work` passes `most_work`, or time is up."""
        fit = self._fit
        self._solve()
        record, left = fit.unexplained, _ROUNDS
        fit.runs += 1
        triple_words = _TRIPLE_WORDS * (1 if fit.runs % _TRIPLE_PERIOD else 2 * _TRIPLE_PERIOD)
        for number in range(_MOST_ROUNDS):
            is_spent = (number and fit.work > most_work) or out_of_time()
            if left <= 0 or fit.unexplained < EXACT or is_spent:
                break
            news = self._choose_terms(triple_words if fit.unexplained > SHARP else 0)
            triple_words = _TRIPLE_WORDS / 10
            left = left - 1 if news > 0.02 * len(fit.terms) else left - 3
            if fit.unexplained < _PROGRESS * record:
                record, left = fit.unexplained, max(left, _ROUNDS - 1)
        if fit.unexplained < EXACT:
            fit.presence = (np.abs(fit.weights) > np.sqrt(EXACT)).astype(float)
            fit.presence[0] = 1

    @property
    def _spare_rows(self) -> float:
        return max(self._rows - self._fit.freedom, 1e-3)

    def _solve(self) -> None:
        fit = self._fit
        steps = self._steps * (8 if fit.unexplained < SHARP else 1)
        fit.weights, self._residual = self._columns.ridge(
            fit.weights, self._residual, fit.penalties, steps
        )
        fit.unexplained = float(self._residual @ self._residual * self._rows / self._spare_rows**2)
        fit.work += _WORK_PER_ENTRY * self._contrasts.work
        self._contrasts.work = 0

    def _z(self, columns: Columns, weights: np.ndarray | float) -> np.ndarray:
        effects = self._spare_rows * weights + columns.correlate(self._residual)
        return np.abs(effects) / max(np.linalg.norm(self._residual), 1e-150)

    def _choose_terms(self, triple_words: float) -> int:
        """One round of adding and dropping terms. Returns how many were added."""
        fit, basis = self._fit, self._basis
        known = fit.terms[fit.presence > _SURE]
        found = find_candidates(
            basis, self._signs, self._residual, known, fit.tried, fit.rounds, triple_words
        )
        terms, classes, z = self._pooled(found, known)
        bins = prior.bins_of(z)
        histogram = np.bincount(classes * prior.BINS + bins, minlength=prior.CLASSES * prior.BINS)
        fit.shares = prior.estimate_shares(
            fit.shares, histogram.reshape(-1, prior.BINS), found.cuts, found.sizes, self._rows
        )
        posterior = prior.posterior(fit.shares)
        merit = posterior.shrinkage[classes, bins] + 1e-9 * np.log1p(z)
        merit[0] = np.inf
        kept = np.flatnonzero(merit > _LEAST_SHRINKAGE)
        kept = kept[basis.have_small_tables(terms[kept])]
        most = min(3 * self._rows // 2, MAX_TERMS)
        kept = np.sort(kept[np.argsort(-merit[kept], kind="stable")[:most]])
        added = np.count_nonzero(kept >= len(fit.weights))
        fit.weights = np.append(fit.weights, np.zeros(len(z) - len(fit.weights)))[kept]
        fit.terms, fit.classes = np.sort(terms[kept], axis=1), classes[kept]
        fit.tried = np.where(found.tried > 0, found.tried, fit.tried)
        fit.rounds += 1
        fit.work += _WORK_PER_ROUND + _WORK_PER_WORD * found.words_read + _WORK_PER_TERM * len(z)
        self._columns = Columns(self._contrasts, fit.terms)
        self._residual = self.targets - self._columns.combine(fit.weights)
        self._reweight(posterior, bins[kept])
        return int(added)

    def _pooled(self, found: Candidates, known: np.ndarray) -> tuple[np.ndarray, ...]:
        """The terms, classes and scores of the model's terms, followed by those of all others."""
        fit, keys = self._fit, self._basis.keys(self._fit.terms)
        _, own, again = np.intersect1d(keys, found.keys, assume_unique=True, return_indices=True)
        # A sure term keeps the class that it came with, or its own links would vouch for it.
        unsure = fit.presence[own] <= _SURE
        fit.classes[own[unsure]] = found.classes[again[unsure]]
        new = np.delete(np.arange(len(found.keys)), again)
        smaller = subsets(self._basis, known, np.append(keys, found.keys))
        scores = (
            self._z(self._columns, fit.weights),
            found.z[new],
            self._z(Columns(self._contrasts, smaller), 0.0),
        )
        return (
            np.concatenate((fit.terms, found.terms[new], smaller)),
            np.concatenate((fit.classes, found.classes[new], orders(smaller) * DISTANCES)),
            np.concatenate(scores),
        )

    def _reweight(self, posterior: prior.Posterior, bins: np.ndarray) -> None:
        fit, rows = self._fit, self._rows
        for step in range(_REWEIGHTINGS):
            if step:
                bins = prior.bins_of(self._z(self._columns, fit.weights))
            bins[0] = prior.BINS - 1
            # A step towards freedom = used that can never use up all the rows.
            used = posterior.variance[fit.classes, bins].sum()
            fit.freedom = float(rows * used / (self._spare_rows + used))
            shrinkage = np.maximum(posterior.shrinkage[fit.classes, bins], 1e-6)
            fit.penalties = self._spare_rows * (1 - shrinkage) / shrinkage
            self._solve()
        fit.presence = posterior.presence[fit.classes, bins] * (shrinkage > 2 * _LEAST_SHRINKAGE)
        if fit.unexplained < RELINK:
            left_out = self.targets - self._residual * rows / self._spare_rows
            targets = self._link.targets(left_out)
            self._residual, self.targets = self._residual + (targets - self.targets), targets
            self._solve()
