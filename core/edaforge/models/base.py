"""What every model offers."""

from __future__ import annotations

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.datasets import encoded_solutions
from edaforge.spaces.encoding import Encoding
from edaforge.spaces.tables import is_table

if TYPE_CHECKING:
    import networkx as nx


class Model(ABC):
    """A distribution over the rows of `space`, with a graph. It does not change once it is made.

    A subclass deals in rows alone. The model that a user gets from `learn` or from a result also
    has an `encoding`, and then takes and gives solutions in the user's own terms.
    """

    #: The name by which samplers say that they accept it. Subclasses may share one.
    family: ClassVar[str]
    directed: ClassVar[bool] = True
    #: False if `log_probability` only rates rows, so that its probabilities need not sum to 1.
    is_normalised: ClassVar[bool] = True
    #: A file knows a model by its family, its class's name and this. See `upgraded_state`.
    state_version: ClassVar[int] = 1
    space: Any
    encoding: Encoding | None = None
    #: The name of each column, if the user named the variables.
    names: list[str] | None = None
    #: With an encoding, the user's values of each category, in the order of its states.
    states: Any = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "log_probability" in vars(cls):
            cls.log_probability = _of_solutions(cls.log_probability)  # type: ignore[method-assign]

    @abstractmethod
    def log_probability(self, xs: ArrayLike) -> np.ndarray:
        """The natural log of each row's probability or density; a float for a single row."""

    @abstractmethod
    def edges(self) -> np.ndarray:
        """The graph, as an array of shape (edges, 2): parent then child, if it is directed."""

    def to_networkx(self) -> nx.Graph:
        """The graph on `names`, or else on 0 to n - 1: a DiGraph if it is directed.

        A category's node has the user's values as its attribute `states`.
        """
        import networkx as nx

        graph = nx.DiGraph() if self.directed else nx.Graph()
        nodes = self.names or range(self.space.n)
        graph.add_nodes_from(nodes)
        graph.add_edges_from((nodes[one], nodes[other]) for one, other in self.edges().tolist())
        if self.encoding is not None:
            nx.set_node_attributes(graph, self.encoding.states, "states")
        return graph

    def with_encoding(self, encoding: Encoding) -> Self:
        """This model in the user's terms, if it is one of the rows of `encoding.space`."""
        bare = self.without_encoding()
        if (encoding.is_identity and not encoding.is_tabular) or bare.space.n != encoding.space.n:
            return bare
        named = copy.copy(bare)
        terms = {"names": encoding.labels(), "states": encoding.states}
        vars(named).update(terms | vars(bare), encoding=encoding, _bare=bare)
        return named

    def without_encoding(self) -> Self:
        """This model as one of rows."""
        return vars(self).get("_bare", self)

    def get_state(self) -> dict[str, Any]:
        """Everything but the space, as arrays and plain data. By default, the attributes."""
        attributes = vars(self.without_encoding())
        return {name: value for name, value in attributes.items() if name != "space"}

    @classmethod
    def upgraded_state(cls, state: dict[str, Any], version: int) -> dict[str, Any] | None:
        """Today's form of a state of an earlier `state_version`; None if it has none."""
        return None

    @classmethod
    def from_state(cls, space: Any, state: Mapping[str, Any]) -> Self:
        """The model that gave `state`."""
        model = cls.__new__(cls)
        vars(model).update(state, space=space)
        return model


def _of_solutions(of_rows: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a subclass's `log_probability` take solutions and tables as well as rows."""

    @functools.wraps(of_rows)
    def log_probability(model: Model, xs: Any, *more: Any, **keywords: Any) -> Any:
        encoding = model.encoding
        if encoding is None and is_table(xs):
            encoding = Encoding(model.space)
        if encoding is None:
            return of_rows(model, xs, *more, **keywords)
        rows, is_single = encoded_solutions(encoding, xs)
        logs = of_rows(model.without_encoding(), rows, *more, **keywords)
        logs = logs + encoding.log_jacobian(rows)
        return float(logs[0]) if is_single else logs

    return log_probability
