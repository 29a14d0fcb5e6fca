"""What keeps `context.best`, and describes it in the history: one solution, or a front."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edaforge.data import fronts
from edaforge.data.objectives import Objectives
from edaforge.data.population import Population, better_of
from edaforge.plugin.base import State
from edaforge.run.front_race import FrontRace
from edaforge.run.race import Race
from edaforge.steps.context import Context

#: A front up to this size takes in new rows at once.
_SMALL_FRONT = 256
#: A larger one waits until it is only this many times as large as they: with few objectives, and
#: with more, which take longer to sort. The work for each evaluation then stays bounded.
_FRONT_PER_WAITING_ROW = (24, 5)
#: The hypervolume's reference point is fixed once this many evaluations have values.
_ROWS_FOR_REFERENCE = 8
#: A cost is taken for a penalty if it lies this many times as far above the median as the least
#: lies below it.
_OUTLYING = 10


def incumbent_for(context: Context, objectives: Objectives) -> "Incumbent":
    """The kind that suits the number of objectives."""
    return (Incumbent if len(objectives) == 1 else FrontIncumbent)(context, objectives)


class Incumbent:
    """The best solution. Under noise a race of repeats decides which that is."""

    def __init__(self, context: Context, objectives: Objectives) -> None:
        self._context, self._objectives = context, objectives
        self.race: Race | FrontRace | None = Race() if context.noisy else None
        #: Evaluations that `context.best` has yet to take in.
        self.waiting: Sequence[Population] = ()
        #: The costs up to which the history measures a front's hypervolume.
        self.reference: np.ndarray | None = None

    def take_in(self, new: Population) -> None:
        """Bring `context.best` and `context.improved_at` up to date."""
        context, previous = self._context, self._context.best
        if self.race is None:
            context.best = better_of(previous, new)
            improved = context.best is not previous
        else:
            self._nominate(new)
            context.best = leader = self.race.leader() if self.race else None
            improved = previous is None or (leader is not None and _has_new_row(leader, previous))
        if improved:
            context.improved_at = context.nfev

    def _nominate(self, new: Population) -> None:
        assert self.race is not None
        self.race.nominate(new)

    def take_over(self, reference: np.ndarray | None) -> None:
        """Go on from a `context.best` that another search has found."""
        if self.race is not None and self._context.best is not None:
            self.race.nominate(self._context.best)

    def with_open_rows(self, rows: Sequence[Population]) -> Population | None:
        """The best, counting evaluations that it has not been given."""
        best = self._context.best
        if self.race and best:
            return best
        return better_of(best, Population.joined([*self.waiting, *rows]))

    def assured_cost(self, best: Population) -> Any:
        """What a feasible `best` counts as when it is held against a goal."""
        return best.cost[0] if self.race is None else self.race.assured_cost()

    def figures(self, best: Population | None, described: Population) -> dict[str, float]:
        """The history's columns about the best and about a generation's costs."""
        mean, variance = _moments(described.cost)
        return self.figures_of(best) | {"mean": self._objectives.sign * mean, "variance": variance}

    def figures_of(self, best: Population | None) -> dict[str, float]:
        """Those about the best alone."""
        violation = math.inf if best is None else best.violation[0]
        return {"best": self._objectives.values(best), "violation": violation}

    def notes_on(self, name: str, marked: Population) -> dict[str, float]:
        """The history's columns about a row that a sampler has marked."""
        best = self._context.best
        improved = better_of(best, marked) is not best
        return {name: self._objectives.values(marked), f"{name}_improved": improved}

    def get_state(self) -> State:
        return {"race": self.race}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.race = state["race"]


