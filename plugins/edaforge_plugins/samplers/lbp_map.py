"""LBP-MAP: sample by PLS, and add the model's most probable rows."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

import edaforge as ef
from edaforge import inference
from edaforge_plugins.samplers.pls.sampler import discrete_seconds

# Rough costs of propagation, which only decide how the work is shared out.
_SECONDS_PER_VARIABLE, _SECONDS_PER_ENTRY = 2e-6, 1.7e-7


class LbpMap(ef.Sampler):
    """The last `k` rows come from max-product on the network's factor graph, the others from PLS.

    This is Algorithm 3 of Mendiburu, Santana and Lozano, "Introducing Belief Propagation in
    Estimation of Distribution Algorithms: A Parallel Framework", and the defaults are its settings.
    """

    domains = ("discrete",)
    models = ("bayesian-network",)

    @dataclass(frozen=True)
    class Options:
        k: int = ef.option(1, "How many of the most probable rows to add.", minimum=1, maximum=1e5)
        tolerance: float = ef.option(1e-3, "The allowed difference between messages.", minimum=0)
        max_messages: int = ef.option(
            30, "The most times that a node calculates its messages.", minimum=1, maximum=1e9
        )
        cache_size: int = ef.option(
            20, "The past messages that a node keeps.", minimum=0, maximum=1e4
        )
        comparisons: int = ef.option(
            10, "How many comparisons running must agree to stop a node.", minimum=1, maximum=1e9
        )
        damping: float = ef.option(0.0, "The weight of a factor's old message.", minimum=0, below=1)
        schedule: Literal["auto", "flooding", "sequential"] = ef.option(
            "auto", "auto is sequential on a tree, which makes it exact, and flooding otherwise."
        )
        effort: float = ef.option(
            0.0, "Work on exact or local MAP search after the messages.", minimum=0, maximum=1e6
        )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.pls = ef.plugin("pls")
        self.keywords = asdict(self.options) | {"max_iterations": self.options.max_messages}
        del self.keywords["k"]
        self.settings = inference.Settings.checked(algorithm="max-product", **self.keywords)

    @ef.on_packed_rows
    def draw(
        self, model: ef.BayesianNetwork, count: int, rng: np.random.Generator, context: ef.Context
    ) -> Any:
        job, backend = _Job(self, model, count, int(rng.integers(2**63))), context.backend
        sampling = discrete_seconds(model, count)
        propagation = model.space.n * _SECONDS_PER_VARIABLE
        propagation += len(model.probabilities) * _SECONDS_PER_ENTRY
        parts = backend.parts_for(propagation / self.options.max_messages)
        # Nobody helps to build the graph, or to decode.
        in_turn = propagation * (0.5 + 0.5 / parts) + sampling / backend.workers
        if max(sampling, propagation) < in_turn:
            # The first block goes to another rank, and this one keeps the many rows.
            best, rows = backend.map(
                _run_alone, job, [_propagate, _sample], seconds=sampling + propagation
            )
        else:
            rows, best = _sample(job, backend), _propagate(job, backend)
        if len(best):
            context.marked["lbp"] = count - len(best)
            if isinstance(rows, ef.PackedRows):
                rows.words[-len(best) :] = ef.PackedRows.of(best).words
            else:
                rows[-len(best) :] = best
        return rows


class _Job(NamedTuple):
    sampler: LbpMap
    model: ef.BayesianNetwork
    rows: int
    seed: int


def _run_alone(job: _Job, half: Callable[[_Job, ef.Backend], Any]) -> Any:
    return half(job, ef.Backend())


def _sample(job: _Job, backend: ef.Backend) -> Any:
    context = ef.Context(job.model.space, np.random.default_rng(job.seed), backend)
    return ef.call_packed(job.sampler.pls.draw, job.model, job.rows, context.rng, context)


def _propagate(job: _Job, backend: ef.Backend) -> np.ndarray:
    """The most probable rows, the best first."""
    sampler, graph = job.sampler, ef.FactorGraph.from_bayesian_network(job.model)
    k = min(sampler.options.k, job.rows)
    if k > 1:
        ranked = inference.most_probable(graph, k, backend=backend, **sampler.keywords)
        return np.array([configuration.assignment for configuration in ranked])
    assignment = inference.infer(graph, sampler.settings, backend=backend).assignment
    return np.array([] if assignment is None or k == 0 else [assignment])
