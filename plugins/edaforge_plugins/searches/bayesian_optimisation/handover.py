"""How many of a run's evaluations are worth a fitted model each. Only settings decide that."""

from typing import NamedTuple

import edaforge as ef

_MOST_VARIABLES, _FEW_CATEGORIES = 100, 20
#: A shorter time limit speaks of a cheap objective.
_FEWEST_SECONDS = 120


class Stages(NamedTuple):
    """Counts of evaluations."""

    #: It has this many alone, and a share of those that follow up to `longest`.
    lead: int
    longest: int
    #: That holds up to a small budget. Past it `longest` shrinks, and from a large one it is 0.
    small_budget: int
    large_budget: int
    without_budget: int
    #: It does not shrink below this.
    shortest: int = 0


_USUAL = Stages(100, 300, 500, 2000, 100)
#: The other searches need many thousands of evaluations to be as sure of the right branch.
_WITH_CONDITIONS = _USUAL._replace(large_budget=20_000, shortest=100)
#: Local models and descents soon do better, if the cost is smooth.
_ON_REALS = Stages(40, 150, 250, 1000, 40)
#: The searches that find structure soon do better.
_ON_MANY_CATEGORIES = Stages(60, 100, 100, 150, 0)


def stages_on(space: ef.Space) -> Stages:
    """By the kind of space."""
    if space.conditions:
        return _WITH_CONDITIONS
    if isinstance(space, ef.Real) and not space.steps.any():
        return _ON_REALS
    is_many = space.domain == "discrete" and space.n > _FEW_CATEGORIES
    return _ON_MANY_CATEGORIES if is_many else _USUAL


def horizon(setting: ef.Setting, budget: int | None) -> int:
    """The number of evaluations after which it sits out."""
    stages = stages_on(setting.space)
    if setting.population is not None or setting.space.n > _MOST_VARIABLES:
        return 0
    if budget is None:
        is_hurried = setting.max_time is not None and setting.max_time < _FEWEST_SECONDS
        # Under noise, only the end of a budget pays for repeats of what the model favours.
        return 0 if is_hurried or setting.noisy else stages.without_budget
    if budget >= stages.large_budget:
        return 0
    return max(round(stages.longest * min(stages.small_budget / budget, 1.0)), stages.shortest)
