"""Checks on fitted models, outside a run."""

import copy
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.run.trial import context_after
from edaforge.spaces.descriptions import is_basic
from edaforge.storage.codec import ArrayTable, decoded, encoded
from edaforge.testing.cases import Cases, faults_reported, require, title_of, unit_rows
from edaforge.testing.distributions import data_sets

_ROWS = 120


def _rows(space: ef.Space, seed: int) -> np.ndarray:
    return space.check(space.sample(_ROWS, np.random.default_rng(seed)))


def _slope(space: ef.Space, rows: np.ndarray) -> np.ndarray:
    """An output that is linear in the columns, in units of its own."""
    return 500 + 40 * unit_rows(space, rows) @ np.resize([3.0, -2.0, 1.0], space.n)


def _fitted(model: Any, space: ef.Space, rows: np.ndarray, values: np.ndarray) -> Any:
    """A copy of the model, fitted."""
    model, evaluated = copy.deepcopy(model), ef.Population(rows, values, np.zeros(len(rows)))
    model.fit(rows, values, context_after(evaluated, space))
    return model


def check_fits_any_rows(model: ef.FittedModel, cases: Cases) -> None:
    """Few or repeated rows, and a constant output, give finite predictions and a valid trust."""
    for space in cases.row_spaces:
        fresh = _rows(space, 1)[:10]
        sets = [
            (label, rows[:_ROWS], _slope(space, rows[:_ROWS])) for label, rows in data_sets(space)
        ]
        for label, rows, values in (*sets, ("a constant output", _rows(space, 2), np.ones(_ROWS))):
            given = rows.copy(), values.copy()
            with faults_reported(f"{title_of(model)} failed on {label} of {space}"):
                fitted = _fitted(model, space, *given)
                predicted, deviation = np.asarray(fitted.predict(fresh)), fitted.deviation(fresh)
            require(all(map(np.array_equal, given, (rows, values))), model, "changed its data")
            require(predicted.shape == (len(fresh),), model, "gives no prediction per row")
            require(np.isfinite(predicted).all(), model, f"predicts no number after {label}")
            require(0 <= fitted.trust <= 1, model, f"has a trust of {fitted.trust} after {label}")
            if deviation is not None:
                is_valid = np.shape(deviation) == predicted.shape and np.all(deviation >= 0)
                require(is_valid, model, "must give each row a deviation of 0 or more")


def check_predicts_a_slope(model: ef.FittedModel, cases: Cases) -> None:
    """It explains some of a linear output, in that output's own units."""
    for space in cases.row_spaces:
        rows = _rows(space, 2)
        fitted = _fitted(model, space, rows, _slope(space, rows))
        # On a plugin's own space, such an output may mean nothing to it but on the rows it saw.
        tested = _rows(space, 1) if is_basic(space) else rows
        true = _slope(space, tested)
        error = np.square(fitted.predict(tested) - true).mean()
        require(error < 0.9 * true.var(), model, f"does not predict a linear output on {space}")


def check_distrusts_noise(model: ef.FittedModel, cases: Cases) -> None:
    """Trust is about rows that it was not fitted to, so noise earns little."""
    for space in cases.row_spaces:
        noise = np.random.default_rng(3).standard_normal(_ROWS)
        trust = _fitted(model, space, _rows(space, 2), noise).trust
        require(trust < 0.75, model, f"has a trust of {trust:.2f} in pure noise")


def check_its_forms_agree(model: ef.FittedModel, cases: Cases) -> None:
    """Its terms and its derivatives, where it has them, are those of its prediction."""
    for space in cases.row_spaces:
        rows = _rows(space, 2)
        fitted = _fitted(model, space, rows, _slope(space, rows))
        predicted = fitted.predict(rows)
        if (terms := fitted.terms()) is not None:
            levels = [fitted.level(value) for value in predicted]
            agree = np.allclose(terms.evaluate(rows), levels, atol=1e-3 * np.ptp(levels))
            require(agree, model, "has terms that do not add up to its prediction")
        if space.domain == "real":
            row, width = rows[:2].mean(axis=0), space.high - space.low
            value, gradient, _ = fitted.derivatives(row)
            steps = np.diag(1e-5 * width)
            rises = (fitted.predict(row + steps) - fitted.predict(row - steps)) / 2e-5
            agree = np.allclose(gradient * width, rises, atol=0.05 * np.ptp(predicted))
            agree &= bool(np.isclose(value, fitted.predict(row[None])[0]))
            is_own = type(model).derivatives is not ef.FittedModel.derivatives
            require(agree or not is_own, model, "has derivatives that its prediction has not")


def check_fit_is_stored(model: ef.FittedModel, cases: Cases) -> None:
    """A copy that gets only its stored state predicts alike, and goes on alike."""
    for space in cases.row_spaces:
        rows = _rows(space, 2)
        values = np.square(_slope(space, rows) - 480)
        fitted, twin = _fitted(model, space, rows[:80], values[:80]), copy.deepcopy(model)
        for part, blank in zip(fitted.with_parts(), twin.with_parts(), strict=True):
            tree = encoded(part.get_state(), table := ArrayTable())
            blank.set_state(decoded(tree, copy.deepcopy(table.arrays), space))
        fault = "keeps state that `remembers` omits, such as its fit or its trust"
        with faults_reported(f"{title_of(model)} {fault}"):
            later = [_fitted(each, space, rows, values) for each in (fitted, twin)]
            for first, second in ((fitted, twin), later):
                same = np.array_equal(first.predict(rows), second.predict(rows))
                require(same and first.trust == second.trust, model, fault)


CHECKS = (
    check_fits_any_rows,
    check_predicts_a_slope,
    check_distrusts_noise,
    check_its_forms_agree,
    check_fit_is_stored,
)
