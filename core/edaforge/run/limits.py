"""When a run ends."""

import math
from dataclasses import dataclass
from typing import Self

from edaforge.run.settings import Settings
from edaforge.steps.context import Context
from edaforge.steps.recipe import Recipe

FALLBACK_GENERATIONS = 250


@dataclass(frozen=True)
class Limits:
    """The user's limits, or the recipe's where the user set none. Goals are costs."""

    generations: int | None
    max_evaluations: int | None
    max_time: float | None
    patience: int | None
    target: float | None
    optimum: float | None

    @classmethod
    def resolve(cls, given: Settings, recipe: Recipe, sign: float, optimum: float | None) -> Self:
        budget = given.generations, given.max_evaluations, given.max_time
        target = None if given.target is None else sign * given.target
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

    def reached_goal(self, cost: float) -> str | None:
        """Why a feasible solution of this cost ends the run, if it does."""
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