class FrontIncumbent(Incumbent):
    """The front of several objectives, and its hypervolume."""

    race: FrontRace | None
    waiting: list[Population]

    def __init__(self, context: Context, objectives: Objectives) -> None:
        super().__init__(context, objectives)
        nobody = Population.empty(context.space, len(objectives))
        self.race = FrontRace(nobody) if context.noisy else None
        self.waiting, self._waiting_rows = [], 0
        self._span = np.ones(len(objectives))
        #: The front that was measured last, and what the history says of it.
        self._measured: tuple[Population | None, dict[str, float]] | None = None

    def take_in(self, new: Population) -> None:
        size, is_many = len(self._context.best or ()), new.cost.shape[1] > 3
        self.waiting.append(new)
        self._waiting_rows += len(new)
        if size <= _SMALL_FRONT or size <= _FRONT_PER_WAITING_ROW[is_many] * self._waiting_rows:
            waiting, self.waiting, self._waiting_rows = self.waiting, [], 0
            super().take_in(Population.joined(waiting))
        if self.reference is None:
            self._fix_reference()

    def _nominate(self, new: Population) -> None:
        assert self.race is not None
        self.race.nominate(new, self._context.max_evaluations)

    def _fix_reference(self) -> None:
        """Just beyond all costs so far, but for penalties, once there is a front to measure."""
        best, cost = self._context.best, self._context.journal.cost
        if best is None or best.violation[0] or best.cost.max() == math.inf:
            return
        if len(cost := cost[np.isfinite(cost).all(axis=1)]) >= _ROWS_FOR_REFERENCE:
            median, least = np.median(cost, axis=0), cost.min(axis=0)
            is_usual = cost - median <= _OUTLYING * (median - least)
            usual = np.where(is_usual | (median == least), cost, median)
            self._measure_up_to(fronts.reference_beyond(np.vstack((usual, best.cost))), best)

    def _measure_up_to(self, reference: np.ndarray, best: Population) -> None:
        self.reference, self._measured = reference, None
        self._span = fronts.cost_ranges(np.vstack((reference, best.cost)))[1]

    def take_over(self, reference: np.ndarray | None) -> None:
        if (best := self._context.best) is not None:
            if self.race is not None:
                self.race.start_from(best)
            if reference is not None:
                self._measure_up_to(reference, best)

    def assured_cost(self, best: Population) -> np.ndarray:
        return best.cost if self.race is None else self.race.assured_cost()

    def figures(self, best: Population | None, described: Population) -> dict[str, float]:
        if self._measured is None or self._measured[0] is not best:
            self._measured = best, self.figures_of(best)
        finite = described.cost[np.isfinite(described.cost).all(axis=1)]
        with np.errstate(over="ignore", invalid="ignore"):
            means = self._objectives.sign * finite.sum(axis=0) / len(finite)
        return self._measured[1] | _numbered("mean", means)

    def figures_of(self, best: Population | None) -> dict[str, float]:
        violation = math.inf if best is None else float(best.violation[0])
        volume, ideal = 0.0, np.full(len(self._objectives), np.nan)
        if best is not None and violation < math.inf:
            ideal = self._objectives.sign * best.cost.min(axis=0)
        if best is not None and not violation and self.reference is not None:
            volume = fronts.hypervolume(best.cost, self.reference, self._span)
        size = 0 if best is None or violation else len(best)
        figures = {"hypervolume": volume, "front": size, "violation": violation}
        return figures | _numbered("best", ideal)

    def notes_on(self, name: str, marked: Population) -> dict[str, float]:
        best = self._context.best
        is_matched = best is not None and (best.cost == marked.cost).all(axis=1).any()
        improved = best is None or not (is_matched or best.beats(marked).any())
        return _numbered(name, self._objectives.values(marked)[0]) | {f"{name}_improved": improved}

    def get_state(self) -> State:
        front = {"waiting": self.waiting, "reference": self.reference, "span": self._span}
        return super().get_state() | {"front": front}

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state(state)
        front = state["front"]
        self.waiting, self.reference, self._span = (
            front["waiting"],
            front["reference"],
            front["span"],
        )
        self._waiting_rows, self._measured = sum(map(len, self.waiting)), None


def _has_new_row(now: Population, before: Population) -> bool:
    return not {x.tobytes() for x in now.x} <= {x.tobytes() for x in before.x}


def _numbered(stem: str, values: np.ndarray) -> dict[str, float]:
    return {f"{stem}{index}": value for index, value in enumerate(values.tolist())}


def _moments(cost: np.ndarray) -> tuple[float, float]:
    """The mean and variance of the finite costs."""
    finite = cost[np.isfinite(cost)]
    if not len(finite):
        return math.nan, math.nan
    with np.errstate(over="ignore", invalid="ignore"):
        mean = finite.sum() / len(finite)
        return float(mean), float(np.square(finite - mean).sum() / len(finite))
