"""The table of evaluations, and runs that start from one."""

import csv
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.storage.tables import write_table
from edaforge.support.text import as_inert_text, without_guards
from edaforge.testing.cases import same_course

UMDA = {"algorithm": "umda", "population": 20, "rng": 1}
REALS = ef.Real(-5, 5, size=3)
TUNING = {
    "kind": ef.Choice(["=1+1", "plain", "a;@b", None]),
    "depth": ef.Integer(1, 30, when={"kind": "plain"}),
    "value": ef.Real(0.001, 10, log=True),
}


def sphere(x):
    return float(np.square(x).sum())


def tuning(x):
    cost = abs(np.log(x["value"])) + abs(x.get("depth", 40) - 7)
    return ef.Outcome(cost, constraints=[x["value"] - 5], info={"status": "-ok", "mass": cost / 2})


class Logged:
    def __init__(self, function):
        self.function, self.calls = function, []

    def __call__(self, x):
        self.calls.append(x)
        return self.function(x)


def test_the_table_has_each_call_in_the_users_terms():
    logged, sizes = Logged(tuning), []
    result = ef.maximize(logged, TUNING, max_evaluations=50, callback=sizes.append, **UMDA)
    table = pickle.loads(pickle.dumps(result)).evaluations
    assert len(table) == 50 and table.x == logged.calls
    assert table.values.tolist() == [tuning(x).value for x in logged.calls]
    assert [len(early.evaluations) for early in sizes] == [early.nfev for early in sizes]
    frame = table.to_pandas()
    assert list(frame) == [
        *("kind", "depth", "value", "value_", "constraint0", "info_status", "mass"),
        *("status", "source", "seconds"),
    ]
    assert frame["depth"].notna().tolist() == ["depth" in x for x in logged.calls]
    assert set(frame["status"]) == {"ok"} and set(frame["source"]) == {"eda"}


def test_the_table_of_a_run_that_has_not_begun_is_empty():
    frame = ef.Optimizer(REALS, **UMDA).result.evaluations.to_pandas()
    assert list(frame) == ["x0", "x1", "x2", "value", "status", "source", "seconds"]
    assert not len(frame)


@given(st.text("=+-@;'\" \t\na"))
def test_guarded_text_starts_no_formula_and_comes_back(text):
    guarded = as_inert_text(text)
    assert without_guards(guarded) == text
    cells = guarded.replace("\t", ";").replace("\n", ";").split(";")
    assert not any(cell.lstrip(' "').startswith(("=", "+", "-", "@")) for cell in cells)


def test_every_source_of_a_warm_start_gives_the_same_run(cli, tmp_path):
    first = ef.minimize(tuning, TUNING, max_evaluations=90, output="first", **UMDA)
    (tmp_path / "table.csv").write_text(text := cli("evaluations", "first").out)
    assert {row["kind"] for row in csv.DictReader(io.StringIO(text))} >= {"'=1+1", "a;'@b"}
    sources = [first, first.evaluations, "first", "first/checkpoint.npz", ef.load_run("first")]
    for source in [*sources, first.evaluations.to_pandas(), "table.csv"]:
        logged = Logged(tuning)
        result = ef.minimize(logged, TUNING, warm_start=source, max_evaluations=30, **UMDA)
        assert logged.calls[0] == pytest.approx(first.x) and not result.remarks
        assert result.nfev == len(logged.calls) == len(result.evaluations) == 30
        assert result.fun <= first.fun + 1e-12


@pytest.mark.parametrize("keywords", [UMDA | {"population": 100}, {"rng": 1}], ids=["umda", "auto"])
def test_warm_rows_guide_the_search(keywords):
    space, weights = ef.Binary(60), np.random.default_rng(0).normal(size=60)
    rows = space.sample(400, np.random.default_rng(1))
    frame = pd.DataFrame(rows).add_prefix("x").assign(value=rows @ weights)
    runs = [
        ef.minimize(lambda x: x @ weights, space, max_evaluations=50, **keywords | start)
        for start in ({"warm_start": frame}, {})
    ]
    assert runs[0].fun < min(frame["value"].min(), runs[1].fun)


def test_known_rows_cost_no_budget_unless_their_values_are_stale():
    space = ef.Binary(5)
    first = ef.minimize(np.sum, space, rng=1)
    assert first.nfev == 32 and ef.minimize(np.sum, space, warm_start=first, rng=1).nfev == 1
    stale = ef.minimize(lambda x: 9 - x.sum(), space, warm_start=first, rng=1)
    assert (stale.nfev, stale.fun) == (32, 4)
    rounded = ef.minimize(lambda x: x.sum() + 1e-4 - 9 * x.all(), space, warm_start=first, rng=1)
    assert rounded.nfev == 32 and rounded.x.all()


@pytest.mark.parametrize("noisy", [False, True])
def test_stale_values_neither_reach_the_result_nor_hold_the_search(noisy):
    first = ef.minimize(lambda x: sphere(x) - 1000, REALS, max_evaluations=20, **UMDA)
    moved = Logged(lambda x: sphere(x - 1))
    result = ef.minimize(moved, REALS, warm_start=first, max_evaluations=600, noisy=noisy, **UMDA)
    assert result.fun == pytest.approx(moved.function(result.x))
    assert result.fun < moved.function(first.x) / 4


