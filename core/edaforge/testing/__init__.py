"""A conformance kit for plugins of every kind.

check_plugin("my-learner")                  # raises AssertionError at the first fault

@parametrize_with_checks("my-learner", MySampler(k=2))
def test_conformance(plugin, check):        # one named pytest test per check
    check(plugin)
"""

from collections.abc import Callable
from typing import Any

from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import PluginLike, instantiate
from edaforge.testing import backends, models, problems, runs

__all__ = ["check_plugin", "checks_for", "parametrize_with_checks"]

Check = Callable[[Any], None]

_BY_KIND: dict[str, tuple[Check, ...]] = {
    "problem": problems.CHECKS,
    "backend": backends.CHECKS,
    "learner": (*models.LEARNER_CHECKS, *runs.CHECKS),
    "sampler": (*models.SAMPLER_CHECKS, *runs.CHECKS),
    "score": (*models.SCORE_CHECKS, *runs.CHECKS),
}


def checks_for(plugin: Plugin) -> list[Check]:
    """The checks that apply to this plugin. Each takes it and raises AssertionError on a fault."""
    return [runs.check_options_are_declared, *_BY_KIND.get(plugin.kind, runs.CHECKS)]


def check_plugin(plugin: PluginLike) -> None:
    """Run every check on a plugin, given by name or as an object."""
    (part,) = instantiate(plugin)
    for check in checks_for(part):
        check(part)


def parametrize_with_checks(*plugins: PluginLike) -> Any:
    """A pytest decorator for a test with the arguments `plugin` and `check`."""
    import pytest

    parts = [part for plugin in plugins for part in instantiate(plugin)]
    cases = [
        pytest.param(part, check, id=f"{part.name}-{check.__name__}")
        for part in parts
        for check in checks_for(part)
    ]
    return pytest.mark.parametrize(("plugin", "check"), cases)
