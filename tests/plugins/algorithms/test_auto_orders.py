import itertools

import numpy as np
import pytest

import edaforge as ef
from edaforge.terms import OrderTerms

N = 16
SPACE = ef.Permutation(N)
RNG = np.random.default_rng(0)
A, B, C = RNG.integers(100, size=(3, N, N))
DEPOT = np.pad(A + A.T, (0, 1))
COSTS = {
    "tour": OrderTerms(N, adjacency=A + A.T),
    "directed tour": OrderTerms(N, adjacency=A),
    "open path": OrderTerms(N, adjacency=DEPOT),
    "precedence": OrderTerms(N, precedence=B),
    "position": OrderTerms(N, position=C),
    "all three": OrderTerms(N, 3 * A, B, 3 * C),
}
# Cities on a circle, in a hidden order: the shortest tour goes round it.
ANGLES = RNG.permutation(N) * 2 * np.pi / N
ROUND_TRIP = 2 * N * np.sin(np.pi / N)


def length(x):
    points = np.exp(1j * ANGLES[x])
    return float(np.abs(points - np.roll(points, 1)).sum())


@pytest.mark.parametrize("name", COSTS)
def test_it_recovers_a_sum_and_solves_it(name):
    cost, budget = COSTS[name], (5 if name == "all three" else 2) * N * N
    result = ef.minimize(cost.evaluate, SPACE, vectorized=True, max_evaluations=budget, rng=0)
    assert result.model.trust == 1 and result.model.tables.keys() == cost.tables.keys()
    fresh = SPACE.sample(20, np.random.default_rng(1))
    assert np.allclose(-result.model.log_probability(fresh), cost.evaluate(fresh), rtol=1e-5)
    solved = cost.improve(fresh[0], 3e7, np.random.default_rng(1), heat=1).best
    assert result.fun <= cost.evaluate([solved])[0]


@pytest.mark.parametrize("bend", [np.log, np.square, lambda value: np.exp(3 * value)])
def test_a_rising_function_of_a_tour(bend):
    result = ef.minimize(lambda x: bend(length(x)), SPACE, max_evaluations=2 * N * N, rng=0)
    assert np.isclose(length(result.x), ROUND_TRIP) and result.model.trust > 0.9


def test_the_fit_does_not_trust_noise():
    rng, model = np.random.default_rng(0), ef.plugin("order-terms")
    model.fit(SPACE.sample(1000, rng), rng.normal(size=1000), ef.Context(SPACE))
    assert model.trust < 0.15


def test_the_fit_states_its_limit_and_auto_goes_on_without_it():
    space = ef.Permutation(301)
    with pytest.raises(ef.InputError, match="up to 300 items"):
        ef.minimize(np.argmax, space, plugins="fitted-orders")
    result = ef.minimize(lambda x: np.abs(np.diff(x)).mean(), space, max_evaluations=3000, rng=0)
    assert result.fun < 301 / 3 / 2  # half of a random order's


@pytest.mark.parametrize("in_flight", [1, 40])
def test_the_walk_solves_what_no_sum_explains(in_flight):
    problem = ef.plugin("qap", n=9)
    least = problem.evaluate(np.array(list(itertools.permutations(range(9))))).min()
    settings = {"target": least, "max_evaluations": 8000, "in_flight": in_flight, "rng": 0}
    assert ef.minimize(problem.evaluate, problem.space, vectorized=True, **settings).success


def test_beside_other_variables():
    def cost(x):
        extra = x["second"][0] if x["mode"] == "b" else 5
        return length(x["order"]) + (x["speed"] - 0.3) ** 2 + extra

    space = {"order": SPACE, "speed": ef.Real(0, 1), "mode": ef.Choice(["a", "b"])}
    space["second"] = ef.Permutation(5, when={"mode": "b"})
    result = ef.minimize(cost, space, max_evaluations=2000, rng=0)
    assert result.fun < ROUND_TRIP + 1e-3 and result.x["order"].dtype == np.int64


