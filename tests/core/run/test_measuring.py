"""What an objective may return."""

import math
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.run.values import EXACT_VALUE, checked_values

BOX = [(-1, 1)] * 2
SHORT = {"algorithm": "emna", "population": 20, "generations": 3, "rng": 1}


class Tensor:
    """As one that tracks a gradient: it converts to a float, but not to an array."""

    def __init__(self, value):
        self.value = value

    def __float__(self):
        return float(self.value)

    def __array__(self, *arguments, **keywords):
        raise RuntimeError("Cannot call numpy() on a tensor that requires grad.")


class Floating:
    def __init__(self, value):
        self.__dict__["value"] = value

    def __float__(self):
        return float(self.value)


def told(values_of, **keywords):
    optimizer = ef.Optimizer(BOX, **SHORT | keywords)
    while not optimizer.done:
        xs = optimizer.ask()
        optimizer.tell(xs, values_of(xs))
    return optimizer.result


@pytest.mark.parametrize("kind", [Tensor, Floating, Decimal, Fraction, np.atleast_2d, np.ma.array])
def test_whatever_converts_to_a_float_is_a_value(kind):
    expected = ef.minimize(lambda x: x[0], BOX, **SHORT).fun
    assert ef.minimize(lambda x: kind(x[0]), BOX, **SHORT).fun == expected
    assert ef.minimize(lambda x: ef.Outcome(kind(x[0])), BOX, **SHORT).fun == expected
    assert told(lambda xs: [kind(x[0]) for x in xs]).fun == expected


def test_a_masked_value_is_nan():
    def masked(x):
        return np.ma.sqrt(x[..., 0]) + 1

    expected = ef.minimize(lambda x: math.sqrt(x[0]) + 1 if x[0] >= 0 else math.nan, BOX, **SHORT)
    results = [
        ef.minimize(masked, BOX, **SHORT),
        ef.minimize(masked, BOX, vectorized=True, **SHORT),
        told(masked),
        told(lambda xs: [masked(x) for x in xs]),
    ]
    assert [result.fun for result in results] == [expected.fun] * 4


def test_a_masked_constraint_is_not_met():
    constraint = {"type": "ineq", "fun": lambda x: np.ma.sqrt(x[0])}
    assert ef.minimize(lambda x: x[0], BOX, constraints=constraint, **SHORT).fun >= 0
    assert ef.minimize(lambda x: ef.Outcome(x[0], [-np.ma.sqrt(x[0])]), BOX, **SHORT).fun >= 0


@given(st.lists(st.integers(-(2**70), 2**70) | st.floats(allow_nan=False), min_size=1, max_size=5))
def test_each_value_is_exact_or_keeps_its_digits(values):
    measured = checked_values(values, len(values), "the values")
    infos = [None] * len(values) if measured.info is None else measured.info
    for value, held, info in zip(values, measured.values.tolist(), infos, strict=True):
        assert held == float(value)
        assert info == (None if held == value else {EXACT_VALUE: str(value)})


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("target", [None, 10**18])
def test_a_result_that_a_float_cannot_hold_is_refused(vectorized, target):
    keywords = SHORT | {"algorithm": "umda", "vectorized": vectorized, "target": target}
    with pytest.raises(ef.InputError, match="float cannot hold") as caught:
        ef.minimize(lambda x: 10**18 + x.sum(axis=-1), ef.Binary(40), **keywords)
    assert not caught.value.result.success


@pytest.mark.parametrize("penalty", [sys.maxsize, 10**400])
def test_a_huge_penalty_does_no_harm(penalty):
    assert 0 <= ef.minimize(lambda x: penalty if x[0] < 0 else x[0], BOX, **SHORT).fun < 0.1


@pytest.mark.parametrize("target", [10**18 + 1, "-1000000000000000001", np.int64(2**62 + 1)])
def test_a_target_that_a_float_cannot_hold_is_refused(target):
    with pytest.raises(ef.InputError, match="float cannot hold"):
        ef.Optimizer(BOX, target=target)


def outcome(x):
    """Of one solution, or of many."""
    first, second = x.T
    info = {"sum": first + second, "note": "same for all"}
    return ef.Outcome(first, [-first, second - 0.5], [0 * first], info)


def test_every_way_to_give_outcomes_is_the_run_with_constraints():
    constraints = [
        {"type": "ineq", "fun": lambda x: [x[0], 0.5 - x[1]]},
        {"type": "eq", "fun": lambda x: 0},
    ]
    expected = ef.minimize(lambda x: x[0], BOX, constraints=constraints, **SHORT)
    for result in (
        ef.minimize(outcome, BOX, **SHORT),
        ef.minimize(outcome, BOX, vectorized=True, **SHORT),
        ef.minimize(lambda xs: list(map(outcome, xs)), BOX, vectorized=True, **SHORT),
        told(outcome),
        told(lambda xs: list(map(outcome, xs))),
    ):
        table = result.evaluations.to_pandas()
        assert np.array_equal(result.evaluations.x, expected.evaluations.x)
        assert np.array_equal(table["constraint1"], table.x1 - 0.5)
        assert np.array_equal(table["sum"], table.x0 + table.x1)
        assert set(table.note) == {"same for all"} and result.fun == expected.fun >= 0


