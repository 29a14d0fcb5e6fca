import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef

ROWS = np.array(list(itertools.product((0, 1), repeat=3)))
triangles = st.lists(st.integers(-9, 9), min_size=9, max_size=9).map(
    lambda numbers: np.triu(np.reshape(numbers, (3, 3))) / 4
)


def lines(matrix, first, both=False):
    cells = [(i, j) for i, j in np.ndindex(3, 3) if both or i <= j]
    return "".join(f" {i + first} {j + first} {matrix[i, j]}\n" for i, j in cells)


def values(matrix):
    return [x @ matrix @ x for x in ROWS]


@given(triangles)
def test_each_layout_keeps_its_convention(from_text, upper):
    symmetric = upper + np.triu(upper, 1).T
    layouts = [
        (f"3 6\n{lines(upper, 1)}", symmetric, "minimize"),
        (f" 1\n 3 6\n{lines(upper, 1)}", symmetric, "maximize"),
        (f"1\n3 9\n{lines(symmetric, 1, both=True)}", symmetric, "maximize"),
        (f"c 3 3\np  qubo 0 3 3 3\nc ---\nc\n{lines(upper, 0)}c end", upper, "minimize"),
        (lines(upper, 0), upper, "minimize"),
        (f"# vartype=BINARY\n{lines(symmetric, 0, both=True)}", symmetric, "minimize"),
    ]
    for text, matrix, direction in layouts:
        for saved in (text, text.replace(" ", ";").replace(".", ",").replace("#;", "# ")):
            problem = from_text("qubo", saved)
            assert problem.evaluate(ROWS).tolist() == values(matrix)
            assert problem.direction == direction


@pytest.mark.parametrize("vartype", ["BINARY", "SPIN"])
def test_coo_has_dimods_energies(from_text, vartype, caplog):
    dimod = pytest.importorskip("dimod")
    from dimod.serialization import coo

    model = dimod.BQM({0: 1.5, 1: 0, 2: -2}, {(0, 1): 3, (2, 1): -0.25}, 0, vartype)
    problem = from_text("qubo", coo.dumps(model, vartype_header=True))
    samples = ROWS if vartype == "BINARY" else 2 * ROWS - 1
    assert problem.evaluate(ROWS).tolist() == model.energies((samples, range(3))).tolist()
    assert not caplog.text


@pytest.mark.parametrize("first", ["", "1\n"])
@pytest.mark.parametrize(("direction", "best"), [("minimize", -3), ("maximize", 6)])
def test_the_direction_changes_the_search_and_not_the_values(from_text, first, direction, best):
    problem = from_text("qubo", f"{first}2 3\n1 1 -3\n2 2 1\n1 2 4\n", direction=direction)
    rows, sign = ROWS[:4, 1:], 1 if direction == "minimize" else -1
    assert problem.evaluate(rows).tolist() == [0, 1, -3, 6]
    assert np.array_equal(problem.terms().evaluate(rows), sign * problem.evaluate(rows))
    assert ef.optimize(problem, algorithm="umda", generations=0, rng=1).fun == best


def test_one_of_several_problems_must_be_chosen(from_text):
    text = "2\n2 1\n1 2 4\n3 2\n1 1 5\n2 3 -1\n"
    assert from_text("qubo", text, instance=1).evaluate([[1, 1]]) == 8
    assert from_text("qubo", text, instance=2).evaluate([[1, 1, 1]]) == 3
    with pytest.raises(ef.InputError, match="holds 2 problems. Choose one with instance="):
        from_text("qubo", text)
    with pytest.raises(ef.InputError, match="no instance 2"):
        from_text("qubo", "2 1\n1 2 4\n", instance=2)


def test_the_suffix_marks_coo_that_never_names_variable_0(from_text):
    assert from_text("qubo", "1 2 5\n", file="model.coo").evaluate([[0, 1, 1]]) == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n2 1\n1 2 4\n", "line 1: OR-Library's layout announces 2 problems"),
        ("1\n2 2\n1 2 4\n", "line 3: the header announces 2 entries"),
        ("1\n2 1\n1 2 4\n1 1 4\n", "line 4: expected the next problem's"),
        ("2\n2 2\n1 2 4\n2 1\n1 1 4\n", "line 4: expected the 3 numbers"),
        ("1\n9000000 1\n1 2 4\n", "line 2: this makes 9,000,000 variables"),
        ("p qubo 0 2 1\n0 0 1\n", "line 1: expected 'p qubo"),
        ("p qubo 0 2 2 1\n0 0 1\n0 1 2\n", "line 3: the header announces 2 nodes"),
        ("p qubo 0 2 1 0\n0 0 1\n0 1 2\n", "line 3: the header announces 0 couplers"),
        ("p qubo 0 2 0 1\n1 2 2\n", "line 2: the index 2 is not a whole number from 0 to 1"),
        ("p qubo 0 2 0 1\n1 0 2\n", "line 2: a coupler's smaller node"),
        ("p qubo 0 2 0 2\n0 1 2\n0 1 2\n", "line 3: .* a second time"),
        ("p qubo 0 9000000 0 1\n0 1 2\n", "line 1: this makes 9,000,000 variables"),
        ("1 2 5\n2 3 1\n", "line 1: expected a header .* vartype=BINARY"),
        ("# vartype=INTEGER\n0 1 2\n", "line 1: the vartype is BINARY or SPIN"),
        ("0 1 2\n0 8999999 1\n", "line 2: this makes 9,000,000 variables"),
        ("0 1 2\n0 1\n", "line 2: expected the 3 numbers"),
        ("3\n1 0 2\n0 4 5\n2 5 6\n", "line 1: expected the 3 numbers"),
        ("0 -1 2\n", "line 1: the index -1"),
    ],
)
def test_faults_name_the_line(from_text, text, message):
    with pytest.raises(ef.InputError, match=f"instance.txt, {message}"):
        from_text("qubo", text)