def test_constraints_and_failures():
    def outcome(x):
        places = np.argsort(x)
        value = np.nan if x[3] == 7 else length(x)
        return ef.Outcome(value, constraints=[places[4] - places[5], places[2] - 3])

    result = ef.minimize(outcome, SPACE, max_evaluations=2500, rng=0)
    assert result.feasible and np.isclose(result.fun, ROUND_TRIP)


def test_a_repair():
    def from_zero(x):
        return np.roll(x, -x.argmin())

    result = ef.minimize(length, SPACE, repair=from_zero, max_evaluations=2 * N * N, rng=0)
    assert result.x[0] == 0 and np.isclose(result.fun, ROUND_TRIP)


def test_noise():
    rng = np.random.default_rng(0)
    result = ef.minimize(
        lambda x: length(x) + rng.normal(0, 0.3), SPACE, noisy=True, max_evaluations=2000, rng=0
    )
    assert np.isclose(length(result.x), ROUND_TRIP)


def test_a_warm_start_of_random_orders_is_fitted():
    cost, rows = COSTS["directed tour"], SPACE.sample(420, np.random.default_rng(0))
    table = {f"x{i}": rows[:, i] for i in range(N)} | {"value": cost.evaluate(rows)}
    table = pytest.importorskip("pandas").DataFrame(table)
    settings = {"vectorized": True, "warm_start": table, "max_evaluations": 60, "rng": 0}
    assert ef.minimize(cost.evaluate, SPACE, **settings).model.trust == 1


@pytest.mark.parametrize("space", [SPACE, {"order": SPACE, "a": ef.Integer(0, 99)}])
def test_a_resumed_run_on_threads_is_the_unbroken_one(space, tmp_path):
    def cost(x):
        return length(x["order"]) + x["a"] if isinstance(x, dict) else length(x)

    settings = {"max_evaluations": 700, "in_flight": 8, "rng": 0}
    whole = ef.minimize(cost, space, **settings)
    settings |= {"plugins": ef.plugin("threads", workers=2)}
    ef.minimize(cost, space, output=tmp_path, callback=lambda result: result.nfev > 150, **settings)
    resumed = ef.minimize(cost, space, resume=tmp_path, **settings)
    assert np.array_equal(resumed.evaluations.values, whole.evaluations.values)


def test_a_budget_that_barely_holds_a_fit_is_enough():
    problem = ef.plugin("tsp", n=60)
    settings = {"vectorized": True, "max_evaluations": 2300, "rng": 0}
    assert ef.minimize(problem.evaluate, problem.space, **settings).model.trust == 1


def test_several_objectives():
    result = ef.minimize(
        lambda x: (x[0], 4 - x[0] + x[1:3].argmax()), ef.Permutation(5), objectives=2, rng=0
    )
    assert set(map(tuple, result.fun.tolist())) == {(first, 4 - first) for first in range(5)}


def test_reals_beside_an_order_meet_an_equality_that_depends_on_it(tmp_path):
    def plan(x):
        order, shares = x["order"], x["shares"]
        cost = C[range(4), order].sum() / 100 + shares @ shares
        return ef.Outcome(cost, equalities=[shares.sum() - 1 - order[0] / 4])

    space = {"order": ef.Permutation(4), "shares": ef.Real(0, 3, size=2)}
    least = min(
        C[range(4), order].sum() / 100 + (1 + order[0] / 4) ** 2 / 2
        for order in itertools.permutations(range(4))
    )
    keywords = {"max_evaluations": 400, "rng": 1}
    result = ef.minimize(plan, space, **keywords)
    assert result.feasible and result.fun == pytest.approx(least, abs=1e-4)
    ef.minimize(plan, space, callback=lambda now: now.nfev > 100, output=tmp_path, **keywords)
    resumed = ef.minimize(plan, resume=tmp_path)
    assert np.array_equal(resumed.evaluations.values, result.evaluations.values)
