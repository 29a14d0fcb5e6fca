"""Rows of bits that stay packed, against the same rows as plain arrays."""

import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.data.population import PackedPopulation
from edaforge_plugins.learners.greedy.learner import Bic
from edaforge_plugins.samplers.lbp_map import LbpMap
from edaforge_plugins.samplers.pls.sampler import Pls
from edaforge_plugins.scores.bic.score import BicScore

SIZES = st.sampled_from([1, 7, 8, 63, 64, 65, 130]) | st.integers(1, 300)
SETTINGS = {"population": 150, "generations": 5, "rng": 4}


def random_bits(count, n, seed=0):
    return np.random.default_rng(seed).integers(2, size=(count, n), dtype=np.uint8)


def as_words(columns, words):
    """Bit r % 64 of word r // 64, by plain NumPy."""
    padded = np.pad(columns, ((0, 0), (0, 64 * words - columns.shape[1])))
    return np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little")).view("<u8")


@given(SIZES, SIZES, st.integers(0, 99))
def test_packed_rows_are_the_rows(count, n, seed):
    rows = random_bits(count, n, seed)
    packed = ef.PackedRows.of(rows)
    assert packed.shape == rows.shape
    assert np.array_equal(packed.octets, np.packbits(rows, axis=1))
    for where in (slice(None), slice(1, None, 2), np.array([count - 1, 0, 0]), rows[:, 0] > 0):
        assert np.array_equal(np.asarray(packed[where]), rows[where])
        assert np.array_equal(
            packed[where].columns(), as_words(rows[where].T, -(-len(rows[where]) // 64))
        )
    assert np.array_equal(ef.PackedRows.joined([packed, packed[:1]]), np.vstack((rows, rows[:1])))


@given(SIZES, SIZES, st.integers(1, 3))
def test_strips_of_columns_become_rows(count, n, lanes):
    strips = -(-count // (64 * lanes))
    rows = random_bits(64 * lanes * strips, n)
    columns = as_words(np.pad(rows.T, ((0, -n % 64), (0, 0))), lanes * strips)
    by_strip = columns.reshape(-1, strips, lanes).transpose(1, 0, 2).copy()
    packed = ef.PackedRows.from_columns(by_strip, count, n)
    assert np.array_equal(packed.words, ef.PackedRows.of(rows[:count]).words)


def test_many_rows_are_packed_as_few_are():
    rows = random_bits(9000, 70)
    assert np.array_equal(ef.PackedRows.of(rows).words[:50], ef.PackedRows.of(rows[:50]).words)


def test_a_packed_population_acts_as_a_plain_one():
    rows, cost = random_bits(9, 70), np.arange(9.0)[::-1]
    packed = ef.Population.of(ef.PackedRows.of(rows), cost, np.zeros(9))
    assert isinstance(packed.best(3).rows, ef.PackedRows)
    assert np.array_equal(packed.best(3).x, rows[:-4:-1])
    assert np.array_equal(packed.join(packed).take(np.array([10])).x, rows[1:2])
    assert np.array_equal(pickle.loads(pickle.dumps(packed)).x, rows)
    assert np.array_equal(dataclasses.replace(packed, cost=-cost).best(1).x, rows[:1])


def plain(base, method):
    """A subclass whose override, like any that a user writes, must meet only arrays."""

    def override(self, *arguments):
        returned = getattr(base, method)(self, *arguments)
        assert not any(isinstance(each, ef.PackedRows) for each in (*arguments, returned))
        calls.append(method)
        return returned

    calls = []
    return type(f"Plain{base.__name__}", (base,), {method: override})(), calls


@pytest.mark.parametrize(
    ("base", "method", "others"),
    [
        (Pls, "draw", ["bic"]),
        (LbpMap, "draw", ["bic"]),
        (Bic, "fit", []),
        (BicScore, "scorer", ["bic"]),
    ],
)
def test_an_override_gets_arrays_and_the_same_run(base, method, others):
    problem, (step, calls) = ef.plugin("ising", n=70), plain(base, method)
    packed = ef.optimize(problem, plugins=[base(), *others], **SETTINGS)
    unpacked = ef.optimize(problem, plugins=[step, *others], **SETTINGS)
    assert len(calls) >= 5
    assert np.array_equal(packed.evaluations.x, unpacked.evaluations.x)
    assert np.array_equal(packed.history["distinct"], unpacked.history["distinct"])
    assert np.array_equal(problem.evaluate(packed.evaluations.x), packed.evaluations.values)


def test_the_published_loop_never_unpacks_its_population():
    class Watch(ef.Stopping):
        def check(self, context):
            seen.append((context.population, context.selected, context.offspring))

    seen = []
    ef.optimize(ef.plugin("ising", n=70), algorithm="ebna-lbp", plugins=[Watch()], **SETTINGS)
    later = [population for generation in seen for population in generation]
    assert len(later) == 18
    assert all(type(each) is PackedPopulation and "x" not in vars(each) for each in later)
