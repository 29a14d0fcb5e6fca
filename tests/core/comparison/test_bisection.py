import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.comparison import Trial
from edaforge.comparison.bisection import Bisection, next_runs
from edaforge.comparison.growth import Size
from tests.comparisons import with_efforts


@given(
    st.lists(st.integers(2, 600), min_size=4, max_size=4),
    st.sampled_from([1, 2, 3, 4]),
    st.sampled_from([0, 0.1]),
    st.integers(1, 5),
)
def test_it_finds_where_enough_seeds_begin_to_succeed(needs, successes, tolerance, workers):
    bisection, trials = Bisection(successes / 4, tolerance, largest=500), {}
    while keys := next_runs(
        [end := bisection.probe(("p", "a"), range(4), trials, 0)], trials, workers
    ):
        for key in keys:
            fun = float(key.population < needs[key.seed])
            trials[key] = Trial(*key[:3], "minimize", fun, True, 0, 1, 0, 0, [[1, fun]])
    least = sorted(needs)[successes - 1]
    assert end.succeeded == (least <= 500)
    assert min(least, 500) <= end.population <= max(least * (1 + tolerance), least)
    assert set(end.keys) <= trials.keys()


def test_a_bisection_is_that_of_separate_runs_and_is_stored(tmp_path):
    problems = [ef.plugin("onemax", n=n) for n in (10, 30)]
    keywords = {"seeds": 3, "max_evaluations": 600, "bisect": {"tolerance": 0}}
    ones = ["univariate", ef.plugin("truncation", fraction=0.3)]
    found = ef.compare({"a": ones}, problems, output=tmp_path, **keywords)

    def successes(problem, population):
        settings = {"plugins": ones, "population": population, "max_evaluations": 600}
        return [
            ef.optimize(problem, rng=seed, **settings).fun == problem.optimum for seed in (1, 2, 3)
        ]

    for problem, row in zip(problems, found.summary(), strict=True):
        assert row.success_rate == 1 and all(successes(problem, row.population))
        assert row.population == 2 or not all(successes(problem, row.population - 1))
    small, large = (row.expected_running_time for row in found.summary())
    assert found.scaling()[0].exponent == pytest.approx(np.log(large / small) / np.log(3))
    assert ef.load_comparison(tmp_path).to_dict() == found.to_dict()
    assert ef.compare({"a": ones}, problems, output=tmp_path, **keywords).trials == found.trials
    in_parallel = ef.compare({"a": ones}, problems, backend="threads", **keywords)
    assert in_parallel.populations == found.populations
    with pytest.raises(ef.InputError, match="bisect = True, not False"):
        ef.compare({"a": ones}, problems, 3, max_evaluations=600, output=tmp_path)


def test_no_population_is_reported_where_none_succeeds():
    problem = ef.plugin("onemax", n=200)
    (row,) = ef.compare("umda", problem, 2, generations=0, bisect={"largest": 40}).summary()
    assert (row.population, row.runs, row.success_rate, row.evaluations) == (None, 2, 0, 40)


def test_lucky_runs_of_a_failed_search_do_not_enter_the_growth():
    sizes = {label: Size("f", int(label)) for label in "24"}
    runs = with_efforts({"2": {"a": [5, 5]}, "4": {"a": [9, None]}}, 10).trials
    found = ef.Comparison(runs, {}, sizes, {("2", "a"): 4, ("4", "a"): None})
    assert found.scaling()[0].evaluations == [5, np.inf]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"problems": "ising"}, "needs a target for 'ising'"),
        ({"population": 10}, "chooses the population"),
        ({"bisect": {"sucess": 1}}, "Did you mean 'success'"),
        ({"bisect": 0.9}, "True or a dict"),
    ],
)
def test_mistakes(change, message):
    with pytest.raises(ef.InputError, match=message):
        ef.compare(**{"algorithms": "umda", "problems": "onemax", "bisect": True} | change)
