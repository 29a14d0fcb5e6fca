"""Marginals by sampling, where elimination is too wide or is capped low."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import edaforge as ef
from edaforge.inference import ImpossibleError, estimation, read_evidence, read_uai
from edaforge.inference.elimination import any_order
from edaforge.inference.minibuckets import guide_for
from edaforge.inference.particles import grow_particles
from tests.benchmarks.propagation import reference_marginals
from tests.factor_graphs import flat, joint, marginals, random_loopy, random_tables, torus_pairs


@pytest.fixture
def little_work(monkeypatch):
    monkeypatch.setattr(estimation, "_LEAST_EFFORT", 0.0)


def guide_of(graph, entries):
    return guide_for(graph, any_order(graph, 1e6), entries, 1e6)


@given(seed=st.integers(0, 10_000), zeros=st.sampled_from([0, 0.1]), entries=st.integers(1, 600))
@settings(max_examples=25)
def test_the_bound_holds_and_enough_particles_are_exact(seed, zeros, entries):
    graph = random_loopy(seed, zeros=zeros, scale=3.0)
    truth = logsumexp(joint(graph))
    if truth == -np.inf:
        return
    guide = guide_of(graph, entries)
    assert guide.log_bound >= truth - 1e-9
    assert guide_of(graph, 1e6).log_bound == pytest.approx(truth)
    found = grow_particles(guide, 3**7, np.random.default_rng(0))
    assert found.log_partition == pytest.approx(truth)
    assert found.marginals(guide) == pytest.approx(marginals(joint(graph)))


def test_few_particles_are_unbiased():
    graph, rng = random_loopy(3, size=9, states=[2, 3], zeros=0.05), np.random.default_rng(0)
    guide, truth = guide_of(graph, 1), logsumexp(joint(graph))
    runs = [grow_particles(guide, 6, rng) for _ in range(600)]
    ratios = np.array([np.exp(run.log_partition - truth) if run else 0.0 for run in runs])
    assert 0.1 < ratios.std() < 2
    assert ratios.mean() == pytest.approx(1, abs=4 * ratios.std() / len(ratios) ** 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_capped_answer_is_within_its_errors_of_brute_force(seed, little_work):
    graph, evidence = random_loopy(seed, size=11, zeros=0.02, scale=2.0), {0: 0}
    truth = joint(graph, evidence)
    answer = ef.propagate(graph, evidence=evidence, exact=True, max_entries=20, effort=0.02)
    assert (answer.reason, answer.exact, answer.converged) == ("sampled", False, False)
    assert np.abs(flat(answer) - marginals(truth)).max() <= 2 * answer.error < 0.1
    assert answer.log_partition == pytest.approx(logsumexp(truth), abs=1e-3)
    assert answer.log_value > -np.inf


def test_samples_correct_messages_that_converge_on_one_of_two_modes(little_work):
    pairs, field = torus_pairs(6), [[0.0, 0.01]]
    blocks = [(pairs, [[1.0, -1.0], [-1.0, 1.0]]), (np.arange(36)[:, None], field * 36)]
    graph = ef.FactorGraph.from_blocks([2] * 36, blocks, log=True)
    truth, plain = ef.propagate(graph, exact=True), ef.propagate(graph)
    assert (truth.error, plain.error, plain.converged) == (0.0, None, True)
    assert np.abs(plain.beliefs - truth.beliefs).max() > 0.35
    keywords = {"exact": True, "max_entries": 500, "effort": 0.03}
    sampled = ef.propagate(graph, **keywords)
    assert np.abs(sampled.beliefs - truth.beliefs).max() < 0.03
    on_threads = ef.propagate(graph, plugins=[ef.plugin("threads", workers=2, grain=0)], **keywords)
    assert np.array_equal(on_threads.beliefs, sampled.beliefs)
    assert np.array_equal(ef.propagate(graph, sample=False, **keywords).beliefs, plain.beliefs)


def test_a_graph_too_large_for_a_guide_keeps_the_accuracy_of_good_messages(monkeypatch):
    monkeypatch.setattr(estimation, "_GUIDED_SIZE", 0)
    monkeypatch.setattr(estimation, "_GIBBS_WORK", 2e6)
    graph = random_tables(np.random.default_rng(0), [2] * 36, torus_pairs(6), scale=0.4)
    truth = ef.propagate(graph, exact=True).beliefs
    sampled = ef.propagate(graph, exact=True, max_entries=0)
    assert (sampled.reason, sampled.log_partition_error) == ("sampled", None)
    assert np.abs(sampled.beliefs - truth).max() < sampled.error / 2 < 0.02


def test_an_impossible_model_is_still_refused():
    unequal = 1 - np.eye(3)
    pairs = [(a, b) for a in range(4) for b in range(a)]
    with pytest.raises(ImpossibleError):
        ef.propagate(
            ef.FactorGraph.from_blocks([3] * 4, [(pairs, unequal)]), exact=True, max_entries=0
        )


@pytest.mark.parametrize("name", ["Segmentation_11", "Pedigree_11"])
def test_public_models_with_elimination_capped_low(name, instances):
    path = instances / "uai" / f"{name}.uai"
    graph = read_uai(path)
    evidence = read_evidence(f"{path}.evid", graph)
    answer = ef.propagate(graph, evidence=evidence, exact=True, max_entries=3e4, effort=0.25)
    errors = np.abs(flat(answer) - reference_marginals(path, graph))
    assert answer.reason == "sampled"
    assert errors.max() < 2 * answer.error < 0.3
    assert errors.mean() < 0.015
