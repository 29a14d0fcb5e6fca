"""Small runs that between them call every kernel, with every type of argument that it gets."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import edaforge as ef
from edaforge import inference
from edaforge.plugin.registry import Registered, registry
from edaforge.support.errors import InputError
from edaforge.support.options import describe_options
from edaforge.terms import Clauses, Terms
from edaforge.testing.partners import with_partners

Run = Callable[[], object]

_SHORT: dict[str, Any] = {"population": 60, "generations": 3, "max_evaluations": 300}
# Searches have phases, and the default algorithm starts some only when others have had their turn.
_LONG: dict[str, Any] = {"max_evaluations": 2500}
# A search may fit a model for each evaluation. Compiling does not count towards the time.
_ALONE: dict[str, Any] = {"max_evaluations": 1000, "max_time": 0.2}
# With a population, the default algorithm leaves out its slow Gaussian process.
_BRIEF: dict[str, Any] = {"population": 30, "max_evaluations": 300}


def rehearsals(names: Sequence[str]) -> dict[str, Callable[[], bool]]:
    """For each name, or else each plugin, a call that tells whether any of its runs took place."""
    wanted = [name for name in names if name != "infer"]
    everything = [item for item in registry().all() if item.kind != "observer"]
    items = [registry().find(name) for name in wanted] if names else everything
    runs = {item.entry.name: _runs_of(item) for item in items}
    if "infer" in names or not names:
        runs["infer"] = _inferences()
    return {name: functools.partial(_perform, each) for name, each in runs.items()}


def _perform(runs: Iterator[Run]) -> bool:
    performed = False
    for run in runs:
        try:
            run()
            performed = True
        except InputError:  # These parts do not go together.
            continue
    return performed


def _runs_of(item: Registered) -> Iterator[Run]:
    if item.kind == "backend":
        # A backend has no kernels of its own, and may start processes.
        yield functools.partial(_search, _Summed(2), algorithm="umda", **_SHORT)
        return
    if item.kind == "space":  # Every other plugin's runs include it.
        for space in _examples_of(item):
            yield functools.partial(_search, _pairs, space=space, direction="minimize", **_SHORT)
        return
    is_default = item.entry.name == "auto"
    for plugin in _variants(item):
        if item.kind == "problem":
            yield functools.partial(_search, plugin, **_SHORT)
            continue
        if item.kind == "learner":
            for space in ef.Binary(5), ef.Categorical(11, size=5), ef.Real(-1, 1, size=5):
                yield functools.partial(_learn_from_many_rows, plugin, space)
        limits = _LONG if is_default else _ALONE if item.kind == "search" else _SHORT
        settings = {"plugins": with_partners(plugin), **limits}
        if item.kind == "sampler":  # Many rows may be drawn in another way than few.
            many = {"plugins": settings["plugins"], "population": 1000, "generations": 1}
            yield functools.partial(_search, _pairs, space=ef.Real(-1, 1, size=6), **many)
        for states in 2, 3, 300:
            yield functools.partial(_search, _Summed(states), **settings)
        for space in _spaces():
            search = functools.partial(_search, space=space, direction="minimize", **settings)
            yield functools.partial(search, _pairs)
            if item.kind in ("algorithm", "search") or plugin.several_objectives:
                # Two objectives need no kernel that three do not.
                yield functools.partial(search, _opposed, objectives=3, **_BRIEF)
            if is_default:
                yield functools.partial(search, _rugged)
                yield functools.partial(search, _pairs, noisy=True, **_BRIEF)
                yield functools.partial(search, _constrained, **_BRIEF)
                yield functools.partial(search, _pairs, max_evaluations=12)
                # A named step starts the EDA, which otherwise joins only a long run.
                yield functools.partial(search, _pairs, plugins=[plugin, "pls"], **_BRIEF)


def _variants(item: Registered) -> Iterator[Any]:
    """The plugin as it comes, and with each of its switches turned over."""
    declared = describe_options(item.load().Options)
    switches = [option for option in declared if option["default"] in ("true", "false")]
    for options in [{}, *({each["name"]: each["default"] == "false"} for each in switches)]:
        try:
            yield item.create(options)
        except InputError:  # It needs a file, or something else that only its user has.
            continue


def _search(objective: Any, **keywords: Any) -> None:
    model = ef.optimize(objective, rng=1, **keywords).model
    if model is not None:
        model = model.without_encoding()
        model.log_probability(model.space.sample(2, np.random.default_rng(0)))


def _learn_from_many_rows(learner: ef.Learner, space: Any) -> None:
    """Every column follows the first, strongly enough for tests that need many rows."""
    rng = np.random.default_rng(0)
    rows = space.sample(7000, rng)
    learner.learn(np.where(rng.random(rows.shape) < 0.5, rows[:, :1], rows), space)


def _spaces() -> Iterator[Any]:
    """One of each type of row, and of each range of states that has kernels of its own."""
    yield ef.Binary(20)
    for states in 3, 20, 300:
        yield ef.Categorical(states, size=6)
    yield ef.Real(-1, 1, size=6)
    yield {"a": ef.Real(-1, 1), "b": ef.Integer(0, 9), "c": ef.Choice([0, 1, 2])}
    for item in registry().all():
        if item.kind == "space":
            yield from _examples_of(item)


def _examples_of(item: Registered) -> list[Any]:
    """A plugin's space of a small size, if a size is all that it takes."""
    try:
        return [item.load()(8)]
    except (TypeError, InputError):
        return []


