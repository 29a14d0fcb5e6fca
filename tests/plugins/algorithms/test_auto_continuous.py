"""`auto` on reals, as users meet it. Every optimum here is known from a formula."""

import numpy as np
import pytest
from scipy.optimize import rosen

import edaforge as ef

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BOX = [(-5, 5)] * 6
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]


def valley(x):
    """Rotated, ill-conditioned and no polynomial. It is 0 at the origin."""
    return np.square(np.logspace(0, 2, 6) * (ROTATION @ x)).sum() ** 0.7


def rastrigin(x):
    return (np.square(x - 1.3) + 10 - 10 * np.cos(2 * np.pi * (x - 1.3))).sum()


def solve(function, space, budget, target=1e-8, **keywords):
    result = ef.minimize(function, space, rng=1, target=target, max_evaluations=budget, **keywords)
    assert result.success, result.fun
    return result


def test_a_shuffled_rosenbrock_is_solved_and_its_chain_is_shown():
    order = np.random.default_rng(0).permutation(20)
    result = solve(lambda x: rosen(x[order]), [(-5, 5)] * 20, 1500)
    found = {frozenset(edge) for edge in result.model.to_networkx().edges}
    assert found == {frozenset(order[i : i + 2].tolist()) for i in range(19)}


def test_a_curved_valley_that_no_model_fits_is_followed():
    solve(lambda x: rosen(x) ** 0.25, BOX, 8000, target=1e-2)


def test_a_small_budget_solves_a_quadratic():
    solve(lambda x: np.square(ROTATION @ (x - 1) * np.arange(1, 7)).sum(), BOX, 200)


def test_axis_search_solves_a_function_that_is_rugged_in_each_variable():
    solve(rastrigin, BOX, 6000)
    solve(rastrigin, BOX, 1000, plugins="axis-search")


def test_restarts_grow_the_population_and_return_to_the_small_one():
    result = ef.minimize(lambda x: rastrigin(ROTATION @ x), BOX, rng=1, max_evaluations=15_000)
    sizes = np.asarray(result.history["population"])
    assert sizes.max() >= 3 * sizes[0]
    assert (sizes[np.argmax(sizes > sizes[0]) :] == sizes[0]).any()


def test_a_restart_policy_and_axis_search_serve_another_learner():
    plugins = ["univariate", "growing", "axis-search"]
    solve(rastrigin, BOX, 20_000, target=1e-4, plugins=plugins, population=20)


def test_an_optimum_on_the_bounds():
    result = solve(lambda x: np.exp(-x[:3]).sum() + np.abs(x[3:]).sum(), BOX, 4000, 0.020213841)
    assert result.x == pytest.approx([5, 5, 5, 0, 0, 0], abs=1e-6)


@pytest.mark.parametrize("scales", [np.logspace(-100, 100, 6), np.full(6, 1e149)])
def test_bounds_of_any_scale(scales):
    solve(lambda x: valley(x / scales - 0.3), list(zip(-scales, scales, strict=True)), 3000)


@pytest.mark.parametrize("bound", [1e30, 1e150])
def test_bounds_that_stand_for_none(bound):
    solve(lambda x: np.abs(x - 1).sum(), [(-bound, bound)] * 2, 12_000)
    assert ef.minimize(lambda x: np.abs(x).sum(), [(-bound, bound)] * 2, rng=1).fun < 1e-15


def test_a_range_too_narrow_to_search():
    solve(lambda x: abs(x[2] - 0.3), [(0, 5e-324), (1, np.nextafter(1, 2)), (0, 1)], 2000)


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_costs_of_any_scale(factor):
    solve(lambda x: factor * valley(x), BOX, 5000, target=1e-8 * factor)


def test_one_variable_and_fixed_variables():
    solve(lambda x: abs(x[0] - 0.3), [(0, 1)], 1000)
    assert solve(lambda x: abs(x[0] - 1) + abs(x[2]), [(0, 3), (2, 2), (-1, 1)], 2000).x[1] == 2
    assert ef.minimize(np.sum, [(2, 2)] * 3, rng=1, max_evaluations=500).fun == 6


def test_thousands_of_variables_make_progress():
    result = ef.minimize(np.linalg.norm, [(-1, 3)] * 3000, rng=1, max_evaluations=1500)
    assert result.fun < 0.8 * result.history["best"][0]


def test_failed_and_infinite_values_beside_the_optimum():
    solve(lambda x: np.nan if x[0] < -0.1 else np.inf if x[1] > 0.1 else valley(x), BOX, 4000)


