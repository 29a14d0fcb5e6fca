import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.terms import Makespan, OrderFeatures, OrderTerms, QuadraticAssignment, TourLength


def tour(table, order):
    return sum(table[a, b] for a, b in zip(order, [*order[1:], order[0]], strict=True) if a != b)


def precedence(table, order):
    return sum(table[a, b] for a, b in itertools.combinations(order, 2))


def makespan(times, order):
    done = np.zeros(len(times) + 1)
    for job, machine in itertools.product(order, range(len(times))):
        done[machine + 1] = max(done[machine], done[machine + 1]) + times[machine, job]
    return done[-1]


def forms(n, rng):
    """Each cost, with the same function in plain Python."""
    a, b, c = rng.integers(-20, 50, (3, n, n))
    depot, points, times = rng.integers(50, size=(n + 1, n + 1)), rng.random((n, 3)), np.abs(a[:3])
    straight = np.linalg.norm(points[:, None] - points, axis=2)
    yield TourLength(a), lambda x: tour(a, x)
    yield TourLength(a + a.T), lambda x: tour(a + a.T, x)
    yield TourLength.between(points), lambda x: tour(straight, x)
    yield Makespan(times), lambda x: makespan(times, x)
    for one, other in (a, b), (a + a.T, b), (a, b + b.T):
        yield QuadraticAssignment(one, other), lambda x, p=one, q=other: (p * q[x][:, x]).sum()
    yield OrderTerms(n, adjacency=depot), lambda x: tour(depot, [n, *x])
    yield OrderTerms(n, precedence=b), lambda x: precedence(b, x)
    yield OrderTerms(n, position=c), lambda x: c[x, range(n)].sum()
    yield (
        OrderTerms(n, depot, b, c),
        lambda x: tour(depot, [n, *x]) + precedence(b, x) + c[x, range(n)].sum(),
    )
    if n > 1:
        yield OrderTerms(n, a, b), lambda x: tour(a, x) + precedence(b, x)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7])
def test_costs_follow_their_formulas_and_searches_find_the_optimum(n):
    rng, every = np.random.default_rng(n), np.array(list(itertools.permutations(range(n))))
    for cost, formula in forms(n, rng):
        costs = cost.evaluate(every)
        assert np.allclose(costs[::97], [formula(list(x)) for x in every[::97]])
        found = [cost.improve(cost.start(rng), 1e6, rng, heat=2).best for _ in range(3)]
        assert np.isclose(cost.evaluate(found).min(), costs.min())


@given(st.integers(5, 40), st.integers(0, 1000), st.sampled_from([1e2, 1e4, 1e5]))
def test_a_cold_search_never_loses(n, seed, work):
    """It would, if a difference that it adds up were wrong."""
    rng = np.random.default_rng(seed)
    for cost, _ in forms(n, rng):
        order = cost.start(rng)
        for _ in range(3):
            found = cost.improve(order, work, rng)
            before, current, best = cost.evaluate([order, found.current, found.best])
            assert best - 1e-9 <= current <= min(before, best) + 1e-9
            order = found.current


def test_the_tally_is_the_transpose_of_the_product():
    rng = np.random.default_rng(0)
    features, weights = OrderFeatures(ef.Permutation(6).sample(30, rng)), rng.normal(size=30)
    links, leads, places = rng.random((7, 7)), rng.random((6, 6)), rng.random((6, 6))
    tables = [links, leads - leads.T, places]
    tallies = features.tally(weights, [7, 6, 6])
    assert np.isclose(weights @ features.times(tables), sum(map(np.vdot, tables, tallies)))


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: TourLength(np.ones((2, 3))), "square"),
        (lambda: TourLength([[0, np.nan], [1, 0]]), "finite"),
        (lambda: TourLength.between(np.ones((3, 4))), "2 or 3 coordinates"),
        (lambda: Makespan([[1, -1]]), "0 or more"),
        (lambda: QuadraticAssignment(np.eye(2), np.eye(3)), "differ in size"),
        (lambda: OrderTerms(3, position=np.eye(4)), "4 rows, for 3 items"),
        (lambda: TourLength(np.eye(3)).evaluate([[0, 1, 9]]), "no permutation"),
    ],
)
def test_bad_input_is_refused(build, words):
    with pytest.raises(ef.InputError, match=words):
        build()
