"""Marginals and the partition function by sampling, where elimination is too wide.

Several independent runs each give an estimate, and their spread gives its error. All work is
counted, never timed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edaforge.inference.elimination import any_order
from edaforge.inference.minibuckets import Guide, guide_for, log_sum
from edaforge.inference.particles import gibbs_marginals, grow_particles
from edaforge.models.factor_graph import FactorGraph
from edaforge.models.wiring import Floats
from edaforge.parallel.backend import Backend

_RUNS = 12
# At an effort of 1: table entries, those entries times the passes, and the samplers' steps.
_GUIDE_ENTRIES, _GUIDE_WORK, _PARTICLE_WORK, _GIBBS_WORK = 4e6, 2.5e7, 1.5e9, 1e8
# The largest graph that gets a guide at that effort, in variables or what costs as much.
_GUIDED_SIZE = 4000
_SECONDS = 1.5
# Less work than this effort's would tell nothing.
_LEAST_EFFORT = 0.25
_FEWEST_PARTICLES, _FEWEST_SWEEPS = 32, 20
# These bound the memory, whatever the effort.
_MOST_GUIDE_ENTRIES, _MOST_PARTICLE_STATES = 5e7, 2e7
# Particles are samples already. A few sweeps part those that share their first states.
_SWEEPS_OF_A_PARTICLE = 4


class Estimate(NamedTuple):
    """`marginals` and their standard `errors` have an entry for each state of each variable."""

    marginals: Floats
    errors: Floats
    #: With its standard error, unless the graph was too large for anything but Gibbs sweeps.
    log_partition: tuple[float, float] | None


class _Task(NamedTuple):
    graph: FactorGraph
    guide: Guide | None
    particles: int
    #: Of one chain. Several chains share them.
    sweeps: int


class _Run(NamedTuple):
    #: The marginals by Gibbs sweeps from some of the particles, and by counting all of them.
    swept: Floats
    counted: Floats
    log_partition: float


def estimate(
    graph: FactorGraph, entries: float, effort: float, rng: np.random.Generator, backend: Backend
) -> Estimate | None:
    """With tables of at most `entries` in all. None if this effort gives no samples."""
    effort = max(effort, _LEAST_EFFORT)
    task = _plan(graph, entries, effort)
    if task is None:
        return None
    seeds = rng.integers(2**63, size=_RUNS).tolist()
    runs = backend.map(_run, task, seeds, seconds=_SECONDS * effort, interpreted=True)
    runs = [run for run in runs if run is not None]
    if len(runs) < 2:
        return None
    swept, counted, logs = map(np.array, zip(*runs, strict=True))
    marginals = _steadiest_mix(swept, counted)
    weights = _tempered(logs)
    mean, squares = weights @ marginals, weights @ weights
    variance = np.square(weights) @ np.square(marginals - mean) / (1 - squares)
    # A state that no run has met may still have a probability of one in their number of samples.
    errors = np.sqrt(variance + (1 / (len(logs) * task.sweeps)) ** 2)
    return Estimate(mean, errors, _log_partition(logs) if task.guide else None)


def _plan(graph: FactorGraph, entries: float, effort: float) -> _Task | None:
    arities, degrees = np.diff(graph.scope_offsets), np.diff(graph.wiring.edge_offsets)
    look_ups = graph.cardinalities[graph.scopes] @ arities.repeat(arities)
    sweeps = _GIBBS_WORK * effort / (_RUNS * (look_ups + 3 * graph.cardinalities.sum()))
    size = graph.n_variables + graph.n_factors / 4 + degrees @ degrees / 400
    if size > _GUIDED_SIZE * max(effort, 1):
        sweeps *= 4  # They get the work of the guide and the particles too.
        # Chains must start far apart for their spread to mean anything, and zeros would trap them.
        is_of_use = sweeps >= _FEWEST_SWEEPS and not graph.has_zeros
        return _Task(graph, None, 0, int(sweeps)) if is_of_use else None
    entries = min(entries, _GUIDE_ENTRIES * effort, _MOST_GUIDE_ENTRIES)
    guide = guide_for(graph, any_order(graph, _GUIDE_WORK * effort), entries, _GUIDE_WORK * effort)
    each = sum(guide.slots / 2 + (20 + 5 * len(step.tables)) * step.states for step in guide.steps)
    room = _MOST_PARTICLE_STATES / (graph.n_variables + 20 * graph.cardinalities.max())
    particles = max(int(min(_PARTICLE_WORK * effort / (_RUNS * each), room)), _FEWEST_PARTICLES)
    return _Task(graph, guide, particles, max(int(sweeps), _SWEEPS_OF_A_PARTICLE))


def _run(task: _Task, seed: int) -> _Run | None:
    graph, guide, particles, sweeps = task
    rng = np.random.default_rng(seed)
    if guide is None:
        chain = rng.integers(graph.cardinalities)[None]
        gibbs_marginals(graph.wiring, chain, sweeps // 4, rng)  # to forget the start
        swept = gibbs_marginals(graph.wiring, chain, sweeps - sweeps // 4, rng)
        return _Run(swept, swept, 0.0)
    found = grow_particles(guide, particles, rng)
    if found is None:
        return None
    rows = found.draw(guide, min(sweeps // _SWEEPS_OF_A_PARTICLE, particles), rng)
    swept = gibbs_marginals(graph.wiring, rows, sweeps // len(rows), rng)
    return _Run(swept, found.marginals(guide), found.log_partition)


def _steadiest_mix(first: Floats, second: Floats) -> Floats:
    """The weighted mean of two estimates that varies least from run to run, which are the rows."""
    step = second - first
    spread, drift = first - first.mean(axis=0), step - step.mean(axis=0)
    share = -np.vdot(spread, drift) / (np.vdot(drift, drift) or 1.0)
    # Some of the first always stays, since counting gives 0 to a state that is merely rare.
    return first + np.clip(share, 0, 0.95) * step


def _tempered(log_partitions: Floats) -> Floats:
    """Each run's share of the mass that all have found, evened out until a third of them count."""
    for power in 0.8 ** np.arange(200):
        weights = np.exp(power * (log_partitions - log_partitions.max()))
        weights /= weights.sum()
        if 1 / (weights @ weights) > max(len(weights) / 3, 1.5):
            return weights
    return np.full(len(log_partitions), 1 / len(log_partitions))


