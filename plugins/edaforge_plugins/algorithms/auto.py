import edaforge as ef
from edaforge_plugins.algorithms import (
    auto_constrained,
    auto_continuous,
    auto_discrete,
    auto_objectives,
    auto_orders,
    auto_terms,
)


class Auto(ef.Algorithm):
    """Chooses its parts from the kind of space and from whether the problem exposes its terms."""

    domains = None

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        if setting.objectives > 1:
            return auto_objectives.recipe(setting)
        if setting.space.domain in ("real", "mixed"):
            return auto_continuous.recipe(setting)
        if auto_orders.orders_in(setting.space):
            return auto_orders.recipe(setting)
        if setting.space.domain != "discrete":
            return _on_any_space(setting)
        if setting.terms is not None and setting.all_linear:
            return auto_constrained.recipe_on_terms()
        # Terms know nothing of the caller's constraints or repair, and would lead rows astray.
        if setting.terms is None or setting.constrained:
            return auto_discrete.recipe(setting)
        return auto_terms.recipe(setting.terms)


def _on_any_space(setting: ef.Setting) -> ef.Recipe:
    return ef.Recipe(
        ["neighbour-walk"],
        unique=True,
        generations=None,
        max_evaluations=1_000_000,
        patience=20_000 + 100 * setting.space.n,
    )
