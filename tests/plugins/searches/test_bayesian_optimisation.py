import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.spatial.distance import pdist
from scipy.stats import norm

import edaforge as ef
from edaforge_plugins.searches.bayesian_optimisation.acquisition import log_expected_improvement
from edaforge_plugins.searches.bayesian_optimisation.scales import constraint_scales, cost_scales

NAME = "bayesian-optimisation"
BOX, CENTRE = [(-5, 5)] * 3, np.array([2.0, -1.5, 3.0])
TREE = {
    "model": ef.Choice(["tree", "net", "linear"]),
    "depth": ef.Integer(1, 20, when={"model": "tree"}),
    "width": ef.Integer(8, 1024, log=True, when={"model": "net"}),
    "rate": ef.Real(1e-5, 1, log=True, when={"model": "net"}),
    "share": ef.Real(0, 0.5, step=0.05),
}


def tree(x):
    """0 at the net of width 64, rate 0.01 and share 0.2. The other models stay above 0.3."""
    own = {"tree": 0.3 + abs(x.get("depth", 0) - 7) / 20, "net": 0, "linear": 0.6}[x["model"]]
    if x["model"] == "net":
        own = math.log2(x["width"] / 64) ** 2 / 20 + (math.log10(x["rate"]) + 2) ** 2 / 8
    return own + abs(x["share"] - 0.2)


def cone(x):
    return float(np.abs(x - CENTRE).sum() ** 0.7)


def sources(result):
    return Counter(next(result.evaluations.in_parts(10**6))["source"].tolist())


@pytest.mark.parametrize("mean", [-3.0, 0.0, 1.0, 8.0])
def test_expected_improvement_is_its_integral(mean):
    integral = quad(lambda y: (1 - y) * norm.pdf(y, mean, 2), -40, 1, epsabs=0)[0]
    found = log_expected_improvement(np.array([mean]), np.array([2.0]), 1.0)
    assert found == pytest.approx(math.log(integral))


def test_expected_improvement_still_ranks_hopeless_rows():
    found = log_expected_improvement(np.array([50.0, 60, 1e5]), np.ones(3), 0.0)
    assert np.isfinite(found).all() and np.all(np.diff(found) < 0)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=9))
@settings(max_examples=100, derandomize=True, deadline=None)
def test_scales_keep_order_and_sign_and_stay_finite(values):
    values = np.sort(values)
    for scales in (cost_scales(values), constraint_scales(values)):
        assert np.isfinite(scales.values).all() and np.isfinite(scales.log_slopes).all()
        assert np.all(np.diff(scales.values) >= -1e-9)
    assert np.all(constraint_scales(values).values * np.sign(values) >= 0)


def test_the_start_covers_every_category_and_stretch():
    space = {"kind": ef.Choice(range(5)), "u": ef.Real(0, 1), "v": ef.Real(0, 1)}
    start = ef.Optimizer(space, max_evaluations=30, rng=0).ask(5)
    assert sorted(x["kind"] for x in start) == [0, 1, 2, 3, 4]
    assert sorted(int((x["u"] - 0.1) / 0.16) for x in start) == [0, 1, 2, 3, 4]


def test_auto_finds_the_right_branch_in_few_evaluations():
    found = [ef.minimize(tree, TREE, max_evaluations=40, rng=seed).fun for seed in range(3)]
    assert np.median(found) < 0.02  # one random solution in 4,000 is as good


def test_it_keeps_to_constraints_that_few_solutions_meet():
    def job(x):
        return ef.Outcome(x.sum(), constraints=[np.sum((x - CENTRE) ** 2) - 1, -np.inf])

    result = ef.minimize(job, BOX, plugins=NAME, max_evaluations=35, rng=0)
    assert result.feasible and result.fun == pytest.approx(CENTRE.sum() - 3**0.5, abs=0.05)


def test_it_learns_from_a_bare_sum_of_violations():
    optimizer = ef.Optimizer(BOX, plugins=NAME, max_evaluations=30, rng=0)
    while not optimizer.done:
        xs = optimizer.ask()
        optimizer.tell(xs, xs[:, 0], np.maximum(np.linalg.norm(xs - CENTRE, axis=1) - 1.5, 0))
    assert optimizer.result.feasible and optimizer.result.fun < 1


