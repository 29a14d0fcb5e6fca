"""Checks on learners, their models and scores, outside a run."""

import pickle
import tempfile
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

import edaforge as ef
from edaforge.testing.cases import Cases, accepts, fail, faults_reported, require, title_of
from edaforge.testing.distributions import (
    data_sets,
    has_measure,
    learned,
    merit,
    selected_rows,
    weighted_rows,
)


def check_learns_from_any_rows(learner: ef.Learner, cases: Cases) -> None:
    """A converged population gives a valid model, and the data is left as it was."""
    for space in cases.row_spaces:
        for label, data in data_sets(space):
            given = data.copy()
            with faults_reported(f"{title_of(learner)} failed on {label} of {space}"):
                model = learned(learner, space, given)
                require(np.array_equal(given, data), learner, "changed its data")
                _check_declared(learner, model, space)
                scores = np.asarray(model.log_probability(data))
                _check_graph(learner, model, label)
            require(scores.shape == (len(data),), learner, "gives no log-probability per row")
            require(np.isfinite(scores).all(), learner, f"makes its own data impossible: {label}")


def _check_declared(learner: ef.Learner, model: Any, space: ef.Space) -> None:
    require(isinstance(model, ef.Model), learner, "returned no Model")
    require(getattr(model, "space", None) == space, learner, "must set its model's `space`")
    require(hasattr(model, "family"), learner, "must give its model's class a `family`")
    declared = learner.model_family(space)
    fault = f"misstates model_family: that says '{declared}', but the model's is '{model.family}'"
    require(model.family == declared, learner, fault)


def _check_graph(learner: ef.Learner, model: ef.Model, label: str) -> None:
    import networkx as nx

    edges = model.edges()
    is_table = isinstance(edges, np.ndarray) and edges.shape[1:] == (2,)
    require(is_table, learner, "has a model whose edges are not an array of shape (edges, 2)")
    exist = np.isin(edges, np.arange(model.space.n)).all()
    require(exist, learner, "has edges to variables that do not exist")
    acyclic = not model.directed or nx.is_directed_acyclic_graph(nx.DiGraph(edges.tolist()))
    require(acyclic, learner, f"learned a cycle from {label}")


def check_model_is_a_distribution(learner: ef.Learner, cases: Cases) -> None:
    """Its probabilities sum to 1, and it favours rows like its data."""
    for space in cases.row_spaces:
        selected = selected_rows(space)
        model = learned(learner, space, selected)
        if model.is_normalised and has_measure(space):
            _check_total(learner, model)
        other = learned(learner, space, selected_rows(space, -1))
        preference = np.subtract(*(each.log_probability(selected.x) for each in (model, other)))
        favours = np.nan_to_num(preference).clip(-50, 50)[merit(space, selected.x) > 0].mean() > 0
        require(favours, learner, "has a model that does not follow its data")
    small = ef.Categorical([2, 3, 2])
    if ef.Categorical([3, 2, 1, 4, 5, 3, 4, 4]) in cases.row_spaces and accepts(learner, small):
        converged = np.array([[0, 0, 0], [0, 0, 0], [1, 0, 1]] * 20, small.dtype)
        if (model := learned(learner, small, converged)).is_normalised:
            _check_total(learner, model)


def _check_total(learner: ef.Learner, model: ef.Model) -> None:
    if (weighted := weighted_rows(model)) is None:
        fail(learner, f"has no case to sum over: give {model.space} a cardinality, or fewer rows")
    total = weighted.weights.sum()
    tolerance = 1e-6 if weighted.is_exact else 0.01 + min(5 * weighted.error, 0.4)
    fault = f"has probabilities that do not sum to 1, but to {total:.4g}, on {model.space}"
    require(abs(total - 1) <= tolerance, learner, fault)
    is_open = model.family != ef.BayesianNetwork.family or weighted.weights.all()
    require(is_open, learner, "makes a solution impossible")


def check_model_is_storable(learner: ef.Learner, cases: Cases) -> None:
    """Results cross process boundaries with their models, and runs store them."""
    for space in cases.row_spaces:
        _, data = next(data_sets(space))
        model = learned(learner, space, data)
        scores = model.log_probability(data)  # which may fill caches
        with tempfile.TemporaryDirectory() as folder:
            ef.save_model(model, file := Path(folder) / "model.npz")
            stored = ef.load_model(file)
        for way, twin in (("stored", stored), ("pickled", pickle.loads(cloudpickle.dumps(model)))):
            same = np.array_equal(scores, twin.log_probability(data))
            same &= np.array_equal(model.edges(), twin.edges())
            require(same, learner, f"has a model that changes when it is {way}")


def check_prefers_the_true_parent(score: ef.Score, cases: Cases) -> None:
    """A variable's copy is a better parent than noise, and converged data has a finite score."""
    rng = np.random.default_rng(2)
    mixed = ef.Mixed.of(ef.Binary(3))
    triples = {"discrete": ef.Binary(3), "real": ef.Real(0, 1, size=3), "mixed": mixed}
    for space in {triples.get(space.domain, space): None for space in cases.row_spaces}:
        data = space.sample(300, rng)
        if space.domain in triples:
            data[:250, 0] = data[:250, 1]
            informed, misled = (score.local(data, space, 0, (parent,)) for parent in (1, 2))
            require(informed > misled, score, "must be higher for a better parent")
        converged = score.local(np.repeat(data[:1], 20, axis=0), space, 0, (1, 2))
        require(np.isfinite(converged), score, "is not finite on identical rows")


LEARNER_CHECKS = (
    check_learns_from_any_rows,
    check_model_is_a_distribution,
    check_model_is_storable,
)
SCORE_CHECKS = (check_prefers_the_true_parent,)
