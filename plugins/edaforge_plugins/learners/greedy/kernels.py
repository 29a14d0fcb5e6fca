"""The greedy arc search, as a kernel that runs until it needs gains that it does not have.

A move toggles one arc and changes only its child's gains. So that many children can be rescored
at once, the search goes on provisionally from the first missing gains, leaving out the children
that wait, and asks for the gains that it would need next. Then it returns to where it was. Those
guesses only fill a cache: the moves that count are always the best legal ones.
"""

from typing import NamedTuple

import numpy as np

from edaforge.compiled import inline, kernel, load_word, popcount, trailing_zeros

#: A smaller gain is rounding noise.
MIN_GAIN = 1e-7

# A move is one integer, the larger the better: the bits of its float32 gain, then its child and
# its parent, both counted down from LAST so that the lower number wins a tie.
LAST = 0xFFFF
WORTHWHILE = 1 << 32
UNKNOWN = 0x7FFFFFFF << 32

# The places in `Search.counters`.
ASKED, FREE_SLOTS, DELETIONS_LEFT = range(3)
NONE = -1


class Search(NamedTuple):
    """The graph, and a cache of gains in which each slot stands for a child with some parents."""

    #: True at [child, parent]. Rows are padded, so that they can be read eight entries at a time.
    arcs: np.ndarray
    #: Bit a % 64 of `ancestors[a // 64, v]` says that a is v or has a path to it.
    ancestors: np.ndarray
    #: For each child: its current slot, and its best move when it was last looked at.
    slots: np.ndarray
    best: np.ndarray
    #: For each slot: its gains, its number of parents, and the slot that toggling `toggled` gives.
    gains: np.ndarray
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
    #: `slots`, `best` and `ancestors` are views of this, so that one copy saves or restores them.
    position: np.ndarray
    saved_position: np.ndarray
    scratch: np.ndarray


@kernel(_nrt=False)
def advance(search: Search, answers: np.ndarray, limit: int, horizon: int, patience: int) -> int:
    """Take the gains last asked for, move on, and ask for about `horizon` more: 0 at the end.

    Guesses of earlier rounds are made again, and ask for nothing. After `patience` of them, and a
    few more for each new request, it stops guessing.
    """
    store(search, answers, limit)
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
def store(search: Search, answers: np.ndarray, limit: int) -> None:
    n = len(search.slots)
    for request in range(search.counters[ASKED]):
        slot = search.asked_slots[request]
        may_add = search.sizes[slot] < limit
        for variable in range(n):
            gain = answers[request, variable]
            allowed = may_add | search.asked_parents[request, variable]
            worthwhile = allowed & (gain > np.float32(MIN_GAIN))
            search.gains[slot, variable] = gain if worthwhile else np.float32(0)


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
    search.sizes[fresh] = search.sizes[slot] + (-1 if search.arcs[child, parent] else 1)
    search.asked_children[request], search.asked_slots[request] = child, fresh
    for variable in range(len(search.slots)):
        search.asked_parents[request, variable] = search.arcs[child, variable]
    search.asked_parents[request, parent] ^= True
    counters[ASKED] += 1
    return True


@inline
def make_move(search: Search, child: int, parent: int, provisional: bool) -> None:
    slot = search.slots[child]
    search.slots[child], search.best[child] = search.follower[slot], unknown_move(child)
    search.arcs[child, parent] ^= True
    if search.arcs[child, parent]:
        extend_ancestors(search, parent, child)
    elif not provisional:  # a guess can do without the arcs that a deletion makes legal
        search.counters[DELETIONS_LEFT] -= 1
        rebuild_ancestors(search, child)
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
    if (
        search.best[parent] < WORTHWHILE  # its gains may be on their way
        or search.sizes[slot] + search.sizes[other] > 0
        or search.gains[slot, parent] != search.gains[other, child]
    ):
        return False
    differences = 0
    for variable in range(len(search.slots)):
        differences += search.gains[slot, variable] != search.gains[other, variable]
    return differences > 2


@inline
def promise(search: Search, child: int, parent: int) -> float:
    """The most by which this first parent raises another's gain, or 0 if that is not yet known.

    Two causes of one effect tell more about it together than apart, so this points to the effect.
    """
    if search.promises[child, parent] == 0 and is_foreseen(search, child, parent):
        slot, rise = search.slots[child], np.float32(MIN_GAIN)
        follower = search.follower[slot]
        for variable in range(len(search.slots)):
            rise = max(rise, search.gains[follower, variable] - search.gains[slot, variable])
        search.promises[child, parent] = rise
    return search.promises[child, parent]


