import math

import numpy as np
import pytest
from scipy import stats

import edaforge as ef

pd = pytest.importorskip("pandas")
UNIVARIATE, PLS = ef.plugin("univariate", smoothing=0), ef.plugin("pls")


def weather(count=3000):
    rng = np.random.default_rng(0)
    sky = rng.choice(["sun", "rain", "fog"], count)
    wet = rng.random(count) < np.where(sky == "rain", 0.9, 0.1)
    size = pd.Categorical(rng.choice(["small", "large"], count), ["small", "medium", "large"])
    heat = np.where(sky == "sun", 25, 10) + rng.normal(size=count)
    dice, people = rng.choice([2, 4, 6], count), rng.poisson(500, count)
    return pd.DataFrame(
        {"sky": sky, "wet": wet, "size": size, "heat": heat, "dice": dice, "people": people}
    )


def test_data_goes_through_the_space():
    model = UNIVARIATE.learn([[1], [1], [1], [5]], ef.Integer(1, 5))
    assert model.table(0).tolist() == [0.75, 0, 0, 0, 0.25]
    assert model.log_probability([5]) == pytest.approx(math.log(0.25))
    assert set(PLS.sample(model, 99, rng=0).ravel()) == {1, 5}
    with pytest.raises(ef.InputError, match="Row 1 of the data has 0"):
        UNIVARIATE.learn([[1], [0]], ef.Integer(1, 5))


def test_a_log_scale_gives_a_log_normal_density():
    values = np.random.default_rng(0).lognormal(-3, 1, (500, 1))
    model = UNIVARIATE.learn(values, ef.Real(1e-6, 1e3, size=1, log=True))
    logs = np.log(values)
    expected = stats.lognorm.logpdf(values[:, 0], logs.std(), scale=np.exp(logs.mean()))
    np.testing.assert_allclose(model.log_probability(values), expected)


def test_text_values_may_come_as_rows_dicts_or_columns():
    space = {"c": ef.Choice(["u", "v"]), "k": ef.Integer(3, 4)}
    rows = [["v", 3], ["v", 4], ["u", 4], ["v", 4]]
    frame = pd.DataFrame(rows, columns=list(space))[["k", "c"]]
    for data in (rows, np.array(rows), frame, frame.to_dict("records"), frame.to_dict("list")):
        model = UNIVARIATE.learn(data, space)
        assert model.probabilities.tolist() == [0.25, 0.75, 0.25, 0.75]
        for one in ({"c": "u", "k": 4}, frame.iloc[2]):
            assert model.log_probability(one) == pytest.approx(math.log(3 / 16))


@pytest.mark.parametrize("names", [["a", "b"], ["x0", "x1"], [0, 1]])
def test_a_frame_is_matched_by_name_on_an_array_space_too(names):
    frame = pd.DataFrame([[1, 0]] * 9 + [[0, 1]], columns=names)
    model = UNIVARIATE.learn(frame, ef.Binary(2))
    assert model.log_probability(frame[names[::-1]])[0] == pytest.approx(math.log(0.81))


def test_starts_and_told_solutions_are_matched_by_name():
    space = {"a": ef.Real(0, 1), "b": ef.Real(0, 1), "w": ef.Binary(2)}
    start = pd.DataFrame({"w[1]": [1], "b": [0.9], "a": [0.1], "w[0]": [0], "value": [3.0]})
    optimizer = ef.Optimizer(space, plugins="bic", population=4, x0=start, rng=0)
    xs = optimizer.ask()
    assert (xs[0]["a"], xs[0]["b"], xs[0]["w"].tolist()) == (0.1, 0.9, [0, 1])
    optimizer.tell(pd.DataFrame(xs)[["w", "b", "a"]], [3, 2, 1, 4])
    assert optimizer.result.x["a"] == xs[2]["a"]
    series = pd.Series({"x1": 0.9, "x0": 0.1})
    assert ef.Optimizer([(0, 1)] * 2, x0=series).x0.tolist() == [[0.1, 0.9]]


def test_a_frame_needs_no_space():
    frame = weather()
    model = ef.plugin("bic").learn(frame)
    assert model.names == list(frame) == list(model.to_networkx())
    assert {frozenset(edge) for edge in model.to_networkx().edges} == {
        frozenset({"sky", "wet"}),
        frozenset({"sky", "heat"}),
    }
    assert model.states == {
        "sky": ["fog", "rain", "sun"],
        "wet": [False, True],
        "size": ["small", "medium", "large"],
        "dice": [2, 4, 6],
    }
    drawn = PLS.sample(model, 5000, rng=1)
    assert [drawn[name].dtype.kind for name in ("wet", "heat", "dice", "people")] == list("bfii")
    assert drawn.heat[drawn.sky == "sun"].mean() == pytest.approx(25, abs=0.15)
    assert drawn.wet[drawn.sky == "rain"].mean() == pytest.approx(0.9, abs=0.04)
    swapped = frame[list(frame)[::-1]]
    np.testing.assert_array_equal(model.log_probability(swapped), model.log_probability(frame))


def test_whole_numbers_are_what_the_learner_can_take():
    frame = weather(300)
    assert ef.plugin("k2").learn(frame[["sky", "people"]]).family == "bayesian-network"
    assert ef.plugin("ee").learn(frame[["heat", "dice"]]).family == "gaussian-network"
    with pytest.raises(ef.PluginError, match="'k2' does not work on mixed.*These do: bic, "):
        ef.plugin("k2").learn(frame)


@pytest.mark.parametrize(
    "column",
    [
        [1.0, np.nan, 2.0],
        ["a", None, "b"],
        pd.array([1, None, 2], "Int64"),
        pd.array([True, None, False], "boolean"),
        pd.array(["a", None, "b"], "string"),
        pd.Categorical(["a", None, "b"]),
    ],
)
def test_a_missing_value_is_refused_with_its_place(column):
    with pytest.raises(ef.InputError, match="'c' has 1 missing value, the first in row 1"):
        UNIVARIATE.learn(pd.DataFrame({"fine": [1, 2, 3], "c": column}))


def test_a_masked_value_in_data_is_refused():
    data = np.ma.masked_less([[1.0, 2.0], [-1.0, 3.0]], 0)
    for space in (ef.Real(-5, 5, size=2), {"a": ef.Real(-5, 5), "b": ef.Real(-5, 5)}):
        with pytest.raises(ef.InputError, match="Row 1 of the data has (nan|a missing value)"):
            UNIVARIATE.learn(data, space)
