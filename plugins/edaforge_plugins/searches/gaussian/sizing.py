"""How many samples a generation has."""

import math
from dataclasses import dataclass

import numpy as np

import edaforge as ef

GAIN = 2.0  # the log of the growth in one generation, for each share of pairs that show a bump
DECAY = 0.02  # the log of the shrinkage in one generation
MOST_GROWTH = 64
SPENT_PER_SAMPLE = 10  # the evaluations so far, at the least, for each sample of a generation
ROUNDING = 1e-12  # of a cost


@ef.storable
@dataclass
class Sizing:
    """Grows the generations while the cost is rugged or noisy at the Gaussian's scale.

    If the cost has one basin, and no bend that is sharp at that scale, then two mirrored samples
    never both beat the centre between them. Where they do, more samples see through the bumps.
    """

    least: int
    can_grow: bool = True
    growth: float = 1.0
    has_seen_bumps: bool = False
    #: The checks that have shown bumps.
    bumpy_checks: int = 0

    @property
    def size(self) -> int:
        return self.least + 2 * int(self.least * (self.growth - 1) / 2)

    def check(self, centre: ef.Population, pairs: ef.Population, context: ef.Context) -> None:
        """Take in the centre with mirrored samples round it, and leave room to converge."""
        if centre.violation[0] or pairs.violation.any() or not self.can_grow:
            self.has_seen_bumps = False
            return
        cost = min(float(centre.cost[0]), 1e300)
        is_lower = pairs.cost[: len(pairs) // 2 * 2] < cost - ROUNDING * abs(cost)
        bumps = int(np.count_nonzero(is_lower[::2] & is_lower[1::2])) / max(len(pairs) // 2, 1)
        left = (context.max_evaluations or math.inf) - context.nfev
        generations_needed = 40 + 4 * context.space.n
        most = min(left / generations_needed, context.nfev / SPENT_PER_SAMPLE)
        growth = self.growth * math.exp(GAIN * min(bumps, 1 / 3) - DECAY)
        self.growth = max(min(growth, most / self.least, MOST_GROWTH), 1.0)
        self.has_seen_bumps = bumps > 0
        self.bumpy_checks += bumps > 0
