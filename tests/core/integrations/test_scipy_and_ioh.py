import numpy as np
import pytest
from scipy.optimize import (
    Bounds,
    LinearConstraint,
    OptimizeWarning,
    basinhopping,
    minimize,
    rosen,
)

import edaforge as ef


def test_scipy_method_finds_rosenbrocks_minimum():
    options = {"rng": 1, "target": 1e-10}
    result = minimize(
        rosen, [-1, 2, 0], method=ef.scipy_method, bounds=Bounds(-3, 3), options=options
    )
    assert result.success and result.x == pytest.approx(1, abs=1e-3)


def test_scipy_method_agrees_with_slsqp_on_args_and_constraints():
    given = {"args": (2.0,), "bounds": [(-4, 4)] * 2, "constraints": LinearConstraint([1, 3], ub=1)}
    distance = lambda x, centre: np.sum((x - centre) ** 2)  # noqa: E731
    ours = minimize(
        distance, [0, 0], method=ef.scipy_method, options={"maxfev": 3000, "seed": 1}, **given
    )
    assert ours.fun == pytest.approx(minimize(distance, [0, 0], **given).fun, abs=1e-3)


def test_scipy_callbacks_in_both_forms():
    seen = []

    def stop_soon(intermediate_result):
        if intermediate_result.nit == 2:
            raise StopIteration

    given = {"method": ef.scipy_method, "bounds": [(-2, 2)] * 2, "options": {"maxiter": 4}}
    assert minimize(rosen, [0, 0], callback=stop_soon, **given).nit == 2
    minimize(rosen, [0, 0], callback=lambda xk: seen.append(xk.shape) or True, **given)
    assert seen == [(2,)] * 5


def test_scipy_method_needs_bounds():
    with pytest.raises(ef.InputError, match="bounds"):
        minimize(rosen, [0, 0], method=ef.scipy_method)


def both(x0=(0, 0, 0), bounds=((-3, 3),) * 3, **given):
    """Our result and that of SciPy's Nelder-Mead."""
    methods = (ef.scipy_method, "Nelder-Mead")
    return [minimize(rosen, x0, method=method, bounds=bounds, **given) for method in methods]


@pytest.mark.parametrize("bounds", [[(-3, 3)], np.array([[-3, 3]]), Bounds(-3, 3)])
def test_one_pair_of_bounds_stands_for_every_variable(bounds):
    ours, theirs = both(bounds=bounds, options={"maxfev": 12})
    assert ours.x.shape == theirs.x.shape == (3,) and ours.fun == rosen(ours.x)


@pytest.mark.parametrize("bounds", [[(0, 1)] * 2, [(0, None)], [(1, 0)], (0, 1), [(0, 1, 2)]])
def test_bounds_that_are_no_box_round_x0_are_refused(bounds):
    with pytest.raises(ef.InputError, match=r"[Bb]ound"):
        minimize(rosen, [0, 0, 0], method=ef.scipy_method, bounds=bounds)


def stop(intermediate_result):
    raise StopIteration


@pytest.mark.parametrize(
    "given", [{"options": {"maxfev": 9}}, {"options": {"maxiter": 1}}, {"callback": stop}]
)
def test_a_run_that_is_cut_short_ends_as_in_scipy(given):
    ours, theirs = both(**given)
    assert (ours.success, ours.status) == (False, theirs.status) and not theirs.success


def test_a_target_that_the_last_evaluation_reaches_is_a_success():
    options = {"maxfev": 1, "target": 0}
    result = minimize(rosen, [1, 1], method=ef.scipy_method, bounds=[(0, 2)], options=options)
    assert (result.success, result.status) == (True, 0)


def test_a_start_outside_the_bounds_is_clipped_as_basinhopping_needs():
    given = {"method": ef.scipy_method, "bounds": [(0, 2)] * 2, "options": {"maxfev": 1}}
    assert minimize(rosen, [5, -1], **given).x.tolist() == [2, 0]
    assert basinhopping(rosen, [1, 1], 3, stepsize=9, minimizer_kwargs=given, rng=1).fun == 0


def test_unknown_options_get_scipys_warning():
    with pytest.warns(OptimizeWarning) as caught:
        ours, _ = both(options={"maxfev": 4, "maxiter": None, "gtol": 1, "eps": 2})
    assert [str(each.message) for each in caught] == ["Unknown solver options: gtol, eps"] * 2
    assert ours.nfev == 4 and caught[0].filename == __file__


@pytest.mark.parametrize("suite", ["PBO", "BBOB"])
def test_ioh_problems_are_taken_as_they_are(suite):
    ioh = pytest.importorskip("ioh")
    problem = ioh.get_problem(1, 2, 16 if suite == "PBO" else 4, getattr(ioh.ProblemClass, suite))
    result = ef.optimize(problem, max_evaluations=2000, rng=1)
    assert result.fun == pytest.approx(problem.optimum.y, abs=1e-6)
    assert result.nfev == problem.state.evaluations
    with_a_space = ef.optimize(problem, ef.Binary(len(result.x)), max_evaluations=3)
    assert with_a_space.direction == result.direction
