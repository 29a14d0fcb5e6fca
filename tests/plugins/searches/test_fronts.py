"""`auto` and its members with several objectives."""

import itertools

import moocore
import numpy as np
import pytest

import edaforge as ef
from edaforge_plugins.searches.fronts.leads import leads_over, most_ahead
from tests.subsets import Subset

BOX = [(-1, 2)] * 4


def bowls(x):
    return x @ x, (x - 1) @ (x - 1)


def excess(result):
    """On the front of `bowls` the roots of the two values add up to 2."""
    return np.sqrt(result.fun).sum(axis=1) - 2


@pytest.mark.parametrize("objectives", [2, 4])
def test_leads_follow_their_definition(objectives):
    front, cost = np.random.default_rng(0).integers(9, size=(2, 30, objectives)).astype(float)

    def defined(front):
        return (front[None] - cost[:, None]).max(axis=2).min(axis=1)

    assert np.array_equal(leads_over(front, cost), defined(front))
    chosen, gains = most_ahead(cost, defined(front), 10)
    for step in range(10):
        leads = defined(np.vstack((front, cost[chosen[:step]])))
        assert leads[chosen[step]] == gains[step] == np.delete(leads, chosen[:step]).max()


@pytest.mark.parametrize(
    ("plugins", "budget", "limit"),
    [
        ("front-regions", 1500, 0.05),
        ("front-models", 400, 0.01),
        ([ef.plugin("front-models", model="local-quadratic")], 400, 0.01),
        ("front-bayesian", 40, 0.2),
    ],
)
def test_each_search_spreads_along_the_front(plugins, budget, limit):
    result = ef.minimize(bowls, BOX, objectives=2, plugins=plugins, max_evaluations=budget, rng=1)
    assert np.median(excess(result)) < limit and result.fun.min(axis=0).max() < 0.3


def test_the_units_of_the_objectives_do_not_matter():
    def scaled(x):
        return np.multiply(bowls(x), [2.0**-40, 2.0**30])

    runs = [
        ef.minimize(function, BOX, objectives=2, max_evaluations=300, population=20, rng=1)
        for function in (bowls, scaled)
    ]
    assert np.array_equal(runs[0].x, runs[1].x)


def test_auto_gets_through_local_fronts():
    problem = ef.plugin("zdt", number=4, n=6, shift=True)
    result = ef.optimize(problem, max_evaluations=2000, rng=1)
    assert moocore.igd_plus(result.fun, problem.front()) < 0.01


def test_auto_finds_the_exact_front_of_a_knapsack():
    rng = np.random.default_rng(2)
    profits, weights = rng.integers(1, 50, (17, 2)), rng.integers(1, 50, 17)
    every = np.array([*itertools.product((0, 1), repeat=17)])
    exact = moocore.filter_dominated(every[every @ weights <= 200] @ profits, maximise=True)

    def packed(x):
        return ef.Outcome(x @ profits, constraints=x @ weights - 200)

    result = ef.maximize(
        packed, ef.Binary(17), objectives=2, max_evaluations=400, population=20, rng=1
    )
    assert sorted(result.fun.tolist()) == sorted(exact.tolist())


def test_auto_follows_a_curved_equality():
    def on_circle(x):
        return ef.Outcome(x[:2], equalities=x @ x - 1)

    result = ef.minimize(on_circle, [(-2, 2)] * 3, objectives=2, max_evaluations=1000, rng=1)
    assert result.feasible and len(result.x) > 100 and result.fun.min(axis=0).max() < -0.99


def tuning(x):
    depth = x.get("depth", 3)
    return np.nan if depth == 7 else ((x["rate"] - 0.1) ** 2 + 1 / depth, depth + x["rate"])


