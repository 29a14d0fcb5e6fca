"""ZDT and DTLZ, against a peer, their formulas and their fronts."""

import math

import moocore
import numpy as np
import pytest

import edaforge as ef

PROBLEMS = [("zdt", k) for k in (1, 2, 3, 4, 6)] + [("dtlz", k) for k in range(1, 8)]


@pytest.mark.parametrize(("name", "number"), PROBLEMS)
def test_values_agree_with_pymoo(name, number):
    peer = pytest.importorskip("pymoo.problems")
    problem = ef.plugin(name, number=number, **({"objectives": 4} if name == "dtlz" else {}))
    sizes = {"n_var": problem.space.n, "n_obj": 4} if name == "dtlz" else {}
    rows = problem.space.sample(20, np.random.default_rng(0))
    assert problem.evaluate(rows) == pytest.approx(
        peer.get_problem(f"{name}{number}", **sizes).evaluate(rows)
    )


def test_values_by_hand():
    assert ef.plugin("zdt", n=2).evaluate([[0.4, 1.0]])[0] == pytest.approx([0.4, 8])
    sphere = ef.plugin("dtlz", n=3).evaluate([[1 / 3, 0.5, 1.0]])[0]
    assert sphere == pytest.approx(1.25 * np.array([math.sqrt(3 / 8), math.sqrt(3 / 8), 0.5]))


@pytest.mark.parametrize(("name", "number"), PROBLEMS)
def test_the_front_is_where_the_shifted_solution_lies(name, number):
    problem, rng = ef.plugin(name, number=number, shift=True), np.random.default_rng(0)
    rows, front = problem.space.sample(3000, rng), problem.front()
    assert moocore.epsilon_additive(front, problem.evaluate(rows)) < 0.05
    rows[:, problem.objectives - 1 :] = problem.solution
    assert moocore.epsilon_additive(front, problem.evaluate(rows)) < 0.06
    assert moocore.igd_plus(problem.evaluate(rows), front) < (0.1 if number == 4 else 0.03)
