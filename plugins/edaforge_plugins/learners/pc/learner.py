"""Structure learning by conditional independence tests."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import edaforge as ef
from edaforge.models.arrays import offsets_of
from edaforge.models.dependence.arcs import affordable_dag, by_variable, copy_arcs
from edaforge.models.dependence.independence_kernels import separate
from edaforge.models.dependence.summaries import Summary, summarise
from edaforge.models.known_arcs import ArcOptions, KnownArcs
from edaforge_plugins.learners.pc import orientation

_MOST_SUBSETS = 1000


class Skeleton(NamedTuple):
    #: The edges that no test removed, the most dependent pairs first.
    pairs: np.ndarray
    #: For each order from 1 on: the pairs that it separated, and the set that did so for each.
    separated: list[tuple[np.ndarray, np.ndarray]]


class _Block(NamedTuple):
    alpha: float
    order: int
    allowance: int
    offsets: np.ndarray
    neighbours: np.ndarray
    pairs: np.ndarray


class Pc(ef.Learner):
    """PC-stable, with χ² tests on discrete variables and partial correlations on real ones.

    Order k removes each edge whose ends are independent given k neighbours of one of them. The
    neighbours are frozen during an order, so its tests are independent of one another (Colombo and
    Maathuis, "Order-independent constraint-based causal structure learning").
    """

    @dataclass(frozen=True)
    class Options(ArcOptions):
        alpha: float = ef.option(0.01, "The level of each test.", above=0, below=1)
        max_order: int = ef.option(
            8, "The most variables that a test conditions on.", minimum=0, maximum=100
        )
        max_tests: int = ef.option(
            5000,
            "The most tests of one order, per variable, shared evenly among the edges.",
            minimum=1,
            maximum=1e12,
        )

    def check_space(self, space: ef.Space) -> None:
        self.options.known_arcs(space)

    def fit(self, data: np.ndarray, space: Any, context: ef.Context) -> ef.Model:
        known = self.options.known_arcs(space)
        summary = summarise(data, space, context.backend)
        dependence = summary.dependence(self.options.alpha, context.backend)
        copies = copy_arcs(dependence)
        if known is not None:
            dependence[known.required.max(axis=1), known.required.min(axis=1)] = 1
        dependence[copies[:, 1]] = dependence[:, copies[:, 1]] = 0
        skeleton = self._thin(_strongest_first(dependence), summary, known, context)
        arcs = np.concatenate((copies, orient(skeleton, space.n, known)))
        return summary.network(data, space, affordable_dag(arcs, summary, known), context.backend)

    def _thin(
        self, pairs: np.ndarray, summary: Summary, known: KnownArcs | None, context: ef.Context
    ) -> Skeleton:
        backend, options = context.backend, self.options
        separated = []
        with backend.share(summary) as shared:
            for order in range(1, options.max_order + 1):
                offsets, neighbours = _neighbour_lists(pairs, summary.n)
                most = np.bincount(neighbours).max(initial=0)
                if most <= order or not summary.can_test(order) or context.out_of_time():
                    break
                allowance = max(1, options.max_tests * summary.n // (2 * len(pairs)))
                tests = len(pairs) * min(10, 2 * allowance)  # most edges go within a few
                seconds = tests * summary.seconds_per_test(order)
                parts = backend.parts_for(seconds)
                # Strong edges take the most tests, so each block gets edges of every strength.
                blocks = [
                    _Block(options.alpha, order, allowance, offsets, neighbours, pairs[part::parts])
                    for part in range(parts)
                ]
                sets = np.empty((len(pairs), order), np.int64)
                for part, found in enumerate(backend.map(_test, shared, blocks, seconds=seconds)):
                    sets[part::parts] = found
                removed = sets[:, 0] >= 0
                if known is not None:
                    required = known.required_matrix()
                    removed &= ~(required[*pairs.T] | required.T[*pairs.T])
                separated.append((pairs.compress(removed, 0), sets.compress(removed, 0)))
                pairs = pairs.compress(~removed, 0)
        return Skeleton(pairs, separated)


def orient(skeleton: Skeleton, n: int, known: KnownArcs | None = None) -> np.ndarray:
    """The edges as arcs with no cycle: known directions, colliders, the rules, an extension."""
    pairs, separated = skeleton
    lists = _neighbour_lists(pairs, n)
    marks = np.zeros((n, n), np.uint8)
    marks[pairs, pairs[:, ::-1]] = orientation.UNDIRECTED
    if known is not None:
        barred = known.forbidden | known.required_matrix().T
        directed = (marks == orientation.UNDIRECTED) & barred.T & ~barred
        marks[directed], marks[directed.T] = orientation.ARC, orientation.REVERSED
    orientation.orient_colliders(*lists, *_separator_table(separated, n), marks)
    orientation.apply_rules(*lists, marks)
    ranks = orientation.extension_ranks(*lists, marks)[pairs]
    return np.where(ranks[:, :1] < ranks[:, 1:], pairs, pairs[:, ::-1])


def _strongest_first(dependence: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(dependence > 0)
    places = places[np.argsort(-dependence.take(places), kind="stable")]
    return np.column_stack(np.divmod(places, len(dependence)))


def _neighbour_lists(pairs: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Offsets into, and the list of, each variable's neighbours in the order of the pairs."""
    ends = pairs.ravel()
    return offsets_of(np.bincount(ends, minlength=n)), ends[by_variable(ends) ^ 1]


def _separator_table(
    separated: list[tuple[np.ndarray, np.ndarray]], n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's row in a table of sets padded with -1. Row 0 is the empty set."""
    rows = np.zeros((n, n), np.int32)
    table = np.full((1 + sum(len(pairs) for pairs, _ in separated), len(separated)), -1, np.int16)
    start = 1
    for pairs, sets in separated:
        x, y = pairs.T
        rows[x, y] = rows[y, x] = np.arange(start, start + len(pairs))
        table[start : start + len(pairs), : sets.shape[1]] = sets
        start += len(pairs)
    return rows, table


def _test(summary: Summary, block: _Block) -> np.ndarray:
    alpha, order, allowance, offsets, neighbours, pairs = block
    sets, picks = np.empty((len(pairs), order), np.int64), np.empty(order, np.int64)
    # The mean over the edges, not over the variables: most tests are near the hubs.
    others = int(np.square(np.diff(offsets)).sum()) // len(neighbours) - 1
    test = summary.test(alpha, order, min(math.comb(others, order), allowance, _MOST_SUBSETS))
    separate(test, offsets, neighbours, np.ascontiguousarray(pairs), allowance, picks, sets)
    return sets
