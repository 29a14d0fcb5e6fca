"""The greedy arc search, as a kernel that runs until it needs gains that it does not have.

A move toggles one arc and changes only its child's gains. So that many children can be rescored
at once, the search goes on provisionally from the first missing gains, leaving out the children
that wait, and asks for the gains that it would need next. Then it returns to where it was. Those
guesses only fill a cache: the moves that count are always the best legal ones.
"""

from typing import NamedTuple

import numpy as np

from edaforge.compiled import inline, kernel, passed_whole
from edaforge_plugins.learners.greedy.gains import MIN_GAIN, Gains, entries, spread_out, wipe
from edaforge_plugins.learners.greedy.reachability import (
    NONE,
    Graph,
    contains,
    lowest,
    note_addition,
    note_deletion,
    toggle,
    without_lowest,
)

# A move is one integer, the larger the better: the bits of its float32 gain, then its child and
# its parent, both counted down from LAST so that the lower number wins a tie.
LAST = 0xFFFF
WORTHWHILE = 1 << 32
UNKNOWN = 0x7FFFFFFF << 32

# The places in `Search.counters`.
ASKED, FREE_SLOTS, DELETIONS_LEFT, LISTED = range(4)


@passed_whole
class Search(NamedTuple):
    """The graph, and a cache of gains in which each slot stands for a child with some parents."""

    graph: Graph
    #: For each child: its current slot, and its best move when it was last looked at.
    slots: np.ndarray
    best: np.ndarray
    #: For each 64 children: the largest of their `best`, or a move that is out of date.
    leaders: np.ndarray
    #: For each slot: its gains, its number of parents, and the slot that toggling `toggled` gives.
    gains: Gains
    sizes: np.ndarray
    follower: np.ndarray
    toggled: np.ndarray
    free_slots: np.ndarray
    #: At [child, parent], what `promise` found, or 0.
    promises: np.ndarray
    #: The gains that are asked for: whose, with which parents, and for which slot.
    asked_children: np.ndarray
    asked_parents: np.ndarray
    asked_slots: np.ndarray
    counters: np.ndarray
    #: `slots`, `best`, `leaders` and the graph's paths lie in this, in that order, for one copy.
    position: np.ndarray
    saved_position: np.ndarray
    #: One for each variable, for `spread_out`.
    zeros: np.ndarray


@kernel(_nrt=False, unroll=False)
def advance(
    search: Search,
    parents: np.ndarray,
    values: np.ndarray,
    lengths: np.ndarray,
    horizon: int,
    patience: int,
) -> int:
    """Take the lists last asked for, move on, and ask for about `horizon` more: 0 at the end.

    Guesses of earlier rounds are made again, and ask for nothing. After `patience` of them, and a
    few more for each new request, it stops guessing.
    """
    store(search, parents, values, lengths)
    counters = search.counters
    counters[ASKED] = guesses = 0
    while counters[ASKED] < horizon and counters[DELETIONS_LEFT] >= 0:
        provisional = counters[ASKED] > 0
        move = best_move(search)
        # A move asks for two slots at most, and two stay free for the next move that counts.
        if move < WORTHWHILE or (provisional and counters[FREE_SLOTS] < 4):
            break
        guesses += provisional
        if guesses > patience + 4 * counters[ASKED]:
            break
        child, parent = child_of(move), parent_of(move)
        undecided = False
        if ties_with_its_reverse(search, child, parent):
            forward, backward = promise(search, child, parent), promise(search, parent, child)
            undecided = forward == 0 or backward == 0
            if backward > forward and not undecided:
                child, parent = parent, child
        waits = ask(search, child, parent) | undecided
        if undecided:
            ask(search, parent, child)
        if waits and not provisional:
            copy(search.position, search.saved_position)
        make_move(search, child, parent, provisional or waits)
        if waits:
            search.best[child] = 0
        if undecided:
            search.best[parent] = 0
    if counters[ASKED]:
        undo_provisional_moves(search)
    return counters[ASKED]


@inline
def store(search: Search, parents: np.ndarray, values: np.ndarray, lengths: np.ndarray) -> None:
    gains, listed = search.gains, search.counters[LISTED]
    copy(parents, gains.parents[listed:])
    copy(values, gains.values[listed:])
    for request in range(len(lengths)):
        slot = search.asked_slots[request]
        gains.starts[slot] = listed
        listed += lengths[request]
        gains.ends[slot] = listed
    search.counters[LISTED] = listed


@inline
def is_foreseen(search: Search, child: int, parent: int) -> bool:
    """Whether the gains that follow this move are in the cache."""
    slot = search.slots[child]
    return (search.follower[slot] != NONE) & (search.toggled[slot] == parent)


@inline
def ask(search: Search, child: int, parent: int) -> bool:
    """Ask for the gains that follow this move, unless they are in the cache: then return False."""
    if is_foreseen(search, child, parent):
        return False
    slot, counters = search.slots[child], search.counters
    release_followers(search, slot)
    counters[FREE_SLOTS] -= 1
    fresh, request = search.free_slots[counters[FREE_SLOTS]], counters[ASKED]
    search.follower[slot], search.follower[fresh], search.toggled[slot] = fresh, NONE, parent
    search.sizes[fresh] = search.sizes[slot] + 1 - 2 * contains(search.graph.parents, child, parent)
    search.asked_children[request], search.asked_slots[request] = child, fresh
    copy(search.graph.parents[child], search.asked_parents[request])
    toggle(search.asked_parents, request, parent)
    counters[ASKED] += 1
    return True


