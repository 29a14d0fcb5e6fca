import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef


def by_hand(row, move, first, second):
    row, (low, high) = list(row), sorted((first, second))
    if move == ef.Permutation.SWAP:
        row[first], row[second] = row[second], row[first]
    elif move == ef.Permutation.INSERT:
        row.insert(second, row.pop(first))
    else:
        row[low : high + 1] = row[low : high + 1][::-1]
    return tuple(row)


def displacement(x):
    return float(np.abs(x - np.arange(len(x))).sum())


@given(st.integers(1, 7).flatmap(lambda n: st.permutations(range(n))))
def test_moves_and_neighbours_are_those_of_a_list(order):
    space, row = ef.Permutation(len(order)), np.array(order, np.uint16)
    moves = list(itertools.product(space.MOVES, range(space.n), range(space.n)))
    expected = [by_hand(order, *move) for move in moves]
    assert list(map(tuple, space.moved(row, *np.array(moves).T).tolist())) == expected
    near = sorted(set(expected) - {tuple(order)})
    assert sorted(map(tuple, space.neighbours(row).tolist())) == near
    drawn = space.random_neighbours(np.tile(row, (20, 1)), np.random.default_rng(0))
    assert set(map(tuple, drawn.tolist())) <= set(near or expected)


def test_samples_are_uniform():
    rows = ef.Permutation(3).sample(6000, np.random.default_rng(0))
    counts = np.unique(rows, axis=0, return_counts=True)[1]
    assert len(counts) == 6 and np.abs(counts - 1000).max() < 120


@pytest.mark.parametrize("n", [0, -1, 2.5, True, "3", [0, 1], 10**7])
def test_a_bad_size_is_refused(n):
    with pytest.raises(ef.InputError, match="number of items"):
        ef.Permutation(n)


@pytest.mark.parametrize("bad", [[1, 2, 3], [0, 0, 2], [0, 1.5, 2], [0, 65537, 2], [0, np.nan, 2]])
def test_a_start_or_repair_that_is_no_permutation_is_refused(bad):
    space = ef.Permutation(3)
    with pytest.raises(ef.InputError, match="x0.*no permutation of 0 to 2: it lacks"):
        ef.minimize(displacement, space, x0=bad)
    with pytest.raises(ef.InputError, match="repair.*no permutation of 0 to 2"):
        ef.minimize(displacement, space, repair=lambda x: np.array(bad))
    with pytest.raises(ef.InputError, match=r"'order'.*Permutation\(3\)"):
        ef.minimize(len, {"order": space, "a": ef.Real(0, 1)}, x0={"order": bad, "a": 0.5})


@pytest.mark.parametrize(("n", "orders"), [(1, 1), (2, 2), (3, 6), (5, 120)])
def test_a_small_space_is_exhausted(n, orders):
    result = ef.minimize(displacement, ef.Permutation(n), rng=0)
    assert (result.nfev, result.fun) == (orders, 0)
    assert result.message == "Evaluated every solution."
    assert result.x.dtype == np.int64


def test_it_is_a_registered_space():
    assert ef.space_class("Permutation") is ef.Permutation
    assert ef.plugin("permutation", n=4) == ef.Permutation(4)
