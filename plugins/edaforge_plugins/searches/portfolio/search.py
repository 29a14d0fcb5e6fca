"""Several searches on one budget."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.portfolio.progress import Progress

_UNMEASURED_TRUST = 0.5
_LEADING_PROPOSALS = 2  # a first population, and one that is bred from it
_KNOWN_ROWS_PER_EVALUATION = 8
_UNASKED_KEPT = 256  # for a member that has yet to be told of them


@ef.storable
@dataclass(frozen=True)
class _Ticket:
    """What a portfolio notes about a proposal that is pending."""

    member: int
    memo: Any
    #: The evaluations that the member was charged, and each member's part of the credit for them.
    charged: int
    fractions: list[float]


class Portfolio(ef.Search):
    """Shares the evaluations among its members, which see one another's finds in the journal.

    A member's weight is the share that it asks for, times its entry in `shares`, times a factor
    for its recent progress. The member that has had the least of its due goes next. One that is
    waiting is passed over for now, and one whose share is infinite goes before all others.
    """

    name = "portfolio"
    domains = None
    several_objectives = True
    remembers = ("_balances", "_sizes", "_progress", "_unasked", "_last_told", "_leads")

    @dataclass(frozen=True)
    class Options:
        members: Any = ef.option(None, "The searches: names with commas between, or objects.")
        shares: Any = ef.option(None, "A number for each member, by which its share is multiplied.")
        delays: Any = ef.option(None, "For each member, the evaluations after which it joins.")
        adaptation: float = ef.option(
            4.0, "The most by which progress multiplies or divides a share.", minimum=1
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [member.for_one_run() for member in ef.instantiate(self.options.members)]
        for member in self.parts:
            if not isinstance(member, ef.Search):
                raise ef.PluginError(
                    f"A portfolio's members are searches, but '{member.name}' is a {member.kind}."
                )
        count = len(self.parts)
        #: The evaluations that each member is owed, and what its last proposal cost.
        self._balances, self._sizes = [0.0] * count, [0] * count
        self._progress = Progress(count)
        self._unasked: list[ef.Population | None] = [None] * count
        self._last_told = 0
        #: The members in which the user has named a step, once for each proposal that they lead.
        self._leads: list[int] = []

    def adopt(self, named: ef.Plugin) -> bool:
        """A member that takes in a step opens the run, so that even a short one uses the step."""
        if named.kind in ("search", "fitted-model"):
            return super().adopt(named)
        adopters = [index for index, member in enumerate(self.parts) if member.adopt(named)]
        self._leads = sorted({*self._leads, *adopters}) * _LEADING_PROPOSALS
        return bool(adopters)

    def prepare(self, setting: ef.Setting) -> None:
        if not self.parts:
            raise ef.InputError("Option 'members' of 'portfolio' must name at least one search.")
        self._shares, delays = self._numbers("shares", 1.0), self._numbers("delays", 0.0)
        if not any(self._shares):
            raise ef.InputError("Option 'shares' of 'portfolio' must not be 0 for every member.")
        self._delays = [0.0 if i in self._leads else delay for i, delay in enumerate(delays)]
        super().prepare(setting)

    def _numbers(self, option: str, default: float) -> list[float]:
        given, count = getattr(self.options, option), len(self.parts)
        if given is None:
            return [default] * count
        try:
            numbers = list(
                map(float, given.split(",") if isinstance(given, str) else np.ravel(given))
            )
        except (TypeError, ValueError):
            numbers = []
        if len(numbers) != count or not all(0 <= number < math.inf for number in numbers):
            raise ef.InputError(
                f"Option '{option}' of 'portfolio' must be {count} numbers of at least 0, "
                f"one for each member, not {given!r}."
            )
        return numbers

    def status(self, context: ef.Context) -> ef.Status:
        statuses = [member.status(context) for member in self.parts]
        active = [statuses[member] for member in self._active(statuses, context)]
        latest, telling = statuses[self._last_told], max(statuses, key=_worth_of_model)
        is_held_up = any(status.waiting and status.urgent for status in active)
        return ef.Status(
            finished=not active,
            waiting=is_held_up or all(status.waiting for status in active),
            urgent=is_held_up,
            share=float(any(status.share > 0 for status in active)),
            model=telling.model,
            trust=telling.trust,
            population=latest.population,
            selected=latest.selected,
            population_size=latest.population_size,
            restarts=sum(status.restarts for status in statuses),
        )

    def _active(self, statuses: list[ef.Status], context: ef.Context) -> list[int]:
        """The members that want evaluations or, if all sit out, those that could take some."""
        able = [i for i, status in enumerate(statuses) if self._shares[i] and not status.finished]
        joined = [member for member in able if context.nfev >= self._delays[member]]
        return [member for member in joined if statuses[member].share > 0] or joined or able

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        statuses = [member.status(context) for member in self.parts]
        active = self._active(statuses, context)
        ready = [member for member in active if not statuses[member].waiting] or active
        last = next((member for member in ready if statuses[member].leads), ready[-1])
        eligible = ready[: ready.index(last) + 1]
        member = max(eligible, key=lambda member: self._claim(member, statuses[member]))
        if leaders := [leader for leader in self._leads if leader in ready]:
            self._leads.remove(member := leaders[0])
        fractions = self._fractions(member, active, statuses, context)
        proposal = ef.proposal_from(self.parts[member], count, context)
        ticket = _Ticket(member, proposal.memo, len(proposal.rows), fractions)
        self._charge(ticket, ticket.charged)
        context.notes["member"] = member
        return replace(proposal, memo=ticket)

    def _claim(self, member: int, status: ef.Status) -> tuple[float, bool]:
        """A large proposal is due once half of it has been earned. A newcomer wins a tie."""
        size = self._sizes[member]
        due = self._balances[member] - (size or status.population_size) / 2
        return math.inf if status.share == math.inf else due, not size

    def _fractions(
        self, chosen: int, active: list[int], statuses: list[ef.Status], context: ef.Context
    ) -> list[float]:
        """Each member's part of the credit for the evaluations that `chosen` is about to use."""
        weights = [0.0] * len(statuses)
        most = 1.0 if context.noisy else self.options.adaptation  # a noisy gain may be luck
        for member in active if statuses[chosen].share < math.inf else ():
            status = statuses[member]
            # What a member cannot use while it waits must not pile up.
            is_sated = status.waiting and self._balances[member] > context.in_flight
            if member == chosen or not (is_sated or status.share == math.inf):
                factor = min(max(self._progress.factor(member), 1 / most), most)
                weights[member] = self._shares[member] * (status.share or 1.0) * factor
        weights[chosen] = weights[chosen] or 1.0
        total = sum(weights)
        return [weight / total for weight in weights]

    def _charge(self, ticket: _Ticket, evaluations: int) -> None:
        for member, fraction in enumerate(ticket.fractions):
            self._balances[member] += fraction * evaluations
        self._balances[ticket.member] -= evaluations

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        ticket: _Ticket = outcomes.memo
        member = self._last_told = ticket.member
        # Known rows are not quite free, or their member would keep the turn, and take the time.
        self._sizes[member] = max(outcomes.spent, ticket.charged // _KNOWN_ROWS_PER_EVALUATION, 1)
        self._charge(ticket, self._sizes[member] - ticket.charged)
        self._progress.record(member, outcomes.spent, context)
        unasked = self._unasked_for(member, outcomes.unasked)
        own = ef.Outcomes(
            outcomes.evaluated, outcomes.numbers, outcomes.spent, ticket.memo, unasked
        )
        self.parts[member].tell(own, context)

    def _unasked_for(self, member: int, new: ef.Population | None) -> ef.Population | None:
        """Every member hears of the rows that none proposed, with its own next outcomes."""
        if new:
            for other, held in enumerate(self._unasked):
                rows = held.join(new) if held else new
                is_too_many = other != member and len(rows) > _UNASKED_KEPT
                self._unasked[other] = rows.best(_UNASKED_KEPT) if is_too_many else rows
        unasked, self._unasked[member] = self._unasked[member], None
        return unasked


def _worth_of_model(status: ef.Status) -> float:
    if status.model is None:
        return -1.0
    return _UNMEASURED_TRUST if status.trust is None else status.trust
