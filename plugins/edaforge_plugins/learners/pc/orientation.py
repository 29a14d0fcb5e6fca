"""From a skeleton to an order of the variables, along which every edge becomes an arc.

`marks[a, b]` is ARC for a → b and REVERSED for a ← b. Neighbours come as flat lists: those of
variable v are `neighbours[offsets[v]:offsets[v + 1]]`.
"""

import numpy as np

from edaforge.compiled import inline, kernel

APART, UNDIRECTED, ARC, REVERSED = 0, 1, 2, 3
_UNKNOWN = -1


@inline
def _point(marks: np.ndarray, parent: int, child: int) -> None:
    marks[parent, child] = ARC
    marks[child, parent] = REVERSED


@kernel(vectorise=False)
def orient_colliders(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    separator_rows: np.ndarray,
    separators: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Make a - m - b into a → m ← b, if a and b were separated without m.

    Their separating set is `separators[separator_rows[a, b]]`. A collider that contradicts an
    earlier one is left out.
    """
    for middle in range(len(marks)):
        for place in range(offsets[middle], offsets[middle + 1]):
            a = neighbours[place]
            for earlier in range(offsets[middle], place):
                b = neighbours[earlier]
                if marks[a, b] != APART or marks[middle, a] == ARC or marks[middle, b] == ARC:
                    continue
                separates = False
                for column in range(separators.shape[1]):
                    separates |= separators[separator_rows[a, b], column] == middle
                if not separates:
                    _point(marks, a, middle)
                    _point(marks, b, middle)


@inline
def _is_compelled(marks: np.ndarray, around: np.ndarray, a: int, b: int) -> bool:
    """Whether a rule turns a - b into a → b, where `around` holds the neighbours of a."""
    for place in range(len(around)):
        c = around[place]
        if marks[a, c] == REVERSED and marks[b, c] == APART:
            return True  # c → a ← b would be a new collider
        if marks[a, c] == ARC and marks[b, c] == REVERSED:
            return True  # a → c → b → a would be a cycle
        if marks[a, c] == UNDIRECTED and marks[b, c] == REVERSED:
            for earlier in range(place):
                d = around[earlier]
                if marks[a, d] == UNDIRECTED and marks[b, d] == REVERSED and marks[c, d] == APART:
                    return True  # b → a would force the new collider c → a ← d
    return False


@kernel(vectorise=False)
def apply_rules(offsets: np.ndarray, neighbours: np.ndarray, marks: np.ndarray) -> None:
    """Meek's three orientation rules, until none applies."""
    changed = True
    while changed:
        changed = False
        for a in range(len(marks)):
            around = neighbours[offsets[a] : offsets[a + 1]]
            for b in around:
                if marks[a, b] == UNDIRECTED and _is_compelled(marks, around, a, b):
                    _point(marks, a, b)
                    changed = True


@inline
def _harm_as_sink(marks: np.ndarray, around: np.ndarray, variable: int, ranks: np.ndarray) -> int:
    """Twice the arcs that it would reverse; else 1 if it would make a new collider; else 0."""
    harm = 0
    for a in around:
        harm += 2 * (ranks[a] == _UNKNOWN and marks[variable, a] == ARC)
    if harm:
        return harm
    for a in around:
        if ranks[a] == _UNKNOWN and marks[variable, a] == UNDIRECTED:
            for b in around:
                if marks[a, b] == APART and b != a and ranks[b] == _UNKNOWN:
                    return 1
    return 0


@kernel(vectorise=False)
def extension_ranks(offsets: np.ndarray, neighbours: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Each variable's place in an order, found from the end by taking away one sink at a time.

    This is Dor and Tarsi's extension. Where that would fail, the least harmful sink is taken.
    """
    n = len(marks)
    ranks = np.empty(n, np.int64)
    harm = np.empty(n, np.int64)
    for variable in range(n):
        ranks[variable] = harm[variable] = _UNKNOWN
    for rank in range(n - 1, -1, -1):
        sink = _UNKNOWN
        for variable in range(n - 1, -1, -1):
            if ranks[variable] != _UNKNOWN:
                continue
            if harm[variable] == _UNKNOWN:
                around = neighbours[offsets[variable] : offsets[variable + 1]]
                harm[variable] = _harm_as_sink(marks, around, variable, ranks)
            if sink == _UNKNOWN or harm[variable] < harm[sink]:
                sink = variable
            if harm[sink] == 0:
                break
        ranks[sink] = rank
        for place in range(offsets[sink], offsets[sink + 1]):
            harm[neighbours[place]] = _UNKNOWN
    return ranks
