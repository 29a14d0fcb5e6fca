"""When to fit the sparse terms again, and how far to trust them."""

import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

import edaforge as ef
from edaforge_plugins.fitted_models.sparse_terms.basis import (
    MAX_CONTRASTS,
    MAX_STATES,
    Basis,
    no_terms,
    orders,
)
from edaforge_plugins.fitted_models.sparse_terms.evidence import Evidence
from edaforge_plugins.fitted_models.sparse_terms.linear import LARGEST_VALUE, LinearFit
from edaforge_plugins.fitted_models.sparse_terms.link import Link, Scale, ranks, standardised
from edaforge_plugins.fitted_models.sparse_terms.regression import (
    EXACT,
    RELINK,
    SHARP,
    Fit,
    Regression,
)
from edaforge_plugins.fitted_models.sparse_terms.ridge import is_bent_ridge

_LEAST_ROWS, _HELD_OUT = 16, 32
_MOST_DEVIATIONS = 4.5
# A sparse function shows little of itself until nearly all of it can be found, which takes up to
# this many rows for each contrast. After that, only progress counts as a sign of more to come.
_ROWS_PER_CONTRAST, _PROGRESS = 40, 0.9
_LEAST_GAIN = 0.03  # of one fit, in halvings of the unexplained share
_DENSE_SHARE, _DENSE_SLACK = 0.35, 0.33
# A ridge shows within so many rows for each contrast. It is looked for in a fit that is poor.
_RIDGE_ROWS, _RIDGE_CONTRASTS, _POOR = (6, 20), 1024, 0.5
# The work allowed, in rough nanoseconds.
_TRIFLING_WORK, _FIRST_WORK, _WORK_PER_ROW, _WORK_PER_SIGN = 1.5e7, 2e9, 5e4, 200
_SMALL_SIZE = 32  # fewer contrasts get less
# The work that halving the unexplained share is worth, and that each evaluation pays for once
# the model has stopped learning.
_WORK_PER_HALVING, _WORK_AT_REST = 1e8, 500
_RIDGE_PRICE = 100  # times the work of the last fit, since the next would be dense


class SparseTerms(ef.FittedModel):
    """One output as a rising function of a sum of few terms, each of up to ten variables.

    A call of `fit` whose rows extend those of the last goes on from there: it tests the model on
    the new ones, and fits again only if they are enough. Any other call starts afresh.
    """

    name = "sparse-terms"
    domains = ("discrete",)
    companions = ("fitted-search",)
    remembers = ("trust", "is_learning", "_study")

    @dataclass(frozen=True)
    class Options:
        growth: float = ef.option(
            1.08, "Fit again when the evidence has grown by this factor.", minimum=1
        )
        effort: float = ef.option(1.0, "Scales the limit on the work of fitting.", above=0)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._study: _Study | None = None
        self.trust, self.is_learning = 0.0, True

    def check_space(self, space: Any) -> None:
        contrasts = (space.states - 1).sum()
        if (
            not contrasts
            or max(contrasts, space.n) > MAX_CONTRASTS
            or space.states.max() > MAX_STATES
        ):
            raise ef.InputError(
                f"'{self.name}' takes up to {MAX_CONTRASTS:,} variables, where one of k states "
                f"counts as k - 1, and from 2 to {MAX_STATES} states. The learner 'bic' takes more."
            )

    def fit(self, rows: np.ndarray, values: np.ndarray, context: ef.Context) -> None:
        study, space = self._study, cast(ef.Categorical, context.space)
        rows, values = np.asarray(rows, space.dtype), np.asarray(values, float)
        if values.shape != (len(rows),) or not len(rows) or not np.isfinite(values).all():
            raise ef.InputError(f"'{self.name}' needs some rows, and a finite value for each.")
        if study is None or not study.evidence.is_extended_by(rows, values):
            self.check_space(space)
            study = self._study = _Study(Basis(space))
        basis = Basis(space)
        was_linear = study.linear.weights is not None
        study.linear.update(basis, rows, values)
        if study.linear.weights is not None:
            study.evidence.extend(rows, values, space)
            if not was_linear:
                study.show_linear(basis)
            self.trust = study.linear.trust
            self.is_learning = self.trust < 1
            return
        effort = self.options.effort
        if study.can_afford(len(rows), effort):
            study.evidence.extend(rows, values, space)
            allowed = effort * study.allowed_work(basis, len(rows))
            if study.is_stale(basis, self.options.growth, effort) and study.fit.work < allowed:
                study.refit(basis, rows, values, 1.5 * allowed, context)
        study.show_sparse(basis, rows, values)
        self.trust, self.is_learning = study.trust, study.is_learning

    def _fitted(self) -> "_Study":
        if self._study is None:
            raise ef.InputError(f"Call `fit` before you use '{self.name}'.")
        return self._study

    def predict(self, rows: np.ndarray) -> np.ndarray:
        study = self._fitted()
        sums = -study.shown.log_value(np.asarray(rows))
        return sums if study.scale is None else study.scale.value_at(sums)

    def terms(self) -> ef.Terms | None:
        return None if self._study is None else ef.Terms.from_factor_graph(self._study.shown)

    def level(self, value: float) -> float:
        scale = self._fitted().scale
        return value if scale is None else float(scale.level_at(np.array(value)))


