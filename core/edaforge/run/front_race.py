"""Which front a noisy run with several objectives reports, and with what values."""

import numpy as np

from edaforge.data.fronts import spread_out
from edaforge.data.population import Population, better_of
from edaforge.data.ranking import pareto_levels
from edaforge.run.race import AUDITS_TO_CONFIRM, CONFIDENCE, FIRST_DRAWS, MOST_REPEATS
from edaforge.support.storable import storable

#: Repeats that pass between one nomination and the next.
_REPEATS_PER_NOMINEE = 4
#: The reserve gives each contender about this many repeats.
_FINAL_REPEATS = 10
_OFFSPRING_PER_REPEAT = 6
_FEWEST_CONTENDERS, _MOST_CONTENDERS = 4, 200
_USUAL_CONTENDERS = 50


@storable
class FrontRace:
    """Promising solutions are evaluated again and again, and judged on those repeats alone.

    A contender's first value does not count, since luck in it is why the solution was chosen.
    """

    def __init__(self, nobody: Population) -> None:
        #: Each contender's mean or, until it has been repeated, its first value.
        self._contenders = nobody
        self._draws, self._failures = np.empty(0, np.int64), np.empty(0, np.int64)
        #: The squared deviations of all repeats so far, and their degrees of freedom.
        self._squares, self._freedom = np.zeros(nobody.cost.shape[1]), 0
        self._credit = _REPEATS_PER_NOMINEE * _FEWEST_CONTENDERS
        #: The offspring that no repeat has gone with yet.
        self._unmatched = 0

    def __len__(self) -> int:
        return len(self._contenders)

    @staticmethod
    def reserve(max_evaluations: int | None) -> int:
        """The last evaluations of a budget, which go to repeats alone."""
        if max_evaluations is None:
            return 0
        most = min(max_evaluations - 1, _FINAL_REPEATS * _MOST_CONTENDERS)
        return min(-(-max_evaluations // 6), most)

    def share(self, offspring: int) -> int:
        """The repeats that go with this many more offspring."""
        repeats, self._unmatched = divmod(self._unmatched + offspring, _OFFSPRING_PER_REPEAT)
        return min(repeats, MOST_REPEATS)

    def deviation(self) -> np.ndarray | None:
        """That of each objective's noise; None until a contender has two repeats."""
        return np.sqrt(self._squares / self._freedom) if self._freedom else None

    def _margins(self) -> np.ndarray:
        """The doubt about each mean."""
        deviation = self.deviation()
        doubts = CONFIDENCE / np.sqrt(np.maximum(self._draws, 1))[:, None]
        return doubts * (0.0 if deviation is None else deviation)

    def repeats(self, total: int) -> list[np.ndarray]:
        """Rows to evaluate again: the least tested, counting double those that lie behind."""
        if not len(self):
            return []
        contenders, planned, chosen = self._contenders, self._draws + self._failures, []
        is_behind = pareto_levels(contenders.cost, contenders.violation) > 0
        for _ in range(total):
            index = np.where(is_behind & (planned >= FIRST_DRAWS), 2 * planned, planned).argmin()
            planned[index] += 1
            chosen.append(contenders.x[index])
        return chosen

    def record(self, repeats: Population) -> None:
        """Take in the values of repeats."""
        old = self._contenders
        places = {row.tobytes(): place for place, row in enumerate(old.x)}
        means, standing = old.cost.copy(), old.violation.copy()
        for x, cost, violation in zip(repeats.x, repeats.cost, repeats.violation, strict=True):
            if (place := places.get(x.tobytes())) is None:  # it left while this was pending
                continue
            if np.isinf(violation) or not np.isfinite(cost).all():
                self._failures[place] += 1
                continue
            before = means[place].copy() if self._draws[place] else cost
            standing[place] = max(standing[place] if self._draws[place] else 0.0, violation)
            self._freedom += bool(self._draws[place])
            self._draws[place] += 1
            means[place] = before + (cost - before) / self._draws[place]
            self._squares += (cost - before) * (cost - means[place])  # Welford's method
        standing[self._failures > self._draws + 2] = np.inf
        self._contenders = Population(old.x, means, standing)
        self._credit = min(self._credit + len(repeats), _REPEATS_PER_NOMINEE * _USUAL_CONTENDERS)

    def nominate(self, offspring: Population, max_evaluations: int | None = None) -> None:
        """Enter the best offspring in place of the weakest contenders, as repeats allow."""
        if (offspring.violation == 0).any() and self._contenders.violation.all():
            # It may be the only feasible one.
            self._credit = max(self._credit, _REPEATS_PER_NOMINEE)
        allowed, known = self._credit // _REPEATS_PER_NOMINEE, len(self)
        if not allowed or not len(offspring):
            return
        places = self.reserve(max_evaluations) // _FINAL_REPEATS
        places = max(places, _FEWEST_CONTENDERS) if max_evaluations else _USUAL_CONTENDERS
        everyone, seen = self._contenders.join(offspring), {x.tobytes() for x in self._contenders.x}
        nominees: list[int] = []
        for row in everyone.order()[: max(places, known + 1)].tolist():
            if len(nominees) < allowed and (key := everyone.x[row].tobytes()) not in seen:
                seen.add(key)
                nominees.append(row)
        self._credit -= _REPEATS_PER_NOMINEE * len(nominees)
        rows = np.array([*range(known), *nominees], np.int64)
        staying = np.sort(everyone.take(rows).order()[:places])
        self._contenders, zeros = everyone.take(rows[staying]), np.zeros(len(nominees), np.int64)
        self._draws = np.append(self._draws, zeros)[staying]
        self._failures = np.append(self._failures, zeros)[staying]

    def start_from(self, front: Population) -> None:
        """Take a stored run's front as the contenders."""
        self._contenders = front.take(spread_out(front.cost, _MOST_CONTENDERS))
        self._draws, self._failures = np.ones(len(self), np.int64), np.zeros(len(self), np.int64)

    def leader(self) -> Population | None:
        """The front of the contenders that have been repeated, as far as any have."""
        proven = np.minimum(self._draws, FIRST_DRAWS)
        if (is_feasible := self._contenders.violation == 0).any():
            proven[~is_feasible] = -1
        return better_of(None, self._contenders.take(proven == proven.max()))

    def assured_cost(self) -> np.ndarray:
        """Costs that feasible contenders very probably beat. Only these can reach a target."""
        is_confirmed = (self._draws >= AUDITS_TO_CONFIRM) & (self._contenders.violation == 0)
        return (self._contenders.cost + self._margins())[is_confirmed]
