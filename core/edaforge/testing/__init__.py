"""A conformance kit for plugins of every kind.

check_plugin("my-learner")                  # raises AssertionError at the first fault

@parametrize_with_checks("my-learner", MySampler(k=2))
def test_conformance(plugin, check):        # one named pytest test per check
    check(plugin)
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import PluginLike, Plugins, instantiate
from edaforge.plugin.spaces import space_class
from edaforge.spaces.space import Space
from edaforge.testing import backends, fitted, models, problems, runs, samplers, searches
from edaforge.testing import spaces as space_checks
from edaforge.testing.cases import Cases, example_of, faults_reported, title_of

__all__ = ["check_plugin", "checks_for", "parametrize_with_checks"]

Check = Callable[[Any], None]

_BY_KIND: dict[str, tuple[Callable[[Any, Cases], None], ...]] = {
    "space": space_checks.CHECKS,
    "problem": problems.CHECKS,
    "backend": backends.CHECKS,
    "learner": (*models.LEARNER_CHECKS, *samplers.LEARNER_CHECKS, *runs.CHECKS),
    "sampler": (*samplers.CHECKS, *runs.CHECKS),
    "score": (*models.SCORE_CHECKS, *runs.CHECKS),
    "search": (*runs.CHECKS, *searches.CHECKS),
    **dict.fromkeys(("selection", "replacement", "restart"), (*runs.CHECKS, *searches.STEP_CHECKS)),
    "fitted-model": fitted.CHECKS,
}


def checks_for(
    plugin: Plugin | Space, *, spaces: Iterable[Any] = (), partners: Plugins = None
) -> list[Check]:
    """The checks that apply to this plugin. Each takes it and raises AssertionError on a fault."""
    checks = list(_BY_KIND.get(plugin.kind, runs.CHECKS))
    if isinstance(plugin, Plugin):
        checks.insert(0, runs.check_declarations)
        if plugin.kind == "fitted-model" and (plugin.companions or partners):
            checks += runs.CHECKS  # it runs only inside a search
    own = [spaces] if isinstance(spaces, Space | dict) else list(spaces)
    return [_with_cases(check, own, instantiate(partners)) for check in checks]


def check_plugin(
    plugin: PluginLike | Space, *, spaces: Iterable[Any] = (), partners: Plugins = None
) -> None:
    """Run every check on a plugin or a space, given by name or as an object.

    Args:
        spaces: Small spaces to check it on. They replace the kit's own of the same domains.
        partners: Plugins to run it with, such as the learner for a sampler.
    """
    (part,) = _subjects(plugin)
    for check in checks_for(part, spaces=spaces, partners=partners):
        check(part)


def parametrize_with_checks(
    *plugins: PluginLike | Space, spaces: Iterable[Any] = (), partners: Plugins = None
) -> Any:
    """A pytest decorator for a test with the arguments `plugin` and `check`."""
    import pytest

    parts = [part for plugin in plugins for part in _subjects(plugin)]
    cases = [
        pytest.param(part, check, id=f"{getattr(part, 'name', part)}-{check.__name__}")
        for part in parts
        for check in checks_for(part, spaces=spaces, partners=partners)
    ]
    return pytest.mark.parametrize(("plugin", "check"), cases)


def _subjects(given: Any) -> list[Any]:
    kind = space_class(given) if isinstance(given, str) else given
    if isinstance(kind, type) and issubclass(kind, Space):
        if (example := example_of(kind)) is None:
            raise AssertionError(f"The kit cannot make a {kind.__name__}. Pass it a small one.")
        return [example]
    return [given] if isinstance(given, Space) else instantiate(given)


def _with_cases(check: Callable[[Any, Cases], None], own: list[Any], partners: list[Any]) -> Check:
    def run(plugin: Any) -> None:
        with faults_reported(f"{title_of(plugin)} failed {check.__name__}"):
            check(plugin, Cases(plugin, own, partners))

    return functools.update_wrapper(run, check, ("__name__", "__doc__"))
