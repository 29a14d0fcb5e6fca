"""Greedy search over arcs, for any decomposable score."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import edaforge as ef
from edaforge.models.dag import Dag
from edaforge.models.known_arcs import KnownArcs
from edaforge.score import Scorer
from edaforge_plugins.learners.greedy.gains import Gains, list_worthwhile
from edaforge_plugins.learners.greedy.kernels import LAST, LISTED, UNKNOWN, Search, advance
from edaforge_plugins.learners.greedy.reachability import NONE, Graph

#: Some children, and the set of each one's parents.
_Requests = tuple[np.ndarray, np.ndarray]
#: The three arrays of `list_worthwhile`, and the seconds that they took.
_Scored = tuple[np.ndarray, np.ndarray, np.ndarray, float]


class _Job(NamedTuple):
    """What each worker gets once."""

    scorer: Scorer
    n: int
    limit: int
    known: KnownArcs | None
    #: For each child, the set of parents whose arcs no move may touch. It may have no rows.
    fixed: np.ndarray


def greedy_search(
    scorer: Scorer, n: int, limit: int, context: ef.Context, known: KnownArcs | None = None
) -> Dag:
    """From the required arcs, make the best legal addition or deletion until none gains.

    Gains are compared in single precision. A tie goes to the lowest child, then the lowest
    parent, except that an arc between two variables with no parents takes the direction with the
    greater `promise`. The graph does not depend on how much is scored ahead, or where.
    """
    job = _Job(scorer, n, limit, known, np.empty((0, -(-n // 64)), np.int64))
    if known is not None:
        job = job._replace(fixed=_sets(known.required_matrix().T | known.forbidden.T))
    parents = context.backend.in_lockstep(
        _search, job, context.out_of_time, seconds=n * scorer.seconds
    )
    return Dag.from_adjacency(_masks(parents, n).T)


def _search(
    shared: ef.Shared[_Job], backend: ef.Backend, out_of_time: Callable[[], bool]
) -> np.ndarray:
    """Each child's set of parents. Under MPI every rank runs this, and makes the same moves."""
    scorer, n, _, known, _ = shared.value
    search = _start(n)
    if known is not None:
        _take_in(known, search)
    # Asking for more gains at once makes fewer rounds, but more of the guesses are wrong.
    horizon = max(n // (4 if backend.workers <= 2 else 2) + 16, backend.workers)
    # A round costs more when it is shared out, so it pays to look further for work.
    patience = min(2 * n, 256) if backend.workers == 1 else 2 * n
    asked, seconds_each = n, scorer.seconds
    while asked and not out_of_time():
        parents, values, lengths, spent = _round(
            search, asked, asked * seconds_each, shared, backend
        )
        seconds_each = spent / asked
        if search.counters[LISTED] + len(values) > len(search.gains.values):
            search = _with_room(search, len(values))
        asked = advance(search, parents, values, lengths, horizon, patience)
    return search.graph.parents


def _round(
    search: Search, asked: int, seconds: float, shared: ef.Shared[_Job], backend: ef.Backend
) -> _Scored:
    """The gains that are asked for, in the order that `search.asked_slots` has afterwards."""
    children, sets = search.asked_children[:asked], search.asked_parents[:asked]
    if (parts := min(backend.parts_for(seconds), asked)) == 1:
        return backend.map(_score, shared, [(children, sets)], seconds=seconds)[0]
    # Neighbouring requests cost about the same, so dealing them out in turn evens the load.
    blocks = [(children[part::parts].copy(), sets[part::parts].copy()) for part in range(parts)]
    slots = search.asked_slots[:asked]
    slots[:] = np.concatenate([slots[part::parts] for part in range(parts)])
    *lists, spent = zip(*backend.map(_score, shared, blocks, seconds=seconds), strict=True)
    parents, values, lengths = map(np.concatenate, lists)
    return parents, values, lengths, sum(spent)


def _masks(sets: np.ndarray, n: int) -> np.ndarray:
    return np.unpackbits(sets.view(np.uint8), 1, n, "little").view(np.bool_)


def _sets(masks: np.ndarray) -> np.ndarray:
    padded = np.pad(masks, ((0, 0), (0, -len(masks) % 64)))
    return np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little")).view(np.int64)


def _take_in(known: KnownArcs, search: Search) -> None:
    """Start from the required arcs."""
    required, graph = known.required_matrix().T, search.graph
    n = len(required)
    graph.parents[:] = search.asked_parents[:] = _sets(required)
    search.sizes[:n] = required.sum(axis=1)
    order = Dag.from_edges(n, known.required).order
    for child in order[search.sizes[order] > 0]:
        graph.ancestors[child] |= np.bitwise_or.reduce(graph.ancestors[required[child]])
    graph.descendants[:] = _sets(_masks(graph.ancestors, n).T)


def _score(job: _Job, requests: _Requests) -> _Scored:
    (scorer, n, limit, _, fixed), (children, sets), start = job, requests, time.perf_counter()
    gains = np.ascontiguousarray(scorer.gains(children, _masks(sets, n), limit), np.float32)
    if gains.shape != (shape := (len(children), n)):
        raise ef.PluginError(
            f"{type(scorer).__name__}.gains must have the shape {shape}, not {gains.shape}."
        )
    (parents, values), lengths = _room_for_gains(gains.size), np.empty(len(children), np.int64)
    fixed = fixed[children] if len(fixed) else fixed
    count = list_worthwhile(gains, sets, fixed, limit, parents, values, lengths)
    return parents[:count], values[:count], lengths, time.perf_counter() - start


def _with_room(search: Search, count: int) -> Search:
    """With the lists of gains closed up, and room for a few times `count` more."""
    old = search.gains
    lengths = old.ends - old.starts
    ends = lengths.cumsum()
    kept = search.counters[LISTED] = ends[-1]
    entries = (old.ends - ends).repeat(lengths) + np.arange(kept)
    parents, values = _room_for_gains(4 * (kept + count))
    parents[:kept], values[:kept] = old.parents[entries], old.values[entries]
    return search._replace(gains=Gains(parents, values, ends - lengths, ends))


def _room_for_gains(count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty(count, np.uint16), np.empty(count, np.float32)


def _start(n: int) -> Search:
    """The empty graph, asking for every child's gains."""
    variables = np.arange(n)
    words, capacity = -(-n // 64), n + 4 + min(2 * n, 2048)
    position = np.zeros(2 * n + words + 2 * n * words, np.int64)
    slots, best, leaders = position[:n], position[n : 2 * n], position[2 * n : 2 * n + words]
    ancestors, descendants = position[2 * n + words :].reshape(2, n, words)
    slots[:] = variables
    best[:] = UNKNOWN | (LAST - variables) << 16
    leaders[:] = best[::64]
    ancestors[variables, variables >> 6] = 1 << (variables & 63)
    descendants[:] = ancestors
    spare = np.empty((2, words), np.int64), np.empty((2, n), np.int64)
    # An exact score never repeats a graph. The allowance ends a search that rounding sends round.
    deletions = 1000 + n * n
    return Search(
        graph=Graph(np.zeros((n, words), np.int64), ancestors, descendants, *spare),
        slots=slots,
        best=best,
        leaders=leaders,
        gains=Gains(*_room_for_gains(256 * n), *np.zeros((2, capacity), np.int64)),
        sizes=np.zeros(capacity, np.int64),
        follower=np.full(capacity, NONE),
        toggled=np.empty(capacity, np.int64),
        free_slots=np.arange(capacity - 1, -1, -1),
        promises=np.zeros((n, n), np.float32),
        asked_children=variables,
        asked_parents=np.zeros((n, words), np.int64),
        asked_slots=variables.copy(),
        counters=np.array([n, capacity - n, deletions, 0]),
        position=position,
        saved_position=np.empty(position.size, np.int64),
        zeros=np.zeros(n, np.float32),
    )
