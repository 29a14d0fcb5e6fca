import gzip
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge_plugins.problems import number_lines

ROWS = np.array(list(itertools.product((0, 1), repeat=4)))
TEXT = "4 3\n1 2 5\n2 3 -1.5\n4 1 2\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("edges") / "graph.txt"

    def load(text, name="maxcut", **options):
        path.write_bytes(text.encode())
        return ef.plugin(name, file=path, **options)

    return load


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(-9, 9)), max_size=9))
def test_each_format_keeps_its_convention(load, entries):
    entries = [(min(i, j), max(i, j), weight / 4) for i, j, weight in entries]
    text = f"4 {len(entries)}\n" + "".join(f"{i + 1} {j + 1} {w}\n" for i, j, w in entries)
    formulas = {
        "maxcut": lambda x, i, j: x[i] != x[j],
        "qubo": lambda x, i, j: x[i] * x[j] * (1 if i == j else 2),
        "ising": lambda x, i, j: (2 * x[i] - 1) * (1 if i == j else 2 * x[j] - 1),
    }
    for name, formula in formulas.items():
        problem = load(text, name)
        expected = [sum(weight * formula(x, i, j) for i, j, weight in entries) for x in ROWS]
        assert problem.evaluate(ROWS).tolist() == expected
        assert problem.direction == ("minimize" if name == "qubo" else "maximize")


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "  \r\n\r\n"),
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", ","),
        TEXT.replace(" ", ";").replace("4;3", "4;3;"),
        TEXT.replace(" ", ";").replace("-1.5", "-1,500"),
        TEXT.replace(" ", "\t").replace(".", ","),
        TEXT.replace(" ", ",").replace("-1.5", '"-1,5"'),
        TEXT.replace(" ", ", "),
        TEXT.replace("4 3", "4 3 J"),
        TEXT.replace("4 3", "4 3\ni j weight"),
        TEXT.replace("-1.5", "\N{MINUS SIGN}15E-1  # a remark"),
        "\N{BYTE ORDER MARK}My 4 by 3 graph\n% 9 9\n" + TEXT,
    ],
)
def test_habits_of_real_files_change_nothing(load, text):
    assert np.array_equal(load(text).evaluate(ROWS), load(TEXT).evaluate(ROWS))


def test_compressed_file(load, tmp_path):
    (tmp_path / "graph.gz").write_bytes(gzip.compress(TEXT.encode()))
    problem = ef.plugin("maxcut", file=tmp_path / "graph.gz")
    assert np.array_equal(problem.evaluate(ROWS), load(TEXT).evaluate(ROWS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: found no header"),
        ("4 3\n1 2 5\n2 3 1\n\n", "line 3: the header announces 3 entries, but the file has 2"),
        ("4 1\n1 2 5\n2 3 1\n3 4 1\n", "line 3: the header announces 1"),
        ("4 2\n1 2 5\n2 3\n", "line 3: expected the 3 numbers"),
        ("4 2\n1 2 5 2\n3 1\n", "line 2: expected the 3 numbers"),
        ("4 1\n1,2,0,5\n", "line 2: expected the 3 numbers"),
        ("4 2\n1\t2\t7\n1\t3\t1,234\n", "line 3: the comma in 1,234 may mark thousands"),
        ('4,1\n1,3,"1,234.5"\n', "line 2: the comma in 1,234.5 may mark thousands"),
        ("4 2\n1;2;0,5\n1;3;1.234\n", "line 3: the point in 1.234 may mark thousands"),
        ("10000000 1\n1 2 1\n", "line 1: this makes 10,000,000 variables"),
        ("4 2\n1 2 5\n\n0 3 1\n", "line 4: the index 0"),
        ("4 1\n1 5 1\n", "line 2: the index 5"),
        ("4 1\n1.5 2 1\n", "line 2: the index 1.5"),
        ("4 2\n1 2 1\n1 3 nan\n", "line 3: expected a number"),
        ("4 1\n1 2 1_0\n", "line 2: expected a number"),
        ("4 1\n1 2 inf\n", "line 2: the weight inf"),
        ("1 2 5\n2 3 1\n", "line 1: expected a header"),
        ("# big\n99999999999 1\n1 2 1\n", "line 2: the header claims"),
        ("4 " + "9" * 5000 + "\n", "line 1: the header claims"),
        ("0 0\n", "line 1: the header claims"),
    ],
)
def test_faults_name_the_file_and_line(load, monkeypatch, text, message):
    monkeypatch.setattr(number_lines, "_CHUNK", 3)
    with pytest.raises(ef.InputError, match=f"graph.txt, {message}"):
        load(text)


def test_no_cut_of_a_file_passes_in_silence(load, caplog):
    text = TEXT.replace("4 1 2", "4 1 275")
    for length in range(len(text)):
        caplog.clear()
        try:
            load(text[:length])
        except ef.InputError:
            continue
        assert "cut short" in caplog.text


def test_a_full_symmetric_matrix_is_not_counted_four_times(load):
    with pytest.raises(ef.InputError, match="both triangles"):
        load("2 2\n1 2 3\n2 1 3\n", "qubo")


def test_ising_refuses_an_n_that_the_file_contradicts(load):
    with pytest.raises(ef.InputError, match="has 4 spins"):
        load(TEXT, "ising", n=5)


@pytest.mark.parametrize("name", ["ising", "maxcut", "qubo"])
def test_public_instances_match_a_plain_reading(instances, name):
    for path in (instances / name).iterdir():
        problem, table = ef.plugin(name, file=path), np.loadtxt(path, skiprows=1)
        x = problem.space.sample(1, np.random.default_rng(0)).astype(int)
        i, j = table[:, :2].T.astype(int) - 1
        a, b = x[0, i], x[0, j]
        factor = {"ising": 1 - 2 * (a ^ b), "maxcut": a ^ b, "qubo": a * b * (1 + (i != j))}[name]
        assert problem.evaluate(x)[0] == factor @ table[:, 2]


def test_vertices_without_edges_are_limited_by_the_size_of_the_file(load):
    assert load("100000 1\n1 2 1\n").space.n == 100_000
    assert load("200000 10000\n" + "1 2 1\n" * 10_000).space.n == 200_000
