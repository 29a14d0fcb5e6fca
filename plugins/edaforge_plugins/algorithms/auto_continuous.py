"""What `auto` is made of on reals and on mixed spaces."""

import edaforge as ef
from edaforge_plugins.algorithms import auto_constrained


def recipe(setting: ef.Setting) -> ef.Recipe:
    """A portfolio whose members each say, from the journal, when they want evaluations."""
    gaussian = ef.plugin("guided-gaussian", make_way=True)
    members = [
        ef.plugin("growing", search=gaussian),  # always; needs nothing but ranks
        "survey",  # first, if the cost is a polynomial
        "quasi-newton",  # most of the evaluations, while its descents succeed
        "axis-search",  # when the run has stalled
    ]
    if (opening := ef.plugin("bayesian-optimisation")).takes_part(setting):
        # It starts a small budget, unless the survey finds a polynomial, which it solves exactly.
        members = ["survey", opening, *(member for member in members if member != "survey")]
    # These sit out until there are constraints.
    is_short = opening in members and not auto_constrained.have_room(setting)
    place = 2 if is_short else 0
    members[place:place] = constrained = auto_constrained.members(setting)
    n = setting.space.n
    return ef.Recipe(
        plugins=[ef.plugin("portfolio", members=members)],
        unique=True,
        generations=None,
        max_evaluations=min(20_000 * n + 100 * n * n, 5_000_000),
        patience=2000 * n,
        onto_linear=not constrained or (is_short and auto_constrained.has_linear_equality(setting)),
    )
