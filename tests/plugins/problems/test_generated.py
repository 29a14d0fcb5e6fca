import itertools
import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import rosen

import edaforge as ef


def every_row(n):
    return np.array(list(itertools.product((0, 1), repeat=n)))


def some_rows(problem):
    return problem.space.sample(37, np.random.default_rng(0))


FORMULAS = {
    "sphere": lambda x: x @ x,
    "rosenbrock": rosen,
    "rastrigin": lambda x: 10 * len(x) + np.sum(x**2 - 10 * np.cos(2 * np.pi * x)),
    "ackley": lambda x: (
        20 + np.e - 20 * np.exp(-0.2 * np.mean(x**2) ** 0.5) - np.exp(np.cos(2 * np.pi * x).mean())
    ),
    "griewank": lambda x: 1 + x @ x / 4000 - np.cos(x / np.arange(1, len(x) + 1) ** 0.5).prod(),
}


@pytest.mark.parametrize(
    "name", ["onemax", "equal-products", "ising", "trap", "nk", "hiff", "knapsack", *FORMULAS]
)
def test_runs_with_no_options_and_values_each_row_alone(name):
    problem = ef.plugin(name)
    rows = some_rows(problem)
    values = problem.evaluate(rows)
    assert values.tolist() == [problem.evaluate(row[None])[0] for row in rows]
    if terms := problem.terms():
        assert terms.evaluate(rows).tolist() == (-values).tolist()
    with pytest.raises(ef.InputError):
        problem.evaluate(rows[:, 1:])


def test_onemax_counts_past_a_byte():
    assert ef.plugin("onemax", n=70_000).evaluate(np.ones((1, 70_000))).tolist() == [70_000]


def test_real_functions_follow_their_formulas():
    sphere, rosenbrock = ef.plugin("sphere", n=13), ef.plugin("rosenbrock", n=13)
    assert (sphere.space, rosenbrock.space) == (ef.Real(-600, 600, 13), ef.Real(-10, 10, 13))
    rows = some_rows(rosenbrock)
    assert sphere.evaluate(rows) == pytest.approx((rows**2).sum(axis=1))
    assert rosenbrock.evaluate(rows) == pytest.approx(rosen(rows.T))


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("shift", [False, True, 1])
@pytest.mark.parametrize("rotate", [False, True])
def test_a_shift_and_a_rotation_move_the_function_and_keep_its_optimum(name, shift, rotate):
    problem = ef.plugin(name, n=7, shift=shift, rotate=rotate, seed=2)
    rows, centre = some_rows(problem), float(name == "rosenbrock")
    rotation = problem.rotation if rotate else np.eye(7)
    assert rotation @ rotation.T == pytest.approx(np.eye(7))
    assert (np.count_nonzero(rotation) == 49) == rotate
    expected = [FORMULAS[name](rotation @ (x - problem.solution) + centre) for x in rows]
    assert problem.evaluate(rows) == pytest.approx(expected)
    assert problem.evaluate(rows).tolist() == [problem.evaluate([x])[0] for x in rows]
    assert problem.evaluate(problem.space.check([problem.solution])) == problem.optimum == 0
    if shift is True:
        assert len({*problem.solution, *ef.plugin(name, n=7, shift="true").solution}) == 14
    else:
        assert set(problem.solution) == {centre + shift}


@pytest.mark.parametrize(("n", "shuffle"), [(2, False), (8, False), (8, True)])
def test_hiff_follows_its_recursion(n, shuffle):
    def hiff(bits):
        half = len(bits) // 2
        parts = hiff(bits[:half]) + hiff(bits[half:]) if half else 0
        return parts + len(bits) * (len(set(bits)) == 1)

    problem, rows = ef.plugin("hiff", n=n, shuffle=shuffle), every_row(n)
    expected = [hiff(x[problem.order]) for x in rows]
    assert problem.evaluate(rows).tolist() == expected
    assert problem.optimum == max(expected)
    assert (problem.order.tolist() != list(range(n))) == shuffle


