"""The searches for constraints, alone and in `auto`, against known optima and brute force."""

import itertools

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import edaforge as ef
from tests.benchmarks import constrained_problems as problems

VESSEL, SPRING, BEAM = problems.designs()


def solve(design, budget, scales=1.0, accuracy=1e-4, **keywords):
    def objective(x):
        cost, limits, equalities = design.outputs(x)
        return ef.Outcome(cost, scales * limits, equalities)

    space, target = ef.Real(design.low, design.high), design.optimum * (1 + accuracy)
    return ef.minimize(objective, space, max_evaluations=budget, target=target, rng=0, **keywords)


@pytest.mark.parametrize("design", [VESSEL, SPRING, BEAM], ids=lambda design: design.name)
@pytest.mark.parametrize("plugins", [None, "constrained-descent"])
def test_published_designs(design, plugins):
    assert solve(design, 400, plugins=plugins).success


def test_the_scales_of_the_constraints_play_no_part():
    assert solve(BEAM, 400, scales=10.0 ** np.array([-9, 9, 0, 12, -12, 3, -6])).success


@pytest.mark.parametrize("twin", [problems.stepped, problems.kinked, problems.penalised])
def test_rough_twins(twin):
    assert solve(twin(BEAM), 2500, accuracy=1e-3).success


def test_the_gaussian_alone_on_steps():
    assert solve(problems.stepped(VESSEL), 1000, plugins="constrained-gaussian").success


def test_declared_noise_on_a_curved_equality():
    noise = np.random.default_rng(0)

    def objective(x):
        return ef.Outcome(x.sum() + 0.01 * noise.normal(), equalities=[x @ x - 3])

    result = ef.minimize(objective, [(-2, 2)] * 3, noisy=True, max_evaluations=500, rng=0)
    assert result.feasible
    assert result.x.sum() < -2.97


def test_failures_outside_the_constraints():
    def objective(x):
        return ef.Outcome(x.sum() if x @ x <= 1 else np.nan, [x @ x - 1])

    result = ef.minimize(objective, [(-1, 1)] * 4, max_evaluations=1500, target=-1.999, rng=0)
    assert result.success


def test_a_mixed_space_against_enumeration():
    strengths, prices = {"a": 1.0, "b": 2.5, "c": 4.0}, {"a": 1.0, "b": 1.9, "c": 3.6}
    space = {"kind": ef.Choice([*"abc"]), "count": ef.Integer(1, 30), "size": ef.Real(0.5, 3)}

    def cost(kind, count, size):
        return prices[kind] * count * (size**2 + 1.3) + 0.37 * count

    def objective(x):
        return ef.Outcome(cost(**x), [40 - strengths[x["kind"]] * x["count"] * x["size"]])

    sizes = [(k, n, max(40 / strengths[k] / n, 0.5)) for k in "abc" for n in range(1, 31)]
    best = min(cost(*each) for each in sizes if each[2] <= 3)
    assert ef.minimize(objective, space, max_evaluations=800, target=best + 1e-4, rng=0).success


def test_linear_constraints_are_met_from_the_first_evaluation():
    weights, simplex = np.arange(1.0, 31), LinearConstraint(np.ones(30), 1, 1)
    optimum = 1 / (1 / weights).sum()
    keywords = {"constraints": simplex, "target": optimum * (1 + 1e-6), "max_evaluations": 2000}
    result = ef.minimize(lambda x: weights @ x**2, [(0, 1)] * 30, rng=0, **keywords)
    assert result.success
    np.testing.assert_allclose(np.sum(result.evaluations.x, axis=1), 1, atol=1e-6)


def fill(knapsack, budget, **keywords):
    def objective(x):
        return ef.Outcome(knapsack.profit(x), knapsack.weights @ x - knapsack.capacities)

    space, target = ef.Binary(len(knapsack.profits)), 0.995 * knapsack.exact_optimum()
    return ef.maximize(objective, space, max_evaluations=budget, target=target, rng=0, **keywords)


