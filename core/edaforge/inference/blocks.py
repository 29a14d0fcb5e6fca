"""Local search whose moves solve large blocks of variables exactly.

A move clamps just enough variables to leave the rest of low width, and eliminates the rest
(after Hamze and de Freitas, "From fields to trees"). Local optima are then recombined a few at a
time, and so are the results, level upon level. All work is counted, never timed.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from edaforge.inference.buckets import buckets_for, choose_states, eliminate
from edaforge.inference.contraction import contract
from edaforge.inference.ordering import Policy, plan, planner_for
from edaforge.models.factor_graph import FactorGraph
from edaforge.models.potentials import log_values
from edaforge.models.wiring import Ints
from edaforge.spaces.base import MAX_STATES

_REGION = 16_384  # the most variables in one block, so that its tables stay in the cache
_HUB_EDGES = 512  # variables with more edges make ordering slow, and get a block of their own
_PLAN_WORK = 2  # a step of ordering, in table entries
_MOVE_WORK = 20_000  # the fixed cost of a move
_PARENTS = 5
_SPARSE_SHARE = 0.72  # of the variables, left free by a usual move
_ANNEALS = 25
_ORDINARY_RANGE = 1e7  # of the logs in one table

# The most entries in one table of a move: from a random start, in general, and on clusters.
_QUICK_TABLE, _USUAL_TABLE, _CLUSTER_TABLE = 32, 256, 4096


def search(graph: FactorGraph, start: Ints, budget: float, rng: np.random.Generator) -> Ints:
    """The best assignment that about this much work finds, no worse than `start`.

    After a tenth of the work, it ends early if all the parents on the top level are equally good.
    """
    blocks = Blocks(_with_penalties(graph), rng)
    levels = [[blocks.settle(start.copy(), _USUAL_TABLE, budget)]]
    leaves, agreed = _local_optima(graph, blocks, budget), False
    while blocks.work < (budget / 10 if agreed else budget):
        levels[0].append(next(leaves))
        for height, level in enumerate(levels):
            if len(level) < _PARENTS:
                break
            child = blocks.recombine(level)
            if height + 1 == len(levels):
                agreed = blocks.value(child) - min(map(blocks.value, level)) <= blocks.tie
                levels.append([])
            levels[height + 1].append(child)
            level.clear()
    best: list[Ints] = []
    for level in levels:
        best += level
        if len(best) > 1:
            best = [blocks.recombine(best)]
    # Breaking ties at random can lose a rounding error's worth.
    return max(best[0], start, key=blocks.value)


def _local_optima(graph: FactorGraph, blocks: Blocks, budget: float) -> Iterator[Ints]:
    """From random starts: by moves or, on a graph too dense for large blocks, by annealing."""
    rng, sizes = blocks.rng, graph.cardinalities
    sparse = blocks.freed >= _SPARSE_SHARE * blocks.offered
    while sparse or sizes.max() > MAX_STATES:
        yield blocks.settle(rng.integers(sizes), _QUICK_TABLE)

    from edaforge.terms import FlipSearch, Terms

    flips = FlipSearch(Terms.from_factor_graph(graph))
    sweep_work = len(graph.scopes) // 2 + 2 * int(sizes.sum())
    sweeps = int(np.clip(budget / (_ANNEALS * sweep_work), 20, 10_000))
    while True:
        blocks.work += sweeps * sweep_work
        yield flips.anneal(rng.integers(sizes)[None], rng, sweeps=sweeps).x[0].astype(np.int64)


def _with_penalties(graph: FactorGraph) -> FactorGraph:
    """Zeros as a penalty that outweighs all else, so that moves can pass through them."""
    if not graph.has_zeros:
        return graph
    finite = np.where(graph.log_tables > -np.inf, graph.log_tables, np.inf)
    lowest = np.minimum.reduceat(finite, graph.table_offsets[:-1])
    penalties = np.repeat(lowest - graph.spread.total - 1, np.diff(graph.table_offsets))
    return FactorGraph.unchecked(
        **graph.get_state() | {"log_tables": np.maximum(graph.log_tables, penalties)}
    )


def _largest_tie(graph: FactorGraph) -> float:
    """A log such as -1e30, meant as a zero, must not make the ordinary ones count as ties."""
    if graph.spread.widest <= _ORDINARY_RANGE:
        return np.inf
    peaks = np.maximum.reduceat(graph.log_tables, graph.table_offsets[:-1])
    gaps = np.repeat(peaks, np.diff(graph.table_offsets)) - graph.log_tables
    return 1e-3 * float(gaps[gaps > 0].min())


class Blocks:
    """Moves on one graph with no zeros."""

    def __init__(self, graph: FactorGraph, rng: np.random.Generator) -> None:
        self.wiring, self.rng, self.work = graph.wiring, rng, 0
        #: Over all moves: the variables in their regions, and those that were not clamped.
        self.offered = self.freed = 0
        order = (
            graph.traversal.variables
            if graph.n_variables > _REGION
            else np.arange(graph.n_variables)
        )
        order = order[graph.cardinalities[order] > 1]
        is_hub = np.diff(self.wiring.edge_offsets)[order] > _HUB_EDGES
        self.groups = [group for group in (order[~is_hub], order[is_hub]) if len(group)]
        self.planner = planner_for(self.wiring, min(graph.n_variables, _REGION))
        #: A difference in value that counts as a tie.
        self.tie = min(1e-10 * graph.spread.total / max(len(order), 1), _largest_tie(graph))
        usual_states = float(np.median(graph.cardinalities[order])) if len(order) else 1.0
        #: Enough for a block to be a tree.
        self.least_table = min(usual_states**2, 2.0**22)

    def value(self, states: Ints) -> float:
        return float(log_values(self.wiring, states[None])[0])

    def settle(self, states: Ints, largest: float, budget: float = np.inf) -> Ints:
        """Make two moves on `states`, in place, with tables of up to this size."""
        policy = Policy(max(float(largest), self.least_table), True, False, np.inf, np.inf)
        for _ in range(2):
            self._move(states, policy, budget)
        return states

    def recombine(self, parents: list[Ints]) -> Ints:
        """An assignment made of the parents' parts, and no worse than any of them."""
        contraction = contract(self.wiring, np.array(sorted(parents, key=self.value, reverse=True)))
        small = Blocks(contraction.graph, self.rng)
        states = small.settle(np.zeros(contraction.graph.n_variables, np.int64), _CLUSTER_TABLE)
        self.work += small.work + 3 * _MOVE_WORK + 4 * len(self.wiring.log_tables)
        return self.settle(contraction.expand(states), _USUAL_TABLE)

    def _move(self, states: Ints, policy: Policy, budget: float) -> None:
        """Solve one block in each region. Tiny random fields break ties, to drift on plateaus."""
        wiring, rng = self.wiring, self.rng
        fields = rng.random(wiring.state_offsets[-1]) * (self.tie / 100)
        self.work += _MOVE_WORK
        for group in self.groups:
            regions = [group]
            if len(group) > _REGION:
                regions = np.split(group, range(rng.integers(1, _REGION), len(group), _REGION))
            for region in regions:
                if self.work > budget:
                    return
                cost = plan(wiring, self.planner, region, rng.random(len(region)), policy)
                self.work += _PLAN_WORK * cost.work
                self.offered, self.freed = self.offered + len(region), self.freed + cost.steps
                if cost.steps > 0:
                    buckets = buckets_for(self.planner.order[: cost.steps], states, cost)
                    self.work += eliminate(wiring, buckets, fields, True)[1]
                    choose_states(wiring, buckets, fields)
