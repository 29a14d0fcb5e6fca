"""Directed acyclic graphs, and what the models built on them share."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edaforge.models.arrays import offsets_of
from edaforge.models.base import Model
from edaforge.models.dag_kernels import order_parents_first
from edaforge.spaces.base import numeric_array
from edaforge.support.errors import InputError

#: The most variables for work on every pair. One n x n matrix of floats then takes 3.2 GB.
MAX_PAIRED_VARIABLES = 20_000


def check_pairs_fit(n: int) -> None:
    """Refuse, before anything is allocated, more variables than can be compared in pairs."""
    if n > MAX_PAIRED_VARIABLES:
        raise InputError(
            f"Learning dependences takes at most {MAX_PAIRED_VARIABLES:,} variables, not {n:,}. "
            "'univariate' has no such limit."
        )


class Dag(NamedTuple):
    """Variable i has the parents `parents[offsets[i]:offsets[i + 1]]`. All arrays are int64."""

    offsets: np.ndarray
    parents: np.ndarray
    #: Every variable, each after its parents.
    order: np.ndarray

    @classmethod
    def empty(cls, n: int) -> Dag:
        """The graph with no arcs."""
        return cls(np.zeros(n + 1, np.int64), np.empty(0, np.int64), np.arange(n))

    @classmethod
    def from_offsets(cls, offsets: np.ndarray, parents: np.ndarray) -> Dag:
        """From arrays whose parents are known to be in range and distinct. Refuses a cycle."""
        offsets = np.ascontiguousarray(offsets, np.int64)
        parents = np.ascontiguousarray(parents, np.int64)
        order = np.empty(len(offsets) - 1, np.int64)
        looped = order_parents_first(offsets, parents, order, np.zeros((3, len(order)), np.int64))
        if looped >= 0:
            raise InputError(f"The arcs form a cycle through variable {looped}.")
        return cls(offsets, parents, order)

    @classmethod
    def from_edges(cls, n: int, edges: ArrayLike) -> Dag:
        """From (parent, child) pairs. A child's parents keep the order in which they come."""
        arcs = numeric_array(edges, "the arcs")
        if arcs.size == 0:
            return cls.empty(n)
        if arcs.ndim != 2 or arcs.shape[1] != 2 or arcs.dtype.kind not in "iu":
            raise InputError("Arcs must be (parent, child) pairs of variable numbers.")
        if arcs.min() < 0 or arcs.max() >= n:
            parent, child = arcs[((arcs < 0) | (arcs >= n)).any(axis=1).argmax()]
            raise InputError(f"The arc {parent} -> {child} is outside variables 0 to {n - 1}.")
        parents, children = arcs.astype(np.int64).T
        codes = np.sort(children * n + parents)
        if len(repeated := codes[1:][codes[1:] == codes[:-1]]):
            raise InputError(f"The arc {repeated[0] % n} -> {repeated[0] // n} is given twice.")
        offsets = offsets_of(np.bincount(children, minlength=n))
        return cls.from_offsets(offsets, parents[children.argsort(kind="stable")])

    @classmethod
    def from_parents(cls, n: int, parents: Dag | Iterable[Iterable[int]]) -> Dag:
        """From one sequence of parents for each of `n` variables. A `Dag` passes through."""
        if isinstance(parents, Dag):
            given = len(parents.order)
        else:
            try:
                lists = [[(parent, child) for parent in own] for child, own in enumerate(parents)]
            except TypeError:
                raise InputError("Give a list of parents for each variable: [[], [0]].") from None
            given = len(lists)
        if given != n:
            raise InputError(f"Expected the parents of {n} variables, not of {given}.")
        if isinstance(parents, Dag):
            return parents
        return cls.from_edges(n, list(itertools.chain.from_iterable(lists)))

    @classmethod
    def from_adjacency(cls, arcs: np.ndarray) -> Dag:
        """From a square matrix that is true at [parent, child]."""
        children, parents = np.divmod(np.flatnonzero(arcs.T), len(arcs))
        return cls.from_offsets(offsets_of(np.bincount(children, minlength=len(arcs))), parents)

    def children(self) -> np.ndarray:
        """The child of each entry of `parents`."""
        return np.arange(len(self.order)).repeat(self.offsets[1:] - self.offsets[:-1])


class DirectedModel(Model):
    """A product of one conditional distribution for each variable, given its parents."""

    parent_offsets: np.ndarray
    parent_indices: np.ndarray
    order: np.ndarray

    def __init__(self, space: Any, dag: Dag) -> None:
        self.space = space
        self.parent_offsets, self.parent_indices, self.order = dag

    @property
    def dag(self) -> Dag:
        return Dag(self.parent_offsets, self.parent_indices, self.order)

    def parents(self, child: int) -> tuple[int, ...]:
        """The parents of one variable."""
        if not 0 <= child < self.space.n:
            raise InputError(f"The variables are 0 to {self.space.n - 1}, not {child}.")
        start, stop = self.parent_offsets[child : child + 2]
        return tuple(self.parent_indices[start:stop].tolist())

    def edges(self) -> np.ndarray:
        return np.column_stack((self.parent_indices, self.dag.children()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.space.n} variables, {len(self.parent_indices)} arcs)"