@pytest.mark.parametrize("failure", [math.nan, math.inf])
def test_it_steers_clear_of_calls_that_fail(failure):
    def job(x):
        return failure if x[0] > 2.5 or x[1] > 0 else cone(x)

    result = ef.minimize(job, BOX, plugins=NAME, max_evaluations=40, rng=1)
    assert result.fun < 0.7 and np.isfinite(result.evaluations.values[20:]).mean() > 0.6


def test_pending_solutions_are_kept_apart():
    optimizer = ef.Optimizer(BOX, plugins=NAME, max_evaluations=60, rng=0)
    xs = optimizer.ask(10)
    optimizer.tell(xs, [cone(x) for x in xs])
    first = optimizer.ask(3)
    assert pdist(np.vstack((first, optimizer.ask(3)))).min() > 0.1


def test_solutions_under_way_elsewhere_are_avoided():
    optimizer = ef.Optimizer(ef.Binary(2), max_evaluations=9, rng=0)
    assert optimizer.ask(4, avoiding=[[0, 0], [0, 1], [1, 1]]).tolist() == [[1, 0]]


def test_a_warm_start_spares_the_spread_out_start():
    earlier = ef.minimize(cone, BOX, algorithm="umda", population=60, generations=0, rng=0)
    result = ef.minimize(cone, BOX, warm_start=earlier, max_evaluations=8, rng=0)
    assert result.fun < earlier.fun / 2


def test_under_noise_the_repeats_come_last_and_go_to_a_good_solution():
    rng = np.random.default_rng(0)
    result = ef.minimize(
        lambda x: np.sum((x - CENTRE) ** 2) + rng.normal(),
        BOX,
        noisy=True,
        max_evaluations=60,
        rng=0,
    )
    assert sources(result) == {NAME: 54, "repeat": 6}
    assert np.sum((result.x - CENTRE) ** 2) < 0.6


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"max_evaluations": 20}, 20),
        ({"max_evaluations": 5000, "generations": 2}, 24),
        ({"max_evaluations": 20_000, "generations": 3}, 0),
        ({"max_time": 10, "generations": 3}, 0),
        ({"population": 8, "max_evaluations": 20}, 0),
        ({"generations": 2}, 24),
    ],
)
def test_only_the_settings_decide_whether_it_takes_part(limits, expected):
    assert sources(ef.minimize(tree, TREE, rng=0, **limits))[NAME] == expected


def test_it_hands_over_without_a_budget():
    result = ef.minimize(cone, BOX, target=1e-3, rng=0)
    assert result.success and 30 <= sources(result)[NAME] <= 40


def test_a_larger_small_budget_extends_a_smaller_one_and_a_saved_run_goes_on_alike(tmp_path):
    def job(x):
        return ef.Outcome(tree(x), [x["share"] - 0.3]) if x["model"] != "linear" else math.nan

    whole = ef.minimize(job, TREE, max_evaluations=22, rng=3)
    ef.minimize(job, TREE, max_evaluations=13, rng=3, output=tmp_path / "run")
    resumed = ef.minimize(job, TREE, max_evaluations=22, resume=tmp_path / "run")
    assert resumed.evaluations.x == whole.evaluations.x


def test_a_model_without_deviations_is_refused():
    with pytest.raises(ef.PluginError, match="deviations"):
        ef.Optimizer(BOX, plugins=ef.plugin(NAME, model="local-quadratic"))


@pytest.mark.parametrize(
    ("space", "solutions"),
    [
        (ef.Binary(4), 16),
        (ef.Integer(0, 29), 30),
        ({"a": ef.Real(0, 1, step=0.25), "b": ef.Integer(1, 6, log=True)}, 30),
        ({"a": ef.Choice([0, 1, 2]), "b": ef.Integer(1, 20, when={"a": 1})}, 22),
        ({"a": ef.Choice([0, 1]), "b": ef.Real(0, 1, when={"a": 1})}, math.inf),
        ([(0, 1), (0, 1), (3, 3)], math.inf),  # the optimum is a corner, which clipping hits often
        (ef.plugin("permutation", n=4), 24),
    ],
)
@pytest.mark.parametrize(("budget", "in_flight"), [(45, 1), (45, 6), (2000, 1)])
def test_auto_evaluates_no_solution_twice(space, solutions, budget, in_flight):
    calls = []

    def job(x):
        calls.append(tuple(x.values() if isinstance(x, dict) else x.tolist()))
        return np.dot(calls[-1], np.arange(1, len(calls[-1]) + 1)) ** 0.5

    ef.minimize(job, space, max_evaluations=budget, in_flight=in_flight, rng=0)
    assert len(set(calls)) == len(calls) == min(budget, solutions)
