"""Checks on learners, samplers and scores, outside a run."""

import copy
import itertools
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.testing.cases import require, spaces_for


def _data_sets(space: Any) -> Iterator[tuple[str, np.ndarray]]:
    rows = space.sample(200, np.random.default_rng(5))
    yield "random rows", rows
    yield "identical rows", np.repeat(rows[:1], 50, axis=0)
    yield "two distinct rows", np.tile(rows[:2], (30, 1))
    yield "fewer rows than variables", rows[:3]
    yield "one row", rows[:1]


def _context(space: Any, data: np.ndarray) -> ef.Context:
    """As in a run whose first generation was `data`."""
    rows = ef.Population(data.copy(), data[:, 0] + 0.5 * data[:, -1], np.zeros(len(data)))
    context = ef.Context(space, generation=1, population_size=len(rows), nfev=len(rows))
    context.population = context.selected = context.offspring = rows
    context.best, context.journal = rows.best(1), ef.Journal(space)
    context.archive.add(rows)
    return context


def _learned(learner: Any, data: np.ndarray, space: Any) -> Any:
    return copy.deepcopy(learner).learn(data, space, _context(space, data))


def check_learns_from_any_rows(learner: ef.Learner) -> None:
    """A converged population gives a valid model, and the data is left as it was."""
    import networkx as nx

    for space in spaces_for(learner):
        for label, data in _data_sets(space):
            given = data.copy()
            model = _learned(learner, given, space)
            require(np.array_equal(given, data), learner, "changed its data")
            require(isinstance(model, ef.Model), learner, "returned no Model")
            require(model.family == learner.model_family(space), learner, "misstates model_family")
            scores = np.asarray(model.log_probability(data))
            require(scores.shape == (len(data),), learner, "gives no log-probability per row")
            require(np.isfinite(scores).all(), learner, f"makes its own data impossible: {label}")
            graph = model.to_networkx()
            require(len(graph) == space.n, learner, "has edges to variables that do not exist")
            acyclic = not model.directed or nx.is_directed_acyclic_graph(graph)
            require(acyclic, learner, f"learned a cycle from {label}")


def check_model_is_a_distribution(learner: ef.Learner) -> None:
    """A Bayesian network's probabilities sum to 1, and no solution is impossible."""
    space = ef.Categorical([2, 3, 2])
    if not learner.works_on("discrete") or learner.model_family(space) != "bayesian-network":
        return
    every = np.array(list(itertools.product(*map(range, space.states))))
    model = _learned(learner, np.tile(every[[0, 0, 7]], (20, 1)).astype(space.dtype), space)
    probability = np.exp(model.log_probability(every))
    require(np.isclose(probability.sum(), 1), learner, "has probabilities that do not sum to 1")
    require(probability.all(), learner, "makes a solution impossible")


def check_model_pickles(learner: ef.Learner) -> None:
    """Results cross process boundaries with their models."""
    for space in spaces_for(learner):
        _, data = next(_data_sets(space))
        model = _learned(learner, data, space)
        twin = pickle.loads(pickle.dumps(model))
        same = np.array_equal(model.log_probability(data), twin.log_probability(data))
        require(same, learner, "has a model that changes when it is pickled")


def check_samples_stay_in_the_space(sampler: ef.Sampler) -> None:
    """It gives rows inside the space, and the same ones for one seed."""
    partners = [ef.plugin(name) for name in (*sampler.companions, "bic")]
    learner = next(part for part in partners if part.kind == "learner")
    for space in spaces_for(sampler):
        for label, data in _data_sets(space):
            model = _learned(learner, data, space)
            first, second = (
                copy.deepcopy(sampler).sample(model, 20, 7, _context(space, data)) for _ in range(2)
            )
            try:
                space.check(first, f"its samples after {label}")
            except ef.InputError as error:
                require(False, sampler, f"left the space: {error}".rstrip("."))
            require(np.array_equal(first, second), sampler, "gave two samples for one seed")


def check_prefers_the_true_parent(score: ef.Score) -> None:
    """A variable's copy is a better parent than noise, and converged data has a finite score."""
    rng = np.random.default_rng(2)
    for space in (ef.Binary(3), ef.Real(0, 1, size=3)):
        if score.works_on(space.domain):
            data = space.sample(300, rng)
            data[:250, 0] = data[:250, 1]
            informed, misled = (score.local(data, space, 0, (parent,)) for parent in (1, 2))
            require(informed > misled, score, "must be higher for a better parent")
            converged = score.local(np.repeat(data[:1], 20, axis=0), space, 0, (1, 2))
            require(np.isfinite(converged), score, "is not finite on identical rows")


LEARNER_CHECKS = (check_learns_from_any_rows, check_model_is_a_distribution, check_model_pickles)
SAMPLER_CHECKS = (check_samples_stay_in_the_space,)
SCORE_CHECKS = (check_prefers_the_true_parent,)
