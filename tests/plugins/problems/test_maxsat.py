import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef

ROWS = np.array(list(itertools.product((0, 1), repeat=4)))
literals = st.lists(st.sampled_from([-4, -3, -2, -1, 1, 2, 3, 4]), max_size=5)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formulas")

    def load(text, name="formula.wcnf"):
        (folder / name).write_bytes(text.encode())
        return ef.plugin("maxsat", file=folder / name)

    return load


def falsified(clause):
    return np.array([all(x[abs(lit) - 1] == (lit < 0) for lit in clause) for x in ROWS])


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, 7, "h"]), literals), max_size=8))
def test_all_three_forms_match_brute_force(load, clauses):
    clauses = [*clauses, (1, [4])]

    def body(hard):
        lines = ([hard if weight == "h" else weight, *clause, 0] for weight, clause in clauses)
        return "".join(" ".join(map(str, line)) + "\n" for line in lines)

    soft = sum(weight * falsified(clause) for weight, clause in clauses if weight != "h")
    hard = sum((weight == "h") * falsified(clause) for weight, clause in clauses)
    for text in (body("h"), f"p wcnf 4 {len(clauses)} 99\n" + body(99)):
        problem = load(text)
        violation = problem.violation(ROWS)
        assert np.array_equal(problem.evaluate(ROWS), soft)
        assert np.array_equal(0 * hard if violation is None else violation, hard)
        assert np.array_equal(problem.terms().evaluate(ROWS), np.where(hard, np.inf, soft))
    stream = " ".join(str(lit) for _, clause in clauses for lit in [*clause, 0])
    unweighted = load(f"p cnf 4 {len(clauses)}\n{stream}")
    assert np.array_equal(unweighted.evaluate(ROWS), sum(falsified(c) for _, c in clauses))


@pytest.mark.parametrize(
    "text",
    [
        "c a\nc\np cnf 4  2 \n 1 -2 0\n3 4 0\n%\n0\n\n",
        "A title\r\nP CNF 4 2\r\n1\r\n-2 0 3\r\nc inside\r\n4 0",
        "p wcnf 4 2\n1 1 -2 0\n1\t3\t4\t0\n",
        'c{\nc "ncls": 2,\nc}\n1 1 -2 0\n\n1 3 4 0\n',
    ],
)
def test_habits_of_real_files_change_nothing(load, text):
    assert np.array_equal(load(text).evaluate(ROWS), 1 * falsified([1, -2]) + falsified([3, 4]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: found no 'p' line and no clause"),
        ("c\np cnf 4 2\n1 2 0\n", "line 3: the header announces 2 clauses, but the file has 1"),
        ("p cnf 4 1\n1 2 0\n3 0\n4 0\n", "line 3: the header announces 1"),
        ("p cnf 4 2\n1 2 0\n3 4", "line 3: the last clause does not end in 0"),
        ("p cnf 4 1\n\n1 -5 0\n", "line 3: the literal -5"),
        ("p cnf 4 1\n1 2.5 0\n", "line 2: the literal 2.5"),
        ("p cnf 4 1\n1 x 0\n", "line 2: expected a number"),
        ("p cnf 4 1\nh 1 0\n", "line 2: expected a number"),
        ("p cnf 4 1\np cnf 4 1\n1 0\n", "line 2: expected a number"),
        ("1 2 0\np cnf 4 1\n1 0\n", "line 1: a clause comes before"),
        ("p dnf 4 1\n1 0\n", "line 1: expected 'p cnf"),
        ("c\np cnf 99999999999 1\n1 0\n", "line 2: the header claims"),
        ("p wcnf 4 1 9\n-3 1 0\n", "line 2: the weight -3 is negative"),
        ("h 1 0\n2 99999999999 0\n", "line 2: the literal 99999999999"),
        ("p cnf 10000000 1\n1 0\n", "line 1: this makes 10,000,000 variables"),
        ("h 1 0\n2 -9000000 0\n", "line 2: this makes 9,000,000 variables"),
        ("h 1 2\n3 1 0\n", "line 1: without a 'p' line"),
        ('c "ncls": 3,\nh 1 0\n2 1 0\n', 'line 3: the "ncls" comment announces 3'),
        (f"{2**52} 1 0\n{2**52} 2 0\n", "line 2: the soft weights add up"),
        (f"p wcnf 4 2 {2**60 + 2}\n1 1 0\n{2**60} 2 0\n", "line 3: the soft weights add up"),
    ],
)
def test_faults_name_the_file_and_line(load, text, message):
    with pytest.raises(ef.InputError, match=f"formula.wcnf, {message}"):
        load(text)


def test_a_cnf_file_without_its_header_is_not_read_as_weighted(load):
    with pytest.raises(ef.InputError, match="needs the line 'p cnf"):
        load("1 2 0\n3 -4 0\n", "formula.cnf")


def test_a_huge_top_keeps_soft_weights_exact(load):
    problem = load(f"p wcnf 2 3 {2**63 - 1}\n{2**63 - 1} 1 2 0\n{2**52} 1 0\n1 2 0\n")
    assert problem.evaluate([[0, 0]]).tolist() == [2**52 + 1]
    assert problem.violation([[0, 0], [0, 1]]).tolist() == [1, 0]


def test_feasible_solutions_outrank_the_rest_and_others_are_reported(load):
    run = {"plugins": ["univariate"], "population": 40, "generations": 3, "rng": 0}
    result = ef.optimize(load("h 1 0\n1000 -1 0\n1 2 0\n"), **run)
    assert (result.fun, result.feasible) == (1000, True)
    result = ef.optimize(load("h 1 0\nh -1 0\n1 2 0\n"), **run)
    assert (result.fun, result.feasible, result.success) == (0, False, False)


def test_public_instances_load(instances):
    sizes = {p.name: ef.plugin("maxsat", file=p).space.n for p in (instances / "maxsat").iterdir()}
    assert (sizes["brock200_4.clq.wcnf.xz"], sizes["karate.wcnf"]) == (200, 32)
