"""What `auto` adds for constraints."""

from typing import Any

import edaforge as ef


def members(setting: ef.Setting) -> list[Any]:
    """The searches that suit the space. They sit out for as long as the run shows no constraint."""
    space: Any = setting.space
    if space.domain != "discrete":
        names = ["constrained-descent", "constrained-gaussian"]
    else:
        names = ["constrained-terms", *["constrained-descent"] * bool(space.ordered.any())]
        names += ["constrained-walk", "penalty-terms"]
    return [search for search in map(ef.plugin, names) if search.can_take(space)]


def recipe_on_terms() -> ef.Recipe:
    """Where the terms are exposed and every constraint is linear, nothing needs to be learned."""
    return ef.Recipe(["constrained-terms"], unique=True, generations=1000, patience=100)
