"""Reads those arguments of an `Optimizer` that may be given in several forms."""

import secrets
from collections.abc import Callable
from typing import Any

import numpy as np

from edaforge.data.objectives import Objectives, direction_words
from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import Plugins, instantiate
from edaforge.steps.context import Context
from edaforge.steps.interfaces import Problem, Repair
from edaforge.steps.recipe import Algorithm
from edaforge.support.errors import InputError, PluginError


class _RepairFunction(Repair):
    """The `repair` keyword: a function from one solution to another."""

    name = "repair function"
    domains = None

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def repair(self, xs: Any, context: Context) -> list[Any]:
        repaired = [self._function(x) for x in xs]
        if any(x is None for x in repaired):
            raise InputError("The repair function must return the repaired solution, not None.")
        return repaired


def named_plugins(plugins: Plugins, algorithm: Any, repair: Any) -> list[Plugin]:
    chosen = instantiate(algorithm)
    if chosen and not isinstance(chosen[0], Algorithm):
        name, kind = chosen[0].name, chosen[0].kind
        raise PluginError(f"'{name}' is a {kind}, not an algorithm. Give it as a plugin.")
    if repair is not None:
        chosen += [_RepairFunction(repair)] if callable(repair) else instantiate(repair)
    named = instantiate([*chosen, *instantiate(plugins)])
    for part in named:
        if isinstance(part, Problem):
            raise PluginError(f"'{part.name}' is a problem. Give it as the first argument.")
    return named


def objectives_of(direction: Any, count: Any, problem: Problem | None) -> Objectives:
    """Those that the caller states, which must agree with a problem's own."""
    if problem is None:
        return Objectives.of(direction, count)
    own = Objectives.of(problem.direction, problem.objectives)
    if count is None and (direction is None or len(direction_words(direction)) == 1):
        count = len(own) if isinstance(direction, str | None) else None
    given = Objectives.of(direction, count)
    if len(given) != len(own):
        stated = "one objective" if len(own) == 1 else f"{len(own)} objectives"
        raise InputError(f"Problem '{problem.name}' has {stated}, not {len(given)}.")
    if direction is not None and given != own:
        raise InputError(f"Problem '{problem.name}' is one to {own}, not {given}.")
    return own


def seed_of(rng: Any) -> Any:
    if isinstance(rng, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return int(np.random.default_rng(rng).integers(2**53))
    return secrets.randbits(32) if rng is None else rng