@pytest.mark.parametrize("plugins", [None, "constrained-terms"])
def test_a_knapsack_is_known_soon_after_n_evaluations(plugins):
    assert fill(problems.random_knapsack(80, limits=2), 2 * 80, plugins=plugins).success


def test_a_knapsack_with_pairs():
    assert fill(problems.random_knapsack(40, pairs=40), 30 * 40).success


@pytest.mark.parametrize("penalty", [lambda over: 1e5 * over, lambda over: 1e6 * over**2])
def test_a_steep_penalty_in_the_objective_is_solved_as_a_constraint(penalty):
    items = problems.random_knapsack(60)

    def objective(x):
        return items.profit(x) - penalty(max((items.weights @ x - items.capacities)[0], 0))

    target = 0.99 * items.exact_optimum()
    assert ef.maximize(objective, ef.Binary(60), max_evaluations=2500, target=target, rng=0).success


def test_exposed_terms_keep_their_search_under_linear_constraints():
    problem = ef.plugin("ising", n=16, seed=2)
    rows = np.array(list(itertools.product((0, 1), repeat=16)))
    costs = problem.terms().evaluate(rows[rows.sum(axis=1) == 5])
    five = LinearConstraint(np.ones(16), 5, 5)
    result = ef.optimize(problem, constraints=five, max_evaluations=4, rng=0)
    assert result.feasible
    assert result.differences > 0
    assert problem.terms().evaluate(result.x[None])[0] == costs.min()


def test_a_constraint_with_interactions_against_brute_force():
    rng, states = np.random.default_rng(1), [3] * 9
    profits, clashes = rng.integers(1, 50, (9, 3)), rng.integers(0, 9, (8, 3, 3))

    def outputs(xs):
        load = clashes[np.arange(8), xs[..., :-1], xs[..., 1:]].sum(axis=-1)
        return profits[np.arange(9), xs].sum(axis=-1), load - 14

    values, loads = outputs(np.array(list(itertools.product(*map(range, states)))))
    keywords = {"plugins": "constrained-terms", "target": values[loads <= 0].max(), "rng": 0}
    space = ef.Categorical(states)
    assert ef.maximize(
        lambda x: ef.Outcome(*outputs(x)), space, max_evaluations=500, **keywords
    ).success


@pytest.mark.parametrize("plugins", [None, "constrained-walk"])
def test_the_best_few_sites_against_brute_force(plugins):
    cost = problems.facility_location(24, 0)
    best = min(cost(np.isin(range(24), three)) for three in itertools.combinations(range(24), 3))

    def objective(x):
        return ef.Outcome(cost(x), equalities=[x.sum() - 3])

    keywords = {"plugins": plugins, "target": best, "max_evaluations": 700, "rng": 0}
    assert ef.minimize(objective, ef.Binary(24), **keywords).success


def test_secant_quadratic_recovers_a_quadratic():
    rng, model = np.random.default_rng(0), ef.plugin("secant-quadratic")
    root, context = rng.normal(size=(3, 3)), ef.Context(ef.Real(-9, 9, size=3))
    for centre in rng.normal(size=(6, 3)):
        rows = centre + np.vstack((np.zeros(3), 1e-6 * np.eye(3)))
        values = np.square(rows @ root).sum(axis=1)
        model.fit(rows[:1], values[:1], context)
        model.fit(rows, values, context)
    np.testing.assert_allclose(model.derivatives(centre)[2], 2 * root @ root.T, atol=1e-2)


def test_differences_of_a_linear_output_are_exact_and_stay_so():
    rng, space, model = (
        np.random.default_rng(0),
        ef.Categorical([2, 3, 4]),
        ef.plugin("differences"),
    )
    weights, centre = rng.normal(size=(3, 4)), space.sample(1, rng)
    for rows in (np.vstack((centre, space.neighbours(centre[0]))), space.sample(5, rng)):
        model.fit(rows, weights[range(3), rows].sum(axis=1), ef.Context(space))
    rows = space.sample(9, rng)
    np.testing.assert_allclose(model.predict(rows), weights[range(3), rows].sum(axis=1))


