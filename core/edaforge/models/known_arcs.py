"""What a user knows of a network beforehand: arcs that it must have, and arcs that it must not."""

import functools
import graphlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edaforge.models.dag import Dag, check_pairs_fit
from edaforge.models.variable_groups import as_text, names_of, numbered, read_groups
from edaforge.spaces.base import Space
from edaforge.support.errors import InputError
from edaforge.support.options import option


class KnownArcs(NamedTuple):
    #: (parent, child) rows, which form no cycle.
    required: np.ndarray
    #: True at [parent, child].
    forbidden: np.ndarray

    def required_matrix(self) -> np.ndarray:
        """True at [parent, child]."""
        matrix = np.zeros_like(self.forbidden)
        matrix[*self.required.T] = True
        return matrix

    def imposed_on(self, arcs: np.ndarray) -> np.ndarray:
        """The required arcs, then the others of the acyclic `arcs`, turned round where need be.

        An arc is left out if each direction is forbidden or would close a cycle.
        """
        import networkx as nx

        n, required = len(self.forbidden), self.required_matrix()
        places = Dag.from_edges(n, arcs).order.argsort()
        arcs = arcs[~(required[*arcs.T] | required.T[*arcs.T])]
        settled = nx.empty_graph(n, nx.DiGraph)
        settled.add_edges_from(self.required.tolist())
        for a, b in arcs[self.forbidden[*arcs.T] != self.forbidden.T[*arcs.T]].tolist():
            parent, child = (b, a) if self.forbidden[a, b] else (a, b)
            if not nx.has_path(settled, child, parent):
                settled.add_edge(parent, child)
        places = np.argsort(list(nx.lexicographical_topological_sort(settled, places.item)))
        arcs = np.where(places[arcs[:, :1]] < places[arcs[:, 1:]], arcs, arcs[:, ::-1])
        return np.concatenate((self.required, arcs[~self.forbidden[*arcs.T]]))


@dataclass(frozen=True)
class ArcOptions:
    """A base for the `Options` of a learner that searches for arcs."""

    required: str | Iterable | None = option(
        None, "Arcs that the network must have, as parent:child,parent:child."
    )
    forbidden: str | Iterable | None = option(None, "Arcs that it must not have, in the same form.")

    def __post_init__(self) -> None:
        required, forbidden = _arcs(self.required, "required"), _arcs(self.forbidden, "forbidden")
        _check_consistent(required, forbidden)
        vars(self).update(required=as_text(required), forbidden=as_text(forbidden))

    def known_arcs(self, space: Space, max_parents: int | None = None) -> KnownArcs | None:
        """The arcs by variable number, checked against the space. None if there are none."""
        if self.required is None and self.forbidden is None:
            return None
        return _resolved(self, names_of(space), max_parents)


def _arcs(given: str | Iterable | None, name: str) -> list[tuple[str, ...]]:
    arcs = sorted(set(read_groups(given, name)))
    for arc in arcs:
        if len(arc) != 2:
            raise InputError(
                f"Option '{name}' takes arcs as parent:child, or as a list of (parent, child) "
                f"pairs, not '{':'.join(arc)}'."
            )
    return arcs


def _check_consistent(
    required: Sequence[tuple[str, ...]], forbidden: Sequence[tuple[str, ...]]
) -> None:
    if both := sorted(set(required) & set(forbidden)):
        raise InputError(f"The arc {' -> '.join(both[0])} is both required and forbidden.")
    sorter = graphlib.TopologicalSorter[str]()
    for parent, child in required:
        sorter.add(child, parent)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise InputError(f"The required arcs form a cycle: {' -> '.join(error.args[1])}.") from None


@functools.lru_cache(maxsize=2)
def _resolved(options: ArcOptions, names: tuple[str, ...], max_parents: int | None) -> KnownArcs:
    n = len(names)
    check_pairs_fit(n)
    required, forbidden = (
        np.array(numbered(read_groups(text, name), names, name), np.int64).reshape(-1, 2)
        for name, text in (("required", options.required), ("forbidden", options.forbidden))
    )
    known = KnownArcs(np.unique(required, axis=0), np.zeros((n, n), np.bool_))
    known.forbidden[*forbidden.T] = True
    # One variable may have been given by name here and by number there.
    named = [(names[parent], names[child]) for parent, child in required.tolist()]
    _check_consistent(named, [named[i] for i in np.flatnonzero(known.forbidden[*required.T])])
    parents = np.bincount(known.required[:, 1], minlength=n)
    if max_parents is not None and parents.max() > max_parents:
        raise InputError(
            f"The required arcs give variable {names[parents.argmax()]} {parents.max()} parents, "
            f"but it may have at most {max_parents}."
        )
    return known
