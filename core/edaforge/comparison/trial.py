"""What a comparison keeps of one run."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from edaforge.steps.result import Result

#: A value this near an optimum, relative to the optimum's size or else to 1, has reached it.
TOLERANCE = 1e-8
_TRACE_POINTS = 100


def sign_of(direction: str) -> float:
    """The factor that turns a value into a cost."""
    return -1.0 if direction == "maximize" else 1.0


def just_short_of(optimum: float, sign: float) -> float:
    """The worst value that counts as `optimum`."""
    if math.isinf(optimum):
        return optimum
    # Capped, so that among whole numbers, however large, a near miss is still a miss.
    return optimum + sign * min(TOLERANCE * max(abs(optimum), 1.0), 0.5)


@dataclass(frozen=True)
class Trial:
    """One algorithm on one problem with one seed."""

    problem: str
    algorithm: str
    seed: int
    direction: str
    fun: float
    feasible: bool
    violation: float
    nfev: int
    nit: int
    seconds: float
    #: Pairs of evaluations and best feasible value, at about a hundred of the improvements.
    trace: list[list[float]]
    #: Fitness differences that local search computed from the problem's terms; not in `nfev`.
    differences: int = 0

    @classmethod
    def of(cls, problem: str, algorithm: str, result: Result, threshold: float | None) -> Self:
        """The trace keeps the generation that first reached `threshold`."""
        names = ("seed", "direction", "fun", "feasible", "violation", "nfev", "nit", "seconds")
        figures = {name: getattr(result, name) for name in names}
        trace = _trace(result, threshold)
        return cls(problem, algorithm, **figures, trace=trace, differences=result.differences)

    @property
    def sign(self) -> float:
        return sign_of(self.direction)

    def evaluations_to(self, threshold: float) -> float:
        """The evaluations by the end of the generation from which on its best was this good."""
        needed = math.inf
        for nfev, value in reversed(self.trace):
            if not self.sign * value <= self.sign * threshold:
                break
            needed = nfev
        return needed

    def best_after(self, evaluations: np.ndarray) -> np.ndarray:
        """The best feasible value after each number of evaluations; NaN before there was one."""
        spent, values = np.array([[0, math.nan], *self.trace]).T
        return values[np.searchsorted(spent, evaluations, side="right") - 1]


def _trace(result: Result, threshold: float | None) -> list[list[float]]:
    history, sign = result.history, sign_of(result.direction)
    if not result.feasible:
        return []
    nfev, best = history["nfev"], history["best"]
    usable = history["violation"] == 0
    nfev, best = np.append(nfev[usable], result.nfev), np.append(best[usable], result.fun)
    kept = np.flatnonzero(np.append(True, best[1:] != best[:-1]))
    if len(kept) > _TRACE_POINTS:
        marks = np.geomspace(nfev[0], nfev[kept[-1]], _TRACE_POINTS)
        spaced = kept[np.maximum(np.searchsorted(nfev[kept], marks, side="right") - 1, 0)]
        levels = {just_short_of(result.fun, sign), result.fun if threshold is None else threshold}
        last_misses = [np.flatnonzero(sign * best > sign * level)[-1:] for level in levels]
        misses = np.concatenate(last_misses)
        kept = np.unique([*spaced, kept[-1], *misses, *np.minimum(misses + 1, len(best) - 1)])
    return [[int(nfev[index]), float(best[index])] for index in kept]