@ef.storable
class _Study:
    """The evidence about one output, and the fits to it."""

    #: Whether the last fit's rows showed a function that no sum of small terms can follow.
    _is_ridge = False

    def __init__(self, basis: Basis) -> None:
        self.evidence, self.linear, self.fit = Evidence(basis), LinearFit(), Fit()
        #: The sparse terms as negated costs, their scale, and the rows of evidence that they fit.
        self._graph = _graph_of(basis, no_terms(0), np.empty(0), 0.0)
        self._scale = Scale(np.zeros(1, np.int64), np.zeros(1))
        self._rows = 0
        #: The predictions for the rows that came after those.
        self._forecasts = np.empty(0)
        #: The rows and the unexplained share of each fit.
        self._record = [(0, 1.0)]
        #: The work of the last fit, and the rows that had been shown by then.
        self._last_work, self._fitted_at = 0.0, 0
        self.trust, self.is_learning = 0.0, True
        #: The terms to show, and their scale unless they add up to the value itself.
        self.shown = self._graph
        self.scale: Scale | None = None

    def allowed_work(self, basis: Basis, evaluations: int) -> float:
        per_row = _WORK_PER_ROW + _WORK_PER_SIGN * basis.size
        scale = min(basis.size / _SMALL_SIZE, 1) ** 2
        return scale * (_FIRST_WORK + per_row * len(self.evidence)) + _WORK_AT_REST * evaluations

    def can_afford(self, evaluations: int, effort: float) -> bool:
        """Once it has stopped learning, the evaluations since a fit must pay for the next."""
        earned = effort * _WORK_AT_REST * (evaluations - self._fitted_at)
        return self.is_learning or earned >= self._last_work * (
            _RIDGE_PRICE if self._is_ridge else 1
        )

    def is_stale(self, basis: Basis, growth: float, effort: float) -> bool:
        """The next fit waits the longer, the less the last one gained and the more it cost."""
        rows, record = self._rows, self._record
        gain = math.log2(record[-2][1] / record[-1][1]) if len(record) > 1 else 0.0
        if not self.is_learning:
            growth **= 6
        elif gain < _LEAST_GAIN:
            growth **= 4
        else:
            growth **= min(max(self._last_work / (effort * _WORK_PER_HALVING * gain), 1), 4)
        return self._usable_rows() >= max(growth * rows, rows + 1, _LEAST_ROWS, 0.7 * basis.size)

    def _usable_rows(self) -> int:
        """The newest are held out, to test the fit."""
        return len(self.evidence) - min(_HELD_OUT, len(self.evidence) // 8)

    def refit(
        self,
        basis: Basis,
        rows: np.ndarray,
        values: np.ndarray,
        most_work: float,
        context: ef.Context,
    ) -> None:
        fit, count = self.fit, self._usable_rows()
        used = self.evidence.positions[:count]
        signs = basis.signs(rows[used])
        if fit.unexplained >= RELINK:
            # Far out along a rough model, normal scores are far off the scale.
            is_typical = np.abs(standardised(fit.predict(signs))) < _MOST_DEVIATIONS
            used, signs = (
                (used, signs) if is_typical.all() else (used[is_typical], signs[is_typical])
            )
        work_before = fit.work
        regression = Regression(fit, basis, signs, Link(values[used]))
        regression.run(most_work, context.out_of_time)
        likely = fit.presence > 0.5
        self._graph = _graph_of(basis, fit.terms[likely], fit.weights[likely], fit.weights[0])
        self._scale = Scale.between(regression.targets, used)
        self._record.append((count, max(fit.unexplained, EXACT)))
        self._last_work, self._fitted_at = fit.work - work_before, len(rows)
        self.is_learning = self._may_improve(basis, count)
        self._is_ridge = (
            self.is_learning
            and self._may_be_ridge(basis, count)
            and is_bent_ridge(signs, values[used])
        )
        self.is_learning &= not self._is_ridge
        self._rows, self._forecasts = count, np.empty(0)

    def _may_improve(self, basis: Basis, rows: int) -> bool:
        unexplained = self.fit.unexplained
        if unexplained < SHARP or 1.5 * rows > self.evidence.capacity:
            return False
        if self._last_work > _TRIFLING_WORK and self._is_dense_in_vain(basis, rows):
            return False
        earlier = min(share for count, share in self._record if count <= rows / 1.4)
        is_gaining = unexplained < _PROGRESS * earlier and self.trust > 0.1
        return is_gaining or rows < _ROWS_PER_CONTRAST * basis.size

    def _may_be_ridge(self, basis: Basis, rows: int) -> bool:
        fewest, most = _RIDGE_ROWS
        has_rows = fewest <= rows / basis.size < most
        return has_rows and basis.size <= _RIDGE_CONTRASTS and self.fit.unexplained > _POOR

    def _is_dense_in_vain(self, basis: Basis, rows: int) -> bool:
        """Whether it holds most pairs, yet misses far more than it would of a sum of pairs.

        Such a function is neither sparse nor quadratic, and so no fit will make a leap.
        """
        pairs = basis.size**2 / 2
        is_dense = np.count_nonzero(orders(self.fit.terms) == 2) > _DENSE_SHARE * pairs
        return bool(is_dense and self.fit.unexplained > max(1 - rows / pairs, 0) + _DENSE_SLACK)

    def show_linear(self, basis: Basis) -> None:
        weights, terms = self.linear.weights, no_terms(basis.size)
        assert weights is not None
        terms[:, -1] = np.arange(basis.size)
        matters = np.abs(weights[1:]) > 1e-12 * np.abs(weights[1:]).max()
        self.shown = _graph_of(basis, terms[matters], weights[1:][matters], weights[0])
        self.scale = None

    def show_sparse(self, basis: Basis, rows: np.ndarray, values: np.ndarray) -> None:
        """Test the terms on the newest rows, and put them in the units of these values."""
        fresh, done = self.evidence.positions[self._rows :], len(self._forecasts)
        if self._rows and len(fresh) > done:
            news = self.fit.predict(basis.signs(rows[fresh[done:]]))
            self._forecasts = np.append(self._forecasts, news)
            self.trust = _agreement(self._forecasts, values[fresh])
        self._scale.read(values)
        self.shown, self.scale = self._graph, self._scale
        if (line := self._scale.line()) and max(map(abs, line)) < LARGEST_VALUE:
            self.shown, self.scale = _in_units(self._graph, *line), None


def _graph_of(
    basis: Basis, terms: np.ndarray, weights: np.ndarray, constant: float
) -> ef.FactorGraph:
    """The negated sum, with the constant as the first factor."""
    blocks = [(np.empty((1, 0), np.int64), np.array([-constant])), *basis.factors(terms, -weights)]
    return ef.FactorGraph.from_blocks(basis.space.states, blocks, log=True)


def _in_units(graph: ef.FactorGraph, offset: float, slope: float) -> ef.FactorGraph:
    tables = slope * graph.log_tables
    tables[0] -= offset
    structure = graph.cardinalities, graph.scope_offsets, graph.scopes, graph.table_offsets
    return ef.FactorGraph.unchecked(*structure, tables)


def _agreement(forecasts: np.ndarray, values: np.ndarray) -> float:
    """Spearman's correlation, if positive, squared and over the most that the ties allow."""
    predicted, actual = ranks(forecasts) - 0.5, ranks(values) - 0.5
    product = predicted @ actual
    if product <= 0:
        return 0.0
    spread, actual_spread = predicted @ predicted, actual @ actual
    most = np.clip(actual_spread / spread, 0.75, 1)
    return float(min(product**2 / (spread * actual_spread * most), 1))
