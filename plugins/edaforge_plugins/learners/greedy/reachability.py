"""Which variables have a path to which, kept up to date as arcs come and go.

A set of variables is a row of words, in which bit v % 64 of word v // 64 stands for variable v.
"""

from typing import NamedTuple

import numpy as np

from edaforge.compiled import inline, passed_whole, popcount, trailing_zeros

NONE = -1


@passed_whole
class Graph(NamedTuple):
    """A set for each variable. It counts among its own ancestors and descendants."""

    parents: np.ndarray
    ancestors: np.ndarray
    descendants: np.ndarray
    #: Room for two sets, and for two numbers for each variable.
    spare_sets: np.ndarray
    spare_numbers: np.ndarray


@inline
def contains(sets: np.ndarray, owner: int, variable: int) -> int:
    """1 if `variable` is in the set of `owner`, or else 0."""
    return sets[np.uint64(owner), np.uint64(variable >> 6)] >> (variable & 63) & 1


@inline
def toggle(sets: np.ndarray, owner: int, variable: int) -> None:
    sets[np.uint64(owner), np.uint64(variable >> 6)] ^= 1 << (variable & 63)


@inline
def lowest(word: int, members: int) -> int:
    """The first variable among the `members` of one word."""
    return 64 * word + trailing_zeros(np.uint64(members))


@inline
def without_lowest(members: int) -> np.int64:
    # Unsigned, since the compiler may assume that a signed subtraction does not wrap round.
    return np.int64(members) & np.int64(np.uint64(members) - np.uint64(1))


@inline
def note_addition(graph: Graph, parent: int, child: int) -> None:
    """Join the parent's ancestors to the child's descendants (Italiano, 1986).

    Only those that lack a path to the child, or from the parent, have anything to gain.
    """
    ancestors, descendants = graph.ancestors, graph.descendants
    above, below = graph.spare_sets[0], graph.spare_sets[1]
    for word in range(len(above)):
        above[word] = ancestors[parent, word] & ~ancestors[child, word]
        below[word] = descendants[child, word] & ~descendants[parent, word]
    add_to_each(ancestors, below, above)
    add_to_each(descendants, above, below)


@inline
def add_to_each(sets: np.ndarray, owners: np.ndarray, added: np.ndarray) -> None:
    for owners_word in range(len(owners)):
        members = owners[owners_word]
        while members:
            owner = np.uint64(lowest(owners_word, members))
            for word in range(len(added)):
                sets[owner, word] |= added[word]
            members = without_lowest(members)


@inline
def note_deletion(graph: Graph, child: int, lost: np.ndarray) -> None:
    """Find the set of ancestors that the child has `lost`, and take them from its descendants."""
    ancestors = graph.ancestors
    first_with, next_with = graph.spare_numbers[0], graph.spare_numbers[1]
    for word in range(len(lost)):
        lost[word] = ancestors[child, word]
    inherit_ancestors(graph, child, lost)
    any_lost = 0
    for word in range(len(lost)):
        lost[word] &= ~ancestors[child, word]
        any_lost |= lost[word]
    if not any_lost:
        return
    for count in range(len(first_with)):
        first_with[count] = NONE
    # Parents must go first, and they have fewer ancestors than their children.
    for variable in range(len(next_with)):
        if contains(graph.descendants, child, variable):
            count = -1
            for word in range(len(lost)):
                count += popcount(np.uint64(ancestors[variable, word]))
            next_with[variable], first_with[count] = first_with[count], variable
    for count in range(len(first_with)):
        variable = first_with[count]
        while variable != NONE:
            inherit_ancestors(graph, variable, lost)
            variable = next_with[variable]


@inline
def inherit_ancestors(graph: Graph, variable: int, doubted: np.ndarray) -> None:
    """Of the `doubted` ancestors, keep only a parent's ancestors and the variable itself."""
    ancestors, dropped = graph.ancestors, graph.spare_sets[1]
    for word in range(len(dropped)):
        dropped[word] = ancestors[variable, word] & doubted[word]
    dropped[variable >> 6] &= ~(1 << (variable & 63))
    for parents_word in range(len(dropped)):
        members = graph.parents[variable, parents_word]
        while members:
            parent = np.uint64(lowest(parents_word, members))
            for word in range(len(dropped)):
                dropped[word] &= ~ancestors[parent, word]
            members = without_lowest(members)
    for word in range(len(dropped)):
        members = dropped[word]
        ancestors[variable, word] ^= members
        while members:
            toggle(graph.descendants, lowest(word, members), variable)
            members = without_lowest(members)