@inline
def make_move(search: Search, child: int, parent: int, provisional: bool) -> None:
    slot, graph = search.slots[child], search.graph
    search.slots[child] = search.follower[slot]
    forget_best(search, child)
    toggle(graph.parents, child, parent)
    if contains(graph.parents, child, parent):
        note_addition(graph, parent, child)
    elif not provisional:  # a guess can do without the arcs that a deletion makes legal
        search.counters[DELETIONS_LEFT] -= 1
        note_deletion(graph, child, graph.spare_sets[0])
        for word, freed in enumerate(graph.spare_sets[0]):
            while freed:
                forget_best(search, lowest(word, freed))
                freed = without_lowest(freed)
    if not provisional:
        release(search, slot)
        if is_foreseen(search, parent, child):
            release_followers(search, search.slots[parent])


@inline
def ties_with_its_reverse(search: Search, child: int, parent: int) -> bool:
    """Whether this arc joins two variables with no parents, and gains as much either way.

    Twins, such as copies of one column, are left out: nothing tells their directions apart.
    """
    slot, other = search.slots[child], search.slots[parent]
    # The parent's gains may be on their way.
    if search.best[parent] < WORTHWHILE or search.sizes[slot] + search.sizes[other] > 0:
        return False
    gains, forward = search.gains, search.zeros
    spread_out(gains, slot, forward)
    is_tie, differences = False, gains.ends[slot] - gains.starts[slot]
    for entry in entries(gains, other):
        variable, backward = gains.parents[entry], gains.values[entry]
        is_tie |= (variable == child) & (backward == forward[parent])
        differences += np.int64(forward[variable] == 0) - np.int64(forward[variable] == backward)
    wipe(gains, slot, forward)
    return is_tie and differences > 2


@inline
def promise(search: Search, child: int, parent: int) -> float:
    """The most by which this first parent raises another's gain, or 0 if that is not yet known.

    Two causes of one effect tell more about it together than apart, so this points to the effect.
    """
    if search.promises[child, parent] == 0 and is_foreseen(search, child, parent):
        gains, slot, before = search.gains, search.slots[child], search.zeros
        rise = np.float32(MIN_GAIN)
        spread_out(gains, slot, before)
        for entry in entries(gains, search.follower[slot]):
            rise = max(rise, gains.values[entry] - before[gains.parents[entry]])
        wipe(gains, slot, before)
        search.promises[child, parent] = rise
    return search.promises[child, parent]


@inline
def child_of(move: int) -> int:
    return LAST - (move >> 16 & LAST)


@inline
def parent_of(move: int) -> int:
    return LAST - (move & LAST)


@inline
def forget_best(search: Search, child: int) -> None:
    """UNKNOWN ranks above every real move, so the child is looked at before the next is made."""
    search.best[child] = search.leaders[child >> 6] = UNKNOWN | (LAST - child) << 16


@inline
def best_move(search: Search) -> int:
    """The best legal move. An addition only takes moves away, so a stored best is a ceiling."""
    best, leaders, descendants = search.best, search.leaders, search.graph.descendants
    while True:
        move = largest(leaders)
        if move < WORTHWHILE:
            return move
        child = child_of(move)
        if move == best[child]:
            if move < UNKNOWN and not contains(descendants, child, parent_of(move)):
                return move
            best[child] = best_move_of(search, child)
        leaders[child >> 6] = largest(best[child & -64 :][:64])


@inline
def best_move_of(search: Search, child: int) -> int:
    gains, slot, move = search.gains, search.slots[child], 0
    for entry in entries(gains, slot):
        parent, gain = gains.parents[entry], np.float32(gains.values[entry]).view(np.int32)
        legal = contains(search.graph.descendants, child, parent) - 1
        move = max(move, (np.int64(gain) << 32 | LAST - parent) & legal)
    return move | (LAST - child) << 16


@inline
def largest(moves: np.ndarray) -> int:
    move = 0
    for index in range(len(moves)):
        move = max(move, moves[index])
    return move


@inline
def release(search: Search, slot: int) -> None:
    search.free_slots[search.counters[FREE_SLOTS]] = slot
    search.counters[FREE_SLOTS] += 1


@inline
def release_followers(search: Search, slot: int) -> None:
    """Free the slots of a guess that turned out wrong."""
    while search.follower[slot] != NONE:
        release(search, search.follower[slot])
        search.follower[slot] = search.follower[search.follower[slot]]


@inline
def undo_provisional_moves(search: Search) -> None:
    for child in range(len(search.slots)):
        slot = search.saved_position[child]
        while slot != search.slots[child]:
            toggle(search.graph.parents, child, search.toggled[slot])
            slot = search.follower[slot]
    copy(search.saved_position, search.position)


@inline
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]
