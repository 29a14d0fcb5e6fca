"""A search proposes rows, and is told their outcomes."""

from __future__ import annotations

import copy
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from edaforge.data.packed_rows import PackedRows
from edaforge.data.population import Population
from edaforge.models.base import Model
from edaforge.plugin.base import Plugin
from edaforge.steps.context import Context
from edaforge.steps.recipe import Setting


@dataclass(frozen=True)
class Proposal:
    """Rows to evaluate. Their outcomes come back together."""

    rows: np.ndarray
    #: Anything that a checkpoint can hold. It comes back with the outcomes.
    memo: Any = None
    #: The name that the table of evaluations shows; by default, that of the search.
    source: str = ""
    #: False for rows that only fill a gap, and so get no row of their own in the history.
    is_generation: bool = True
    #: From a search that models the noise: the journal's numbers of the solutions that it holds
    #: best. The run then keeps its repeats for the end, and spends them on these.
    favourites: np.ndarray | None = None

    def unpacked(self) -> Self:
        """With an array for the `PackedRows` that an `ask` marked `on_packed_rows` may give."""
        rows: Any = self.rows
        return replace(self, rows=rows.unpacked()) if isinstance(rows, PackedRows) else self


@dataclass(frozen=True)
class Outcomes:
    """What came of one proposal."""

    #: The proposal's rows, in its order, with their costs. A repair, or the user in `tell`, may
    #: have changed a row. One that got no value, as at the end of a budget, ranks as a NaN does.
    evaluated: Population
    #: Each row's number in the journal, which has its constraints; -1 if it got no value.
    numbers: np.ndarray
    #: The evaluations that it cost. A row that was in the journal already may cost none.
    spent: int
    memo: Any = None
    #: Evaluations since the last outcomes that no search proposed, such as `x0`.
    unasked: Population | None = None


@dataclass  # not frozen, which would triple the time to make one
class Status:
    """Where a search stands."""

    #: It has nothing more to propose, now or later.
    finished: bool = False
    #: It would rather have its pending outcomes first. It is then asked only if rows must come.
    waiting: bool = False
    #: While it waits, a portfolio waits too: other rows would only delay its next ones.
    urgent: bool = False
    #: The evaluations that it asks of a portfolio, relative to the other members.
    #: With 0 it sits out for now, and with infinity it goes first.
    share: float = 1.0
    #: No member that stands after it in a portfolio gets a turn, whatever that one's share.
    leads: bool = False
    #: The model that it learned last. The result shows it.
    model: Model | None = None
    #: How well that model predicts, from 0 to 1, if measured. A portfolio shows the most trusted
    #: of its members' models, and takes one that is not measured for 0.5.
    trust: float | None = None
    #: For the history and for stopping rules: its population, and the rows that it learns from.
    population: Population | None = None
    selected: Population | None = None
    population_size: int = 0
    restarts: int = 0


class Search(Plugin):
    """Proposes rows and learns from their outcomes. A subclass implements `ask` and `tell`.

    Several of its proposals may be pending at once, and their outcomes may come in any order.
    What other searches have found is in `context.journal`.
    """

    kind = "search"

    def prepare(self, setting: Setting) -> None:
        """Before the run, and each restart: size itself, or raise an error if it cannot serve."""
        for part in self.parts:
            if isinstance(part, Search):
                part.prepare(setting)

    @abstractmethod
    def ask(self, count: int, context: Context) -> Proposal | np.ndarray:
        """At least one row, whatever is pending. It may give more or fewer than `count`."""

    @abstractmethod
    def tell(self, outcomes: Outcomes, context: Context) -> None:
        """Take in what came of one of its own proposals."""

    def status(self, context: Context) -> Status:
        """Where it stands. This is called often, and must change nothing."""
        return Status()

    def adopt(self, named: Plugin) -> bool:
        """Let a plugin that the user named take the place of each part of that name.

        Returns whether it found a place. The part keeps the options that the user left out.
        """
        parts, adopted = list(self.parts), False
        for index, part in enumerate(parts):
            if type(part) is type(named):
                parts[index], adopted = with_options_of(part, named), True
            elif isinstance(part, Search):
                adopted |= part.adopt(named)
        self.parts = parts
        return adopted

    def around(self, search: Search) -> Search | None:
        """A copy that wraps `search`, if that is how it joins one; None to run beside it."""
        return None

    def for_one_run(self) -> Self:
        return copy.deepcopy(self)


def with_options_of(part: Plugin, named: Plugin) -> Plugin:
    """A new plugin like `part`, but for the options that were given to `named`."""
    if not part.given_options:
        return named.for_one_run()
    merged = type(part).__new__(type(part))
    merged.name = part.name
    type(part).__init__(merged, **{**part.given_options, **named.given_options})
    return merged


def proposal_from(search: Search, count: int, context: Context) -> Proposal:
    """`search.ask`, always as a proposal that names its source."""
    return as_proposal(search.ask(count, context), search)


def as_proposal(asked: Proposal | np.ndarray, search: Search) -> Proposal:
    """What `search.ask` has returned, with its source."""
    proposal = asked if isinstance(asked, Proposal) else Proposal(asked, source=search.name)
    if proposal.source:
        return proposal
    return replace(proposal, source=search.name)