def test_an_objective_may_reuse_what_it_returned():
    limits, info = np.zeros(1), {"seen": []}

    def objective(x):
        limits[0], info["seen"][:] = x[1], [x[0]]
        return ef.Outcome(x[0], limits, info=info)

    table = ef.minimize(objective, BOX, **SHORT).evaluations.to_pandas()
    assert np.array_equal(table.constraint0, table.x1)
    assert [seen[0] for seen in table.seen] == table.x0.tolist()


@pytest.mark.parametrize("bare", [math.nan, math.inf])
def test_a_bare_nan_or_infinity_is_not_feasible_among_outcomes(bare):
    optimizer = ef.Optimizer(BOX, **SHORT)
    xs = optimizer.ask()
    optimizer.tell(xs, [ef.Outcome(1, [1.0])] * len(xs))
    xs = optimizer.ask()
    optimizer.tell(xs, [bare] * len(xs))
    assert (optimizer.result.fun, optimizer.result.feasible) == (1, False)
    result = ef.minimize(lambda x: outcome(x) if x[1] < 0 else bare, BOX, **SHORT)
    assert result.feasible and result.x[1] < 0


@pytest.mark.parametrize("after", [5, 20])
@pytest.mark.parametrize(
    "later", [1.0, ef.Outcome(1, [0, 0]), ef.Outcome(1, [], [0]), ef.Outcome(math.nan, [0, 0])]
)
def test_the_number_of_constraints_must_not_change(later, after):
    returned = iter([ef.Outcome(1, [0])] * after + [later] * 100)
    with pytest.raises(ef.InputError, match="constraints and . equalities, but another"):
        ef.minimize(lambda x: next(returned), BOX, **SHORT)
    optimizer = ef.Optimizer(BOX, **SHORT)
    xs = optimizer.ask()
    optimizer.tell(xs[:1], [ef.Outcome(1, [0])])
    with pytest.raises(ef.InputError, match="but another"):
        optimizer.tell(xs[1:2], [later])
    assert optimizer.result.nfev == 1


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        (ef.Outcome(None), "one real number"),
        (ef.Outcome(1, [True]), "must return numbers"),
        (ef.Outcome(1, {"stress": 1}), "must return numbers"),
        (ef.Outcome(1, info=[1]), "info is a dict"),
        (ef.Outcome(1, info={"file": sys.stdin}), "'file' has a"),
    ],
)
def test_a_malformed_outcome(returned, words):
    with pytest.raises(ef.InputError, match=words):
        ef.minimize(lambda x: returned, BOX, **SHORT)


def test_a_vectorised_outcome_of_the_wrong_shape():
    with pytest.raises(ef.InputError, match="a row for each solution"):
        ef.minimize(lambda xs: ef.Outcome(xs[:, 0], xs.T), BOX, vectorized=True, **SHORT)
    with pytest.raises(ef.InputError, match="info 'k' for 20 solutions"):
        told(lambda xs: ef.Outcome(xs[:, 0], info={"k": [1, 2]}))


@pytest.mark.parametrize("kind", [Decimal, Fraction])
def test_a_whole_number_of_another_type_is_not_rounded_to_the_target(kind):
    with pytest.raises(ef.InputError, match="float cannot hold"):
        ef.minimize(lambda x: kind(10**18 + int(x.sum())), ef.Binary(40), target=10**18, rng=1)


@pytest.mark.parametrize("form", ["tuple", "outcome", "vectorized"])
def test_a_front_that_floats_cannot_hold_is_refused(form):
    def objective(x):
        values = 10**18 + x.sum(axis=-1), -0.5 * x.sum(axis=-1)
        return ef.Outcome(values) if form == "outcome" else values

    keywords = {"objectives": 2, "population": 8, "max_evaluations": 16, "rng": 1}
    with pytest.raises(ef.InputError, match="float cannot hold"):
        ef.minimize(objective, ef.Binary(40), vectorized=form == "vectorized", **keywords)


def test_a_huge_penalty_does_no_harm_to_a_front():
    def objective(x):
        return (sys.maxsize, sys.maxsize) if x[0] else (x.sum(), -x.sum())

    result = ef.minimize(objective, ef.Binary(3), objectives=2, population=8, rng=1)
    assert result.success and result.fun[:, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("offset", [10**18, 10**30])
def test_a_constraint_on_large_integers_is_exact(offset):
    from scipy.optimize import NonlinearConstraint

    limit = NonlinearConstraint(lambda x: offset + int(x.sum()), -np.inf, offset + 2)
    assert ef.maximize(np.sum, ef.Binary(4), constraints=limit, population=8, rng=1).fun == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", ["constraints", "equalities"])
def test_a_constraint_may_fail_by_an_infinite_margin(side):
    def objective(x):
        return ef.Outcome(x[0], **{side: [math.inf]})

    assert not ef.minimize(objective, BOX, max_evaluations=20, rng=1).feasible