@inline
def child_of(move: int) -> int:
    return LAST - (move >> 16 & LAST)


@inline
def parent_of(move: int) -> int:
    return LAST - (move & LAST)


@inline
def unknown_move(child: int) -> int:
    """Ranks above every real move, so that the child is looked at before the next one is made."""
    return UNKNOWN | (LAST - child) << 16


@inline
def reaches(ancestors: np.ndarray, source: int, target: int) -> int:
    """1 if `source` is `target` or has a path to it, or else 0."""
    return ancestors[np.uint64(source >> 6), np.uint64(target)] >> (source & 63) & 1


@inline
def best_move(search: Search) -> int:
    """The best legal move. An addition only takes moves away, so a stored best is a ceiling."""
    best, ancestors = search.best, search.ancestors
    while True:
        move = best[0]
        for variable in range(len(best)):
            move = max(move, best[variable])
        child, parent = child_of(move), parent_of(move)
        if move < WORTHWHILE or (move < UNKNOWN and not reaches(ancestors, child, parent)):
            return move
        slot, move = np.uint64(search.slots[child]), 0
        for variable in range(len(best)):
            gain = np.int64(np.float32(search.gains[slot, variable]).view(np.int32))
            legal = reaches(ancestors, child, variable) - 1
            move = max(move, (gain << 32 | LAST - variable) & legal)
        best[child] = move | (LAST - child) << 16


@inline
def extend_ancestors(search: Search, parent: int, child: int) -> None:
    """After an addition, whatever the child reaches has all of the parent's ancestors too."""
    ancestors, reached = search.ancestors, search.scratch[0]
    for variable in range(len(reached)):
        reached[variable] = -reaches(ancestors, child, variable)
    for word in range(len(ancestors)):
        gained = ancestors[word, parent] & ~ancestors[word, child]
        if gained:
            for variable in range(len(reached)):
                ancestors[word, variable] |= gained & reached[variable]


@inline
def rebuild_ancestors(search: Search, child: int) -> None:
    """After a deletion, take the child's lost ancestors from whatever it reaches, parents first."""
    ancestors, words, n = search.ancestors, len(search.ancestors), len(search.slots)
    first_with, next_with, lost = search.scratch[0], search.scratch[1], search.scratch[2]
    any_lost = 0
    for word in range(words):
        lost[word] = ancestors[word, child]
    inherit_ancestors(search, child, lost)
    for word in range(words):
        lost[word] &= ~ancestors[word, child]
        any_lost |= lost[word]
    if not any_lost:
        return
    for variable in range(n):
        first_with[variable] = NONE
    # A variable has more ancestors than any of its parents, so their number gives the order.
    for variable in range(n):
        if lost[variable >> 6] >> (variable & 63) & 1:
            search.best[variable] = unknown_move(variable)
        if reaches(ancestors, child, variable):
            count = -1
            for word in range(words):
                count += popcount(np.uint64(ancestors[word, variable]))
            next_with[variable], first_with[count] = first_with[count], variable
    for count in range(n):
        variable = first_with[count]
        while variable != NONE:
            inherit_ancestors(search, variable, lost)
            variable = next_with[variable]


@inline
def inherit_ancestors(search: Search, variable: int, doubted: np.ndarray) -> None:
    """Keep those of the `doubted` ancestors that are a parent's too, and the variable itself."""
    ancestors, width = search.ancestors, search.arcs.shape[1]
    for word in range(len(ancestors)):
        ancestors[word, variable] &= ~doubted[word]
    ancestors[variable >> 6, variable] |= 1 << (variable & 63)
    for first in range(0, width, 8):
        parents = load_word(search.arcs, variable * width + first)
        while parents:
            parent = first + (trailing_zeros(parents) >> 3)
            for word in range(len(ancestors)):
                if doubted[word]:
                    ancestors[word, variable] |= ancestors[word, parent]
            parents &= parents - np.uint64(1)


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
            search.arcs[child, search.toggled[slot]] ^= True
            slot = search.follower[slot]
    copy(search.saved_position, search.position)


@inline
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]
