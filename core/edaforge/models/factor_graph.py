"""Factor graphs over discrete variables."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edaforge.models.arrays import offsets_of
from edaforge.models.base import Model
from edaforge.models.evidence import allowed_states
from edaforge.spaces.base import Categorical
from edaforge.support.errors import InputError

if TYPE_CHECKING:
    from edaforge.models.bayesian import BayesianNetwork
    from edaforge.models.wiring import Traversal, Wiring

MAX_ENTRIES = 2**30
"""The most table entries, and the most states, that a graph may have in all."""

MAX_LOG_POTENTIAL = 1e100
"""Sums of log potentials up to this size stay far from overflow."""

Ints = NDArray[np.int64]

_ARRAYS = ("cardinalities", "scope_offsets", "scopes", "table_offsets", "log_tables")


class Spread(NamedTuple):
    """The range of a table's finite log potentials: the largest by arity, and the sum of all."""

    unary: float
    joint: float
    total: float

    @property
    def widest(self) -> float:
        return max(self.unary, self.joint)


class FactorGraph(Model):
    """The function g(x) = prod_a f_a(x_a) of discrete variables, not necessarily normalised.

    `factors` holds pairs (scope, table), where the table has one axis for each variable of the
    scope. Entries are non-negative potentials, or their natural logs with `log=True`.

    Factor a has the variables `scopes[scope_offsets[a]:scope_offsets[a + 1]]` and the entries
    `log_tables[table_offsets[a]:table_offsets[a + 1]]`, the last variable running fastest.
    Treat the arrays as read-only: inference keeps indexes that are derived from them.
    """

    family = "factor-graph"
    directed = False

    cardinalities: Ints
    scope_offsets: Ints
    scopes: Ints
    table_offsets: Ints
    log_tables: NDArray[np.float64]

    def __init__(
        self,
        cardinalities: ArrayLike,
        factors: Iterable[tuple[Sequence[int], ArrayLike]] = (),
        *,
        log: bool = False,
    ) -> None:
        scopes, tables = [], []
        try:
            for scope, table in factors:
                tables.append(np.asarray(table, np.float64))
                scopes.append(tuple(scope))
        except (TypeError, ValueError):
            raise InputError(
                f"Factor {len(scopes)} must be a pair of a scope and a table of numbers, "
                "such as ((0, 1), [[1, 2], [2, 1]])."
            ) from None
        arities = np.fromiter(map(len, scopes), np.int64, len(scopes))
        self._set_structure(cardinalities, arities, list(itertools.chain.from_iterable(scopes)))
        axes = list(itertools.chain.from_iterable(table.shape for table in tables))
        if [table.ndim for table in tables] != arities.tolist() or not np.array_equal(
            axes, self.cardinalities[self.scopes]
        ):
            for factor, table in enumerate(tables):
                self._check_shape(factor, table.shape)
        self._set_tables(np.concatenate([np.empty(0), *tables], axis=None), log)

    @classmethod
    def from_arrays(
        cls,
        cardinalities: ArrayLike,
        scope_offsets: ArrayLike,
        scopes: ArrayLike,
        tables: ArrayLike,
        *,
        log: bool = False,
    ) -> Self:
        """Build from all scopes end to end, and all flattened tables end to end."""
        starts = _integers(scope_offsets, "scope_offsets")
        if len(starts) == 0 or starts[0] != 0:
            raise InputError("scope_offsets must start at 0.")
        graph = cls.__new__(cls)
        graph._set_structure(cardinalities, np.diff(starts), scopes)
        graph._set_tables(_numbers(tables, "The tables").flatten(), log)
        return graph

    @classmethod
    def from_blocks(
        cls,
        cardinalities: ArrayLike,
        blocks: Iterable[tuple[ArrayLike, ArrayLike]],
        *,
        log: bool = False,
    ) -> Self:
        """Build from pairs (scopes, tables) that each hold many factors of one shape.

        `scopes` has a row for each factor. `tables` has a table for each, or one for all.
        """
        pairs = [
            (
                _numbers(rows, "The scopes of a block", None),
                _numbers(tables, "The tables of a block"),
            )
            for rows, tables in blocks
        ]
        if any(rows.ndim != 2 for rows, _ in pairs):
            raise InputError("The scopes of a block must be a matrix with a row for each factor.")
        none = np.empty(0, np.int64)
        graph = cls.__new__(cls)
        graph._set_structure(
            cardinalities,
            np.concatenate([none, *(np.full(len(rows), rows.shape[1]) for rows, _ in pairs)]),
            np.concatenate([none, *(rows for rows, _ in pairs if rows.size)], axis=None),
        )
        first, entries = 0, [np.empty(0)]
        for rows, tables in pairs:
            count, arity = rows.shape
            own_tables = tables.ndim == arity + 1 and len(tables) == count
            shape = tables.shape[1:] if own_tables else tables.shape
            if count:
                graph._check_shape(first, shape)
                misfits = graph.cardinalities[rows.astype(np.int64, copy=False)] != shape
                graph._check_shape(first + int(misfits.any(axis=1).argmax()), shape)
            entries.append(np.broadcast_to(tables, (count, *shape)))
            first += count
        graph._set_tables(np.concatenate(entries, axis=None), log)
        return graph

    @classmethod
    def from_bayesian_network(cls, network: BayesianNetwork) -> Self:
        """Factor i is variable i's conditional table, on its parents and then itself."""
        with np.errstate(divide="ignore"):
            logs = np.log(network.probabilities)
        return cls.unchecked(network.space.states, *network.families(), network.table_offsets, logs)

    @classmethod
    def unchecked(
        cls,
        cardinalities: Ints,
        scope_offsets: Ints,
        scopes: Ints,
        table_offsets: Ints,
        log_tables: NDArray[np.float64],
    ) -> Self:
        """Wrap arrays that are already known to be a valid graph, without copying them."""
        graph = cls.__new__(cls)
        graph.cardinalities, graph.scope_offsets = cardinalities, scope_offsets
        graph.scopes, graph.table_offsets, graph.log_tables = scopes, table_offsets, log_tables
        return graph

    @cached_property
    def space(self) -> Categorical:  # type: ignore[override]
        return Categorical(self.cardinalities)

    @property
    def n_variables(self) -> int:
        return len(self.cardinalities)

    @property
    def n_factors(self) -> int:
        return len(self.scope_offsets) - 1

    def scope(self, factor: int) -> tuple[int, ...]:
        """The variables of one factor."""
        if not 0 <= factor < self.n_factors:
            raise InputError(f"There is no factor {factor}: the graph has {self.n_factors}.")
        start, stop = self.scope_offsets[factor : factor + 2]
        return tuple(self.scopes[start:stop].tolist())

    def log_table(self, factor: int) -> NDArray[np.float64]:
        """A copy of one factor's log potentials, with an axis for each variable."""
        shape = self._shape(factor)
        start, stop = self.table_offsets[factor : factor + 2]
        return self.log_tables[start:stop].reshape(shape).copy()

    @property
    def factors(self) -> list[tuple[tuple[int, ...], NDArray[np.float64]]]:
        """The (scope, potentials) pairs, as the constructor takes them."""
        return [(scope, np.exp(table)) for scope, table in self.log_factors()]

    def log_factors(self) -> Iterator[tuple[tuple[int, ...], NDArray[np.float64]]]:
        """Each factor's scope and log potentials."""
        return ((self.scope(factor), self.log_table(factor)) for factor in range(self.n_factors))

    def observing(self, evidence: Mapping[int, int]) -> Self:
        """This graph with one more factor for each observation: 1 on its state, 0 on the others."""
        allowed = allowed_states(self, evidence)
        observed = np.isin(np.arange(self.n_variables), [int(each) for each in evidence])
        tables = np.where(allowed, 0.0, -np.inf)[observed.repeat(self.cardinalities)]
        return self.from_arrays(
            self.cardinalities,
            np.append(self.scope_offsets, len(self.scopes) + 1 + np.arange(len(evidence))),
            np.append(self.scopes, np.flatnonzero(observed)),
            np.append(self.log_tables, tables),
            log=True,
        )

    def log_value(self, x: ArrayLike) -> Any:
        """The natural log of g(x), for one assignment or for each row of a matrix."""
        from edaforge.models.potentials import log_values

        states = np.asarray(x)
        if states.ndim not in (1, 2) or states.shape[-1] != self.n_variables:
            raise InputError(
                f"An assignment has {self.n_variables} states, but the shape is {states.shape}."
            )
        rows = _integers(states.ravel(), "An assignment").reshape(-1, self.n_variables)
        if ((rows < 0) | (rows >= self.cardinalities)).any():
            raise InputError("An assignment has a state that its variable does not have.")
        values = log_values(self.wiring, rows)
        return values if states.ndim == 2 else float(values[0])

    def log_probability(self, xs: ArrayLike) -> Any:
        """`log_value` less the exact log-partition, which needs a graph of small width."""
        return self.log_value(xs) - self._log_partition

    @cached_property
    def _log_partition(self) -> float:
        from edaforge.inference import propagate

        answer = propagate(self, exact=True, sample=False, max_iterations=1)
        if not answer.exact:
            raise InputError("This graph is too wide to normalise exactly. Use log_value.")
        return answer.log_partition

    @cached_property
    def wiring(self) -> Wiring:
        """The arrays that inference kernels read."""
        from edaforge.models.wiring import wire

        return wire(self)

    @cached_property
    def traversal(self) -> Traversal:
        """A connected order of the nodes, and whether the graph is free of loops."""
        from edaforge.models.wiring import traverse

        return traverse(self.wiring)

    @cached_property
    def has_zeros(self) -> bool:
        """Whether any potential is zero, which makes some assignments impossible."""
        return bool(self.log_tables.min(initial=0.0) == -np.inf)

    @cached_property
    def largest_table(self) -> int:
        """The most entries in one table."""
        return int(np.diff(self.table_offsets).max(initial=1))

    @cached_property
    def spread(self) -> Spread:
        """How far apart the finite log potentials of one table can be."""
        from edaforge.models.wiring import measure_spread

        return Spread(*measure_spread(self.wiring))

    def edges(self) -> Ints:
        """The pairs of variables that share a factor."""
        arities = np.diff(self.scope_offsets)
        pairs = [np.empty((0, 2), np.int64)]
        for arity in np.unique(arities[arities > 1]):
            starts = self.scope_offsets[:-1][arities == arity]
            axes = np.transpose(np.triu_indices(arity, 1))
            pairs.append(self.scopes[starts[:, None, None] + axes].reshape(-1, 2))
        return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)

    def get_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _ARRAYS}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).unchecked, tuple(self.get_state().values())

    def __repr__(self) -> str:
        return f"FactorGraph({self.n_variables} variables, {self.n_factors} factors)"

    def _shape(self, factor: int) -> tuple[int, ...]:
        return tuple(self.cardinalities[list(self.scope(factor))].tolist())

    def _check_shape(self, factor: int, shape: tuple[int, ...]) -> None:
        if shape != self._shape(factor):
            raise InputError(
                f"Factor {factor} on variables {self.scope(factor)} needs a table of shape "
                f"{self._shape(factor)}, not {shape}."
            )

    def _set_structure(self, cardinalities: ArrayLike, arities: Ints, scopes: ArrayLike) -> None:
        self.cardinalities = _integers(cardinalities, "The numbers of states")
        if self.n_variables == 0 or self.cardinalities.min() < 1:
            raise InputError("A factor graph needs variables, each with at least one state.")
        if self.cardinalities.sum(dtype=np.float64) > MAX_ENTRIES:
            raise InputError(f"The variables have more than {MAX_ENTRIES:,} states in all.")
        self.scopes = _integers(scopes, "The variables of a scope")
        self.scope_offsets = offsets_of(arities)
        if arities.min(initial=0) < 0 or self.scope_offsets[-1] != len(self.scopes):
            raise InputError("scope_offsets must rise from 0 to the length of scopes.")
        fault = scope_fault(self.n_variables, arities, self.scopes)
        if fault:
            raise InputError(fault[1])
        sizes = table_sizes(self.cardinalities, self.scope_offsets, self.scopes)
        if sizes.sum() > MAX_ENTRIES:
            raise InputError(f"The tables have more than {MAX_ENTRIES:,} entries in all.")
        self.table_offsets = offsets_of(sizes.astype(np.int64))

    def _set_tables(self, entries: NDArray[np.float64], log: bool) -> None:
        if len(entries) != self.table_offsets[-1]:
            raise InputError(
                f"The scopes need {self.table_offsets[-1]} table entries, not {len(entries)}."
            )
        if log:
            valid = (np.abs(entries) <= MAX_LOG_POTENTIAL) | (entries == -np.inf)
            rule = f"log potentials are -inf or at most {MAX_LOG_POTENTIAL:g} in size"
        else:
            valid = (entries >= 0) & (entries < np.inf)
            rule = "potentials are finite and not negative (for logs, pass log=True)"
        if not valid.all():
            entry = valid.argmin()
            factor = np.searchsorted(self.table_offsets, entry, "right") - 1
            raise InputError(f"Factor {factor} has the entry {entries[entry]}, but {rule}.")
        with np.errstate(divide="ignore"):
            self.log_tables = entries if log else np.log(entries, out=entries)


