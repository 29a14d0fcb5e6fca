"""Tells when a search has nothing more to gain."""

import math
from dataclasses import dataclass, field
from statistics import median

import edaforge as ef

ROUNDING = 2e-15  # costs that differ by less than this share are taken as equal
SETTLED = 1e-3  # of the first spread of costs
HOPELESS = 0.02  # of the way to another search's result


@ef.storable
@dataclass
class Progress:
    """Each recent generation's best and middle cost; violations, while none is feasible."""

    #: The violation and cost of this search's best row.
    violation: float = math.inf
    cost: float = math.inf
    noisy: bool = False
    bests: list[float] = field(default_factory=list)
    middles: list[float] = field(default_factory=list)
    generations: int = 0
    flat_generations: int = 0
    #: How far the middle row was from the best, in the first generation and in the last.
    first_spread: float = 0.0
    spread: float = 0.0

    def trails(self, violation: float, cost: float) -> bool:
        """Whether a row is better than all of this search's own."""
        return bool(ef.is_better(cost, violation, self.cost, self.violation))

    def note(self, rows: ef.Population, row: int) -> None:
        """Count a row as this search's own."""
        violation, cost = float(rows.violation[row]), float(rows.cost[row])
        if self.trails(violation, cost):
            if violation == 0 < self.violation:
                self.bests, self.middles = [], []
            self.violation, self.cost = violation, cost

    def add(self, told: ef.Population, best: int, middle: int) -> None:
        """A generation, with the positions of its best and its middle row."""
        self.note(told, best)
        values = told.cost if self.violation == 0 else told.violation
        low, high = float(values[best]), float(values[middle])
        self.bests.append(low)
        self.middles.append(high)
        self.spread = high - low
        self.first_spread = self.first_spread if self.generations else self.spread
        self.generations += 1
        flat = high == low or abs(high - low) <= ROUNDING * abs(low) < math.inf
        self.flat_generations = self.flat_generations + 1 if flat else 0

    def is_crawling(self, n: int) -> bool:
        """Whether the costs have come close together, and far more slowly than in one basin."""
        if self.violation or not 0 < self.spread < SETTLED * self.first_spread < math.inf:
            return False
        return self.generations > (10 + 2.5 * n) * (
            math.log10(self.first_spread) - math.log10(self.spread)
        )

    def is_over(self, n: int, count: int, rounded: int, to_beat: float) -> bool:
        """For n variables, of which some are rounded, and `count` samples a generation.

        `to_beat` is the best feasible cost of the whole run.
        """
        if self.flat_generations > 3 + 20 * rounded / count:
            return True
        if self.generations % 5:
            return False
        window = 10 + (10 * n + 20 * rounded) // count
        if not self.noisy and self._is_hopeless(window, to_beat):
            return True
        return self._is_stagnant((2 if self.noisy else 10) * window)

    def _is_hopeless(self, window: int, to_beat: float) -> bool:
        """Whether costs have settled, at a level that another search has beaten."""
        if len(self.bests) < window or self.violation > 0:
            return False
        recent = self.bests[-window:]
        swing = max(*recent, self.middles[-1]) - min(recent)
        return swing < HOPELESS * (self.cost - to_beat)

    def _is_stagnant(self, window: int) -> bool:
        """Whether the last third of the window is no better than the first."""
        window = min(max(window, self.generations // 5), 5 * window)
        del self.bests[: -2 * window], self.middles[: -2 * window]
        if len(self.bests) < window or (self.generations % 20 and not self.noisy):
            return False
        third = window // 3
        return all(
            median(values[-third:]) >= median(values[-window : third - window])
            for values in (self.bests, self.middles)
        )
