"""Marginal likelihoods of discrete data under Dirichlet priors."""

import functools
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.models.bayesian import largest_table
from edaforge.models.scoring.counts import count_scorer, family_table, fixed_point
from edaforge.models.scoring.counts_kernels import Formula
from edaforge.score import Scorer

#: Tabulated terms may take this many entries, or 32 for each row of the data.
_MAX_TERMS = 2**24
#: If they need more, only small counts are tabulated, in about this many entries.
_FEW_TERMS = 2**21


class DirichletScore(ef.Score):
    """sum_jk log (a)_{N_jk} - sum_j log (r a)_{N_j}, where each cell has the prior count a.

    (a)_N = Gamma(a + N) / Gamma(a) is the rising factorial, and r the child's number of states.
    """

    domains = ("discrete",)

    @abstractmethod
    def _prior(self, cells: int) -> float: ...

    @abstractmethod
    def _formula(self, states: tuple[int, ...], rows: int, n: int) -> Formula: ...

    def local(self, data: np.ndarray, space: Any, child: int, parents: tuple[int, ...]) -> float:
        table = family_table(data, space, child, parents)
        totals, prior = table.sum(axis=1), self._prior(table.size)
        of_cells = _log_rising(prior, table.max())[table]
        of_totals = _log_rising(prior * table.shape[1], totals.max())[totals]
        return float(of_cells.sum() - of_totals.sum())

    @ef.on_packed_rows
    def scorer(self, data: Any, space: Any, backend: ef.Backend) -> Scorer:
        if type(self).local is not DirichletScore.local:  # a subclass with a formula of its own
            return super().scorer(np.asarray(data), space, backend)
        formula = self._formula(tuple(np.unique(space.states).tolist()), *data.shape)
        return count_scorer(data, space, formula, backend)


class K2Score(DirichletScore):
    """The marginal likelihood with a prior count of 1 in every cell."""

    def _prior(self, cells: int) -> float:
        return 1.0

    def _formula(self, states: tuple[int, ...], rows: int, n: int) -> Formula:
        return _k2_formula(states, rows)


class BDeuScore(DirichletScore):
    """The marginal likelihood with `sample_size` prior counts spread evenly over each table."""

    @dataclass(frozen=True)
    class Options:
        sample_size: float = ef.option(
            1.0, "The prior's equivalent sample size.", minimum=1e-9, maximum=1e9
        )

    def _prior(self, cells: int) -> float:
        return self.options.sample_size / cells

    def _formula(self, states: tuple[int, ...], rows: int, n: int) -> Formula:
        return _bdeu_formula(states, rows, largest_table(rows, n), self.options.sample_size)


def _log_rising(prior: float, most: int) -> np.ndarray:
    """log (prior)_N for N from 0 to `most`."""
    return np.concatenate(([0.0], np.log(prior + np.arange(most)).cumsum()))


@functools.lru_cache(maxsize=1)
def _k2_formula(states: tuple[int, ...], rows: int) -> Formula:
    keys = sorted({1, *states})
    return _tabulate(keys, keys, rows, keys[-1], keyed_by_size=False)


@functools.lru_cache(maxsize=1)
def _bdeu_formula(states: tuple[int, ...], rows: int, largest: int, sample_size: float) -> Formula:
    sizes = {1}
    for factor in set(states) - {1}:
        grown = sizes
        while grown := {size * factor for size in grown if size * factor <= largest} - sizes:
            sizes = sizes | grown
    keys = sorted(sizes)
    return _tabulate(keys, [sample_size / key for key in keys], rows, largest, keyed_by_size=True)


def _tabulate(
    keys: Sequence[int], priors: Sequence[float], rows: int, largest_key: int, keyed_by_size: bool
) -> Formula:
    fits = len(keys) <= max(_MAX_TERMS // rows, 32)
    most = rows if fits else min(_FEW_TERMS // len(keys), rows)
    terms = np.empty((len(keys), most + 1), np.int64)
    for row, prior in enumerate(priors):
        terms[row] = fixed_point(_log_rising(prior, most))
    row_of = np.zeros(largest_key + 1, np.int32)
    row_of[keys] = np.arange(len(keys))
    return Formula(terms, row_of, keyed_by_size, 0, np.array(priors, np.float64))
