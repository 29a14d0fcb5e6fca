"""One small fit and draw before a run, to learn whether a sampler can take a learner's model."""

import copy
import warnings
from typing import Any

import numpy as np

from edaforge.data.population import Population
from edaforge.models.base import Model
from edaforge.plugin.base import Plugin
from edaforge.plugin.registry import registry
from edaforge.spaces.space import Space
from edaforge.steps.context import Context
from edaforge.steps.interfaces import Learner, Sampler
from edaforge.steps.recipe import Setting
from edaforge.steps.score import Score
from edaforge.support.errors import PluginError

_TRIAL_ROWS = 30


def context_after(evaluated: Population, space: Space) -> Context:
    """As in a run whose first generation was `evaluated`."""
    size = len(evaluated)
    context = Context(space, generation=1, population_size=size, nfev=size, improved_at=size)
    context.population = context.selected = context.offspring = evaluated
    context.best = evaluated.best(1)
    context.journal.add(evaluated)
    return context


def refused_family(
    learner: Learner, sampler: Sampler, setting: Setting, score: Score | None
) -> str | None:
    """The family of the learner's model, if the sampler cannot take it.

    Declarations may be missing or wrong, so copies of other packages' plugins are tried out.
    """
    declared = learner.model_family(setting.space)
    if _is_built_in(learner) and (_is_built_in(sampler) or declared not in sampler.models):
        return None if declared in sampler.models else declared
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # so few rows may make a learner complain
        try:
            context = _random_generation(setting)
            context.score, rows = copy.deepcopy(score), context.journal.x.copy()
            model = context.model = copy.deepcopy(learner).fit(rows, setting.space, context)
        except Exception:  # It may need real data. If it is broken, the run will show how.
            return None if declared in sampler.models else declared
        if family := misfit_of(model, learner, sampler):
            return family
        _try_drawing(model, learner, sampler, context)
    return None


def misfit_of(model: Any, learner: Learner, sampler: Sampler) -> str | None:
    """The model's family, if the sampler lists those that it takes and this is not among them."""
    if not isinstance(model, Model):
        raise PluginError(f"Learner '{learner.name}' returned {model!r:.80}, not a Model.")
    if not isinstance(getattr(model, "space", None), Space):
        raise PluginError(f"The {_name_of(model)} of learner '{learner.name}' must set `space`.")
    for kind in (model, *type(model).__mro__):
        if getattr(kind, "family", None) in sampler.models:
            return None
    return None if sampler.models is Sampler.models else _name_of(model)


def _name_of(model: Model) -> str:
    return getattr(model, "family", type(model).__name__)


def _try_drawing(model: Model, learner: Learner, sampler: Sampler, context: Context) -> None:
    try:
        copy.deepcopy(sampler).draw(model, _TRIAL_ROWS, context.rng, context)
    except Exception as error:  # Any other fault may come of the made-up data.
        if isinstance(error, AttributeError) and error.obj is model:
            raise PluginError(
                f"Sampler '{sampler.name}' cannot sample the {_name_of(model)} of learner "
                f"'{learner.name}': {error}. Name a sampler that was written for that model."
            ) from error


def _random_generation(setting: Setting) -> Context:
    space, rng = setting.space, np.random.default_rng(0)
    rows = space.check(space.sample(_TRIAL_ROWS, rng))
    evaluated = Population(rows, np.sort(rng.random(len(rows))), np.zeros(len(rows)))
    context = context_after(evaluated, space)
    context.terms = setting.terms
    return context


def _is_built_in(part: Plugin) -> bool:
    """The test suite holds these to their declarations."""
    found = registry().entry_of(part)
    return found is not None and found.provider.startswith("edaforge ")
