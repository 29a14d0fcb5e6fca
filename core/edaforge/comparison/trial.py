"""What a comparison keeps of one run."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from edaforge.steps.result import Result

#: A value this near an optimum, relative to the optimum's size or else to 1, has reached it.
TOLERANCE = 1e-8
_TRACE_POINTS = 100

#: A problem's measure of success: "target", "optimum" or "best found", and its value.
Goal = tuple[str, float]
#: How a run did: a violation, then a cost. Lower is better.
Standing = tuple[float, float]


class Key(NamedTuple):
    """Names one run, by its problem's and its algorithm's label."""

    problem: str
    algorithm: str
    seed: int
    #: Only where a bisection chose it.
    population: int | None = None


def sign_of(direction: str) -> float:
    """The factor that turns a value into a cost."""
    return -1.0 if direction == "maximize" else 1.0


def just_short_of(optimum: float, sign: float) -> float:
    """The worst value that counts as `optimum`."""
    if math.isinf(optimum):
        return optimum
    # Capped, so that among whole numbers, however large, a near miss is still a miss.
    return optimum + sign * min(TOLERANCE * max(abs(optimum), 1.0), 0.5)


def threshold_of(goal: Goal, direction: str) -> float:
    """The worst value that is a success. A target is exact, as it is in a run."""
    kind, value = goal
    return value if kind == "target" else just_short_of(value, sign_of(direction))


class Progress(NamedTuple):
    """The figure that a run is judged by: at its end, and after each feasible generation."""

    direction: str
    final: float
    nfev: np.ndarray
    best: np.ndarray

    @classmethod
    def of(cls, result: Result) -> Self:
        """Every table, test and plot takes a run's quality from here."""
        history = result.history
        if result.front is not None:  # a front is judged once all runs are in
            return cls("maximize", math.nan, np.empty(0), np.empty(0))
        feasible = history["violation"] == 0
        return cls(
            result.direction, result.fun, history["nfev"][feasible], history["best"][feasible]
        )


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
    #: Only where a bisection chose it.
    population: int | None = None
    #: Of Python, the libraries and every plugin package, when it ran.
    versions: dict[str, str] = field(default_factory=dict)
    #: With several objectives: their directions, and the front at some stages of the run.
    directions: list[str] | None = None
    stages: list[dict[str, Any]] | None = field(default=None, repr=False)
    #: What `fun`, `direction` and `trace` are about: "value", or a front's "hypervolume" or "igd+".
    measure: str = "value"
    hypervolume: float | None = None
    igd_plus: float | None = None

    @classmethod
    def of(
        cls, problem: str, algorithm: str, result: Result, threshold: float | None, **more: Any
    ) -> Self:
        """The trace keeps the generation that first reached `threshold`."""
        names = ("seed", "feasible", "violation", "nfev", "nit", "seconds", "differences")
        figures = {name: getattr(result, name) for name in names}
        progress = Progress.of(result)
        figures |= {"direction": progress.direction, "fun": progress.final}
        trace = (
            _trace(progress, result.nfev, threshold)
            if result.feasible and result.front is None
            else []
        )
        return cls(problem, algorithm, **figures, trace=trace, **more)

    @property
    def key(self) -> Key:
        return Key(self.problem, self.algorithm, self.seed, self.population)

    @property
    def standing(self) -> Standing:
        """Sorts as a run ranks solutions: feasible ones first, and NaN last."""
        return (math.inf, 0.0) if math.isnan(self.fun) else (self.violation, self.sign * self.fun)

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


def _trace(progress: Progress, spent: int, threshold: float | None) -> list[list[float]]:
    sign, final = sign_of(progress.direction), progress.final
    nfev, best = np.append(progress.nfev, spent), np.append(progress.best, final)
    kept = np.flatnonzero(np.append(True, best[1:] != best[:-1]))
    if len(kept) > _TRACE_POINTS:
        marks = np.geomspace(nfev[0], nfev[kept[-1]], _TRACE_POINTS)
        spaced = kept[np.maximum(np.searchsorted(nfev[kept], marks, side="right") - 1, 0)]
        levels = {just_short_of(final, sign), final if threshold is None else threshold}
        last_misses = [np.flatnonzero(sign * best > sign * level)[-1:] for level in levels]
        misses = np.concatenate(last_misses)
        kept = np.unique([*spaced, kept[-1], *misses, *np.minimum(misses + 1, len(best) - 1)])
    return [[int(nfev[index]), float(best[index])] for index in kept]
