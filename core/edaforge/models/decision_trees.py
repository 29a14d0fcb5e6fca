"""Bayesian networks whose conditional distributions are decision trees."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edaforge.models.arrays import offsets_of
from edaforge.models.bayesian import BayesianNetwork
from edaforge.models.dag import Dag, DirectedModel
from edaforge.spaces.base import Categorical, numeric_array
from edaforge.support.errors import InputError

LEAF = -1
MAX_TABLE_ENTRIES = 2**22


class Trees(NamedTuple):
    """One tree for each variable, as arrays over all their nodes. Node i is variable i's root."""

    #: The variable whose tree the node is in.
    owner: np.ndarray
    #: The node asks whether variable `tested` is in `state`.
    tested: np.ndarray
    state: np.ndarray
    #: The next node if it is not, or LEAF. If it is, the next node is the one after that.
    following: np.ndarray


class DecisionTreeNetwork(DirectedModel):
    """p(x) = prod_i p(x_i | the leaf of tree i that x reaches).

    A variable's parents are those that its tree tests. Many joint states of the parents share a
    leaf, so it can have far more parents than a table would allow. `probabilities[leaf]` is the
    distribution at a leaf, padded with zeros.
    """

    family = "decision-tree-network"

    def __init__(self, space: Categorical, trees: Trees, probabilities: np.ndarray) -> None:
        splits = trees.following != LEAF
        arcs = np.unique(trees.owner[splits] * space.n + trees.tested[splits])
        children, parents = np.divmod(arcs, space.n)
        offsets = offsets_of(np.bincount(children, minlength=space.n))
        super().__init__(space, Dag.from_offsets(offsets, parents))
        self.owner, self.tested, self.state, self.following = trees
        self.probabilities = probabilities

    @property
    def trees(self) -> Trees:
        return Trees(self.owner, self.tested, self.state, self.following)

    def leaves(self, rows: np.ndarray, variable: int) -> np.ndarray:
        """The leaf that each valid row reaches in one variable's tree."""
        nodes = np.full(len(rows), variable)
        while len(moving := np.flatnonzero(self.following[nodes] != LEAF)):
            at = nodes[moving]
            nodes[moving] = self.following[at] + (rows[moving, self.tested[at]] == self.state[at])
        return nodes

    def to_bayesian_network(self) -> BayesianNetwork:
        """The same distribution, with a full table in place of each tree."""
        states, variables = self.space.states.tolist(), range(self.space.n)
        sizes = (math.prod(states[j] for j in (*self.parents(i), i)) for i in variables)
        if sum(sizes) > MAX_TABLE_ENTRIES:
            raise InputError(
                f"As tables, these trees would have more than {MAX_TABLE_ENTRIES:,} entries."
            )
        network = BayesianNetwork(self.space, self.dag, [self._table(i) for i in variables])
        return network.with_encoding(self.encoding) if self.encoding else network

    def _table(self, variable: int) -> np.ndarray:
        parents, states = list(self.parents(variable)), self.space.states[variable]
        table = np.empty((*self.space.states[parents], states))
        # Each node is reached by some of the states of each parent.
        branches = [(variable, [np.arange(count) for count in table.shape[:-1]])]
        while branches:
            node, reaching = branches.pop()
            if self.following[node] == LEAF:
                table[np.ix_(*reaching)] = self.probabilities[node, :states]
                continue
            axis = parents.index(self.tested[node])
            for answer in (0, 1):
                kept = list(reaching)
                kept[axis] = reaching[axis][(reaching[axis] == self.state[node]) == answer]
                branches.append((self.following[node] + answer, kept))
        return table

    def log_probability(self, xs: ArrayLike) -> Any:
        array = numeric_array(xs, "the rows")
        rows = self.space.check(array[None] if array.ndim == 1 else array, "the rows")
        with np.errstate(divide="ignore"):
            logs = np.log(self.probabilities)
        totals = np.zeros(len(rows))
        for variable in range(self.space.n):
            totals += logs[self.leaves(rows, variable), rows[:, variable]]
        return float(totals[0]) if array.ndim == 1 else totals
