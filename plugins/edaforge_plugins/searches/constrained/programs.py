"""Sums of terms as an integer program."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import edaforge as ef


class Limit(NamedTuple):
    """A constraint: the terms add up to at most `level` or, if it is `equal`, to just that."""

    terms: ef.Terms
    level: float
    equal: bool


class Additive(NamedTuple):
    """Constraints on sums of weights, one for each choice: a variable with one of its states."""

    #: Sparse, (constraints, choices). The weight of a first state is 0.
    weights: Any
    limits: np.ndarray
    equal: np.ndarray
    tolerances: np.ndarray


def first_choices(space: ef.Categorical) -> np.ndarray:
    """Each variable's first choice, and then their number."""
    return np.append(0, space.states.cumsum())


def interaction_size(terms: ef.Terms) -> float:
    """The entries of the terms that have several variables."""
    graph = terms.tables
    single = np.diff(graph.table_offsets)[np.diff(graph.scope_offsets) <= 1].sum()
    return terms.table_entries - single - 2 * np.count_nonzero(terms.clauses.lengths == 1)


def _single_weights(graph: ef.FactorGraph, firsts: np.ndarray) -> tuple[float, np.ndarray]:
    """Of the terms of up to one variable: the cost at all first states, and each choice's rise."""
    arities, sizes = np.diff(graph.scope_offsets), np.diff(graph.table_offsets)
    factors = np.repeat(np.arange(len(sizes)), sizes)
    entries = np.flatnonzero(arities[factors] == 1)
    starts = graph.table_offsets[factors[entries]]
    choices = firsts[graph.scopes[graph.scope_offsets[factors[entries]]]] + entries - starts
    rises = graph.log_tables[starts] - graph.log_tables[entries]
    base = -graph.log_tables[graph.table_offsets[:-1][arities <= 1]].sum()
    return float(base), np.bincount(choices, rises, firsts[-1])


def additive(
    limits: Sequence[Limit], linear: ef.LinearConstraints | None, space: ef.Categorical, give: float
) -> Additive:
    """`limits`, without their interactions, and then the linear constraints."""
    from scipy import sparse

    firsts = first_choices(space)
    singles = [_single_weights(limit.terms.to_factor_graph(), firsts) for limit in limits]
    weights = np.reshape([rises for _, rises in singles], (len(limits), firsts[-1]))
    levels = np.array(
        [limit.level - base for limit, (base, _) in zip(limits, singles, strict=True)]
    )
    equal = np.array([limit.equal for limit in limits], bool)
    # Fitted weights are exact only to rounding, which must not shut out a sum at its limit.
    tolerances = np.maximum(1e-8 * np.abs(weights).max(axis=1, initial=0), equal * give)
    learned = Additive(sparse.csr_array(weights), levels, equal, tolerances)
    if linear is None:
        return learned
    variables = np.repeat(np.arange(space.n), space.states)
    known = linear.matrix[:, variables].multiply(np.arange(firsts[-1]) - firsts[variables])
    rest = zip(learned[1:], (linear.limits, linear.equal, linear.tolerances), strict=True)
    stacked = sparse.vstack((learned.weights, known), format="csr")
    stacked.eliminate_zeros()
    return Additive(stacked, *(np.append(*pair) for pair in rest))


class _Tables:
    """A 0-1 unknown for each entry of each term of several variables, tied to the choices."""

    def __init__(self, firsts: np.ndarray) -> None:
        self._firsts, self.unknowns, self.ties = firsts, int(firsts[-1]), 0
        #: Sparse entries as (rows, columns, values): of the ties, and of the outputs.
        self.tie_entries: list[tuple[np.ndarray, ...]] = []
        self.output_entries: list[tuple[np.ndarray, ...]] = []

    def add(self, graph: ef.FactorGraph, output: int) -> None:
        for factor in np.flatnonzero(np.diff(graph.scope_offsets) > 1):
            scope = graph.scopes[graph.scope_offsets[factor] : graph.scope_offsets[factor + 1]]
            costs = -graph.log_tables[graph.table_offsets[factor] : graph.table_offsets[factor + 1]]
            columns, shape = self.unknowns + np.arange(len(costs)), graph.cardinalities[scope]
            self.output_entries.append((np.full(len(costs), output), columns, costs))
            for variable, states in zip(
                scope, np.indices(shape.tolist()).reshape(len(scope), -1), strict=True
            ):
                each = np.arange(graph.cardinalities[variable])
                self.tie_entries.append((self.ties + states, columns, np.ones(len(costs))))
                choices = self._firsts[variable] + each
                self.tie_entries.append((self.ties + each, choices, -np.ones(len(each))))
                self.ties += len(each)
            self.unknowns += len(costs)

    def matrix(self, entries: Sequence[tuple[np.ndarray, ...]], height: int) -> Any:
        from scipy.sparse import csr_array

        if not entries:
            return csr_array((height, self.unknowns))
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        return csr_array((values, (rows, columns)), shape=(height, self.unknowns))


def best_row(
    cost: ef.Terms, limits: Sequence[Limit], sums: Additive, nodes: int, seconds: float
) -> np.ndarray | None:
    """The best that HiGHS finds within `nodes` branchings. `sums` is `additive` of `limits`."""
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    space, graph = cost.space, cost.to_factor_graph()
    firsts, count = first_choices(space), len(sums.limits)
    tables, variables = _Tables(firsts), np.repeat(np.arange(space.n), space.states)
    for output, terms in enumerate((cost, *(limit.terms for limit in limits))):
        tables.add(terms.to_factor_graph(), output)
    singles = sparse.vstack((_single_weights(graph, firsts)[1][None], sums.weights), format="csr")
    singles.resize((count + 1, tables.unknowns))
    outputs = singles + tables.matrix(tables.output_entries, count + 1)
    scales = abs(outputs).max(axis=1).toarray().ravel()
    scales = np.where(scales > 0, scales, 1.0)  # the solver's tolerances are absolute
    outputs = sparse.csr_array(outputs.multiply(1 / scales[:, None]))
    upper, lower = ((sums.limits + sign * sums.tolerances) / scales[1:] for sign in (1, -1))
    one_each = [(variables, np.arange(firsts[-1]), np.ones(firsts[-1]))]
    found = milp(
        outputs[[0]].toarray()[0],
        integrality=np.arange(tables.unknowns) < firsts[-1],
        bounds=Bounds(0, 1),
        constraints=[
            LinearConstraint(outputs[1:], np.where(sums.equal, lower, -np.inf), upper),
            LinearConstraint(tables.matrix(one_each, space.n), 1, 1),
            LinearConstraint(tables.matrix(tables.tie_entries, tables.ties), 0, 0),
        ],
        options={
            "node_limit": nodes,
            "mip_rel_gap": 1e-7,
            "time_limit": seconds,
            "presolve": False,
        },
    )
    if found.x is None:
        return None
    row, chosen = np.zeros(space.n, space.dtype), np.flatnonzero(found.x[: firsts[-1]] > 0.5)
    row[variables[chosen]] = chosen - firsts[variables[chosen]]
    return row
