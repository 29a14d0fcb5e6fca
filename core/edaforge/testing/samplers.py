"""Checks on samplers, outside a run."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.testing.cases import Cases, fail, faults_reported, require, title_of
from edaforge.testing.distributions import (
    context_for,
    data_sets,
    has_measure,
    learned,
    selected_rows,
    signs,
    weighted_rows,
)
from edaforge.testing.partners import learners_for, sampler_for

_SAMPLES = 2000
#: How far a frequency may be from the model's, beside chance. It leaves room for light mutation.
_TOLERANCE = 0.08


def _pairings(sampler: ef.Sampler, cases: Cases) -> Iterator[tuple[Any, Any]]:
    """Each space, with each learner whose model the sampler takes."""
    for space in cases.row_spaces:
        learners = learners_for(sampler, space, cases.partners)
        advice = "Pass one as `partners=[...]`, or leave that domain out of its `domains`"
        fault = f"has no case to run: no learner makes its models on {space}. {advice}"
        require(learners, sampler, fault)
        yield from ((space, learner) for learner in learners)


def _drawn(sampler: ef.Sampler, model: ef.Model, count: int, data: Any) -> np.ndarray:
    context = context_for(model.space, data)
    context.model, context.rng = model, np.random.default_rng(7)
    rows = copy.deepcopy(sampler).draw(model, count, context.rng, context)
    try:
        return model.space.check(rows, "its samples")
    except ef.InputError as error:
        fail(sampler, f"left the space: {error}".rstrip("."))


def check_samples_stay_in_the_space(sampler: ef.Sampler, cases: Cases) -> None:
    """It gives rows inside the space, the same ones for one seed, and leaves the model alone."""
    for space, learner in _pairings(sampler, cases):
        for label, data in data_sets(space):
            model = learned(learner, space, data)
            scores = model.log_probability(data)
            with faults_reported(f"{title_of(sampler)} failed after {label} of {space}"):
                first, second = (_drawn(sampler, model, 20, data) for _ in range(2))
            is_intact = np.array_equal(scores, model.log_probability(data))
            require(is_intact, sampler, "changed its model")
            require(np.array_equal(first, second), sampler, "gave two samples for one seed")


def check_samples_follow_the_model(sampler: ef.Sampler, cases: Cases) -> None:
    """Its rows depend on the model, and have the model's frequencies if it `follows_model`."""
    for space, learner in _pairings(sampler, cases):
        _check_pair(sampler, learner, space)


def check_its_model_is_sampled(learner: ef.Learner, cases: Cases) -> None:
    """Some sampler takes its model, and draws rows that follow it."""
    for space in cases.row_spaces:
        sampler = sampler_for(learner, space, cases.partners)
        advice = "Name one in its `companions`, or pass it as `partners=[...]`"
        require(sampler, learner, f"has no case to run: no sampler takes its model. {advice}")
        _check_pair(sampler, learner, space)


def _check_pair(sampler: ef.Sampler, learner: ef.Learner, space: ef.Space) -> None:
    selected = selected_rows(space)
    model, opposite = (
        learned(learner, space, data) for data in (selected, selected_rows(space, -1))
    )
    own, others = (_drawn(sampler, each, _SAMPLES, selected) for each in (model, opposite))
    require(len(own) and len(others), sampler, "gave no rows")

    def preference(rows: np.ndarray) -> float:
        odds = model.log_probability(rows) - opposite.log_probability(rows)
        return float(np.nan_to_num(odds).clip(-50, 50).mean())

    whose = f"the model of learner '{learner.name}' on {space}"
    require(preference(own) > preference(others), sampler, f"ignores {whose}")
    is_checkable = sampler.follows_model and model.is_normalised and has_measure(space)
    if not is_checkable or (weighted := weighted_rows(model)) is None:
        return
    weights = weighted.weights / weighted.weights.sum()
    expected = _frequencies(space, weighted.rows, weights)
    found = _frequencies(space, own, np.full(len(own), 1 / len(own)))
    error = 0.5 * math.sqrt(1 / len(own) + (0 if weighted.is_exact else weights @ weights))
    gap = np.abs(found - expected).max()
    advice = "If that is by design, set `follows_model = False`"
    fault = f"does not follow {whose}: a frequency is off by {gap:.2f}. {advice}"
    require(gap <= _TOLERANCE + 3 * error, sampler, fault)


def _frequencies(space: ef.Space, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How often each variable is in its upper half, and each pair is on the same side."""
    sides = np.column_stack((np.ones(len(rows)), signs(space, rows)))
    return (1 + (sides.T * weights) @ sides) / 2


CHECKS = (check_samples_stay_in_the_space, check_samples_follow_the_model)
LEARNER_CHECKS = (check_its_model_is_sampled,)
