"""Known constraints, `keep_feasible`, the tolerance of equalities, and what a result shows."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, minimize

import edaforge as ef
from edaforge.cli import main

BOX = ef.Real(-2, 2, size=4)


def spied(function):
    def spy(x):
        spy.seen.append(x)
        return function(x)

    spy.seen = []
    return spy


def sphere(x):
    return float(np.square(x - 1.5).sum())


@pytest.mark.parametrize(
    "space",
    [
        BOX,
        ef.Binary(4),
        ef.Integer(3, 9, size=4),
        ef.Integer(-50, 70, size=4, step=5),
        ef.Integer(1, 1000, size=4, log=True),
        ef.Real(1, 2, size=4, step=0.01),
    ],
    ids=repr,
)
def test_linear_constraints_are_written_for_the_rows(space):
    matrix = np.array([[1, -2, 0.5, 3], [0, 1, 1, 0], [2, 0, 0, 1]])
    given = LinearConstraint(matrix, [-1, -np.inf, 4], [2, 3, 4])
    optimizer = ef.Optimizer(space, constraints=given, rng=0)
    rows = optimizer.encoding.space.sample(20, np.random.default_rng(0))
    sums = optimizer.encoding.decode(rows) @ matrix.T
    expected = np.column_stack((-1 - sums[:, 0], sums[:, :2] - [2, 3], sums[:, 2] - 4))
    np.testing.assert_allclose(optimizer.setting.linear.values(rows), expected, atol=1e-9)
    assert optimizer.setting.linear.equal.tolist() == [False, False, False, True]


def test_on_a_log_scale_they_are_learned_and_still_hold():
    space, total = ef.Real(0.01, 10, size=3, log=True), LinearConstraint(np.ones(3), ub=3)
    assert ef.Optimizer(space, constraints=total).setting.linear is None
    result = ef.maximize(np.prod, space, constraints=total, max_evaluations=300, rng=0)
    assert result.feasible
    assert result.fun == pytest.approx(1, abs=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 3), st.booleans())
@pytest.mark.filterwarnings("ignore:Equality and inequality")
def test_least_steps_against_slsqp(seed, count, has_equality):
    rng = np.random.default_rng(seed)
    slopes, equal = rng.normal(size=(count, 6)), np.arange(count) < has_equality
    values, bounds = -slopes @ rng.uniform(-0.5, 0.5, 6), np.full((1, 6), 0.6)
    step = ef.least_steps(slopes, values[None], equal, -bounds, bounds)[0][0]
    limits = LinearConstraint(slopes, np.where(equal, -values, -np.inf), -values)
    peer = minimize(
        lambda s: s @ s, 0 * step, bounds=[(-0.6, 0.6)] * 6, constraints=limits, tol=1e-12
    )
    np.testing.assert_allclose(step, peer.x, atol=1e-5)


def ball(x):
    return x @ x


KEPT = {
    "bounds": (BOX, Bounds(-1, [0, 1, 0.5, 2], True), lambda x: (x >= -1).all() and x[0] <= 0),
    "plane": (BOX, LinearConstraint(np.ones(4), ub=-5, keep_feasible=True), lambda x: sum(x) <= -5),
    "flat": (BOX, LinearConstraint(np.ones(4), 1, 1, True), lambda x: abs(x.sum() - 1) < 1e-9),
    "ball": (BOX, NonlinearConstraint(ball, 0, 0.01, keep_feasible=True), lambda x: x @ x <= 0.01),
    "shell": (
        BOX,
        NonlinearConstraint(ball, 1, 1, keep_feasible=True),
        lambda x: abs(x @ x - 1) < 1e-6,
    ),
    "few": (ef.Binary(20), LinearConstraint(np.ones(20), 3, 3, True), lambda x: x.sum() == 3),
    "sum": (
        ef.Binary(16),
        LinearConstraint(range(16), 41, 41, True),
        lambda x: x @ range(16) == 41,
    ),
    "bits": (
        ef.Binary(20),
        NonlinearConstraint(sum, 0, 2, keep_feasible=True),
        lambda x: sum(x) <= 2,
    ),
    "whole": (
        ef.Integer(0, 99, size=4),
        LinearConstraint([1, 2, 3, 4], 0, 30, True),
        lambda x: x @ [1, 2, 3, 4] <= 30,
    ),
}


@pytest.mark.parametrize("algorithm", ["auto", "umda"])
@pytest.mark.parametrize("case", KEPT)
def test_the_objective_never_sees_a_solution_that_breaks_a_kept_constraint(case, algorithm):
    space, constraint, holds = KEPT[case]
    objective, more = spied(sphere), {"population": 20} if algorithm == "umda" else {}
    result = ef.minimize(
        objective,
        space,
        constraints=constraint,
        algorithm=algorithm,
        max_evaluations=60,
        rng=1,
        **more,
    )
    assert result.feasible
    assert result.nfev == len(objective.seen) >= 10
    assert all(map(holds, objective.seen))


def test_only_the_flagged_values_are_kept_and_a_start_is_moved():
    objective, limits = spied(sphere), Bounds(-np.inf, np.zeros(4), [True, False, False, False])
    ef.minimize(objective, BOX, constraints=limits, x0=[1, 1, 1, 1], max_evaluations=30, rng=0)
    assert objective.seen[0].tolist() == [0, 1, 1, 1]
    assert max(x[0] for x in objective.seen) == 0


def test_kept_constraints_on_dicts_and_orders():
    space = {"size": ef.Real(0, 10), "kind": ef.Choice([*"abc"]), "order": ef.Permutation(5)}
    small = NonlinearConstraint(lambda x: x["size"] + x["order"][0], 0, 1.5, keep_feasible=True)
    objective = spied(lambda x: -x["size"])
    ef.minimize(objective, space, constraints=small, max_evaluations=40, rng=0)
    assert max(x["size"] + x["order"][0] for x in objective.seen) <= 1.5


def test_a_kept_constraint_that_nothing_meets_costs_no_evaluation():
    objective, impossible = spied(sphere), LinearConstraint(np.ones(4), 9, keep_feasible=True)
    result = ef.minimize(objective, BOX, constraints=impossible, rng=0)
    assert (result.nfev, result.success, result.x, objective.seen) == (0, False, None, [])
    assert "keep_feasible" in result.message


def test_other_constraints_are_called_once_for_each_evaluation():
    function = spied(ball)
    result = ef.minimize(
        sphere, BOX, constraints=NonlinearConstraint(function, 0, 1), max_evaluations=80
    )
    assert len(function.seen) == result.nfev


@pytest.mark.parametrize("form", ["dict", "linear", "outcome"])
def test_a_tiny_equality_refuses_the_origin(form):
    constraints = {
        "dict": {"type": "eq", "fun": lambda x: x.sum() - 1e-8},
        "linear": LinearConstraint([1, 1], 1e-8, 1e-8),
    }.get(form, ())

    def objective(x):
        return ef.Outcome(x @ x, equalities=[x.sum() - 1e-8] * (form == "outcome"))

    keywords = {"constraints": constraints, "x0": [0, 0], "rng": 0}
    assert not ef.minimize(objective, [(0, 1e-8)] * 2, max_evaluations=1, **keywords).feasible
    result = ef.minimize(objective, [(0, 1e-8)] * 2, max_evaluations=100, **keywords)
    assert result.feasible
    np.testing.assert_allclose(result.x, 5e-9, rtol=1e-3)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e13])
def test_the_scale_of_equalities_does_not_change_the_answer(scale):
    def objective(x):
        return ef.Outcome(x.sum(), equalities=scale * np.array([x @ x - 1, np.sin(x[0]) - x[1]]))

    result = ef.minimize(objective, BOX, max_evaluations=150, rng=0)
    assert result.feasible
    assert abs(result.x @ result.x - 1) < 2e-5
    assert result.fun == pytest.approx(-2, abs=1e-3)


def test_huge_values_elsewhere_do_not_loosen_an_equality():
    steep = {"type": "eq", "fun": lambda x: np.exp(x).sum() - 4}
    result = ef.minimize(sum, [(0, 60)] * 2, constraints=steep, max_evaluations=400, rng=0)
    assert result.feasible
    assert np.exp(result.x).sum() == pytest.approx(4, abs=1e-6)


def test_rounding_errors_are_not_taken_for_the_scale():
    optimizer = ef.Optimizer([(0, 1)] * 3, constraints={"type": "eq", "fun": lambda x: sum(x) - 1})
    optimizer.tell([[0.7, 0.2, 0.1]], [0])
    assert sum([0.7, 0.2, 0.1]) != 1
    assert optimizer.result.feasible


def test_the_tolerance_can_be_set(tmp_path, capsys):
    file = tmp_path / "job.py"
    file.write_text(
        "import edaforge as ef\nspace = ef.Binary(6)\n"
        "def objective(x): return ef.Outcome(x.sum(), equalities=[x.sum() - 4])\n"
    )
    job = ef.plugin("function", file=file)
    assert ef.optimize(job, rng=0).fun == 4
    assert ef.optimize(job, equality_tolerance=1, rng=0).fun == 3
    (tmp_path / "run.toml").write_text("equality_tolerance = 1\n")
    for flags in (["--equality-tolerance", "1"], ["--config", str(tmp_path / "run.toml")]):
        main(["--plugin", "function", f"file={file}", "--json", *flags])
        assert json.loads(capsys.readouterr().out)["fun"] == 3
    with pytest.raises(ef.InputError, match="equality_tolerance"):
        ef.optimize(job, equality_tolerance=-1)


def test_the_result_and_the_report_show_each_constraint(tmp_path):
    def objective(x):
        return ef.Outcome(sphere(x), [x[0] - 1, x[1] - 1.9], [x[2]])

    floor = LinearConstraint([0, 0, 0, 1], 1.75)
    result = ef.minimize(
        objective, BOX, constraints=floor, max_evaluations=100, output=tmp_path / "run", rng=0
    )
    names, values, met, binding = zip(*(each.values() for each in result.constraints), strict=True)
    assert names == ("constraint0", "constraint1", "constraint2", "equality0")
    assert values == (1.75 - result.x[3], result.x[0] - 1, result.x[1] - 1.9, result.x[2])
    assert (met, binding) == ((True,) * 4, (True, True, False, True))
    assert ef.load_run(tmp_path / "run").result.constraints == result.constraints
    ef.write_report(result, tmp_path / "report.html")
    assert "<th>constraint2</th><td>-0.4" in (tmp_path / "report.html").read_text()


def test_the_message_names_what_was_never_met():
    def objective(x):
        return ef.Outcome(0.0, [x[0], 3 - x[1], -x[0] + 1], [x[2] - 7])

    result = ef.minimize(objective, BOX, algorithm="umda", max_evaluations=100, rng=0)
    assert result.message.endswith("infeasible. Never met: constraint1, equality0.")
    assert not result.constraints[1]["met"]
    clash = LinearConstraint([[1, 0, 0, 0]] * 2, [1, -np.inf], [np.inf, 0])
    result = ef.minimize(
        sphere, BOX, constraints=clash, algorithm="umda", max_evaluations=99, rng=0
    )
    assert "never all at once" in result.message


@pytest.mark.parametrize("equal", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_annealing_within_limits_against_brute_force(seed, equal):
    rng, states = np.random.default_rng(seed), [2, 3, 2, 4, 2, 2, 3]
    pairs = [(i, (i + 2) % 7) for i in range(7)]
    terms = ef.Terms(states, [(p, rng.normal(size=[states[i] for i in p])) for p in pairs])
    rows = np.array(list(itertools.product(*map(range, states))))
    weights = rng.integers(0, 5, (2, sum(states)))
    sums = weights[:, np.cumsum([0, *states[:-1]]) + rows].sum(axis=2)
    limits = sums[:, rng.integers(len(rows))] * 1.0
    within = (sums[0] <= limits[0]) & (sums[1] == limits[1] if equal else sums[1] <= limits[1])
    found = terms.search.anneal_within(
        rows[:8], weights, limits, np.array([False, equal]), np.zeros(2), seed
    )
    assert {tuple(x) for x in found.x} <= {tuple(x) for x in rows[within]}
    assert terms.evaluate(found.x).min() == pytest.approx(terms.evaluate(rows[within]).min())


def test_using_up_a_small_space_calls_a_kept_constraint_sparingly():
    calls = []
    kept = NonlinearConstraint(lambda x: calls.append(x) or x @ range(5), 4, 4, keep_feasible=True)
    result = ef.minimize(lambda x: x.sum(), ef.Binary(5), constraints=kept, rng=1)
    assert result.nfev == 4 and result.fun == 1
    assert len(calls) < 30_000


def test_a_kept_equality_holds_on_the_reals_beside_an_order():
    def lack(x):
        return x["shares"].sum() - 1 - x["order"][0] / 4

    space = {"order": ef.Permutation(5), "shares": ef.Real(0, 3, size=3)}
    kept = NonlinearConstraint(lack, 0, 0, keep_feasible=True)
    keywords = {"objectives": 2, "constraints": kept, "max_evaluations": 60, "rng": 1}
    result = ef.minimize(lambda x: x["shares"][:2], space, **keywords)
    assert result.feasible and result.nfev == 60
    assert max(abs(lack(x)) for x in result.evaluations.x) < 1e-6