def _log_partition(logs: Floats) -> tuple[float, float]:
    """The mean of all runs, with 0 for those that died out.

    If the logs have the variance v, a usual run is too low by v / 2. Where v is large, so few runs
    cannot make up for that, and it counts as error.
    """
    variance = logs.var(ddof=1) + _RUNS / len(logs) - 1
    mean = log_sum(logs, 0) - np.log(_RUNS)
    shortfall = max(logs.mean() + variance / 2 - mean, 0.0) if variance > 1 else 0.0
    return float(mean), float(np.sqrt(variance / len(logs) + shortfall**2))


def blend(graph: FactorGraph, sampled: Estimate, beliefs: Floats) -> Floats:
    """Propagation's `beliefs` where the samples bear them out, and the samples where not.

    Each has a share in inverse proportion to its squared error. That of the beliefs is what their
    distance from the samples leaves beyond the noise: overall or, if it is more, at one variable.
    """
    starts = graph.wiring.state_offsets[:-1]
    distance = np.add.reduceat(np.square(beliefs - sampled.marginals), starts)
    noise = np.add.reduceat(np.square(sampled.errors), starts)
    error = np.maximum(max(distance.mean() - noise.mean(), 0.0), distance - 9 * noise)
    share = np.repeat(noise / (noise + error), graph.cardinalities)
    return share * beliefs + (1 - share) * sampled.marginals
