"""Whether plugins fit the job and one another. A misfit is an error that names those that fit."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from edaforge.data.packed_rows import PackedRows
from edaforge.plugin.base import Plugin
from edaforge.plugin.registry import registry
from edaforge.run.trial import refused_family
from edaforge.spaces.base import Space
from edaforge.steps.recipe import Setting
from edaforge.support.errors import InputError, PluginError


def check_accepts(part: Plugin, setting: Setting) -> None:
    """Raise an error unless `part` works on this space and problem."""
    if fault := _fault(part, setting):
        fitting = _those_that(part.kind, setting, lambda other: other is not type(part))
        raise PluginError(f"{part.kind.capitalize()} '{part.name}' {fault}. {fitting}")


def check_steps_fit(step: Mapping[str, Any], setting: Setting) -> None:
    """Raise an error unless the learner, sampler and score of one loop work together."""
    learner, sampler, score = step["learner"], step["sampler"], step.get("score")
    learner.check_space(setting.space)
    if score is not None and not learner.takes_score:
        fitting = _those_that("learner", setting, lambda other: other.takes_score)
        raise PluginError(f"Learner '{learner.name}' cannot use score '{score.name}'. {fitting}")
    if not setting.restarts and (family := refused_family(learner, sampler, setting, score)):
        raise misfit_error(family, learner, sampler, setting)


def misfit_error(family: str, learner: Plugin, sampler: Plugin, setting: Setting) -> PluginError:
    """The error for a sampler that cannot take a learner's model."""
    fitting = _those_that("sampler", setting, lambda other: family in other.models)
    return PluginError(
        f"Sampler '{sampler.name}' cannot sample the {family} "
        f"of learner '{learner.name}'. {fitting}"
    )


def checked_rows(rows: Any, source: Plugin, space: Space) -> np.ndarray:
    """The rows that a plugin made, in the space's storage type."""
    try:
        return space.check(rows, f"the rows from {source.kind} '{source.name}'")
    except InputError as error:
        raise PluginError(str(error)) from None


def checked_or_packed(rows: Any, source: Plugin, space: Space) -> Any:
    """As `checked_rows`, but `PackedRows` that fit the space stay packed."""
    if isinstance(rows, PackedRows):
        if rows.n == space.n and getattr(space, "is_binary", False):
            return rows
        rows = rows.unpacked()
    return checked_rows(rows, source, space)


def _fault(part: Plugin | type[Plugin], setting: Setting) -> str | None:
    domain = setting.space.domain
    if part.domains is not None and domain not in part.domains:
        return f"does not work on {domain} variables"
    reads_costs = part.several_objectives is None and getattr(part, "needs_archive", False)
    if setting.objectives > 1 and (part.several_objectives is False or reads_costs):
        return "handles only one objective"
    if part.needs_terms and setting.terms is None:
        return ", or ".join(("needs a problem that exposes its terms", *part.instead_of_terms))
    return None


def _those_that(kind: str, setting: Setting, fits: Callable[[Any], bool] = bool) -> str:
    classes = registry().classes(kind)
    names = [name for name, other in classes if fits(other) and not _fault(other, setting)]
    return f"These fit: {', '.join(names)}." if names else f"No installed {kind} fits."
