"""Greedy search over arcs, for any decomposable score."""

import time
from itertools import pairwise

import numpy as np

import edaforge as ef
from edaforge.models.counting import joined
from edaforge.models.dag import Dag
from edaforge.models.known_arcs import KnownArcs
from edaforge.score import Scorer
from edaforge_plugins.learners.greedy.kernels import LAST, NONE, UNKNOWN, Search, advance


def greedy_search(
    scorer: Scorer, n: int, limit: int, context: ef.Context, known: KnownArcs | None = None
) -> Dag:
    """From the required arcs, make the best legal addition or deletion until none gains.

    Gains are compared in single precision. A tie goes to the lowest child, then the lowest
    parent, except that an arc between two variables with no parents takes the direction with the
    greater `promise`. The graph does not depend on how much is scored ahead, or where.
    """
    backend = context.backend
    search = _start(n)
    fixed = None if known is None else _take_in(known, search)
    # Asking for more gains at once makes fewer rounds, but more of the guesses are wrong.
    horizon = max(n // 4, backend.workers)
    # A round costs more when it is shared out, so it pays to look further for work.
    patience = 64 if backend.workers == 1 else 2 * n
    asked, seconds_each = n, scorer.seconds
    with backend.share((scorer, limit)) as shared:
        while asked and not context.out_of_time():
            seconds = asked * seconds_each
            blocks = _blocks(search, asked, backend.parts_for(seconds))
            gains, spent = zip(*backend.map(_score, shared, blocks, seconds=seconds), strict=True)
            seconds_each = sum(spent) / asked
            answers = joined(gains)
            if fixed is not None:
                answers = np.where(fixed[search.asked_children[:asked]], np.float32(0), answers)
            asked = advance(search, answers, limit, horizon, patience)
    return Dag.from_adjacency(search.arcs[:, :n].T)


def _take_in(known: KnownArcs, search: Search) -> np.ndarray:
    """Start from the required arcs. Returns, at [child, parent], which arcs no move may touch."""
    required = known.required_matrix().T
    n = len(required)
    search.arcs[:, :n] = search.asked_parents[:] = required
    search.sizes[:n] = required.sum(axis=1)
    order = Dag.from_edges(n, known.required).order
    for child in order[search.sizes[order] > 0]:
        inherited = np.bitwise_or.reduce(search.ancestors[:, required[child]], axis=1)
        search.ancestors[:, child] |= inherited
    return required | known.forbidden.T


def _blocks(search: Search, asked: int, parts: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The requests in parts of about equal work, which grows with the number of parents."""
    ends = [0, asked]
    if parts > 1:
        work = ((search.sizes[search.asked_slots[:asked]] + 1) ** 2 + 1).cumsum()
        shares = [work[-1] * part / parts for part in range(1, parts)]
        ends = sorted({*ends, *work.searchsorted(shares, "right").tolist()})
    return [(search.asked_children[a:b], search.asked_parents[a:b]) for a, b in pairwise(ends)]


def _score(common: tuple[Scorer, int], block: tuple) -> tuple[np.ndarray, float]:
    scorer, limit = common
    children, parents = block
    start = time.perf_counter()
    gains = np.ascontiguousarray(scorer.gains(children, parents, limit), np.float32)
    if gains.shape != parents.shape:
        raise ef.PluginError(
            f"{type(scorer).__name__}.gains must have the shape {parents.shape}, not {gains.shape}."
        )
    return gains, time.perf_counter() - start


def _start(n: int) -> Search:
    """The empty graph, asking for every child's gains."""
    variables = np.arange(n)
    words, capacity = -(-n // 64), n + 4 + min(2 * n, 2048)
    position = np.zeros((2 + words, n), np.int64)
    slots, best, ancestors = position[0], position[1], position[2:]
    slots[:] = variables
    best[:] = UNKNOWN | (LAST - variables) << 16
    ancestors[variables >> 6, variables] = 1 << (variables & 63)
    # An exact score never repeats a graph. The allowance ends a search that rounding sends round.
    deletions = 1000 + n * n
    return Search(
        arcs=np.zeros((n, -(-n // 8) * 8), np.bool_),
        ancestors=ancestors,
        slots=slots,
        best=best,
        gains=np.empty((capacity, n), np.float32),
        sizes=np.zeros(capacity, np.int64),
        follower=np.full(capacity, NONE),
        toggled=np.empty(capacity, np.int64),
        free_slots=np.arange(capacity - 1, -1, -1),
        promises=np.zeros((n, n), np.float32),
        asked_children=variables,
        asked_parents=np.zeros((n, n), np.bool_),
        asked_slots=variables.copy(),
        counters=np.array([n, capacity - n, deletions]),
        position=position.reshape(-1),
        saved_position=np.empty(position.size, np.int64),
        scratch=np.empty((3, n), np.int64),
    )
