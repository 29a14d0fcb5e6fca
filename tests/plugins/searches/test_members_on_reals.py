"""What holds for each search of `auto` on reals and mixed spaces."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import rosen

import edaforge as ef
from edaforge_plugins.searches.gaussian.choices import Choices, draw_states

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MEMBERS = [
    "adaptive-gaussian",
    "guided-gaussian",
    "growing",
    "survey",
    "quasi-newton",
    "axis-search",
]
BOX = [(-5, 5)] * 5
BRANCHES = {
    "kind": ef.Choice(["a", "b", "c"]),
    "x": ef.Real(-5, 5, size=2),
    "y": ef.Real(-5, 5, when={"kind": "a"}),
    "z": ef.Real(-5, 5, when={"kind": "b"}),
    "width": ef.Integer(1, 1000, log=True),
}


def bowl(x):
    return np.square((x - 1) * np.arange(1, 6)).sum()


def branches(s):
    own = abs(s["y"]) + 1 if "y" in s else abs(s["z"] - 2) if "z" in s else 2
    return np.abs(s["x"] - 1).sum() + own + abs(np.log(s["width"] / 40))


@pytest.mark.parametrize("in_flight", [1, 100])
@pytest.mark.parametrize("name", MEMBERS)
def test_it_works_alone(name, in_flight):
    keywords = {"in_flight": in_flight, "target": 1e-6, "max_evaluations": 4000}
    assert ef.minimize(bowl, BOX, plugins=name, rng=1, **keywords).success


@pytest.mark.parametrize("name", MEMBERS)
def test_it_gives_any_number_of_rows_on_a_mixed_space(name):
    optimizer = ef.Optimizer(BRANCHES, plugins=name, rng=1, max_evaluations=600)
    while not optimizer.done:
        xs = optimizer.ask(60)[::-1]
        optimizer.tell(xs, [branches(x) for x in xs])
    assert optimizer.result.fun < optimizer.result.history["best"][0]


@pytest.mark.parametrize("name", ["guided-gaussian", "quasi-newton", "axis-search"])
def test_it_goes_on_from_a_warm_start(name):
    def cone(x):
        return bowl(x) ** 0.5

    earlier = ef.minimize(cone, BOX, plugins="adaptive-gaussian", rng=0, target=1e-3)
    result = ef.minimize(
        cone, BOX, plugins=name, rng=1, max_evaluations=250, warm_start=earlier.evaluations
    )
    assert result.fun < earlier.fun / (1 if name == "axis-search" else 3)


def test_the_survey_needs_few_rows_after_a_warm_start():
    earlier = ef.minimize(rosen, BOX, plugins="univariate", population=150, generations=0, rng=0)
    keywords = {"warm_start": earlier.evaluations, "target": 1e-8}
    assert ef.minimize(rosen, BOX, plugins="survey", rng=1, **keywords).nfev < 12


def test_the_survey_sits_out_where_the_cost_is_no_polynomial():
    result = ef.minimize(lambda x: bowl(x) ** 0.5, BOX, rng=1, max_evaluations=1200)
    assert (result.evaluations.to_pandas()["source"] == "survey").sum() == 6


def test_a_member_takes_options_beside_auto():
    plugins = [
        ef.plugin("survey", rows=0),
        ef.plugin("quasi-newton", lead=0, fresh_share=0),
        "adaptive-gaussian",
    ]
    result = ef.minimize(
        bowl, BOX, algorithm="auto", plugins=plugins, rng=1, target=1e-3, max_evaluations=2000
    )
    assert set(result.evaluations.to_pandas()["source"]) == {"adaptive-gaussian"}


def test_a_hundred_rows_in_flight_are_well_used():
    def count(in_flight):
        keywords = {"plugins": "adaptive-gaussian", "in_flight": in_flight, "target": 1e-3}
        return ef.minimize(lambda x: np.abs(x - 1).sum(), [(-5, 5)] * 20, rng=1, **keywords).nfev

    assert count(100) < 3 * count(1)


def test_a_large_generation_converges():
    keywords = {"population": 400, "generations": 40, "vectorized": True}
    result = ef.minimize(
        lambda xs: np.abs(xs - 1).sum(axis=1),
        [(-5, 5)] * 20,
        plugins="adaptive-gaussian",
        rng=1,
        **keywords,
    )
    assert result.fun < 1


def test_choices_and_conditions_are_solved_and_shown_by_name():
    result = ef.minimize(branches, BRANCHES, rng=1, target=1e-5, max_evaluations=8000)
    assert result.success
    model = result.model
    assert list(model.to_networkx()) == ["kind", "x[0]", "x[1]", "y", "z", "width"]
    assert (model.mean["kind"], model.mean["width"]) == ("b", 40)
    assert model.log_probability(model.mean) > model.log_probability(
        {"kind": "c", "x": model.mean["x"], "width": 40}
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_chances_stay_a_distribution_with_a_margin(seed):
    rng = np.random.default_rng(seed)
    states = rng.integers(1, 6, 4)
    choices = Choices(states)
    for _ in range(30):
        drawn = draw_states(choices.chances, 10, rng)
        assert (drawn < states).all()
        choices.update(drawn[drawn.sum(axis=1).argsort()][:4], np.full((4, 4), 0.25))
    assert choices.chances.sum(axis=1) == pytest.approx(1)
    assert not choices.chances.argmax(axis=1).any()
    assert (choices.chances[np.arange(states.max()) < states[:, None]] > 0.01).all()
