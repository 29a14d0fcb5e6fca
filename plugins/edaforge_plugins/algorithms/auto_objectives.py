"""What `auto` is made of where there are several objectives."""

import edaforge as ef
from edaforge_plugins.algorithms import auto_constrained

_BAYESIAN_LEAD = 100


def recipe(setting: ef.Setting) -> ef.Recipe:
    """A search that needs nothing but the ranking and, where the space allows, one on models."""
    members = [ef.plugin("front-regions")]
    if _can_be_modelled(setting):
        members.append(ef.plugin("front-models"))
    if setting.space.domain in ("real", "mixed"):
        members.append(ef.plugin("front-axes"))
    opening = ef.plugin("front-bayesian", lead=_BAYESIAN_LEAD)
    if opening.works_on(setting.space.domain) and opening.takes_part(setting):
        members.insert(0, opening)
    # A front of reals can always be filled in further, so no gain is no sign to wait for.
    return ef.Recipe(
        [ef.plugin("portfolio", members=members)],
        unique=True,
        generations=None,
        max_evaluations=min(20_000 + 1000 * setting.space.n, 1_000_000),
        patience=10_000 + 100 * setting.space.n,
        onto_linear=auto_constrained.has_linear_equality(setting) and not setting.space.is_finite,
    )


def _can_be_modelled(setting: ef.Setting) -> bool:
    search = ef.plugin("front-models")
    if not search.works_on(setting.space.domain):
        return False
    try:
        search.prepare(setting)
    except ef.InputError:  # too many variables for its model
        return False
    return True
