"""When to fit the fitness model again, and how far to trust it."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.learners.fitness.basis import MAX_CONTRASTS, MAX_STATES, Basis, can_model
from edaforge_plugins.learners.fitness.evidence import Evidence
from edaforge_plugins.learners.fitness.link import Link, ranks, standardised
from edaforge_plugins.learners.fitness.model import FitnessNetwork
from edaforge_plugins.learners.fitness.regression import RELINK, SHARP, Fit, Regression

_LEAST_ROWS, _HELD_OUT = 16, 32
_MOST_DEVIATIONS = 4.5
# A sparse function shows little of itself until nearly all of it can be found, which takes up to
# this many rows for each contrast. After that, only progress counts as a sign of more to come.
_ROWS_PER_CONTRAST, _PROGRESS, _STANDSTILL = 40, 0.85, 0.98
_DENSE_ROWS = 15_000  # up to this many, it is worth waiting for enough rows to fit every pair
# The work allowed, in rough nanoseconds.
_FIRST_WORK, _WORK_PER_EVALUATION, _WORK_PER_ROW, _WORK_PER_SIGN = 2e9, 3e3, 5e4, 200
_WORK_AT_REST = 1e8


class FitnessLearner(ef.Learner):
    """Models the cost itself as a sparse Markov network, from all the evaluations so far.

    It reads `context.archive` or, without one, `context.selected`, and not the selected rows alone:
    it needs their costs. The newest rows are held out of each fit, to test it.
    """

    domains = ("discrete",)
    companions = ("model-search",)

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

    def model_family(self, space: ef.Space) -> str:
        _check_limits(space, self.name)
        return FitnessNetwork.family

    def fit(self, data: np.ndarray, space: Any, context: ef.Context) -> FitnessNetwork:
        archive, evaluated = context.archive, context.selected
        if not len(archive):
            if evaluated is None:
                raise ef.InputError(
                    f"Learner '{self.name}' needs costs: pass a context whose `selected` has them."
                )
            _check_limits(space, self.name)
            once = _Study(space)
            once.read(evaluated, len(evaluated))
            once.refit(np.inf, context)
            return once.model
        study = self._study
        if study is None or study.evaluations > len(archive) or study.basis.space.n != space.n:
            study = self._study = _Study(space)
        start = max(study.evaluations, archive.first)
        news = archive.x[start - archive.first :], archive.cost[start:], archive.violation[start:]
        study.read(ef.Population(*news), len(archive))
        allowed = self.options.effort * study.allowed_work()
        if study.is_stale(self.options.growth) and study.fit.work < allowed:
            study.refit(min(1.5 * allowed, study.next_work(self.options.effort)), context)
        return study.model

    def get_state(self) -> dict[str, Any]:
        return self._study.get_state() if self._study else {}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._study = _Study.from_state(state) if state else None


def _check_limits(space: Any, name: str) -> None:
    if not can_model(space):
        raise ef.InputError(
            f"Learner '{name}' takes up to {MAX_CONTRASTS:,} variables, where one of k states "
            f"counts as k - 1, and from 2 to {MAX_STATES} states. 'bic' takes more."
        )


class _Study:
    """The evidence of one run, and the fit to it."""

    def __init__(self, space: ef.Categorical) -> None:
        self.basis = Basis(space)
        self.evidence = Evidence(self.basis)
        self.fit = Fit()
        self.model = FitnessNetwork(space.states)
        self.evaluations = 0
        #: The predictions for the rows that came after the fitted ones.
        self.forecasts = np.empty(0)
        #: The rows and the unexplained share of each fit.
        self.record = [[0, 1.0]]

    def read(self, evaluated: ef.Population, evaluations: int) -> None:
        self.evidence.add(evaluated)
        self.evaluations = evaluations
        self._test()

    def allowed_work(self) -> float:
        per_row = _WORK_PER_ROW + _WORK_PER_SIGN * self.basis.size
        return _FIRST_WORK + _WORK_PER_EVALUATION * self.evaluations + per_row * self.evidence.count

    def next_work(self, effort: float) -> float:
        """Where the next fit's work must end. A model that has stopped learning gets little."""
        if self.model.is_learning:
            return np.inf
        return self.fit.work + effort * (
            _WORK_AT_REST + _WORK_PER_EVALUATION * self.evaluations / 8
        )

    def is_stale(self, growth: float) -> bool:
        count, rows = self.evidence.count, self.model.rows
        if not self.model.is_learning:
            growth **= 6
        elif len(self.record) < 2 or self.record[-1][1] > _STANDSTILL * self.record[-2][1]:
            growth **= 3 if rows < _DENSE_ROWS else 4
        due = max(growth * rows, rows + 1, _LEAST_ROWS, 0.7 * self.basis.size)
        return count - self._held_out() >= due

    def _held_out(self) -> int:
        return min(_HELD_OUT, self.evidence.count // 8)

    def refit(self, most_work: float, context: ef.Context) -> None:
        fit, rows = self.fit, self.evidence.count - self._held_out()
        known = self._typical(self.evidence.since(0).take(slice(rows)))
        link = Link(known.cost, known.violation)
        Regression(fit, self.basis, known.x, link).run(most_work, context.out_of_time)
        likely = fit.presence > 0.5
        factors = self.basis.factors(fit.terms[likely], -fit.weights[likely])
        is_learning = self._is_learning(rows)
        self.model = FitnessNetwork.from_blocks(self.basis.space.states, factors, log=True)
        self.model.rows, self.model.is_learning = rows, is_learning
        self.record.append([rows, fit.unexplained])
        self.forecasts = np.empty(0)
        self._test()

    def _typical(self, known: ef.Population) -> ef.Population:
        """Less the rows far out along a rough model, where normal scores are far off the scale."""
        if self.fit.unexplained < RELINK:
            return known
        is_typical = np.abs(standardised(self.fit.predict(known.x))) < _MOST_DEVIATIONS
        return known if is_typical.all() else known.take(is_typical)

    def _is_learning(self, rows: int) -> bool:
        unexplained = self.fit.unexplained
        if unexplained < SHARP or 1.5 * rows > self.evidence.capacity:
            return False
        earlier = min(share for count, share in self.record if count <= rows / 1.4)
        is_gaining = unexplained < _PROGRESS * earlier and self.model.trust > 0.1
        size = self.basis.size
        return is_gaining or rows < max(_ROWS_PER_CONTRAST * size, min(0.7 * size**2, _DENSE_ROWS))

    def _test(self) -> None:
        fresh, done = self.evidence.since(self.model.rows), len(self.forecasts)
        if self.model.rows and len(fresh) > done:
            self.forecasts = np.append(self.forecasts, self.fit.predict(fresh.x[done:]))
            self.model = self.model.rated(_agreement(self.forecasts, fresh))

    def get_state(self) -> dict[str, Any]:
        return {
            "states": self.basis.space.states,
            "evidence": self.evidence.get_state(),
            "fit": copy.deepcopy(vars(self.fit)),
            "model": self.model.get_state(),
            "evaluations": self.evaluations,
            "forecasts": self.forecasts,
            "record": list(self.record),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "_Study":
        study = cls(ef.Categorical(state["states"]))
        study.evidence.set_state(state["evidence"])
        study.fit = Fit(**copy.deepcopy(state["fit"]))
        study.model = FitnessNetwork.from_state(study.basis.space, state["model"])
        study.evaluations, study.forecasts = state["evaluations"], state["forecasts"]
        study.record = list(state["record"])
        return study


def _agreement(forecasts: np.ndarray, fresh: ef.Population) -> float:
    """Spearman's correlation, if positive, squared and over the most that the ties allow."""
    predicted, actual = ranks(forecasts) - 0.5, ranks(fresh.cost, fresh.violation) - 0.5
    product = predicted @ actual
    if product <= 0:
        return 0.0
    spread, actual_spread = predicted @ predicted, actual @ actual
    most = np.clip(actual_spread / spread, 0.75, 1)
    return float(min(product**2 / (spread * actual_spread * most), 1))