SPACES = {
    "reals": (BOX, bowls),
    "bits": (ef.Binary(24), lambda x: (x[:12] @ x[12:], -x.sum())),
    "orders": (ef.Permutation(7), lambda x: (np.abs(np.diff(x)).sum(), x @ np.arange(7) % 11)),
    "a plugin's": (Subset(4, 12), lambda x: (np.sum(x * np.arange(len(x))), -x[-1] - x[-2])),
    "a product": (
        {"order": ef.Permutation(5), "a": ef.Real(0, 1)},
        lambda x: (x["order"][0] + x["a"], x["order"][1] - x["a"]),
    ),
    "conditions": (
        {
            "kind": ef.Choice(["tree", "line", "net"]),
            "depth": ef.Integer(1, 30, when={"kind": "tree"}),
            "rate": ef.Real(1e-3, 1, log=True),
        },
        tuning,
    ),
}


@pytest.mark.parametrize("name", SPACES)
def test_auto_goes_on_exactly_on_every_space(name, tmp_path):
    space, function = SPACES[name]

    def advance(optimizer, steps):
        for _ in range(steps):
            xs = optimizer.ask()
            optimizer.tell(xs, [function(x) for x in xs])
        return optimizer.result

    optimizer = ef.Optimizer(space, objectives=2, population=30, in_flight=3, rng=1)
    first = advance(optimizer, 9)
    optimizer.save(tmp_path / "run.npz")
    resumed = ef.Optimizer.load(tmp_path / "run.npz", space)
    results = advance(optimizer, 8), advance(resumed, 8)
    assert np.array_equal(*(each.evaluations.values for each in results), equal_nan=True)
    assert not resumed.remarks and len(results[1].evaluations) > len(first.evaluations)
    assert np.array_equal([function(x) for x in results[1].x], results[1].fun)


@pytest.mark.parametrize("value", [np.nan, np.inf, (1.0, 2.0), (-np.inf, 1e308)])
@pytest.mark.parametrize("space", [BOX, ef.Binary(30)])
def test_values_that_tell_nothing_do_not_end_a_run(space, value):
    with np.errstate(all="raise", under="ignore"):
        result = ef.minimize(
            lambda x: value, space, objectives=2, max_evaluations=200, population=9
        )
    assert result.nfev == 200 and len(result.x) == 1


@pytest.mark.parametrize("kind", ["pareto", "decomposition"])
def test_the_named_steps_make_any_learner_find_a_front(kind):
    plugins = ["full-gaussian", f"{kind}-selection", f"{kind}-replacement"]
    result = ef.minimize(
        bowls, BOX, objectives=2, plugins=plugins, population=80, generations=20, rng=1
    )
    assert np.median(excess(result)) < 0.03 and result.fun.min(axis=0).max() < 0.1


def test_decomposition_gives_each_trade_off_its_own_best_row():
    cost = np.array([[0, 80], [1, 90], [2, 60], [4, 40], [4, 41], [6, 20], [8, 0], [0, 0.0]])
    population = ef.Population(cost, cost, np.eye(8)[7])
    assert ef.best_for_trade_offs(population, 3).tolist() == [0, 3, 6]
    assert (
        ef.even_weights(6, 3).sum(axis=1) == pytest.approx(1) and ef.even_weights(6, 3).max() == 1
    )


def test_radial_basis_is_exact_on_quadratics_and_interpolates_the_rest():
    space, rng, model = ef.Real(-1, 2, size=3), np.random.default_rng(0), ef.plugin("radial-basis")
    rows, fresh = space.sample(80, rng), space.sample(20, rng)

    def outputs(xs):
        return np.column_stack((1e6 * xs[:, 0] * xs[:, 1], np.sin(xs).sum(axis=1)))

    model.fit(rows, outputs(rows), ef.Context(space))
    assert model.predict(rows) == pytest.approx(outputs(rows), rel=1e-5, abs=1e-6)
    assert np.all(np.abs(model.predict(fresh) - outputs(fresh)) < [1, 0.1]) and model.trust > 0.99
    model.fit(rows, rng.random(80), ef.Context(space))
    assert model.trust < 0.3 and model.predict(fresh).shape == (20,)
