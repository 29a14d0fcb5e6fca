import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.models.scoring.counts import BitScorer, RowScorer
from tests.benchmarks.workloads import Workload
from tests.networks import NAIVE_SCORES, dependent_rows, linear_rows, naive_bic

seeds = st.integers(0, 2**32)


def check_family(score, naive, data, space, rng):
    """`local` and one row of `gains`, for a random family, against the plain formula."""
    child, *own = rng.permutation(space.n)[: rng.integers(1, 4)].tolist()
    current = naive(data, space, child, own)
    assert score.local(data, space, child, tuple(sorted(own))) == pytest.approx(current, abs=1e-6)
    mask = np.isin(np.arange(space.n), own)
    scorer = score.scorer(data, space, ef.Backend())
    (gains,) = scorer.gains(np.array([child]), mask[None], space.n)
    if np.ptp(data[:, child]) > 0:
        for variable in np.flatnonzero(np.ptp(data, axis=0)):
            changed = naive(data, space, child, sorted(set(own) ^ {variable}))
            expected = 0 if variable == child else max(changed - current, 0)
            assert max(gains[variable], 0) == pytest.approx(expected, rel=1e-6, abs=1e-5)


@pytest.mark.parametrize("name", NAIVE_SCORES)
@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=8)
    | st.sampled_from([[2] * 3, [2] * 70, [4] * 25]),
    st.sampled_from([1, 31, 64, 65, 300]),
    seeds,
)
def test_discrete_scores_follow_their_formulas(name, states, rows, seed):
    rng, space = np.random.default_rng(seed), ef.Categorical(states)
    data = space.check(dependent_rows(states, rows, rng))
    check_family(ef.plugin(f"{name}-score"), NAIVE_SCORES[name], data, space, rng)


@pytest.mark.parametrize("name", NAIVE_SCORES)
@given(st.lists(st.sampled_from([1, 2, 3, 14]), min_size=2, max_size=9), st.integers(1, 700), seeds)
def test_counting_by_rows_gives_the_gains_of_counting_on_bits(name, states, rows, seed):
    rng, space = np.random.default_rng(seed), ef.Categorical(states)
    data = space.check(dependent_rows(states, rows, rng))
    on_bits = ef.plugin(f"{name}-score").scorer(data, space, ef.Backend())
    assert isinstance(on_bits, BitScorer)
    parents = (rng.random((space.n, space.n)) < 0.3) & ~np.eye(space.n, dtype=bool)
    expected, found = (
        scorer.gains(np.arange(space.n), parents, 3).clip(min=0)
        for scorer in (on_bits, RowScorer(data, space, on_bits.formula))
    )
    np.testing.assert_array_equal(found, expected)


def test_bdeu_with_too_many_table_sizes_to_tabulate_follows_its_formula():
    states, score = [2, 3, 5, 7, 11, 13, 17, 19], ef.plugin("bdeu-score")
    rng, space = np.random.default_rng(0), ef.Categorical(states)
    data = space.check(dependent_rows(states, 12_000, rng))
    assert score.scorer(data, space, ef.Backend()).formula.terms.shape[1] < len(data) / 4
    for _ in range(3):
        check_family(score, NAIVE_SCORES["bdeu"], data, space, rng)


@given(st.integers(1, 9), seeds)
def test_gaussian_bic_follows_least_squares(n, seed):
    rng = np.random.default_rng(seed)
    data, space = linear_rows(n, 50, rng), ef.Real(-1, 1, size=n)
    check_family(ef.plugin("bic-score"), naive_bic, data, space, rng)


def test_bdeu_scores_both_directions_of_an_arc_alike():
    space, data = ef.Categorical([3, 5]), dependent_rows([3, 5], 200, np.random.default_rng(0))
    local = ef.plugin("bdeu-score", sample_size=7).local
    forward = local(data, space, 0, ()) + local(data, space, 1, (0,))
    assert forward == pytest.approx(local(data, space, 1, ()) + local(data, space, 0, (1,)))


def test_discrete_scores_agree_with_pybnesian():
    pb = pytest.importorskip("pybnesian")
    states = [2, 3, 4, 2]
    space, data = ef.Categorical(states), dependent_rows(states, 500, np.random.default_rng(0))
    frame = Workload(data, space, None).frame()
    pairs = [
        (ef.plugin("bic-score"), pb.BIC(frame)),
        (ef.plugin("bdeu-score", sample_size=3), pb.BDe(frame, 3)),
    ]
    for ours, theirs in pairs:
        for parents in [(), (0,), (0, 2, 3)]:
            expected = theirs.local_score(pb.DiscreteBN(list(frame)), "1", list(map(str, parents)))
            assert ours.local(data, space, 1, parents) == pytest.approx(expected)
