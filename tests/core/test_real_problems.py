"""Dict spaces, constraints, repair and noise."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, NonlinearConstraint

import edaforge as ef
from edaforge.spaces.encoding import encoding_of, from_description
from edaforge.spaces.variables import plain

VARIABLES = [
    ef.Real(-1, 2),
    ef.Real(1e-8, 10, log=True),
    ef.Real(0, [1, 2]),
    ef.Integer(-3, 4),
    ef.Integer(0, 10**9, size=2),
    ef.Choice(["a"]),
    ef.Choice([None, "b"]),
    ef.Choice([1, 1.0, True, "1"]),
    ef.Binary(3),
]


@given(st.lists(st.sampled_from(VARIABLES), min_size=1, max_size=5))
def test_solutions_survive_encoding_and_spaces_survive_description(variables):
    encoding = encoding_of({f"v{index}": kind for index, kind in enumerate(variables)})
    rows = encoding.space.sample(20, np.random.default_rng(0))
    solutions = encoding.decode(rows)
    for before, after in zip(
        solutions, encoding.decode(encoding.encode(solutions, "")), strict=True
    ):
        for name, value in before.items():
            assert type(after[name]) is type(value)
            assert np.array_equal(after[name], value) or np.allclose(after[name], value, 1e-12, 0)
    rebuilt = encoding_of(from_description(encoding.describe()))
    assert plain(rebuilt.decode(rows)) == plain(solutions)


def test_first_draws_are_uniform_on_each_scale():
    space = {"r": ef.Real(1e-4, 1, log=True), "i": ef.Integer(1, 4), "c": ef.Choice([*"abc"])}
    draws = ef.Optimizer(space, plugins="bic", population=6000, rng=1).ask()
    assert np.mean([x["r"] < 1e-2 for x in draws]) == pytest.approx(1 / 2, abs=0.03)
    assert np.mean([x["i"] == 4 for x in draws]) == pytest.approx(1 / 4, abs=0.03)
    assert np.mean([x["c"] == "b" for x in draws]) == pytest.approx(1 / 3, abs=0.03)


def test_model_links_variables_of_different_kinds():
    space = {"real": ef.Real(0, 10), "whole": ef.Integer(0, 10), "sign": ef.Choice([-1, 1])}
    space["shift"] = ef.Real(-1, 1)

    def tied(x):
        return abs(x["real"] - x["whole"]) / 5 + abs(x["shift"] - x["sign"])

    graph = ef.minimize(tied, space, plugins="bic", generations=3, rng=1).model.to_networkx()
    links = graph.to_undirected()
    assert links.has_edge("real", "whole") and links.has_edge("sign", "shift")


def test_auto_solves_a_mixed_problem_whose_choices_are_objects():
    space = {"f": ef.Choice([math.exp, math.sin, abs]), "x": ef.Real(-3, 3), "k": ef.Integer(1, 50)}
    result = ef.minimize(
        lambda v: v["f"](v["x"]) + (v["k"] - 17) ** 2, space, target=-0.999999, rng=1
    )
    assert (result.x["f"], result.x["k"]) == (math.sin, 17)
    assert result.x["x"] == pytest.approx(-math.pi / 2, abs=0.01)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ef.Binary(0),
        lambda: ef.Binary(2.5),
        lambda: ef.Binary(10**12),
        lambda: ef.Categorical([2, 0]),
        lambda: ef.Categorical([]),
        lambda: ef.Real(1, 0),
        lambda: ef.Real(0, math.inf),
        lambda: ef.Real([0, 0], [1, 1, 1]),
        lambda: ef.Real(0, 1, log=True),
        lambda: ef.Integer(0, 2.5),
        lambda: ef.Choice([]),
        lambda: ef.Choice({"a", "b"}),
        lambda: encoding_of([(0, None)]),
        lambda: encoding_of({"x": (0, 1)}),
        lambda: encoding_of(100),
    ],
)
def test_bad_spaces(make):
    with pytest.raises(ef.InputError):
        make()


@pytest.mark.parametrize(
    "constraint",
    [
        {"type": "ineq", "fun": lambda x, least: x.sum() - least, "args": (1,)},
        LinearConstraint([[1, 1]], lb=1),
        [NonlinearConstraint(np.sum, 1, np.inf), NonlinearConstraint(lambda x: x, -9, 9)],
    ],
)
def test_optimum_on_a_constraint(constraint):
    result = ef.minimize(
        lambda x: x @ x, [(-2, 2)] * 2, constraints=constraint, max_evaluations=3000, rng=1
    )
    assert result.feasible and result.x.sum() >= 1
    assert result.fun == pytest.approx(0.5, abs=1e-3)


def test_equality_constraint():
    line = {"type": "eq", "fun": lambda x: x[0] + 2 * x[1] - 1}
    result = ef.minimize(
        lambda x: x @ x, [(-2, 2)] * 2, constraints=line, max_evaluations=20_000, rng=1
    )
    assert result.feasible and result.fun == pytest.approx(0.2, abs=1e-3)


def test_infeasible_result_says_so_and_reaches_no_target():
    impossible = {"type": "ineq", "fun": lambda x: x.sum() - 6}
    result = ef.minimize(np.sum, ef.Binary(4), constraints=impossible, target=9, rng=1)
    assert (result.feasible, result.success, result.violation) == (False, False, 2)
    assert "infeasible" in result.message


def test_constraints_that_would_be_misread():
    def run(function):
        constraint = {"type": "ineq", "fun": function}
        return ef.minimize(sum, [(0, 1)] * 2, constraints=constraint, max_evaluations=3)

    assert run(lambda x: math.nan).violation > 1e308
    assert run(lambda x: math.inf).violation == 0
    with pytest.raises(ef.InputError, match="must return numbers"):
        run(lambda x: x[0] > 1)


@pytest.mark.parametrize("algorithm", ["auto", "ebna-bic"])
def test_only_repaired_solutions_are_evaluated(algorithm):
    def keep_two(x):
        x[np.flatnonzero(x)[2:]] = 0
        return x

    def weight(x):
        assert x.sum() <= 2
        return x @ np.arange(7)

    settings = {"algorithm": algorithm, "max_evaluations": 3000, "rng": 1}
    assert ef.maximize(weight, ef.Binary(7), repair=keep_two, **settings).fun == 11


@pytest.mark.parametrize("budget", [500, 5000])
def test_noisy_result_is_not_the_luckiest_draw(budget):
    errors = {}
    for noisy in (False, True):
        errors[noisy] = []
        for seed in range(6):
            noise = np.random.default_rng(seed)
            f = lambda x, noise=noise: x.sum() + 2 * noise.normal()  # noqa: E731
            settings = {"population": 600 if budget == 500 else 100, "max_evaluations": budget}
            result = ef.maximize(
                f, ef.Binary(20), algorithm="umda", noisy=noisy, rng=seed, **settings
            )
            assert result.nfev == budget
            errors[noisy].append(result.fun - result.x.sum())
    assert np.mean(errors[False]) > 3 and abs(np.mean(errors[True])) < 0.8


def test_noisy_value_is_the_mean_of_the_repeats_that_decided_nothing():
    draws, noise = {}, np.random.default_rng(0)

    def f(x):
        draws.setdefault(x.tobytes(), []).append(x @ x + noise.normal())
        return draws[x.tobytes()][-1]

    result = ef.minimize(f, [(-3, 3)] * 3, noisy=True, max_evaluations=800, rng=1)
    audits = draws[result.x.tobytes()][3::2]
    assert len(audits) >= 5 and result.fun == pytest.approx(np.mean(audits))


def test_noisy_value_is_fair_however_the_run_ends_and_beside_failed_calls():
    errors = []
    for seed in range(12):
        noise = np.random.default_rng(seed)

        def f(x, noise=noise):
            return math.nan if noise.random() < 0.05 else x @ x + noise.normal()

        settings = {"algorithm": "umda", "population": 20, "generations": 150, "rng": seed}
        result = ef.minimize(f, [(-5, 5)] * 2, noisy=True, target=-0.5, **settings)
        assert not result.success
        errors.append(result.fun - result.x @ result.x)
    assert abs(np.mean(errors)) < 0.35


def test_a_noisy_optimizer_keeps_a_solution_that_it_did_not_ask_for():
    optimizer = ef.Optimizer(ef.Binary(60), algorithm="umda", population=30, noisy=True, rng=1)
    for generation in range(12):
        xs = optimizer.ask()
        if generation == 4:
            xs[-1] = 0  # in the place of a repeat
        optimizer.tell(xs, xs.sum(axis=1))
    assert optimizer.result.fun == 0


def test_solutions_that_a_repair_makes_rare_are_still_found():
    result = ef.maximize(lambda x: x.sum() == 20, ef.Binary(20), repair=np.sort, rng=1)
    assert (result.fun, result.nfev) == (1, 21)


def test_round_numbers_survive_a_log_scale():
    values = [float(f"{digits}e{power}") for digits in (1, 3, 25, 999) for power in range(-12, 12)]
    encoding = encoding_of(ef.Real(1e-20, 1e20, size=len(values), log=True))
    assert encoding.decode(encoding.encode([values], "")).tolist() == [values]


def test_wide_integers_are_never_evaluated_twice():
    calls = []
    space = {"k": ef.Integer(1, 20), "j": ef.Integer(1, 3)}
    ef.minimize(lambda x: calls.append((x["k"], x["j"])) or (x["k"] - 7) ** 2, space, rng=1)
    assert len(calls) == len(set(calls)) == 60


@pytest.mark.parametrize(
    ("space", "constraint"),
    [
        ([(0, 1)] * 2, LinearConstraint([[1, 1, 1]], 0, 1)),
        ({"a": ef.Real(0, 1)}, LinearConstraint([[1]], 0, 1)),
        ([(0, 1)] * 2, NonlinearConstraint(np.sin, [0, 0, 0], 1)),
        ([(0, 1)] * 2, NonlinearConstraint(np.sin, [0, 0, 0], [1, 1])),
    ],
)
def test_constraints_of_the_wrong_shape(space, constraint):
    with pytest.raises(ef.InputError, match="(?i)constraint"):
        ef.minimize(lambda x: 0, space, constraints=constraint)
