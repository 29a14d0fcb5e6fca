"""`propagate`: from a graph, evidence and settings to an answer."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from edaforge.inference import search
from edaforge.inference.answer import Answer, probabilities
from edaforge.inference.decoding import bethe_log_partition, decode, level
from edaforge.inference.elimination import Order, cheap_order, solve
from edaforge.inference.estimation import blend, estimate
from edaforge.inference.node_run import node_run
from edaforge.inference.restriction import Restricted, restrict
from edaforge.inference.runs import Messages, Run
from edaforge.inference.settings import Settings, read_settings
from edaforge.inference.tile_run import suits_tiles, tile_run
from edaforge.models.evidence import allowed_states
from edaforge.models.factor_graph import FactorGraph, as_factor_graph
from edaforge.models.potentials import log_values
from edaforge.models.wiring import Flags, Floats, Ints
from edaforge.parallel.backend import Backend
from edaforge.support.blas import single_threaded_blas
from edaforge.support.errors import InputError

# On a small graph, messages that oscillate decode much better at some moments than at others.
# On a large one such luck averages out, and one decoding at the end does as well.
_DECODINGS = 8
_LEAST_GAP = 10
_SMALL_EDGES, _SMALL_ENTRIES = 10_000, 100_000

# A search in proportion to the messages takes about a tenth of their time. On a tiny graph
# they take no time to speak of, and it gets some milliseconds.
_SEARCH_WORK_PER_ENTRY = 0.01
_TINY_EDGES, _TINY_SEARCH_WORK = 2000, 4e6


def propagate(
    graph: Any,
    algorithm: str | None = None,
    *,
    evidence: Mapping[int, int] | None = None,
    config: str | os.PathLike[str] | None = None,
    rng: Any = 0,
    plugins: Any = (),
    workers: int | None = None,
    **settings: Any,
) -> Answer:
    """Belief propagation on a factor graph or a Bayesian network.

    `algorithm` is "sum-product", the default, or "max-product". The further keywords are the
    fields of `Settings`, and override those in the TOML file `config`. `evidence` maps variables
    to their observed states, and `rng` seeds the MAP search and sampling. `plugins` or `workers`
    choose a backend, which never changes the answer.
    """
    given = {} if config is None else read_settings(config)
    given |= settings if algorithm is None else {**settings, "algorithm": algorithm}
    checked, graph = Settings.checked(**given), as_factor_graph(graph)
    backend = backend_for(plugins, workers)
    return backend.run(
        lambda _: infer(graph, checked, evidence=evidence, rng=rng, backend=backend),
        replicated=graph,
    )


def backend_for(plugins: Any, workers: int | None) -> Backend:
    """The backend that the user chose. No other kind of plugin has a part in inference."""
    if not plugins and workers is None:
        return Backend()

    from edaforge.parallel.choosing import choose_backend
    from edaforge.plugin.choosing import instantiate

    chosen = instantiate(plugins)
    if len(chosen) > 1 or any(part.kind != "backend" for part in chosen):
        names = ", ".join(f"{part.kind} '{part.name}'" for part in chosen)
        raise InputError(f"Inference takes one backend and no other plugin, not: {names}.")
    return choose_backend(chosen, workers)


def infer(
    graph: FactorGraph,
    settings: Settings,
    *,
    evidence: Mapping[int, int] | None = None,
    rng: Any = 0,
    backend: Backend | None = None,
) -> Answer:
    """As `propagate`, for a plugin: the settings are checked and the backend is running."""
    return infer_within(graph, allowed_states(graph, evidence), settings, rng, backend or Backend())


def infer_within(
    graph: FactorGraph,
    allowed: Flags,
    settings: Settings,
    rng: Any,
    backend: Backend,
    *,
    improve: bool = True,
) -> Answer:
    """As `infer`, over the allowed states. Without `improve`, no search follows the messages."""
    if settings.exact and settings.fixed_messages:
        raise InputError("Exact elimination passes no messages, so it cannot keep any fixed.")
    if not settings.exact:
        return _pass_messages(graph, allowed, settings, rng, backend, improve)
    restricted = restrict(graph, allowed)
    if order := cheap_order(restricted.graph, settings.entry_limit):
        return _eliminate(restricted, order, settings)
    answer = _pass_messages(graph, allowed, settings, rng, backend, improve)
    if settings.maximise or answer.exact or not settings.sample or settings.full_effort == 0:
        return answer
    with single_threaded_blas():
        return _with_samples(answer, restricted, settings, search.generator_for(rng), backend)


def _pass_messages(
    graph: FactorGraph,
    allowed: Flags,
    settings: Settings,
    rng: Any,
    backend: Backend,
    improve: bool,
) -> Answer:
    restricted = restrict(graph, allowed, keep_edges=settings.per_node)
    inner = restricted.graph
    with _start(restricted, settings, backend) as run:
        (totals, to_factors, _), states = _run_to_end(run, inner, settings)
        reason, node_status = run.finish()
    likeliest = np.empty(inner.n_variables, np.int64)
    level(inner.wiring, totals, likeliest)
    exact = _sweeps_tree(inner, settings)
    optimal = exact and settings.maximise
    states = search.make_possible(
        inner, likeliest if states is None else states, totals, settings.full_effort
    )
    assignment = None if states is None else restricted.original_states(states)
    effort = _search_effort(inner, settings, run)
    if improve and settings.maximise and effort > 0 and not optimal:
        found = search.maximise(
            restrict(graph, restricted.alive),
            effort,
            rng,
            assignment,
            eliminate=not settings.exact,
        )
        assignment, optimal = (found.assignment, found.optimal) if found else (None, False)
    return Answer(
        graph,
        settings.algorithm,
        restricted.widen(totals, -np.inf),
        assignment,
        run.iterations,
        reason,
        exact,
        optimal,
        node_status if settings.per_node else None,
        None if settings.maximise else functools.partial(_bethe, inner, to_factors, totals),
        **(_no_errors(graph) if exact else {}),
    )


def _with_samples(
    answer: Answer,
    restricted: Restricted,
    settings: Settings,
    rng: np.random.Generator,
    backend: Backend,
) -> Answer:
    """The answer of the messages, corrected by as many samples as the effort allows."""
    graph = restricted.graph
    sampled = estimate(graph, settings.entry_limit, settings.full_effort, rng, backend)
    if sampled is None:
        return answer
    beliefs = probabilities(answer.graph, answer.log_beliefs)[restricted.alive]
    with np.errstate(divide="ignore"):
        log_beliefs = np.log(blend(graph, sampled, beliefs))
    likeliest = np.empty(graph.n_variables, np.int64)
    level(graph.wiring, log_beliefs, likeliest)
    states = search.make_possible(graph, likeliest, log_beliefs, settings.full_effort)
    log_partition, error = sampled.log_partition or (answer.log_partition, None)
    return dataclasses.replace(
        answer,
        log_beliefs=restricted.widen(log_beliefs, -np.inf),
        assignment=answer.assignment if states is None else restricted.original_states(states),
        reason="sampled",
        errors=np.maximum.reduceat(sampled.errors, graph.wiring.state_offsets[:-1]),
        log_partition_error=error,
        _partition=functools.partial(float, log_partition),
    )


def _no_errors(graph: FactorGraph) -> dict[str, Any]:
    return {"errors": np.zeros(graph.n_variables), "log_partition_error": 0.0}


def _sweeps_tree(graph: FactorGraph, settings: Settings) -> bool:
    """Whether the settings give the two undamped sweeps that solve a tree."""
    plain = not (settings.damping or settings.has_rules or settings.sets_messages)
    sweeps = settings.schedule != "flooding" and settings.max_messages != 1
    return plain and sweeps and graph.traversal.forest


def _is_small(graph: FactorGraph) -> bool:
    return len(graph.scopes) <= _SMALL_EDGES and len(graph.log_tables) <= _SMALL_ENTRIES


def _search_effort(graph: FactorGraph, settings: Settings, run: Run) -> float:
    """Whoever cuts the messages short to save time gets a search in proportion to them."""
    cut_short = run.iterations in (settings.max_iterations, settings.max_messages)
    thrifty = settings.tolerance == 0 or (cut_short and not _is_small(graph))
    if settings.effort is not None or not thrifty:
        return settings.full_effort
    work = _SEARCH_WORK_PER_ENTRY * len(graph.log_tables) * run.iterations
    if len(graph.scopes) <= _TINY_EDGES and _is_small(graph):
        work = max(work, _TINY_SEARCH_WORK)
    return search.effort_for(graph, work)


def _start(
    restricted: Restricted, settings: Settings, backend: Backend
) -> AbstractContextManager[Run]:
    graph, damping = restricted.graph, settings.damping
    if damping is None:
        damping = 0.0 if graph.traversal.forest else 0.5
    automatic = settings.schedule == "auto" and not settings.has_rules
    sequential = settings.schedule == "sequential" or (automatic and graph.traversal.forest)
    if sequential or settings.per_node or not suits_tiles(graph, settings.maximise):
        return node_run(restricted, settings, damping, sequential, backend)
    return tile_run(graph, settings, damping, backend)


def _run_to_end(run: Run, graph: FactorGraph, settings: Settings) -> tuple[Messages, Ints | None]:
    """The last messages, and for max-product the best assignment seen."""
    limit = gap = settings.iteration_limit
    if settings.maximise and _is_small(graph):
        gap = max(_LEAST_GAP, min(limit, settings.max_messages or limit) // _DECODINGS)
    seen = []
    while True:
        pause = min(run.iterations + max(gap, run.iterations // _DECODINGS), limit)
        while run.reason is None and run.iterations < pause:
            run.advance(pause - run.iterations)
        messages = run.messages()
        if settings.maximise:
            seen.append(_decoded(graph, messages))
        if run.reason is not None or run.iterations == limit:
            break
    if len(seen) > 1:
        seen = [seen[log_values(graph.wiring, np.array(seen)).argmax()]]
    return messages, seen[0] if seen else None


def _decoded(graph: FactorGraph, messages: Messages) -> Ints:
    if messages.decode:
        return messages.decode()
    return decode(graph.wiring, graph.traversal.variables, messages.to_factors())


def _bethe(graph: FactorGraph, to_factors: Callable[[], Floats], log_beliefs: Floats) -> float:
    return bethe_log_partition(graph.wiring, to_factors(), probabilities(graph, log_beliefs))


def _eliminate(restricted: Restricted, order: Order, settings: Settings) -> Answer:
    graph = restricted.graph
    log_total, states, log_beliefs = solve(graph, order, maximise=settings.maximise)
    likeliest = np.empty_like(states)
    level(graph.wiring, log_beliefs, likeliest)
    if not settings.maximise and graph.log_value(likeliest) > -np.inf:
        states = likeliest
    return Answer(
        restricted.original,
        settings.algorithm,
        restricted.widen(log_beliefs, -np.inf),
        restricted.original_states(states),
        iterations=0,
        reason="exact",
        exact=True,
        optimal=settings.maximise,
        _partition=None if settings.maximise else functools.partial(float, log_total),
        **_no_errors(graph),
    )
