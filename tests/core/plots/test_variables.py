import math
import re

import numpy as np
import pytest

import edaforge as ef
from edaforge import plots
from edaforge.plots import canvas
from edaforge.plots.sensitivity.shares import variance_shares

# Ishigami's function has these shares, in closed form.
ISHIGAMI_TOTAL, ISHIGAMI_PAIR = [0.5576, 0.4424, 0.2437], 0.2437
ISHIGAMI_BOX = ef.Real(-math.pi, math.pi, 3)


def ishigami(xs):
    return np.sin(xs[:, 0]) * (1 + 0.1 * xs[:, 2] ** 4) + 7 * np.sin(xs[:, 1]) ** 2


def at_random(objective, space, count=300, **keywords):
    plain = {"algorithm": "umda", "population": count, "generations": 0, "rng": 0}
    return ef.minimize(objective, space, **plain | keywords)


def axes():
    pytest.importorskip("matplotlib")
    return canvas.new_figure(5, 3).subplots()


def test_the_shares_of_a_known_function():
    shares = variance_shares(ishigami, ISHIGAMI_BOX)
    assert shares.total == pytest.approx(ISHIGAMI_TOTAL, abs=0.04)
    assert shares.with_others == pytest.approx([ISHIGAMI_PAIR, 0, ISHIGAMI_PAIR], abs=0.04)
    assert shares.pairs == pytest.approx({(0, 2): ISHIGAMI_PAIR}, abs=0.04)


def test_a_long_converged_run_still_tells_of_the_whole_space():
    given = {"population": 1000, "generations": 99, "vectorized": True}
    result = at_random(ishigami, ISHIGAMI_BOX, **given)
    found = plots.effects(result)
    assert result.nfev > 99_000 and found.trust > 0.95
    assert list(found.importance.values()) == pytest.approx(ISHIGAMI_TOTAL, abs=0.05)
    assert [pair for pair, share in found.interactions.items() if share > 0.02] == [("x0", "x2")]
    x, mean = found.curve("x1")
    assert mean == pytest.approx(7 * np.sin(x) ** 2, abs=0.5)


def test_bits_with_one_pair():
    # The variances of the terms are 9/4, 1/4, and 1 for the exclusive or.
    found = plots.effects(at_random(lambda x: 3 * x[7] + x[2] + 2 * (x[4] ^ x[30]), ef.Binary(40)))
    expected = {"x7": 9 / 14, "x4": 4 / 14, "x30": 4 / 14, "x2": 1 / 14}
    mattering = {name: share for name, share in found.importance.items() if share > 1e-3}
    assert mattering == pytest.approx(expected, abs=0.06) and found.trust > 0.99
    assert found.interactions == pytest.approx({("x4", "x30"): 4 / 14}, abs=0.06)


SPACE = {
    "idle": ef.Integer(1, 50),
    "<b>$kind$": ef.Choice(["flat", "steep", None]),
    "rate": ef.Real(1e-4, 1, log=True, when={"<b>$kind$": "steep"}),
}


def conditional(x):
    return math.log10(x["rate"]) + 2 if "rate" in x else 0.0


@pytest.mark.parametrize("algorithm", ["umda", "emna"])  # the second runs on reals alone
def test_a_stored_conditional_run_speaks_in_the_users_names_and_values(tmp_path, algorithm):
    at_random(conditional, SPACE, 90, output=tmp_path / "run", algorithm=algorithm)
    found = plots.effects(ef.load_run(tmp_path / "run"))
    assert found.importance == pytest.approx({"rate": 1, "<b>$kind$": 2 / 3, "idle": 0}, abs=0.1)
    assert next(iter(found.interactions)) == ("<b>$kind$", "rate")
    rates, means = found.curve("rate")
    assert means == pytest.approx(np.log10(rates) + 2, abs=0.05)
    ax = plots.value_against(found, "rate", ax=axes())
    dots = ax.collections[0].get_offsets()
    assert ax.get_xscale() == "log" and np.allclose(dots[:, 1], np.log10(dots[:, 0]) + 2)
    ticks = plots.value_against(found, 1, ax=axes()).get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["flat", "steep", "None"]


def test_the_report_has_them_with_names_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    ef.write_report(at_random(conditional, SPACE, 60), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Which interact" in page and re.search(r"trust of (0\.9|1\.0)", page)
    assert "The value against &lt;b&gt;$kind$" in page and "<b>" not in page


def test_noise_gets_no_trust_and_no_curve():
    rng = np.random.default_rng(0)
    found = plots.effects(at_random(lambda x: rng.normal(), [(0, 1)] * 3, 150))
    labels = plots.value_against(found, "x0", ax=axes()).get_legend_handles_labels()[1]
    assert found.trust < 0.2 and labels == ["evaluations", "best"]


def test_wild_values_are_judged_by_their_ranks():
    found = plots.effects(at_random(lambda x: math.exp(400 * x[1]), [(0, 1)] * 3, 80))
    assert found.is_of_ranks and found.importance["x1"] > 0.9


def test_orders_count_each_place_as_a_variable():
    order = ef.plugin("permutation", n=5)
    given = {"max_evaluations": 100, "rng": 0}
    alone = plots.effects(ef.minimize(lambda x: x[3], order, **given))
    beside = ef.minimize(lambda x: x["o"][3] + x["u"], {"o": order, "u": ef.Real(0, 1)}, **given)
    assert [next(iter(each.importance)) for each in (alone, plots.effects(beside))] == [
        "x3",
        "o[3]",
    ]


@pytest.mark.parametrize("value", [math.nan, 1.0])
def test_with_nothing_to_learn_the_plots_say_so(value):
    result = at_random(lambda x: value, ef.Binary(3), 20)
    assert "No model" in plots.importance(result, ax=axes()).texts[0].get_text()
    assert plots.value_against(result, 0, ax=axes()).axison == (value == 1)
    with pytest.raises(ef.InputError, match="no variable 'x9'"):
        plots.value_against(result, "x9", ax=axes())
