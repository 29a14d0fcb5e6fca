"""When a run ends."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from edaforge.data.objectives import Objectives
from edaforge.run.settings import Settings
from edaforge.steps.context import Context
from edaforge.steps.recipe import Recipe
from edaforge.support.errors import InputError

FALLBACK_GENERATIONS = 250


@dataclass(frozen=True)
class Limits:
    """The user's limits, or the recipe's where the user set none. Goals are costs."""

    generations: int | None
    max_evaluations: int | None
    max_time: float | None
    patience: int | None
    target: float | np.ndarray | None
    optimum: float | None

    @classmethod
    def resolve(
        cls, given: Settings, recipe: Recipe, objectives: Objectives, optimum: float | None
    ) -> Self:
        budget = given.generations, given.max_evaluations, given.max_time
        sign, target = objectives.sign, _target_cost(given.target, objectives)
        optimum = optimum if len(objectives) == 1 else None
        # Asking for G generations means G, even after the optimum has been found.
        stops_at_optimum = given.generations is None and target is None and not given.noisy
        goal = sign * optimum if optimum is not None and stops_at_optimum else None
        if any(limit is not None for limit in budget):
            return cls(*budget, None, target, goal)
        bounded = recipe.generations is not None or recipe.max_evaluations is not None
        patience = recipe.patience if target is None or not bounded else None
        generations = recipe.generations if bounded or patience else FALLBACK_GENERATIONS
        return cls(generations, recipe.max_evaluations, None, patience, target, goal)

    def remaining(self, nfev: int) -> float:
        """The evaluations that are left."""
        return math.inf if self.max_evaluations is None else max(self.max_evaluations - nfev, 0)

    def reached_goal(self, cost: Any) -> str | None:
        """Why a feasible solution of this cost, or a front, ends the run, if it does."""
        if isinstance(self.target, np.ndarray):
            return "Reached the target." if (cost <= self.target).all(axis=1).any() else None
        if self.target is not None and cost <= self.target:
            return "Reached the target."
        if self.optimum is not None and cost <= self.optimum:
            return "Reached the problem's known optimum."
        return None

    def used_up(self, nfev: int, context: Context) -> str | None:
        """Whether the evaluations or the seconds have run out, as they may within a generation."""
        if not self.remaining(nfev):
            return f"Reached the limit on evaluations, {self.max_evaluations:,}."
        if nfev and context.out_of_time():
            return f"Reached the limit on seconds, {self.max_time:g}."
        return None

    def ended(self, context: Context) -> str | None:
        """Whether the last generation ended the run. `context.generation` is the one to come."""
        if self.generations is not None and context.generation > self.generations:
            return f"Reached the limit on generations, {self.generations:,}."
        idle = context.nfev - context.improved_at
        if self.patience is not None and idle >= max(self.patience, context.improved_at):
            return f"No improvement in the last {idle:,} evaluations."
        return None


def _target_cost(target: float | list[float] | None, objectives: Objectives) -> Any:
    if target is None:
        return None
    count, given = len(objectives), np.size(target)
    if given != count:
        raise InputError(
            f"A run with {count} objectives takes a target for each, as a list, not {target}. "
            "It then stops at a solution that reaches all of them."
            if count > 1
            else f"The run has one objective, but {given} targets."
        )
    return objectives.sign * (np.array(target) if count > 1 else float(np.ravel(target)[0]))