def as_factor_graph(model: Any) -> FactorGraph:
    """A factor graph as it is, or the factor graph of a Bayesian network."""
    if isinstance(model, FactorGraph):
        return model
    if getattr(model, "family", None) == "bayesian-network":
        return FactorGraph.from_bayesian_network(model)
    raise InputError(f"Expected a FactorGraph or a BayesianNetwork, not a {type(model).__name__}.")


def scope_fault(size: int, arities: Ints, scopes: Ints) -> tuple[int, str] | None:
    """The first factor that names an unknown variable or one variable twice, and what is wrong."""
    factors = np.repeat(np.arange(len(arities)), arities)
    unknown = (scopes < 0) | (scopes >= size)
    if unknown.any():
        factor, variable = factors[unknown.argmax()], scopes[unknown.argmax()]
        return factor, f"Factor {factor} names variable {variable}, outside 0 to {size - 1}."
    pairs = np.sort(factors * size + scopes)
    repeated = pairs[1:][pairs[1:] == pairs[:-1]]
    if len(repeated):
        factor, variable = divmod(int(repeated[0]), size)
        return factor, f"Factor {factor} names variable {variable} twice."
    return None


def table_sizes(cardinalities: Ints, scope_offsets: Ints, scopes: Ints) -> NDArray[np.float64]:
    """The entries of each table, as floats so that an absurd size cannot wrap round."""
    axes = np.append(cardinalities[scopes], 1.0)
    with np.errstate(over="ignore"):
        products = np.multiply.reduceat(axes, scope_offsets[:-1])
    return np.where(np.diff(scope_offsets) > 0, products, 1.0)


def _numbers(values: ArrayLike, what: str, dtype: Any = np.float64) -> np.ndarray:
    try:
        return np.asarray(values, dtype)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be a rectangular array of numbers.") from None


def _integers(values: ArrayLike, what: str) -> Ints:
    try:
        array = np.asarray(values)
        whole = array.dtype.kind in "iub" or bool(
            (np.abs(array) < 2**53).all() and (array % 1 == 0).all()
        )
    except (TypeError, ValueError):
        whole = False
    if not whole or array.ndim != 1:
        raise InputError(f"{what} must be a sequence of integers.")
    return array.astype(np.int64)
