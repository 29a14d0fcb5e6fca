"""Which solution a noisy run reports, and with what value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edaforge.data.population import Population
from edaforge.support.storable import storable

CONTENDERS = 8
#: Standard errors by which a mean is doubted, or given the benefit of the doubt.
CONFIDENCE = 2.0
#: Repeats that pass between one nomination and the next.
REPEATS_PER_NOMINEE = 8
#: Trials that a contender gets before it is judged, and audits that it needs to lead.
FIRST_DRAWS = 2
AUDITS_TO_CONFIRM = 5
MOST_REPEATS = 400


@storable
@dataclass
class _Contender:
    """Its trials decide the race. Its audits decide nothing, so their mean is not lucky."""

    x: np.ndarray
    first_draw: float
    violation: float
    trials: int = 0
    trial_mean: float = 0.0
    squares: float = 0.0
    audits: int = 0
    audit_mean: float = 0.0
    failures: int = 0

    def record(self, cost: float, violation: float) -> None:
        if math.isinf(violation):
            self.failures += 1
            return
        self.violation = violation if self.draws == 0 else max(self.violation, violation)
        if self.trials >= FIRST_DRAWS and self.audits < self.trials - 1:
            self.audits += 1
            self.audit_mean = _updated(self.audit_mean, cost, self.audits)
            return
        before, self.trials = self.trial_mean, self.trials + 1
        self.trial_mean = _updated(before, cost, self.trials)
        if math.isfinite(self.trial_mean):
            self.squares += (cost - before) * (cost - self.trial_mean)  # Welford's method

    @property
    def draws(self) -> int:
        return self.trials + self.audits

    @property
    def standing(self) -> float:
        """Its violation, or infinity if most of its repeats have failed."""
        return math.inf if self.failures > self.draws + 2 else self.violation

    @property
    def estimate(self) -> float:
        return self.trial_mean if self.trials else self.first_draw


def _updated(mean: float, value: float, count: int) -> float:
    return mean + (value - mean) / count if math.isfinite(mean) else mean


@storable
class Race:
    """Promising solutions are evaluated again and again, and judged on those repeats alone."""

    def __init__(self) -> None:
        self._contenders: list[_Contender] = []
        self._credit = REPEATS_PER_NOMINEE * CONTENDERS // 2

    @classmethod
    def of(cls, credit: int, contenders: Sequence[Mapping[str, Any]]) -> Self:
        """From the plain data that format 1 stored."""
        race = cls()
        race._credit, race._contenders = credit, [_Contender(**each) for each in contenders]
        return race

    def __len__(self) -> int:
        return len(self._contenders)

    @staticmethod
    def reserve(max_evaluations: int | None) -> int:
        """The last evaluations of a budget, which go to repeats alone."""
        if max_evaluations is None:
            return 0
        return min(-(-max_evaluations // 10), max_evaluations - 1, MOST_REPEATS)

    @staticmethod
    def share(offspring: int) -> int:
        """The repeats that go with this many offspring."""
        return min(offspring // 6 + 1, MOST_REPEATS)

    def deviation(self) -> float | None:
        """That of the noise, from all contenders together; None until one has two trials."""
        freedom = sum(max(contender.trials - 1, 0) for contender in self._contenders)
        squares = sum(contender.squares for contender in self._contenders)
        return math.sqrt(squares / freedom) if freedom else None

    def _margin(self) -> float:
        """The doubt about one draw."""
        return CONFIDENCE * (self.deviation() or 0.0)

    def repeats(self, total: int) -> list[np.ndarray]:
        """Rows to evaluate again: the untested, then those that could still be the best."""
        margin, contenders = self._margin(), self._contenders
        planned = [contender.draws + contender.failures for contender in contenders]

        def priority(index: int) -> tuple[float, ...]:
            optimistic = contenders[index].estimate - margin / math.sqrt(planned[index] / 2 + 1)
            return min(planned[index], FIRST_DRAWS), contenders[index].standing, optimistic

        chosen = []
        for _ in range(total if contenders else 0):
            index = min(range(len(contenders)), key=priority)
            planned[index] += 1
            chosen.append(contenders[index].x)
        return chosen

    def record(self, repeats: Population) -> None:
        """Take in the values of repeats."""
        by_row = {contender.x.tobytes(): contender for contender in self._contenders}
        for x, cost, violation in zip(repeats.x, repeats.cost, repeats.violation, strict=True):
            if contender := by_row.get(x.tobytes()):  # it may have left while this was pending
                contender.record(float(cost), float(violation))
        self._credit = min(self._credit + len(repeats), REPEATS_PER_NOMINEE * CONTENDERS // 2)

    def nominate(self, offspring: Population) -> None:
        """Enter the best offspring in place of the weakest contenders, as repeats allow."""
        if (offspring.violation == 0).any() and all(each.standing for each in self._contenders):
            self._credit = max(self._credit, REPEATS_PER_NOMINEE)  # it may be the only feasible one
        for row in offspring.order()[: CONTENDERS // 2]:
            x = offspring.x[row]
            if self._credit < REPEATS_PER_NOMINEE:
                return
            if any(np.array_equal(x, contender.x) for contender in self._contenders):
                continue
            if len(self) == CONTENDERS:
                leader = self._leader()
                rivals = [contender for contender in self._contenders if contender is not leader]
                weakest = max(rivals, key=lambda rival: (rival.standing, rival.estimate))
                self._contenders = [other for other in self._contenders if other is not weakest]
            first_draw, violation = float(offspring.cost[row]), float(offspring.violation[row])
            self._contenders.append(_Contender(x.copy(), first_draw, violation))
            self._credit -= REPEATS_PER_NOMINEE

    def shortlist(self, favourites: Population) -> None:
        """Enter these in place of the contenders that have not been repeated.

        A feasible one does not make way for favourites that are all infeasible.
        """
        are_infeasible = favourites.violation.all()
        self._contenders = [
            each
            for each in self._contenders
            if each.draws + each.failures or (are_infeasible and not each.violation)
        ]
        self._credit = REPEATS_PER_NOMINEE * len(favourites)
        self.nominate(favourites)
        self._credit = 0

    def _leader(self) -> _Contender:
        margin = self._margin()

        def rank(contender: _Contender) -> tuple[float, ...]:
            pessimistic = contender.estimate + margin / math.sqrt(max(contender.trials, 1))
            proven = min(contender.audits, FIRST_DRAWS), min(contender.trials, FIRST_DRAWS)
            return contender.standing, -proven[0], -proven[1], pessimistic

        return min(self._contenders, key=rank)

    def leader(self) -> Population:
        """The contender that is best after allowing for error, with the mean of its audits."""
        leader = self._leader()
        cost = leader.audit_mean if leader.audits else leader.estimate
        return Population(leader.x[None], np.array([cost]), np.array([leader.standing]))

    def assured_cost(self) -> float:
        """A cost that the leader very probably beats. Only this can reach a target."""
        if not self._contenders or (leader := self._leader()).audits < AUDITS_TO_CONFIRM:
            return math.inf
        return leader.audit_mean + self._margin() / math.sqrt(leader.audits)
