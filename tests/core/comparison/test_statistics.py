import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import edaforge as ef
from edaforge.comparison.growth import Size
from edaforge.comparison.significance import holm
from tests.comparisons import with_efforts, with_values

samples = st.lists(st.integers(0, 12).map(float), min_size=2, max_size=10)
directions = st.sampled_from(["minimize", "maximize"])


@given(samples, directions)
def test_the_spread_is_numpys(values, direction):
    (row,) = with_values({"p": {"a": values}}, direction).summary()
    assert row.std == pytest.approx(np.std(values, ddof=1))
    quartiles = [row.lower_quartile, row.median, row.upper_quartile]
    assert quartiles == pytest.approx(np.quantile(values, [0.25, 0.5, 0.75]))


def test_an_infinite_value_leaves_a_median():
    (row,) = with_values({"p": {"a": [1.0, 2.0, math.inf]}}).summary()
    assert (row.median, row.upper_quartile, math.isnan(row.std)) == (2, math.inf, True)


@given(st.lists(samples, min_size=2, max_size=4), directions)
def test_pairs_have_scipys_p_and_count_wins(groups, direction):
    values = {str(index): group for index, group in enumerate(groups)}
    pairs = with_values({"p": values}, direction).pairwise()
    assert [(pair.first, pair.second) for pair in pairs] == list(itertools.combinations(values, 2))
    assert [pair.p_holm for pair in pairs] == holm([pair.p_value for pair in pairs])
    for pair in pairs:
        first, second = values[pair.first], values[pair.second]
        gains = np.subtract.outer(first, second) * (1 if direction == "maximize" else -1)
        assert pair.effect == pytest.approx(np.mean(gains > 0) + np.mean(gains == 0) / 2)
        expected = stats.mannwhitneyu(first, second).pvalue if gains.any() else 1
        assert pair.p_value == pytest.approx(expected)


@given(st.lists(st.floats(0, 1), max_size=6), st.floats(0.001, 0.999))
def test_holms_values_reject_what_his_steps_do(p_values, alpha):
    rejected = 0
    for p_value in sorted(p_values):
        if p_value * (len(p_values) - rejected) > alpha:
            break
        rejected += 1
    kept = sorted(p for p, high in zip(p_values, holm(p_values), strict=True) if high <= alpha)
    assert kept == sorted(p_values)[:rejected]


@pytest.mark.parametrize(("k", "q"), [(2, 1.960), (3, 2.343), (5, 2.728)])
@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_ranks_are_friedmans_of_the_medians(k, q, direction):
    values = np.random.default_rng(k).integers(6, size=(12, k, 4)).astype(float)
    by_label = {
        f"p{i}": dict(zip("abcde", runs.tolist(), strict=False)) for i, runs in enumerate(values)
    }
    ranking = with_values(by_label, direction).ranking()
    costs = np.median(values, axis=2) * (-1 if direction == "maximize" else 1)
    means = stats.rankdata(costs, axis=1).mean(axis=0)
    assert ranking.ranks == dict(zip("abcde", means, strict=False))
    assert list(ranking.ranks.values()) == sorted(means)
    assert ranking.critical_difference == pytest.approx(q * (k * (k + 1) / 72) ** 0.5, rel=1e-3)
    wins, losses = np.sum(costs[:, 0] < costs[:, 1]), np.sum(costs[:, 0] > costs[:, 1])
    test = stats.friedmanchisquare(*costs.T) if k > 2 else stats.binomtest(wins, wins + losses)
    assert ranking.p_value == pytest.approx(test.pvalue)


def test_ranks_use_the_problems_that_every_algorithm_ran_on():
    tied = {"a": [1.0], "b": [1.0], "c": [1.0]}
    comparison = with_values({"p": tied, "q": tied, "r": {"a": [0.0]}})
    ranking = comparison.ranking()
    assert (ranking.problems, ranking.p_value, set(ranking.ranks.values())) == (2, 1, {2})
    assert "Mean ranks on 2 problems" in str(comparison)
    with pytest.raises(ef.InputError, match="at least two problems"):
        with_values({"p": tied}).ranking()


def test_running_times():
    efforts = {"a": [30, 10, None, 30], "b": [None] * 4}
    comparison = with_efforts({"p": efforts, "q": {"a": [20] * 4}}, budget=100)
    times = [row.expected_running_time for row in comparison.summary()]
    assert times == [170 / 3, math.inf, 20]
    on_p, on_all = (comparison.run_time_distribution("a", problem) for problem in ("p", None))
    assert np.array(on_p).tolist() == [[10, 30], [0.25, 0.75]]
    assert np.array(on_all).tolist() == [[10, 20, 30], [1 / 8, 5 / 8, 7 / 8]]
    assert comparison.pairwise("evaluations")[0].effect == 3.5 / 4
    with pytest.raises(ef.InputError, match="Did you mean 'evaluations'"):
        comparison.pairwise("evaluation")


def test_growth_pools_instances_and_leaves_out_unsolved_sizes():
    runs = {"4": 32, "8a": 100, "8b": 156, "16": 512, "32": None, "other": 5}
    sizes = {label: Size("trap", int(label.strip("ab"))) for label in list(runs)[:-1]}
    efforts = {label: {"a": [spent]} for label, spent in runs.items()}
    (growth,) = with_efforts(efforts, 999, sizes | {"other": Size("hiff", 4)}).scaling()
    assert (growth.sizes, growth.evaluations) == ([4, 8, 16, 32], [32, 128, 512, math.inf])
    assert growth.exponent == pytest.approx(2)


def test_tables_go_to_pandas():
    pytest.importorskip("pandas")
    comparison = with_values({"p": {"=a": [1.0, 3.0], "b": [5.0, 7.0]}})
    means = comparison.to_pandas().groupby("algorithm")["fun"].mean().to_dict()
    assert means == {"=a": 2, "b": 6}
    assert comparison.to_pandas("summary")["median"].tolist() == [2, 6]
    assert comparison.to_pandas("pairs")["effect"].tolist() == [1, 0.75]
