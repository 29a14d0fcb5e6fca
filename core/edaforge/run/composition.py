"""Turns the plugins that a user names, and an algorithm's recipe, into one search."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import instantiate
from edaforge.plugin.registry import plugin
from edaforge.run.eda import STEP_KINDS, Eda, add_missing
from edaforge.run.fitting import check_accepts
from edaforge.spaces.encoding import Encoding
from edaforge.steps.recipe import Algorithm, Recipe, Setting
from edaforge.steps.search import Search, with_options_of
from edaforge.support.errors import PluginError

DEFAULT_ALGORITHM = "auto"
#: Naming one of these kinds, and no algorithm, asks for the plain loop.
_MODEL_KINDS = {"learner", "sampler", "score"}
#: These kinds serve the whole run, whatever its search.
_RUN_KINDS = {"repair", "stopping", "observer"}
#: In the population of a loop that joins an algorithm.
_ROWS_PER_VARIABLE = 10


@dataclass(frozen=True)
class Composition:
    """The plugins of one run, and the recipe that they came from."""

    algorithm: Algorithm | None
    recipe: Recipe
    search: Search
    #: The search with all its parts, and the plugins that serve the whole run.
    plugins: Sequence[Plugin]

    @property
    def reads_journal(self) -> bool:
        """False for one EDA loop whose steps, like the published ones, see only its population."""
        is_plain = isinstance(self.search, Eda) and not self.recipe.unique
        return not is_plain or any(getattr(part, "needs_archive", False) for part in self.plugins)

    def by_key(self) -> dict[str, Plugin]:
        """The plugins by kind and name, and a count for those that two searches both have."""
        keyed: dict[str, Plugin] = {}
        for part in self.plugins:
            key = f"{part.kind} {part.name}"
            count = sum(other == key or other.startswith(f"{key} #") for other in keyed)
            keyed[f"{key} #{count + 1}" if count else key] = part
        return keyed

    def one(self, kind: str) -> Any:
        """The first plugin of this kind, or None."""
        return next(iter(self.every(kind)), None)

    def every(self, kind: str) -> list[Any]:
        """The plugins of this kind."""
        return [part for part in self.plugins if part.kind == kind]


def compose_on_best(
    encodings: Sequence[Encoding],
    named: Sequence[Plugin],
    setting_on: Callable[[Encoding], Setting],
) -> tuple[Encoding, Composition]:
    """The first encoding on whose space the plugins fit, or the error that the last one gives."""
    for encoding in encodings[:-1]:
        with contextlib.suppress(PluginError):
            return encoding, compose(named, setting_on(encoding))
    return encodings[-1], compose(named, setting_on(encodings[-1]))


def compose(named: Sequence[Plugin], setting: Setting) -> Composition:
    """The algorithm's search, with the named plugins in place of its own."""
    algorithm: Any = next((part for part in named if isinstance(part, Algorithm)), None)
    own = [part for part in named if part.kind not in ("algorithm", "backend")]
    if algorithm is None and not any(part.kind in {*_MODEL_KINDS, "search"} for part in own):
        algorithm = plugin(DEFAULT_ALGORITHM)
    if algorithm is not None:
        check_accepts(algorithm, setting)
    recipe = algorithm.recipe(setting) if algorithm else _recipe_without_algorithm(own, setting)
    offered = instantiate(recipe.plugins)
    if algorithm is None and offered:
        own = [part for part in own if part.kind != "search"]
    around = [part for part in own if part.kind in _RUN_KINDS]
    add_missing(around, (part for part in offered if part.kind in _RUN_KINDS))
    search = _search_of(offered, recipe)
    for part in sorted(own, key=lambda part: part.kind != "search"):  # steps go into the searches
        if part.kind not in _RUN_KINDS:
            search = _with_named(search, part, algorithm, setting)
    for part in (*search.with_parts(), *around):
        check_accepts(part, setting)
    search.prepare(setting)
    plugins = [*search.with_parts(), *(part.for_one_run() for part in around)]
    return Composition(algorithm, recipe, search, plugins)


def _recipe_without_algorithm(named: Sequence[Plugin], setting: Setting) -> Recipe:
    searches = [part for part in named if isinstance(part, Search)]
    steps = [part for part in named if part.kind in _MODEL_KINDS]
    if steps and not any(search.for_one_run().adopt(step) for search in searches for step in steps):
        return Recipe()  # the plain loop, which the searches then join
    if all(isinstance(search, Eda) for search in searches):
        return Recipe(searches)
    patience = 20_000 + 100 * setting.space.n
    return Recipe(
        searches, unique=True, generations=None, max_evaluations=1_000_000, patience=patience
    )


def _search_of(offered: Sequence[Plugin], recipe: Recipe) -> Search:
    searches = [part for part in offered if isinstance(part, Search)]
    steps = [part for part in offered if part.kind not in {"search", *_RUN_KINDS}]
    if steps or not searches:
        searches.append(Eda(steps=steps, population=recipe.population))
        if len(searches) == 1:
            return searches[0]
    return searches[0].for_one_run() if len(searches) == 1 else _portfolio(*searches)


def _with_named(
    search: Search, named: Plugin, algorithm: Algorithm | None, setting: Setting
) -> Any:
    if type(search) is type(named):
        return with_options_of(search, named)
    if search.adopt(named):
        return search
    if isinstance(named, Search):
        return named.around(search) or _portfolio(search, named)
    if algorithm is not None and named.kind in STEP_KINDS:  # it has no loop, so one joins it
        population = min(max(_ROWS_PER_VARIABLE * setting.space.n, 30), Eda.Options.population)
        return _portfolio(search, Eda(steps=[named], population=population))
    owner = f"algorithm '{algorithm.name}'" if algorithm else f"search '{search.name}'"
    advice = "Name a learner and no algorithm to get the plain loop"
    if named.kind == "fitted-model":
        advice = "Give it to a search as the option `model`"
    raise PluginError(
        f"On this space, {owner} has no place for the {named.kind} '{named.name}'. {advice}."
    )


def _portfolio(*members: Search) -> Search:
    return plugin("portfolio", members=members)