@pytest.mark.parametrize("value", [0.0, np.nan, np.inf])
def test_a_constant_objective_uses_its_budget_and_ends(value):
    assert ef.minimize(lambda x: value, BOX, rng=1, max_evaluations=1500).nfev == 1500


def test_x0_centres_the_first_search():
    result = ef.minimize(np.linalg.norm, BOX, x0=np.full(6, 1e-3), rng=1, max_evaluations=400)
    assert result.fun < 2e-4


@pytest.mark.parametrize("outside", [np.nan, np.inf, 1e9])
def test_x0_on_a_small_island_of_usable_values(outside):
    def cost(x):
        return np.square(x - 1).sum() if np.abs(x - 1).max() < 0.01 else outside

    solve(cost, BOX, 1500, target=1e-10, x0=np.full(6, 1.005))


def test_an_x0_in_a_local_optimum_is_left_in_the_end():
    def cost(x):
        return min(np.abs(x).sum(), 0.2 * np.abs(x - 3).sum() - 1)

    solve(cost, BOX, 15_000, target=-0.99, x0=np.zeros(6))


@pytest.mark.parametrize("kind", ["ineq", "eq"])
def test_an_optimum_on_a_curved_constraint(kind):
    ball = {"type": kind, "fun": lambda x: 6 - x @ x}
    result = solve(np.sum, BOX, 6000, target=-6 + 1e-6, constraints=ball)
    assert result.x == pytest.approx(-np.ones(6), abs=0.01)


def test_every_row_may_be_repaired():
    wanted = np.arange(6) / 15
    solve(lambda x: np.abs(x - wanted).sum(), [(0, 1)] * 6, 5000, 1e-4, repair=onto_simplex)


def onto_simplex(x):
    return (x + 1e-12) / (x + 1e-12).sum()


def test_noise_is_averaged_out():
    rng = np.random.default_rng(0)
    result = ef.minimize(
        lambda x: x @ x + rng.normal(), BOX, noisy=True, rng=1, max_evaluations=5000
    )
    assert result.x @ result.x < 0.4


def test_integers_and_choices_that_move_the_best_reals():
    shifts = {"a": (2.0, 1), "b": (-1.0, 0), "c": (0.0, 2), "d": (3.0, 3)}
    space = {"x": ef.Real(-5, 5, size=3), "k": ef.Integer(-9, 9, size=3), "c": ef.Choice(shifts)}

    def cost(solution):
        shift, price = shifts[solution["c"]]
        misfit = np.abs(solution["x"] - solution["k"] / 3 - shift).sum()
        return misfit + np.abs(solution["k"] - [4, -2, 0]).sum() + price

    assert solve(cost, space, 20_000, target=1e-4).x["c"] == "b"


@pytest.mark.parametrize("place", [0, -1], ids=["for a proposal", "for a sample"])
def test_a_good_row_that_the_user_tells_is_taken_up(place):
    optimizer = ef.Optimizer(BOX, rng=1)
    for generation in range(36):
        xs = optimizer.ask()
        if generation == 30:
            xs[place] = 4.0
        optimizer.tell(xs, [min(x @ x, np.square(x - 4).sum() - 9) for x in xs])
    assert optimizer.result.model.mean == pytest.approx(np.full(6, 4), abs=0.5)


def test_the_survey_hands_back_what_it_has_when_time_is_up(monkeypatch):
    monkeypatch.setattr(ef.Context, "out_of_time", lambda context: True)
    optimizer = ef.Optimizer([(-5, 5)] * 20, rng=1, max_time=1e6)
    while optimizer.result.nfev < 1500:  # which is enough, given time
        xs = optimizer.ask()
        optimizer.tell(xs, rosen(xs.T))
    assert optimizer.result.fun > 1e-3


@pytest.mark.parametrize(("n", "budget", "every"), [(3, 3000, 7), (26, 1500, 5)])
def test_a_run_that_is_saved_and_loaded_all_along_is_the_unbroken_one(tmp_path, n, budget, every):
    def run(breaks):
        optimizer, asked = ef.Optimizer([(-5, 5)] * n, rng=1, max_evaluations=budget), []
        while not optimizer.done:
            asked.append(optimizer.ask())
            for moment in (0, 2):
                if moment:
                    optimizer.tell(asked[-1], [rastrigin(x) + x[0] * x[1] for x in asked[-1]])
                if breaks and len(asked) % every == moment:
                    optimizer.save(tmp_path / "state")
                    optimizer = ef.Optimizer.load(tmp_path / "state")
        return np.concatenate(asked)

    assert np.array_equal(run(breaks=True), run(breaks=False))
