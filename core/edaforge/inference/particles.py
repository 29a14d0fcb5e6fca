"""The two samplers: importance sampling one variable at a time, and Gibbs sweeps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edaforge.inference.minibuckets import Guide
from edaforge.models.graph_compiling import scalar_kernel
from edaforge.models.potentials import log_potential
from edaforge.models.wiring import Floats, Ints, Wiring

# Weights count as even while they are worth this share of the particles wanted.
_EVEN_SHARE = 0.7


class Particles(NamedTuple):
    """Distinct assignments with weights that sum to 1."""

    #: For each step and particle: its parent's number times the variable's states, plus its state.
    history: list[np.ndarray]
    weights: Floats
    #: The log of an unbiased estimate of the partition function.
    log_partition: float

    def marginals(self, guide: Guide) -> Floats:
        """The weight of each state of each variable, end to end."""
        found, weights = {}, self.weights
        for step, kept in zip(guide.steps[::-1], self.history[::-1], strict=True):
            parents, states = np.divmod(kept[: len(weights)], step.states)
            found[step.variable] = np.bincount(states, weights, step.states)
            weights = np.bincount(parents, weights).astype(np.float64, copy=False)
        return np.concatenate([found[variable] for variable in sorted(found)])

    def draw(self, guide: Guide, count: int, rng: np.random.Generator) -> Ints:
        """Rows in proportion to the weights, at even distances along their running sum."""
        cumulative = self.weights.cumsum()
        points = (np.arange(1, count + 1) - rng.random()) / count
        chosen = cumulative.searchsorted(points * cumulative[-1])
        rows = np.empty((count, len(guide.steps)), np.int64)
        for step, kept in zip(guide.steps[::-1], self.history[::-1], strict=True):
            chosen, rows[:, step.variable] = np.divmod(kept[chosen], step.states)
        return rows


def grow_particles(guide: Guide, count: int, rng: np.random.Generator) -> Particles | None:
    """Extend each particle by every state of the next variable, and keep about `count` of these.

    No two are ever the same, as in Fearnhead and Clifford, "On-line inference for hidden Markov
    models via particle filters". None if every one has come to a dead end.
    """
    frontier = np.zeros((1, guide.slots), guide.steps[0].strides.dtype)
    weights, log_partition, history = np.ones(1), guide.log_bound, []
    for step in guide.steps:
        logs = np.zeros((len(weights), step.states))
        for table, rows in zip(step.tables, (frontier @ step.strides).T, strict=True):
            logs += table.take(rows.astype(np.intp), axis=0)
        if (peak := logs.max()) == -np.inf:
            return None
        weights = np.exp(logs - peak) * weights[:, None]
        total = weights.sum()
        log_partition += peak + np.log(total)
        kept, weights = _thin(weights / total, count, rng)
        parents, states = np.divmod(kept, step.states)
        frontier = frontier.take(parents, axis=0)
        frontier[:, step.slot] = states
        history.append(kept)
    total = weights.sum()
    return Particles(history, weights / total, float(log_partition + np.log(total)))


def _thin(weights: Floats, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Floats]:
    """About `count` flat positions, each with its weight divided by the chance that it had."""
    flat = weights.ravel()
    if np.count_nonzero(flat) <= count:
        kept = np.flatnonzero(flat)
        return kept.astype(np.int32), flat[kept]
    totals = weights @ np.ones(weights.shape[1])
    if 1 / (totals @ totals) > _EVEN_SHARE * count:
        # While the weights are even, each particle keeps one child, and no ancestor is lost.
        chances = (weights / np.where(totals > 0, totals, 1.0)[:, None]).ravel()
    else:
        # The square root spares the unlikely, since later steps often prove the guide wrong.
        chances = _in_proportion(np.sqrt(flat), count)
    hits = _stratified(chances, rng)
    kept = np.flatnonzero(hits)
    return kept.astype(np.int32), flat[kept] * hits[kept] / chances[kept]


def _stratified(chances: Floats, rng: np.random.Generator) -> Ints:
    """Counts with these means: the sure ones get 1, and a point falls in each unit of the rest."""
    is_sure = chances >= 1
    ends = (chances * ~is_sure).cumsum()
    units = ends.astype(np.intp)
    points_before = units + (rng.random(units[-1] + 1)[units] < ends - units)
    hits = points_before + is_sure
    hits[1:] -= points_before[:-1]
    return hits


def _in_proportion(sizes: Floats, count: int) -> Floats:
    """Chances that sum to nearly `count`. What one would have beyond 1 goes to the others."""
    scale = count / sizes.sum()
    for _ in range(8):
        is_sure = sizes * scale >= 1
        sure, rest = np.count_nonzero(is_sure), sizes @ ~is_sure
        if sure + scale * rest > 0.9 * count:
            break
        scale = (count - sure) / rest
    return np.minimum(sizes * scale, 1.0)


def gibbs_marginals(graph: Wiring, rows: Ints, sweeps: int, rng: np.random.Generator) -> Floats:
    """Each variable's mean distribution given the others, along a chain from each row.

    The rows must have a positive probability. They are left at the ends of their chains.
    """
    totals, chances = np.zeros(graph.state_offsets[-1]), np.empty(graph.cardinalities.max())
    for _ in range(sweeps):
        _sweep(graph, rows, rng.random(rows.shape), chances, totals)
    return totals / (len(rows) * sweeps)


@scalar_kernel
def _sweep(graph: Wiring, rows: Ints, uniforms: Floats, chances: Floats, totals: Floats) -> None:
    for row in range(len(rows)):
        states = rows[row]
        for variable in range(len(states)):
            size, peak, mass = graph.cardinalities[variable], -np.inf, 0.0
            for state in range(size):
                states[variable], log = state, 0.0
                for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
                    log += log_potential(graph, graph.factors[graph.edges[slot]], states)
                chances[state], peak = log, max(peak, log)
            for state in range(size):
                chances[state] = np.exp(chances[state] - peak)
                mass += chances[state]
            left = uniforms[row, variable] * mass
            for state in range(size):
                totals[graph.state_offsets[variable] + state] += chances[state] / mass
                if left >= 0 and chances[state] > 0:
                    states[variable], left = state, left - chances[state]
