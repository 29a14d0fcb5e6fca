"""Kernels that count no references take a shorter way through numba, and must mean the same."""

from typing import NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edaforge.compiled import inline, kernel, passed_whole


@passed_whole
class Boxes(NamedTuple):
    cube: np.ndarray
    flags: np.ndarray
    small: np.ndarray
    step: int


def stir(boxes, i, j, k):
    cube, flags = boxes.cube, boxes.flags
    before = cube[i, j, k]
    if before > 0.5:
        i = -1  # an argument that is assigned again
    cube[i, np.int8(j), -2] = boxes.small[k] + boxes.step
    flags[np.uint8(abs(j))] = not flags[i]
    boxes.small[i] = np.uint8(7 * before)
    cube[j][i, k] += flags[-1]
    return before + cube[0, 0, 0]


inner = inline(stir)
outer = kernel(lambda boxes, i, j, k: inner(boxes, i, j, k), _nrt=False, cache=False)
INDEX = st.integers(-3, 2)


@pytest.mark.parametrize("order", ["C", "F"])
@given(INDEX, INDEX, INDEX, st.integers(0, 99))
def test_indexing_means_what_it_does_in_python(order, i, j, k, seed):
    def fresh():
        rng = np.random.default_rng(seed)
        cube = rng.random((3, 4, 5)).copy(order)
        return Boxes(cube, rng.random(4) < 0.5, rng.integers(200, size=3, dtype=np.uint8), 2)

    ours, pythons = fresh(), fresh()
    assert outer(ours, i, j, k) == stir(pythons, i, j, k)
    assert all(map(np.array_equal, ours, pythons))


def loops(start, stop):
    total = 0
    for up in range(start, stop):
        for again in range(up):
            total = 3 * total % 1009 + again
    for down in range(stop, start, -2):
        total = 3 * total % 1009 + down
    for unsigned in range(np.uint64(abs(start)), np.uint64(abs(stop))):
        total = 3 * total % 1009 + np.int64(unsigned)
    for narrow in range(np.int32(start), np.int32(stop)):
        total = 3 * total % 1009 + int(narrow)
    return total


compiled_loops = kernel(loops, _nrt=False, cache=False)


@given(st.integers(-6, 9), st.integers(-6, 9))
def test_loops_count_as_they_do_in_python(start, stop):
    assert compiled_loops(start, stop) == loops(start, stop)


def test_checks_on_indexing_still_work():
    def poke(values, index):
        values[index] = 1

    with pytest.raises(IndexError):
        kernel(poke, _nrt=False, boundscheck=True, cache=False)(np.zeros(3), 3)
    with pytest.raises(numba.TypingError):
        kernel(poke, _nrt=False, cache=False)(np.frombuffer(bytes(8)), 0)


def test_a_closure_still_compiles():
    def total(values):
        def twice(index):
            return 2 * values[index]

        return twice(0) + twice(-1)

    assert kernel(total, _nrt=False, cache=False)(np.arange(1.0, 4.0)) == 8
