"""Breeds on the fitted models, at no evaluation, for the rows that they put furthest ahead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.fronts.evolution import Pool
from edaforge_plugins.searches.fronts.leads import leads_over, most_ahead
from edaforge_plugins.searches.fronts.outputs import Layout, predictions

#: A row that is predicted to be infeasible has a lead below minus this.
_INFEASIBLE = 1e6
_NEWTON_STEPS, _DIFFERENCE = 3, 1e-5
_WEIGHTINGS, _STARTS, _SWEEPS = 8, 8, 40
_MOST_LINKED = 4096


class Candidates(NamedTuple):
    """Rows that have not been evaluated, with what the models say of them."""

    x: np.ndarray
    #: The member of the pool that each descends from.
    homes: np.ndarray
    outputs: np.ndarray
    leads: np.ndarray

    def take(self, rows: np.ndarray) -> "Candidates":
        return Candidates(*(column[rows] for column in self))

    def join(self, other: "Candidates") -> "Candidates":
        return Candidates(*map(np.concatenate, zip(self, other, strict=True)))


@dataclass
class Solver:
    """For one proposal. `front` holds costs, and `margins` the caution for each output."""

    models: Sequence[ef.FittedModel]
    pool: Pool
    front: np.ndarray
    in_units: Callable[[np.ndarray], np.ndarray]
    spreads: np.ndarray
    margins: np.ndarray
    context: ef.Context

    def __post_init__(self) -> None:
        context, members = self.context, self.pool.members
        self._layout = Layout.of(context)
        predicted = predictions(self.models, members.x)[:, self._layout.costs]
        # A model is better at the change from a parent than at the value itself.
        self._errors = np.nan_to_num(members.cost - predicted, posinf=0, neginf=0)
        front = self.front
        if context.noisy:
            self._errors[:], front = 0.0, predicted[members.violation == 0]
        if len(context.pending):
            pending = predictions(self.models, context.pending[-1000:])
            front = np.vstack((front, pending[self._violations(pending) == 0, self._layout.costs]))
        self._front = self.in_units(front)
        self._inverses = self._equality_inverses() if context.journal.equalities.size else None

    def best_rows(self, count: int, rounds: int, per_round: int, seeds: np.ndarray) -> Candidates:
        """Up to `count` rows. Round one breeds from the pool, and later ones from the best."""
        rng, breeder = self.context.rng, self.pool.breeder
        homes = self.pool.draw(per_round, rng)
        parents, found = self.pool.members.x[homes], None
        if len(seeds):
            found = self._judged(seeds, self._nearest_members(seeds))
        for _ in range(rounds):
            moves = rng.integers(len(breeder.moves), size=per_round)
            new = self._judged(breeder.children(parents, homes, moves), homes)
            found = self._most_ahead(found.join(new) if found else new, count)
            if not len(found.x) or self.context.out_of_time():
                break
            chosen = rng.integers(len(found.x), size=per_round)
            parents, homes = found.x[chosen], found.homes[chosen]
        assert found is not None
        return found

    def _judged(self, rows: np.ndarray, homes: np.ndarray) -> Candidates:
        if self._inverses is not None:
            rows = self._on_equalities(rows, homes, self._inverses)
        journal = self.context.journal
        keys, first = np.unique(journal.keys_of(rows), return_index=True)
        new = first[journal.find_keys(keys) < 0]
        rows, homes = rows[new], homes[new]
        outputs = predictions(self.models, rows) if len(rows) else np.empty((0, len(self.spreads)))
        outputs[:, self._layout.costs] += self._errors[homes]
        violations = self._violations(outputs)
        leads, holds = -_INFEASIBLE * (1 + violations), violations == 0
        costs = self.in_units(outputs[holds, self._layout.costs])
        leads[holds] = leads_over(self._front, costs).clip(-_INFEASIBLE)
        return Candidates(rows, homes, outputs, leads)

    def _violations(self, outputs: np.ndarray) -> np.ndarray:
        inequalities, equalities = self._layout.inequalities, self._layout.equalities
        excess = np.maximum(outputs[:, inequalities] + self.margins[inequalities], 0)
        misses = np.abs(outputs[:, equalities]) / self.spreads[equalities]
        total = (excess / self.spreads[inequalities]).sum(axis=1)
        return (total + np.maximum(misses - _DIFFERENCE, 0).sum(axis=1)).clip(max=1e30)

    def _most_ahead(self, candidates: Candidates, count: int) -> Candidates:
        costs = self.in_units(candidates.outputs[:, self._layout.costs])
        return candidates.take(most_ahead(costs, candidates.leads, count)[0])

    def _nearest_members(self, rows: np.ndarray) -> np.ndarray:
        return (rows[:, None] != self.pool.members.x).sum(axis=2).argmin(axis=1)

    def _equality_inverses(self) -> np.ndarray | None:
        """For each member, the matrix that turns the equalities' misses into a step."""
        if self.context.space.domain == "discrete":
            return None
        space, members = ef.Mixed.of(self.context.space), self.pool.members.x
        widths = (space.high - space.low) * (~space.rounded & (space.states == 0))
        misses = predictions(self.models, members)[:, self._layout.equalities]
        slopes = [
            predictions(self.models, members + step)[:, self._layout.equalities] - misses
            for step in np.diag(_DIFFERENCE * widths)
        ]
        return np.linalg.pinv(np.stack(slopes, axis=2) / _DIFFERENCE, 1e-8) * widths[:, None]

    def _on_equalities(
        self, rows: np.ndarray, homes: np.ndarray, inverses: np.ndarray
    ) -> np.ndarray:
        """No random move meets an equality, so each child is brought back by Newton's method."""
        space = ef.Mixed.of(self.context.space)
        for _ in range(_NEWTON_STEPS):
            misses = predictions(self.models, rows)[:, self._layout.equalities].clip(-1e100, 1e100)
            rows = (rows - np.einsum("ijk,ik->ij", inverses[homes], misses)).clip(
                space.low, space.high
            )
        return rows


