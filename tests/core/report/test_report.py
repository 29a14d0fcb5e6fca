import base64
import math
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import edaforge as ef
from edaforge.cli import main
from tests.results import Graph, made_up

pytest.importorskip("matplotlib")
pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text, self.pictures = set(), [], []
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        links = [value for name, value in attributes if name in ("src", "href")]
        for link in links:
            data = base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"), validate=True)
            self.pictures.append([text.strip() for text in ElementTree.fromstring(data).itertext()])

    def handle_data(self, data):
        self.text.append(data)


def report(run, folder):
    ef.write_report(run, folder / "page.html")
    return Page(folder / "page.html")


def test_the_command_reports_a_stored_run(tmp_path, capsys):
    problem = ef.plugin("ising", n=16)
    settings = {"population": 200, "generations": 3, "rng": 1, "output": tmp_path}
    result = ef.optimize(problem, algorithm="ebna-lbp", **settings)
    assert main(["report", str(tmp_path)]) == 0
    assert capsys.readouterr().out.strip() == str(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert {"ebna-lbp on ising", f"{result.fun:g}", "The LBP individual"} <= set(page.text)
    true = {frozenset(pair) for pair in problem.interactions().tolist()}
    found = sum(frozenset(arc) in true for arc in result.model.edges().tolist())
    assert sum(f"{found} found" in picture for picture in page.pictures) == 2
    assert len(page.pictures) == 17


def test_users_text_stays_text(tmp_path):
    names = ["<script>x</script>", r"$\frac{1$ & $", "温度", "bell\a"]
    space = {name: ef.Choice(["<b>bold</b>", "<b>bold</b> "]) for name in names}
    space["rate"] = ef.Real(1e-6, 1e-3, log=True)
    settings = {"algorithm": "emna", "population": 20, "generations": 1, "rng": 1}
    result = ef.minimize(lambda x: x["rate"], space, output=tmp_path / "run", **settings)
    page = report(tmp_path / "run", tmp_path)
    assert not page.tags & {"script", "b"}
    assert {*names[:3], r"bell\x07", str(result.x["rate"]), result.x["温度"]} <= set(page.text)
    assert sum({*names[:3], r"bell\x07"} <= set(picture) for picture in page.pictures) == 3


def test_one_generation_of_nan_has_no_model_and_says_what_happened(tmp_path):
    settings = {"algorithm": "umda", "population": 4, "generations": 0}
    result = ef.minimize(lambda x: math.nan, ef.Binary(3), **settings)
    page = report(result, tmp_path)
    assert result.message in page.text
    assert not {"Learned graph", "Belief propagation", "infeasible, by"} & set(page.text)
    assert "No finite values to show." in page.pictures[0]


def test_an_infeasible_result_says_so(tmp_path):
    settings = {"algorithm": "umda", "population": 4, "generations": 0}
    never = {"type": "ineq", "fun": lambda x: -7.0}
    page = report(ef.minimize(sum, ef.Binary(3), constraints=never, **settings), tmp_path)
    assert page.text[page.text.index("infeasible, by") + 1] == "7"
    assert "best so far, infeasible" in page.pictures[0]


def test_a_whole_value_keeps_every_digit(tmp_path):
    result = made_up([2.0**53 - 1], history=ef.History())
    assert "9007199254740991" in report(result, tmp_path).text


def test_a_run_that_has_not_started(tmp_path):
    ef.Optimizer(ef.Binary(3), algorithm="umda").save(tmp_path / "start.npz")
    assert main(["report", str(tmp_path / "start.npz")]) == 0
    assert "Nothing has been evaluated yet." in Page(tmp_path / "start.html").text


def test_a_huge_run_gives_a_small_page(tmp_path):
    rng, n = np.random.default_rng(1), 20_000
    noise = rng.random(100_000)
    columns = {"mean": noise, "variance": noise, "lbp": noise, "lbp_improved": noise < 0.5}
    model = Graph(n, rng.integers(n, size=(3 * n, 2)))
    result = made_up(np.sort(noise)[::-1], columns, model=model, x=rng.random(n))
    assert "The first 5,000 of 20,000 values." in " ".join(report(result, tmp_path).text)
    assert (tmp_path / "page.html").stat().st_size < 1_000_000


def test_nothing_that_the_run_names_is_executed(tmp_path):
    source, trace = tmp_path / "mine.py", tmp_path / "imported"
    source.write_text("def f(x):\n    return sum(x)\n")
    problem = ef.plugin("function", file=source, name="f", space="Binary(3)")
    ef.optimize(problem, algorithm="umda", population=4, generations=0, output=tmp_path / "run")
    source.write_text(f"open({str(trace)!r}, 'w').close()\n")
    assert "umda on function" in report(tmp_path / "run", tmp_path).text
    assert not trace.exists()


def test_mistakes_get_one_line(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "no stored run" in capsys.readouterr().err
    with pytest.raises(ef.InputError, match=r"must end in \.html"):
        ef.write_report(made_up([1]), tmp_path / "checkpoint.npz")