def _numbers(x: Any) -> np.ndarray:
    return np.hstack(list(x.values())) if isinstance(x, dict) else x


def _pairs(x: Any) -> float:
    """Neighbours interact, which gives learners something to find."""
    numbers = _numbers(x)
    return float(np.square(numbers[1:] + numbers[:-1] - 0.9).sum())


def _constrained(x: Any) -> ef.Outcome:
    return ef.Outcome(_pairs(x), constraints=[2 - _numbers(x)[::2].sum()])


def _opposed(x: Any) -> list[float]:
    return [_pairs(_numbers(x) - shift) for shift in (-1, 0, 1)]


def _rugged(x: Any) -> float:
    numbers = _numbers(x)
    return float(np.sin(numbers @ np.sqrt(np.arange(2, len(numbers) + 2)) * 7))


class _Summed(ef.Problem):
    """Exposes tables and clauses, as the problems that are read from files do."""

    compiled = True

    def __init__(self, states: int) -> None:
        self.space = ef.Categorical([states, *[2] * 39])
        rng, variables = np.random.default_rng(0), np.arange(40)
        pairs = np.array(list(itertools.combinations(variables.tolist(), 2)))[::3]
        tables = [(pair, rng.random(self.space.states[pair])) for pair in pairs]
        clauses = Clauses(np.arange(0, 41, 20), variables, variables % 2, np.ones(2))
        self._terms = Terms(self.space, tables, clauses=clauses)

    def evaluate(self, xs: np.ndarray) -> np.ndarray:
        return self._terms.evaluate(xs)

    def terms(self) -> Terms:
        return self._terms


def _inferences() -> Iterator[Run]:
    """Each way to pass messages, eliminate, search and sample, on a dense graph with zeros."""
    rng = np.random.default_rng(0)
    pairs = np.array(list(itertools.combinations(range(30), 2)))
    for states in 2, 3:
        tables = rng.random((len(pairs), states, states))
        tables[::20, 0, 0] = tables[::30, 1, 1] = 0
        dense = ef.FactorGraph.from_blocks([states] * 30, [(pairs, tables)])
        chain = ef.FactorGraph.from_blocks([states] * 3, [([[0, 1], [1, 2]], tables[1:3])])
        for graph, algorithm in itertools.product((dense, chain), ("sum-product", "max-product")):
            ways: list[dict[str, Any]] = [{}, {"exact": True, "max_entries": 1e4}, {"start": "all"}]
            for way in ways:
                yield functools.partial(_infer, graph, algorithm, way)
        yield functools.partial(inference.most_probable, dense, 2, effort=0.01)
    # Each variable's likeliest state is the same, which takes backtracking to repair.
    colouring = ef.FactorGraph.from_blocks([3] * 3, [([[0, 1], [1, 2], [0, 2]], 1 - np.eye(3))])
    yield functools.partial(ef.propagate, colouring)


def _infer(graph: ef.FactorGraph, algorithm: str, way: dict[str, Any]) -> object:
    answer = ef.propagate(graph, algorithm, evidence={0: 1}, max_iterations=30, effort=0.2, **way)
    return answer.log_value, getattr(answer, "log_partition", None)