def test_a_new_constraint_is_called_only_for_solutions_that_count():
    first, limit = (
        ef.minimize(sphere, REALS, max_evaluations=200, **UMDA),
        Logged(lambda x: x[0] - 1),
    )
    constraint = {"type": "ineq", "fun": limit}
    result = ef.minimize(
        sphere, REALS, warm_start=first, constraints=constraint, max_evaluations=200, **UMDA
    )
    assert len(limit.calls) == 200 and result.x[0] >= 1


def test_rows_outside_the_space_are_left_out_and_counted(caplog):
    frame = pd.DataFrame({"x1": [1, 9, 2, 3], "x0": [0, 0, 1, 1], "value": [5, 1, np.nan, 6]})
    optimizer = ef.Optimizer([(0, 4)] * 2, warm_start=frame, x0=[4, 4], **UMDA)
    assert optimizer.ask().tolist() == [[0, 1], [4, 4]]
    assert "4 rows: 1 outside the space and 1 without a value" in caplog.text
    assert len(optimizer.ask(5)) == 5


@pytest.mark.parametrize("stop", [1, 2, 30])
def test_a_warm_run_resumes_exactly(stop, tmp_path, monkeypatch):
    monkeypatch.setattr("edaforge.storage.runs.MOST_COPIED_BYTES", 0)
    space = ef.Binary(30)
    keywords = {"warm_start": ef.minimize(np.sum, space, max_evaluations=40, **UMDA), "rng": 3}
    logged = Logged(lambda x: 1 / 0 if len(logged.calls) == stop else x.sum())
    with pytest.raises(ZeroDivisionError):
        ef.minimize(logged, space, max_evaluations=80, output=tmp_path, **keywords)
    resumed = ef.minimize(np.sum, resume=tmp_path, **keywords)
    assert same_course(resumed, ef.minimize(np.sum, space, max_evaluations=80, **keywords))


@pytest.mark.parametrize(
    "text",
    [
        "x0,x1,value\n1.5,-2,1234.5\n0.25,3,2000\n",
        "\ufeffsep=;\r\nRuns of May;;\r\n\r\nValue ;X1;X0;note\r\n"
        "1.234,5;\u22122;1,5;a\r\n;;;\r\n2.000;3;0,25\r\n",
        'x0\tx1\tvalue\t\n1.5\t-2\t"1,234.5"\t\n0.25\t3\t"2,000"\nMeasured twice\n',
        'x0,x1,value\n"1,5",-2,"1 234,5"\n"0,25",3,2E+03\n',
    ],
)
def test_a_table_as_spreadsheets_save_it(text, tmp_path):
    (tmp_path / "table.csv").write_bytes(text.encode())
    optimizer = ef.Optimizer([(-5, 5)] * 2, warm_start=tmp_path / "table.csv", **UMDA)
    known = optimizer.coordinator.warm_start.known
    assert known.x.tolist() == [[1.5, -2], [0.25, 3]] and known.cost.tolist() == [1234.5, 2000]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('x0,x1,value\n1,2,"1,234"\n', "decimals or thousands"),
        ("x0,x1,cost\n1,2,3\n", "no column 'value'"),
        ("x0,value\n1,3\n", "no column 'x1'"),
        ("x0,x1,x2,value\n1,2,3,4\n", "beyond the end"),
        ("x0,x1,value\n1,2,3,5\n", "4 cells under 3 names"),
        ("x0,x1,value\n1,2,lots\n", "'lots' for 'value'"),
        ("", "no header"),
    ],
)
def test_an_unclear_table_is_refused(text, words, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(ef.InputError, match=words):
        ef.Optimizer([(-5, 5)] * 2, warm_start=tmp_path / "table.csv", **UMDA)


def test_the_command_line_and_a_config_file_start_warm(cli, tmp_path):
    run = ("--plugin", "sphere", "n=3", "--algorithm", "umda", "--population", 20, "--seed", 1)
    cli(*run, "--generations", 3, "--output", "first")
    assert cli(*run, "--generations", 2, "--warm-start", "first", "--output", "second").status == 0
    assert cli("--config", "second/settings.toml", "--output", "third").status == 0
    first, second, third = (ef.load_run(name).result for name in ("first", "second", "third"))
    assert second.evaluations.values[0] == first.fun and same_course(second, third)
    write_table(second.evaluations, text := io.StringIO())
    rows = csv.DictReader(io.StringIO(text.getvalue()))
    assert [float(row["value"]) for row in rows] == second.evaluations.values.tolist()


@pytest.mark.parametrize(
    ("labels", "form"),
    [(["64,32", "8", " a"], {}), (["1.0", "2.5"], {"sep": ";", "decimal": ","})],
)
def test_labels_that_look_like_numbers_do_not_decide_the_decimal_mark(labels, form, tmp_path):
    space = {"label": ef.Choice(labels), "share": ef.Real(0, 1)}
    keywords = UMDA | {"max_evaluations": 20}
    first = ef.minimize(lambda x: x["share"], space, **keywords)
    first.evaluations.to_pandas().to_csv(tmp_path / "table.csv", **form)
    keywords |= {"warm_start": tmp_path / "table.csv", "max_evaluations": 1}
    second = ef.minimize(lambda x: x["share"], space, **keywords)
    assert second.x == first.x and not second.remarks
