"""Turns the names and objects that a user gives into one set of plugins that fit together."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edaforge.parallel.backend import Backend
from edaforge.plugin.base import Plugin
from edaforge.plugin.registry import load_plugins, plugin, registry
from edaforge.spaces.variables import plain
from edaforge.steps.interfaces import Algorithm, Recipe, Setting
from edaforge.support.errors import InputError, PluginError

PluginLike = str | Path | Plugin
Plugins = PluginLike | Iterable[PluginLike] | None

DEFAULT_ALGORITHM = "auto"
PLAIN_LOOP = {
    "initialiser": "uniform",
    "selection": "truncation",
    "learner": "bic",
    "sampler": "pls",
    "replacement": "elitist",
}
#: Naming one of these kinds, and no algorithm, asks for the plain loop.
_MODEL_KINDS = {"learner", "sampler", "score"}
#: A run may have several of these kinds, and one of each other kind.
_REPEATABLE = {"stopping", "observer"}


@dataclass(frozen=True)
class Composition:
    """The plugins of one run, and the recipe that they came from."""

    algorithm: Algorithm | None
    recipe: Recipe
    plugins: Sequence[Plugin]

    def one(self, kind: str) -> Any:
        """The plugin of this kind, or None."""
        return next(iter(self.every(kind)), None)

    def every(self, kind: str) -> list[Any]:
        """The plugins of this kind."""
        return [part for part in self.plugins if part.kind == kind]


def instantiate(given: Plugins) -> list[Plugin]:
    """Plugin objects for names, classes and objects. A `.py` file is loaded, and adds none."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    items: list[Any] = [] if given is None else list(given) if several else [given]  # type: ignore[arg-type]
    files = [item for item in items if isinstance(item, str | Path) and str(item).endswith(".py")]
    for file in files:
        load_plugins(file)
    parts = [_as_plugin(item) for item in items if not any(item is file for file in files)]
    first_of_kind: dict[str, Plugin] = {}
    for part in parts:
        first = first_of_kind.setdefault(part.kind, part)
        if first is not part and part.kind not in _REPEATABLE:
            raise PluginError(
                f"A run has one {part.kind}, but both '{first.name}' and '{part.name}' were given."
            )
    return parts


def _as_plugin(item: Any) -> Plugin:
    if isinstance(item, str):
        return plugin(item)
    part = item() if isinstance(item, type) and issubclass(item, Plugin) else item
    if not isinstance(part, Plugin) or not hasattr(part, "kind"):
        raise PluginError(f"{item!r} is not a plugin: give a name, or a Learner, Sampler, etc.")
    return part


def choose_backend(
    plugins: Plugins = None, workers: int | None = None, *, compiled: bool = True
) -> Backend:
    """The backend among `plugins`, or else the one that makes best use of `workers`.

    Compiled work releases the interpreter lock and runs on threads; Python needs processes.
    """
    for part in instantiate(plugins):
        if isinstance(part, Backend):
            if workers is not None:
                raise InputError(f"Give either workers={workers} or backend '{part.name}'.")
            return part
    if workers is None or workers == 1:
        return plugin("serial")
    count = None if workers == -1 else workers
    return plugin("threads" if compiled else "processes", workers=count)


def compose(named: Sequence[Plugin], setting: Setting) -> Composition:
    """Fill in what the user did not name, from the algorithm and then from the plain loop."""
    algorithm: Any = next((part for part in named if isinstance(part, Algorithm)), None)
    if algorithm is None and not any(part.kind in _MODEL_KINDS for part in named):
        algorithm = plugin(DEFAULT_ALGORITHM)
    if algorithm is not None:
        _check_accepts(algorithm, setting)
    recipe = algorithm.recipe(setting) if algorithm else Recipe()
    parts = [_own_copy(part) for part in named if part.kind not in ("algorithm", "backend")]
    _add_missing(parts, [_own_copy(part) for part in instantiate(recipe.plugins)])
    for part in parts:  # grows, so that companions bring their own
        _add_missing(parts, instantiate(part.companions))
    kinds = {part.kind for part in parts}
    parts += [plugin(name) for kind, name in PLAIN_LOOP.items() if kind not in kinds]
    composition = Composition(algorithm, recipe, parts)
    _check_fit(composition, setting)
    return composition


def _add_missing(parts: list[Plugin], offered: Iterable[Plugin]) -> None:
    kinds = {part.kind for part in parts}
    parts += [part for part in offered if part.kind not in kinds]


def _own_copy(part: Plugin) -> Plugin:
    """One object given to two runs must not carry the first run's state into the second."""
    stateful = type(part).get_state is not Plugin.get_state
    return copy.deepcopy(part) if stateful and part.kind != "observer" else part


def _check_fit(composition: Composition, setting: Setting) -> None:
    for part in composition.plugins:
        _check_accepts(part, setting)
    learner, sampler, score = map(composition.one, ("learner", "sampler", "score"))
    family = learner.model_family(setting.space)
    if family not in sampler.models:
        fitting = _those_that("sampler", lambda c: family in c.models and _accepts(c, setting))
        raise PluginError(
            f"Sampler '{sampler.name}' cannot sample the {family} "
            f"of learner '{learner.name}'. {fitting}"
        )
    if score is not None and not learner.takes_score:
        fitting = _those_that("learner", lambda c: c.takes_score and _accepts(c, setting))
        raise PluginError(f"Learner '{learner.name}' cannot use score '{score.name}'. {fitting}")


def _accepts(part: Any, setting: Setting) -> bool:
    has_terms = setting.terms is not None
    return setting.space.domain in part.domains and (has_terms or not part.needs_terms)


def _check_accepts(part: Plugin, setting: Setting) -> None:
    if _accepts(part, setting):
        return
    domain = setting.space.domain
    fault = (
        "needs a problem that exposes its terms"
        if domain in part.domains
        else f"does not work on {domain} variables"
    )
    fitting = _those_that(part.kind, lambda candidate: _accepts(candidate, setting))
    raise PluginError(f"{part.kind.capitalize()} '{part.name}' {fault}. {fitting}")


def _those_that(kind: str, fit: Callable[[Any], bool]) -> str:
    names = [name for name, candidate in _loadable(kind) if fit(candidate)]
    return f"These fit: {', '.join(names)}." if names else f"No installed {kind} fits."


def _loadable(kind: str) -> Iterator[tuple[str, type[Plugin]]]:
    for item in registry().all():
        if item.kind == kind:
            try:
                yield item.entry.name, item.load()
            except PluginError:
                continue  # a broken plugin is no suggestion


def describe_plugin(part: Plugin) -> dict[str, Any]:
    """A plugin's kind, name and options as JSON data, with absolute paths."""
    options = {name: _option_value(value) for name, value in vars(part.options).items()}
    return {"kind": part.kind, "name": part.name, "options": options}


def _option_value(value: Any) -> Any:
    return str(value.absolute()) if isinstance(value, Path) else plain(value)
