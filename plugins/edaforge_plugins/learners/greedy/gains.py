"""Gains as lists of the few moves that are worthwhile: most moves lose."""

from typing import NamedTuple

import numpy as np

from edaforge.compiled import inline, kernel, passed_whole, popcount
from edaforge_plugins.learners.greedy.reachability import lowest, without_lowest

#: A smaller gain is rounding noise.
MIN_GAIN = 1e-7


@passed_whole
class Gains(NamedTuple):
    """What toggling the arc from each of `parents` gains, in a list for each slot."""

    parents: np.ndarray
    values: np.ndarray
    #: Where the list of each slot starts and ends.
    starts: np.ndarray
    ends: np.ndarray


@kernel(_nrt=False, unroll=False)
def list_worthwhile(
    gains: np.ndarray,
    present: np.ndarray,
    fixed: np.ndarray,
    limit: int,
    parents: np.ndarray,
    values: np.ndarray,
    lengths: np.ndarray,
) -> int:
    """Fill the last three arrays with a list for each row of `gains`. Returns their total length.

    Each row has a set of `present` parents and, unless there are none at all, of `fixed` arcs.
    """
    listed = 0
    for row in range(len(gains)):
        size, start = 0, listed
        for word in range(present.shape[1]):
            size += popcount(np.uint64(present[row, word]))
        for word in range(present.shape[1]):
            members = worthwhile_among(gains[row, 64 * word : 64 * word + 64])
            members &= -1 if size < limit else present[row, word]
            members &= ~fixed[row, word] if len(fixed) else -1
            while members:
                parent = np.uint64(lowest(word, members))
                parents[np.uint64(listed)], values[np.uint64(listed)] = parent, gains[row, parent]
                members, listed = without_lowest(members), listed + 1
        lengths[row] = listed - start
    return listed


@inline
def worthwhile_among(gains: np.ndarray) -> int:
    members = 0
    for bit in range(len(gains)):
        members |= int(gains[bit] > np.float32(MIN_GAIN)) << bit
    return members


@inline
def entries(gains: Gains, slot: int) -> range:
    return range(np.uint64(gains.starts[slot]), np.uint64(gains.ends[slot]))


@inline
def spread_out(gains: Gains, slot: int, by_parent: np.ndarray) -> None:
    """Write a slot's gains among zeros, until `wipe` takes them away again."""
    for entry in entries(gains, slot):
        by_parent[gains.parents[entry]] = gains.values[entry]


@inline
def wipe(gains: Gains, slot: int, by_parent: np.ndarray) -> None:
    for entry in entries(gains, slot):
        by_parent[gains.parents[entry]] = 0
