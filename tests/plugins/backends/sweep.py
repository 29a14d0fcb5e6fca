"""Every registered algorithm, and propagation, on one backend."""

import time
from collections import Counter

import numpy as np

import edaforge as ef
from edaforge.plugin.registry import registry
from tests.factor_graphs import spin_glass, torus_pairs

SPACES = {"discrete": ef.Binary(40), "real": ef.Real(-2, 2, size=40)}


def coupled(x):
    """Neighbours interact, so the learners find arcs. Some calls wait, so all workers get some."""
    if x[0] > 0.5 and x[1] > 0.5:
        time.sleep(1e-5)
    return float(np.sum((x[1:] - x[:-1]) ** 2) + 0.1 * np.sum(x))


def algorithms():
    """(name, domain) for each space that each algorithm accepts."""
    return [
        (item.entry.name, domain)
        for item in registry().all()
        if item.kind == "algorithm" and item.provider.startswith("edaforge ")
        for domain in SPACES
        if ef.plugin(item.entry.name).works_on(domain)
    ]


def outcome(result):
    history = {name: result.history[name] for name in ("nfev", "best", "mean", "variance")}
    return repr([result.x.tolist(), result.fun, {k: v.tolist() for k, v in history.items()}])


def sweep(backend):
    """Outcomes as exact text, and each worker's busy time, by the name of the run."""
    outcomes, busy = {}, {}
    for name, domain in algorithms():
        limit = {"population": 400, "generations": 2}
        if name == "auto":
            limit = {"max_evaluations": 500, "in_flight": 6}
        factors = {"factors": [[i, i + 1] for i in range(39)]} if name == "fda" else {}
        algorithm = ef.plugin(name, **factors)
        result = ef.minimize(
            coupled, SPACES[domain], algorithm=algorithm, plugins=[backend], rng=3, **limit
        )
        outcomes[f"{name} {domain}"] = outcome(result)
        if name != "cga":  # One worker may finish its two solutions before another wakes.
            busy[f"{name} {domain}"] = result.busy_seconds
    problem = ef.plugin("ising", n=64)
    result = ef.optimize(problem, plugins=["bic", backend], population=4500, generations=1, rng=3)
    outcomes["ising"] = outcome(result)
    # Sampling and the covariance come in fixed blocks, of which only a large input has several.
    problem = ef.plugin("rosenbrock", n=230)
    result = ef.optimize(problem, plugins=["ee", backend], population=1700, generations=1, rng=3)
    outcomes["rosenbrock"] = outcome(result)
    graph = spin_glass(torus_pairs(12), seed=1)
    for schedule in ({}, {"max_messages": 8}):
        answer = ef.propagate(graph, max_iterations=12, plugins=[backend], **schedule)
        outcomes[f"propagation {schedule}"] = repr(answer.log_beliefs.tolist())
    return outcomes, busy


def count_shared_tasks(backend):
    """From now on, counts by name the tasks that are spread in two or more blocks, and teams."""
    counts, spread, host = Counter(), backend.spread, backend.host

    def counting_spread(job):
        counts[f"{job.task.__module__}.{job.task.__name__}"] += len(job.blocks) > 1
        spread(job)

    def counting_host(factory, parts):
        counts[f"{factory.__module__}.{factory.__name__}"] += len(parts) > 1
        return host(factory, parts)

    def counting_stream(task, common):
        made = stream(task, common)
        if made is not None:
            start = made.start
            made.start = lambda *a: (
                counts.update([f"{task.__module__}.{task.__name__}"]) or start(*a)
            )
        return made

    def counting_lockstep(program, *arguments, **keywords):
        before = sum(backend.busy_seconds()[1:])
        returned = in_lockstep(program, *arguments, **keywords)
        others_worked = sum(backend.busy_seconds()[1:]) > before
        counts[f"{program.__module__}.{program.__name__}"] += others_worked
        return returned

    stream, in_lockstep = backend.stream, backend.in_lockstep
    backend.in_lockstep = counting_lockstep
    backend.spread, backend.host, backend.stream = counting_spread, counting_host, counting_stream
    return counts


def assert_all_kinds_were_shared(counts):
    shared = {name.rpartition(".")[0] for name, count in counts.items() if count}
    assert shared >= {
        "edaforge.run.calls",
        "edaforge.inference.node_run",
        "edaforge.inference.tile_run",
        "edaforge.models.covariance",
        "edaforge.models.gaussian",
        "edaforge_plugins.learners.greedy.search",
        "edaforge_plugins.learners.pc.learner",
        "edaforge_plugins.samplers.pls.sampler",
        "edaforge_plugins.samplers.pls.gaussian",
    }
