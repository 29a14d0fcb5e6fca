"""The front of a run with several objectives, as a table of evaluations."""

import functools
from collections.abc import Sequence

import numpy as np

from edaforge.data.blocks import Block, block_of, taken
from edaforge.data.evaluations import Evaluations
from edaforge.data.journal import Journal
from edaforge.data.measurements import Measurements
from edaforge.data.objectives import Objectives
from edaforge.data.population import Population, better_of


class Front(Evaluations):
    """The solutions that no other is better than, from best to worst in the first objective.

    It does no work until it is read, so a callback that ignores it costs nothing.
    """

    def __init__(
        self,
        known: Population | None,
        later: Sequence[Population],
        evaluations: Evaluations,
        objectives: Objectives,
        is_noisy: bool,
    ) -> None:
        """The front of `known`, which is one already, and of the `later` rows."""
        self._known, self._later, self._all = known, later, evaluations
        self._objectives, self._is_noisy = objectives, is_noisy
        self.encoding, self._unreleased = evaluations.encoding, {}

    @functools.cached_property
    def _best(self) -> Population | None:
        return (
            better_of(self._known, Population.joined(self._later)) if self._later else self._known
        )

    def __len__(self) -> int:
        return len(self._best or ())

    @functools.cached_property
    def x(self) -> object:
        """The rows of an array or, for a dict space, a list of dicts; None before any value."""
        return None if self._best is None else self.encoding.decode(self._best.x)

    @functools.cached_property
    def values(self) -> np.ndarray:
        """A row for each solution. For a noisy objective, the means of repeats."""
        return self._objectives.values(self._best)

    @functools.cached_property
    def _count(self) -> int:  # type: ignore[override]
        return len(self)

    @functools.cached_property
    def _journal(self) -> Journal:  # type: ignore[override]
        journal, best = Journal(self.encoding.space), self._best
        if best is None:
            return journal
        block = block_of(best, Measurements(self.values))
        if self._is_noisy:
            journal.source_code("repeat")
        else:
            block = self._evaluations_of(best) | block
            journal.source_names = self._all._journal.source_names
        journal.add_block(block)
        return journal

    def _evaluations_of(self, best: Population) -> Block:
        """The first evaluation with each row's costs and violation is the one that is meant."""
        numbers, columns = self._all._numbers, self._all._journal.columns()
        numbers = numbers[np.isin(columns["cost"][numbers, 0], best.cost[:, 0])]
        table = np.column_stack((columns["cost"][numbers], columns["violation"][numbers]))
        first = dict(zip(map(tuple, table[::-1].tolist()), numbers[::-1].tolist(), strict=True))
        wanted = np.column_stack((best.cost, best.violation)).tolist()
        found = [first.get(tuple(row), -1) for row in wanted]
        return {} if -1 in found else taken(columns, np.array(found))  # a journal may have gaps

    def __repr__(self) -> str:
        return f"<front of {len(self):,} solutions>"
