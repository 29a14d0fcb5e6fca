"""How many of a run's evaluations are worth a fitted model each. Only settings decide that."""

import edaforge as ef

_MOST_VARIABLES = 100
#: It has a part in this many evaluations of any budget up to the next number, and in fewer and
#: fewer of larger ones, until it stays out.
_LONGEST, _SMALL_BUDGET, _LARGE_BUDGET = 300, 500, 2000
#: On more categories than this, the searches that find structure soon do better.
_FEW_CATEGORIES, _PART_ON_MANY = 20, 1 / 3
#: On reals alone, local models and descents soon do better if the cost is smooth.
_LEAD, _LEAD_ON_REALS = 100, 40
#: A shorter time limit speaks of a cheap objective.
_FEWEST_SECONDS = 120


def lead(space: ef.Space) -> int:
    """The number of proposals that it makes before it shares the evaluations."""
    return _LEAD_ON_REALS if isinstance(space, ef.Real) and not space.steps.any() else _LEAD


def horizon(setting: ef.Setting, budget: int | None) -> int:
    """The number of evaluations after which it sits out."""
    space = setting.space
    if setting.population is not None or space.n > _MOST_VARIABLES:
        return 0
    part = _PART_ON_MANY if space.domain == "discrete" and space.n > _FEW_CATEGORIES else 1.0
    if budget is None:
        is_hurried = setting.max_time is not None and setting.max_time < _FEWEST_SECONDS
        # Under noise, only the end of a budget pays for repeats of what the model favours.
        return 0 if is_hurried or setting.noisy or part < 1 else lead(space)
    if budget >= part * _LARGE_BUDGET:
        return 0
    return round(part * _LONGEST * min(part * _SMALL_BUDGET / budget, 1.0))