def rough(x):
    return ef.Outcome(np.abs(x - 0.3).sum() + x[0] * x[1], [2 - x[::2].sum()], [x[1] - x[3]])


@pytest.mark.parametrize(
    "space", [ef.Real(0, 1, size=5), ef.Integer(0, 40, size=5), ef.Binary(14)], ids=repr
)
def test_many_in_flight_and_an_exact_resume(space, tmp_path):
    keywords = {"max_evaluations": 150, "population": 8, "in_flight": 8, "rng": 2}
    optimizer, turns = ef.Optimizer(space, **keywords), itertools.count()
    while not optimizer.done:
        xs = optimizer.ask()
        if next(turns) % 4 == 0:
            optimizer.save(tmp_path / "run.npz")
            optimizer = ef.Optimizer.load(tmp_path / "run.npz")
        optimizer.tell(xs, [rough(x) for x in xs])
    unbroken = ef.minimize(rough, space, **keywords)
    assert unbroken.feasible
    np.testing.assert_array_equal(optimizer.result.evaluations.x, unbroken.evaluations.x)


@pytest.mark.parametrize("space", [ef.Real(0, 1, size=5), ef.Binary(14)], ids=repr)
def test_they_take_nothing_from_a_run_without_constraints(space):
    result = ef.minimize(lambda x: rough(x).value, space, max_evaluations=200, population=8, rng=0)
    assert not any(name.startswith("constrained") for name in result.evaluations.to_pandas().source)


def test_a_descent_on_many_reals_finds_the_nearest_point_of_a_sphere_and_a_half_space():
    n = 120
    aim = np.sin(np.arange(n)) + 1

    def objective(x):
        return ef.Outcome((x - aim) @ (x - aim), constraints=[x.sum()], equalities=[x @ x - 4])

    result = ef.minimize(objective, ef.Real(-2, 2, size=n), max_evaluations=12 * n, rng=0)
    centred = aim - aim.mean()
    assert result.feasible
    assert result.x == pytest.approx(2 * centred / np.linalg.norm(centred), abs=1e-3)


def test_the_gaussian_goes_on_when_it_finishes_behind_another_search():
    def objective(x):
        return np.abs(x[1:] - 0.6 * x[:-1] - 0.3).sum() + np.sin(x @ np.sqrt([2, 3, 4, 5]))

    whole = LinearConstraint(np.ones(4), 1, 1, keep_feasible=True)
    result = ef.minimize(objective, [(0, 1)] * 4, constraints=whole, max_evaluations=2000, rng=1)
    assert result.feasible and result.nfev == 2000


@pytest.mark.parametrize("least", [-np.inf, 1])
def test_linear_constraints_hold_on_more_reals_than_the_models_take(least):
    invested = LinearConstraint(np.ones(600), least, 1)
    keywords = {"constraints": invested, "max_evaluations": 60, "rng": 1}
    result = ef.minimize(lambda x: (x - 1) @ (x - 1), [(0, 1)] * 600, **keywords)
    assert result.feasible and result.x.sum() == pytest.approx(1)


def test_a_front_meets_a_linear_equality_from_the_start():
    invested = LinearConstraint(np.ones(40), 1, 1)
    keywords = {"constraints": invested, "objectives": 2, "max_evaluations": 12, "rng": 1}
    result = ef.minimize(lambda x: (x @ x, -x[0]), [(0, 1)] * 40, **keywords)
    assert np.allclose(result.evaluations.x.sum(axis=1), 1)


@pytest.mark.parametrize("kind", [(ef.Real, 40), (ef.Integer, 40), (ef.Integer, 8)])
def test_a_small_budget_meets_a_linear_equality(kind):
    variable, high = kind
    keywords = {"constraints": LinearConstraint(np.ones(5), 7, 7), "max_evaluations": 8, "rng": 1}
    result = ef.minimize(lambda x: np.sqrt(x) @ range(5), variable(0, high, size=5), **keywords)
    assert result.feasible and np.isclose(result.evaluations.x.sum(axis=1), 7).mean() > 0.7