def weighted_optima(
    terms: Sequence[ef.Terms], spreads: np.ndarray, context: ef.Context
) -> np.ndarray:
    """Good rows for random weightings of the outputs' terms: the costs', then constraints'."""
    rng, space, objectives = context.rng, terms[0].space, context.objectives
    graphs = [each.to_factor_graph() for each in terms]
    sizes = [len(graph.log_tables) for graph in graphs]
    whole = ef.FactorGraph.unchecked(
        space.states,
        _chained([graph.scope_offsets for graph in graphs]),
        np.concatenate([graph.scopes for graph in graphs]),
        _chained([graph.table_offsets for graph in graphs]),
        np.concatenate([graph.log_tables for graph in graphs]),
    )
    found = []
    for _ in range(_WEIGHTINGS):
        penalties = rng.exponential(size=len(terms) - objectives) / max(len(terms) - objectives, 1)
        weights = np.append(rng.dirichlet(np.full(objectives, 0.7)), penalties)
        tables = whole.log_tables * np.repeat(weights / spreads[: len(terms)], sizes)
        structure = whole.cardinalities, whole.scope_offsets, whole.scopes, whole.table_offsets
        search = ef.Terms.from_factor_graph(ef.FactorGraph.unchecked(*structure, tables)).search
        rows = search.anneal(space.sample(_STARTS, rng), rng, sweeps=_SWEEPS).x
        found.append(search.recombine(rows[:1], rows[None, 1:]).x)
        if context.out_of_time():
            break
    return np.concatenate(found)


def _chained(offsets: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([offsets[0][:1], *map(np.diff, offsets)]).cumsum(dtype=offsets[0].dtype)


def links_of(terms: Sequence[ef.Terms]) -> np.ndarray | None:
    """True where two variables share a term, and for each with itself; None if none do."""
    pairs, n = np.concatenate([each.interactions() for each in terms]), terms[0].n
    if not len(pairs) or n > _MOST_LINKED:
        return None
    links = np.eye(n, dtype=bool)
    links[pairs[:, 0], pairs[:, 1]] = links[pairs[:, 1], pairs[:, 0]] = True
    return links
