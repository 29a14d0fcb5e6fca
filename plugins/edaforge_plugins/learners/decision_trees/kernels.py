"""Growing one decision tree for each variable, always by the best split that makes no cycle."""

from typing import NamedTuple

import numpy as np

from edaforge.compiled import inline, kernel, popcount
from edaforge.models.counting_kernels import StateBits
from edaforge.models.decision_trees import LEAF, Trees

#: A smaller gain is rounding noise.
MIN_GAIN = 1e-7
#: The gain of a leaf that has not been scored. It ranks above every other.
UNSCORED = np.inf
#: Added to the gain of a split that a required arc waits for.
_OWED = 1e12
FORBIDDEN, FREE, REQUIRED = -1, 0, 1


class Nodes(NamedTuple):
    """What the search keeps for each node. A leaf holds its best split in `Trees`."""

    above: np.ndarray
    gains: np.ndarray
    #: How many of the node's rows have its owner in each state.
    counts: np.ndarray


class Graph(NamedTuple):
    #: At [a, b], whether a is b or has a path to it.
    reaches: np.ndarray
    #: At [child, parent]: FORBIDDEN, FREE, or REQUIRED and not yet tested by the child's tree.
    rules: np.ndarray


class Scoring(NamedTuple):
    columns: StateBits
    log_factorials: np.ndarray
    #: What one free parameter costs.
    penalty: float
    #: Room for a leaf's rows: for each state of its owner, and last for all of them.
    masks: np.ndarray


@kernel(_nrt=False, unroll=False)
def grow(trees: Trees, nodes: Nodes, graph: Graph, scoring: Scoring, size: int) -> int:
    """Split until nothing gains or the arrays are full. Returns the new number of nodes.

    A split only takes other splits away. So a leaf's stored gain is a ceiling, and the leaf is
    scored again only if it comes first when its split is no longer legal.
    """
    while True:
        leaf, gain = -1, MIN_GAIN
        for node in range(size):
            if nodes.gains[node] > gain:
                leaf, gain = node, nodes.gains[node]
        if leaf < 0:
            return size
        child, parent = trees.owner[leaf], trees.tested[leaf]
        is_paid = gain > _OWED / 2 and graph.rules[child, parent] == FREE
        if gain == UNSCORED or is_paid or graph.reaches[child, parent]:
            _score_leaf(trees, nodes, graph, scoring, leaf)
            continue
        if size + 2 > len(nodes.gains):
            return size
        trees.following[leaf], nodes.gains[leaf], graph.rules[child, parent] = size, 0, FREE
        _connect(graph.reaches, parent, child)
        for fresh in range(size, size + 2):
            trees.owner[fresh], trees.following[fresh] = child, LEAF
            nodes.above[fresh], nodes.gains[fresh] = leaf, UNSCORED
        size += 2


@inline
def _connect(reaches: np.ndarray, parent: int, child: int) -> None:
    for source in range(len(reaches)):
        if reaches[source, parent] and not reaches[source, child]:
            for target in range(len(reaches)):
                reaches[source, target] |= reaches[child, target]


@inline
def _score_leaf(trees: Trees, nodes: Nodes, graph: Graph, scoring: Scoring, leaf: int) -> None:
    """Count the leaf's rows, and store its best legal split. A tie goes to the lowest column."""
    first, child = scoring.columns.first, trees.owner[leaf]
    counts = nodes.counts[leaf, : first[child + 1] - first[child]]
    _find_rows(trees, nodes, scoring, leaf, counts)
    rows, most, unsplit = 0, 0, 0.0
    for count in counts:
        rows, most = rows + count, max(most, count)
        unsplit += scoring.log_factorials[count]
    unsplit += _normaliser(scoring, rows, len(counts))
    cost = unsplit + scoring.penalty * (len(counts) - 1)
    nodes.gains[leaf] = 0
    for parent in range(len(first) - 1):
        rule = graph.rules[child, parent]
        # Where all the rows agree, no split gains.
        if graph.reaches[child, parent] or rule == FORBIDDEN or (rule == FREE and most == rows):
            continue
        states = first[parent + 1] - first[parent]
        for state in range(states == 2, states):  # a bit's two tests are one
            gain = _split_score(scoring, counts, rows, first[parent] + state) - cost + rule * _OWED
            if gain > nodes.gains[leaf]:
                nodes.gains[leaf], trees.tested[leaf], trees.state[leaf] = gain, parent, state


@inline
def _find_rows(trees: Trees, nodes: Nodes, scoring: Scoring, leaf: int, counts: np.ndarray) -> None:
    """Fill the masks and `counts`, from the tests between the leaf and its root."""
    (bits, first), masks, child = scoring.columns, scoring.masks, trees.owner[leaf]
    rows, node = masks[len(counts)], leaf
    for word in range(len(rows)):
        rows[word] = ~np.uint64(0)
    while node != child:
        above = nodes.above[node]
        column = first[trees.tested[above]] + trees.state[above]
        negation = ~np.uint64(0) if node == trees.following[above] else np.uint64(0)
        for word in range(len(rows)):
            rows[word] &= bits[column, word] ^ negation
        node = above
    for state in range(len(counts)):
        counts[state] = 0
        for word in range(len(rows)):
            masks[state, word] = rows[word] & bits[first[child] + state, word]
            counts[state] += popcount(masks[state, word])


@inline
def _split_score(scoring: Scoring, counts: np.ndarray, rows: int, column: int) -> float:
    """The log marginal likelihood of a leaf's rows, parted by one column of bits."""
    bits, masks, log_factorials = scoring.columns.bits, scoring.masks, scoring.log_factorials
    score, all_matching = 0.0, 0
    for state in range(len(counts)):
        matching = 0
        for word in range(bits.shape[1]):
            matching += popcount(masks[state, word] & bits[np.uint64(column), word])
        others = counts[state] - matching
        score += log_factorials[np.uint64(matching)] + log_factorials[np.uint64(others)]
        all_matching += matching
    return score + (
        _normaliser(scoring, all_matching, len(counts))
        + _normaliser(scoring, rows - all_matching, len(counts))
    )


@inline
def _normaliser(scoring: Scoring, rows: int, states: int) -> float:
    log_factorials = scoring.log_factorials
    return log_factorials[np.uint64(states - 1)] - log_factorials[np.uint64(rows + states - 1)]
