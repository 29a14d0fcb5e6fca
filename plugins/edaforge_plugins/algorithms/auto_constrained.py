"""What `auto` adds for constraints."""

from typing import Any

import edaforge as ef

_FEWEST_ROUNDS, _FEWEST_ROUNDS_ON_REALS = 20, 6  # of one evaluation for each variable


def members(setting: ef.Setting) -> list[Any]:
    """The searches that suit the space. They sit out for as long as the run shows no constraint."""
    space: Any = setting.space
    if space.domain != "discrete":
        names = ["constrained-descent", "constrained-gaussian"]
    else:
        names = ["constrained-terms", *["constrained-descent"] * bool(space.ordered.any())]
        names += ["constrained-walk", "penalty-terms"]
    return [search for search in map(ef.plugin, names) if search.can_take(space)]


def have_room(setting: ef.Setting) -> bool:
    """Whether the budget pays for measuring slopes often. If not, they should not open the run."""
    space: Any = setting.space
    is_plain = space.domain == "real" and not space.steps.any()
    rounds = _FEWEST_ROUNDS_ON_REALS if is_plain else _FEWEST_ROUNDS
    return setting.max_evaluations is None or setting.max_evaluations >= rounds * (space.n + 1)


def has_linear_equality(setting: ef.Setting) -> bool:
    """Searches that only learn the constraints seldom meet one, so their rows are moved onto it."""
    return setting.linear is not None and bool(setting.linear.equal.any())


def recipe_on_terms() -> ef.Recipe:
    """Where the terms are exposed and every constraint is linear, nothing needs to be learned."""
    return ef.Recipe(["constrained-terms"], unique=True, generations=1000, patience=100)
