import edaforge as ef
from edaforge_plugins.algorithms import auto_continuous, auto_discrete, auto_terms


class Auto(ef.Algorithm):
    """Chooses its parts from the kind of space and from whether the problem exposes its terms."""

    domains = ("discrete", "real", "mixed")

    def recipe(self, setting: ef.Setting) -> ef.Recipe:
        if setting.space.domain in ("real", "mixed"):
            return auto_continuous.recipe(setting)
        # Terms know nothing of the caller's constraints or repair, and would lead rows astray.
        if setting.terms is None or setting.constrained:
            return auto_discrete.recipe(setting)
        return auto_terms.recipe(setting.terms)