def test_equal_products_matches_exact_arithmetic():
    problem, in_logs = (ef.plugin("equal-products", n=200, log=log) for log in (False, True))
    rows, factors = some_rows(problem), np.array([Fraction(a) for a in problem.factors])
    exact = [float(abs(math.prod(factors[x == 1]) - math.prod(factors[x == 0]))) for x in rows]
    assert problem.evaluate(rows) == pytest.approx(exact, rel=1e-9, abs=0)
    assert in_logs.evaluate(rows) == pytest.approx(np.log(exact))


def test_equal_products_refuses_to_underflow():
    with pytest.raises(ef.InputError, match="log=true"):
        ef.plugin("equal-products", n=6000)
    problem = ef.plugin("equal-products", n=6000, log=True)
    assert np.isfinite(problem.evaluate(some_rows(problem))).all()


@pytest.mark.parametrize(("n", "sides"), [(9, (3, 3)), (20, (4, 5)), (36, (6, 6))])
def test_ising_is_a_torus(n, sides):
    graph = nx.Graph(ef.plugin("ising", n=n).interactions().tolist())
    assert nx.is_isomorphic(graph, nx.grid_2d_graph(*sides, periodic=True))


def test_every_spin_has_four_neighbours_at_any_size():
    for n in range(2, 120):
        pairs = ef.plugin("ising", n=n).interactions()
        assert np.bincount(pairs.ravel()).tolist() == [min(4, n - 1)] * n


def test_ising_couplings_and_fields():
    rows = every_row(9)
    spins = 2 * rows - 1
    plain = ef.plugin("ising", n=9, seed=3)
    values = plain.evaluate(rows)
    for i, j in plain.interactions():
        assert abs(np.mean(values * spins[:, i] * spins[:, j])) == 1
    with_fields = ef.plugin("ising", n=9, seed=3, field=0.5, random_field=2).evaluate(rows)
    assert set((with_fields - values) @ spins / len(rows)) == {-1.5, 2.5}
    assert not np.array_equal(values, ef.plugin("ising", n=9, seed=4).evaluate(rows))


@pytest.mark.parametrize(("k", "shuffle"), [(1, False), (3, True), (4, False), (12, True)])
def test_trap_follows_its_formula(k, shuffle):
    problem, rows = ef.plugin("trap", n=12, k=k, shuffle=shuffle), every_row(12)
    ones = rows[:, problem.blocks].sum(axis=2)
    expected = np.where(ones == k, k, k - 1 - ones).sum(axis=1)
    assert np.array_equal(problem.evaluate(rows), expected)
    assert problem.optimum == expected.max()
    assert (problem.blocks.ravel().tolist() != list(range(12))) == shuffle


@pytest.mark.parametrize("neighbours", ["adjacent", "random"])
@pytest.mark.parametrize("k", [0, 2, 6])
def test_nk_is_the_mean_of_its_tables(neighbours, k):
    problem, rows = ef.plugin("nk", n=7, k=k, neighbours=neighbours, shuffle=True), every_row(7)
    parts = list(zip(problem.tables, problem.scopes, strict=True))
    expected = [np.mean([table[tuple(x[scope])] for table, scope in parts]) for x in rows]
    assert problem.evaluate(rows) == pytest.approx(expected)
    assert sorted(problem.scopes[:, 0]) == list(range(7))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("trap", {"n": 12}),
        ("nk", {"n": 4}),
        ("nk", {"n": 1000, "k": 20}),
        ("ising", {"n": 1}),
        ("onemax", {"n": 10**12}),
        ("rosenbrock", {"n": 1}),
        ("maxcut", {}),
        ("ising", {"n": 10**7}),
        ("sphere", {"n": 10**7}),
        ("hiff", {"n": 12}),
        ("rastrigin", {"shift": 6}),
        ("rastrigin", {"shift": "nan"}),
        ("sphere", {"n": 10**6, "rotate": True}),
    ],
)
def test_senseless_options_are_refused(name, options):
    with pytest.raises(ef.InputError):
        ef.plugin(name, **options)
