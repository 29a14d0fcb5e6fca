import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import edaforge as ef

TEXT = "3 10\n7 4\n2.5 5\n9 6\n"


def best_by_dynamic_programming(problem):
    best = np.zeros(int(problem.capacity) + 1)
    for profit, weight in zip(problem.profits, problem.weights.astype(int), strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + profit)
    return best[-1]


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace("\n", "\r\n") + "1 0 1 \n",
        "0-1 knapsack of 3 May\n" + TEXT.replace("3 10", "3 10\nprofit weight"),
        TEXT.replace(" ", ","),
        TEXT.replace(" ", ";").replace(".", ","),
    ],
)
def test_a_file_gives_the_profit_as_terms_and_the_capacity_as_a_constraint(from_text, text):
    problem = from_text("knapsack", text)
    assert problem.evaluate(np.eye(3)).tolist() == [7, 2.5, 9]
    assert problem.terms().evaluate([[1, 1, 1]]) == -18.5
    (capacity,) = problem.constraints
    assert isinstance(capacity, LinearConstraint)
    assert (capacity.A.tolist(), capacity.ub.tolist()) == ([[4, 5, 6]], [10])


@pytest.mark.parametrize("choice", ["", "0 1\n"])
def test_an_item_that_looks_like_a_choice_is_kept(from_text, choice):
    assert from_text("knapsack", f"2 5\n3 4\n1 1\n{choice}").weights.tolist() == [4, 1]


@pytest.mark.parametrize(("text", "best"), [(TEXT, 16), ("3 0.3\n1 0.1\n1 0.2\n1 0.21\n", 2)])
def test_a_run_fills_the_knapsack_to_the_brim(from_text, text, best):
    problem = from_text("knapsack", text)
    result = ef.optimize(problem, algorithm="umda", population=60, generations=0, rng=1)
    assert (result.fun, result.feasible) == (best, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: found no header"),
        ("2\n10\n1 4\n7 4\n", "line 1: expected the 2 numbers 'items capacity'"),
        ("2 n/a\n1 4\n7 4\n", "line 1: expected a number"),
        ("3 10 2\n1 1\n", "line 1: expected the 2 numbers 'items capacity'"),
        ("3 10\n7 4\n9 6\n1 0 1\n", "line 4: the header announces 3 items, but the file has 2"),
        (TEXT + "1 1\n", "line 5: the header announces 3 items, but the file has 4"),
        (TEXT + "1 0 2\n", "line 5: expected the 2 numbers"),
        ("2 10\n7 4\n9\n", "line 3: expected the 2 numbers 'profit weight'"),
        ("2 10\n7 4\n9 x\n", "line 3: expected a number"),
        ("2 10\n7 -4\n9 1\n", "line 2: the number -4 is negative"),
        ("2 10\n7 4\ninf 1\n", "line 3: the profits or weights add up"),
        ("1 10\nweight value\n7 4\n", "line 2: the profit must come first"),
        ("1.5 10\n7 4\n", "line 1: the header claims 1.5 items"),
        ("10000000 1\n1 1\n", "line 2: the header announces 10000000 items"),
    ],
)
def test_faults_name_the_line(from_text, text, message):
    with pytest.raises(ef.InputError, match=f"instance.txt, {message}"):
        from_text("knapsack", text)


def test_random_items(from_text):
    plain, weak, strong = (
        ef.plugin("knapsack", n=500, correlation=kind, share=0.25)
        for kind in ("uncorrelated", "weak", "strong")
    )
    assert plain.capacity == plain.weights.sum() // 4
    assert abs(np.corrcoef(plain.profits, plain.weights)[0, 1]) < 0.15
    assert np.abs(weak.profits - weak.weights).max() <= 100 and weak.profits.min() >= 1
    assert set(strong.profits - strong.weights) == {100}
    with pytest.raises(ef.InputError, match="no option of the random items"):
        from_text("knapsack", TEXT, share=0.1)


def test_public_instances_have_their_published_optima(instances):
    optima = {"1_200": 11238, "2_200": 1634, "3_200": 2697, "2_1000": 9052}
    for name, optimum in optima.items():
        problem = ef.plugin("knapsack", file=instances / f"knapsack/knapPI_{name}_1000_1")
        assert best_by_dynamic_programming(problem) == optimum
