"""A run pairs a learner with its sampler, or refuses the two before any evaluation."""

import pytest

import edaforge as ef
from tests.broken_plugins import DrawBits, HiddenState, LearnBits, broken, learner_of


@pytest.mark.parametrize(
    ("plugins", "words"),
    [
        ([broken(LearnBits, model_family=ef.Learner.model_family, companions=())], "'pls' cannot"),
        ([broken(LearnBits, model_family=lambda *_: "factor-graph"), "model-search"], "kit-bits"),
        ([learner_of(family="bayesian-network"), "pls"], "no attribute"),
        (["bic", broken(DrawBits, models=ef.Sampler.models)], "no attribute 'shares'"),
        ([broken(LearnBits, fit=lambda *_: None)], "not a Model"),
    ],
)
def test_a_misfit_is_an_error_before_any_evaluation(plugins, words):
    calls = []
    with pytest.raises(ef.PluginError, match=words):
        ef.minimize(lambda x: calls.append(x) or 0, ef.Binary(6), plugins=plugins, population=9)
    assert not calls


@pytest.mark.parametrize("models", [DrawBits.models, ef.Sampler.models])
def test_a_pair_that_fits_runs_with_no_family_declared(models):
    pair = broken(LearnBits, model_family=ef.Learner.model_family), broken(DrawBits, models=models)
    assert (
        ef.minimize(sum, ef.Binary(6), plugins=pair, population=40, generations=5, rng=1).fun == 0
    )


def test_a_companion_object_keeps_no_state_between_runs():
    selection = HiddenState()
    ef.minimize(
        sum,
        ef.Binary(6),
        plugins=broken(LearnBits, companions=(DrawBits(), selection)),
        generations=2,
    )
    assert selection.calls == 0


def test_a_learner_brings_its_sampler_into_a_published_algorithm():
    result = ef.minimize(sum, ef.Binary(6), algorithm="umda", plugins=LearnBits(), generations=1)
    assert [part["name"] for part in result.plugins if part["kind"] == "sampler"] == ["DrawBits"]
    with pytest.raises(ef.PluginError, match="'lbp-map' cannot sample"):
        ef.minimize(sum, ef.Binary(6), algorithm="ebna-lbp", plugins=LearnBits())
