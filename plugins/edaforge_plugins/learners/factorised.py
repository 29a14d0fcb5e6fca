"""The learner `factorised`."""

import functools
import heapq
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.models.bayesian import MAX_TABLE
from edaforge.models.counting import SmoothingOptions
from edaforge.models.dag import Dag, check_pairs_fit
from edaforge.models.dependence.arcs import affordable_dag
from edaforge.models.dependence.summaries import DiscreteSummary
from edaforge.models.variable_groups import FactorOptions, names_of, numbered, read_groups


class Factorised(ef.Learner):
    """Fits a fixed network, in which variables that share a factor are joined.

    Variables are placed one at a time, always the one with the most placed neighbours, which
    become its parents. If the factors have the running intersection property, this is the exact
    factorisation of the Boltzmann distribution in Mühlenbein, Mahnig and Ochoa Rodriguez,
    "Schemata, Distributions and Graphical Models in Evolutionary Optimization".
    """

    domains = ("discrete",)
    instead_of_terms = ("the option 'factors'",)

    @dataclass(frozen=True)
    class Options(SmoothingOptions, FactorOptions):
        pass

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.needs_terms = self.options.factors is None

    def check_space(self, space: ef.Categorical) -> None:
        check_pairs_fit(space.n)
        if self.options.factors is not None:
            _dag_of_factors(str(self.options.factors), space, names_of(space))

    def fit(self, data: np.ndarray, space: ef.Categorical, context: ef.Context) -> ef.Model:
        summary = DiscreteSummary(data, space, context.backend)
        if self.options.factors is not None:
            dag = _dag_of_factors(str(self.options.factors), space, names_of(space))
        elif context.terms is not None:
            dag = affordable_dag(_arcs_of_terms(context.terms), summary)
        else:
            raise ef.InputError(f"Learner '{self.name}' needs the option 'factors' outside a run.")
        return summary.network(data, space, dag, context.backend, self.options.smoothing)


@functools.lru_cache(maxsize=1)
def _arcs_of_terms(terms: ef.Terms) -> np.ndarray:
    return _arcs(terms.n, terms.interactions().tolist())


@functools.lru_cache(maxsize=1)
def _dag_of_factors(text: str, space: ef.Categorical, names: tuple[str, ...]) -> Dag:
    bits, most_bits = np.log2(space.states), np.log2(MAX_TABLE) + 1e-9
    factors = [sorted({*own}) for own in numbered(read_groups(text, "factors"), names, "factors")]
    # A factor that is too large by itself may have too many pairs to list.
    widest = max(factors, key=lambda factor: bits[factor].sum())
    variable, needed = widest[0], bits[widest].sum()
    if needed <= most_bits:
        arcs = _arcs(space.n, [pair for own in factors for pair in itertools.combinations(own, 2)])
        tables = bits + np.bincount(arcs[:, 1], bits[arcs[:, 0]], space.n)
        variable, needed = int(tables.argmax()), tables.max()
    if needed > most_bits:
        raise ef.InputError(
            f"The factors of variable {names[variable]} need a table of 2^{needed:.3g} entries. "
            f"The limit is {MAX_TABLE:,}: give smaller factors."
        )
    return Dag.from_edges(space.n, arcs)


def _arcs(n: int, pairs: list[Any]) -> np.ndarray:
    """Maximum cardinality search. Each child's parents come latest first."""
    neighbours: list[set[int]] = [set() for _ in range(n)]
    for a, b in pairs:
        neighbours[a].add(b)
        neighbours[b].add(a)
    parents: list[list[int]] = [[] for _ in range(n)]
    waiting, placed = [(0, variable) for variable in range(n)], set()
    while waiting:
        _, variable = heapq.heappop(waiting)
        if variable not in placed:
            placed.add(variable)
            for neighbour in neighbours[variable] - placed:
                parents[neighbour].append(variable)
                heapq.heappush(waiting, (-len(parents[neighbour]), neighbour))
    arcs = [(parent, child) for child, own in enumerate(parents) for parent in reversed(own)]
    return np.array(arcs, np.int64).reshape(-1, 2)
