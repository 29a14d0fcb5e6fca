"""What `auto` runs on bits and categories when it sees only the objective's values."""

from typing import Any

import edaforge as ef
from edaforge_plugins.algorithms import auto_constrained

_MOST_FOR_BIC = 2048  # its first scoring alone grows as n²
_MOST_VALUES = 1 << 26  # in a first population
#: The EDA's kernels double a first run's wait, and it seldom gains anything sooner.
_EARLIEST_EDA = 50_000


def recipe(setting: ef.Setting) -> ef.Recipe:
    """A tabu walk, a search on a fitted model, linkage mixing and a Bayesian-network EDA."""
    space: Any = setting.space
    sweep = ef.Sweep.length(space)
    eda_delay = max(200 * sweep, 0 if setting.population else _EARLIEST_EDA)
    members = [
        # Each search, its share, and the evaluations after which it joins.
        (ef.plugin("tabu-walk"), 1.0, 0),
        *([(ef.plugin("fitted-search"), 1.0, 0)] if _can_be_modelled(space) else []),
        (ef.plugin("restarting", search="linkage-mixing", patience=0), 1.0, 40 * sweep),
        (ef.plugin("restarting", search=_network_eda(space)), 0.15, eda_delay),
    ]
    if (opening := ef.plugin("bayesian-optimisation")).takes_part(setting):
        members.insert(0, (opening, 1.0, 0))
    # These sit out until there are constraints.
    is_short = members[0][0] is opening and not auto_constrained.have_room(setting)
    place = int(is_short)
    members[place:place] = [(search, 1.0, 0) for search in auto_constrained.members(setting)]
    searches, shares, delays = zip(*members, strict=True)
    return ef.Recipe(
        [ef.plugin("portfolio", members=searches, shares=shares, delays=delays)],
        unique=True,
        generations=None,
        max_evaluations=max(1_000_000, 200 * space.n),
        patience=20_000 + 100 * space.n,
        onto_linear=is_short and auto_constrained.has_linear_equality(setting),
    )


def _network_eda(space: ef.Space) -> ef.Search:
    learner = "bic" if space.n <= _MOST_FOR_BIC else "univariate"
    population = max(min(4 * space.n, 1024, _MOST_VALUES // space.n), 16)
    return ef.Eda(steps=[learner, "restricted-tournament"], population=population)


def _can_be_modelled(space: ef.Space) -> bool:
    try:
        ef.plugin("sparse-terms").check_space(space)
    except ef.InputError:
        return False
    return True
