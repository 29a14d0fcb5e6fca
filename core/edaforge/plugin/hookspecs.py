"""One hook per kind of plugin. Hooks only register; plain objects do the work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("edaforge")
hookimpl = pluggy.HookimplMarker("edaforge")


@dataclass(frozen=True)
class Entry:
    """A plugin's record: its name, its class and one line about it.

    `factory` is the class, or "module:Class" to import it on first use. The class declares the
    options and the spaces or models that it accepts. The hook that yields it gives its kind.
    """

    name: str
    factory: str | Callable[..., Any]
    summary: str = ""


class Hooks:
    """Each hook yields the `Entry` records of one kind."""

    @hookspec
    def edaforge_spaces(self) -> Iterable[Entry]:
        """Kinds of solution, as subclasses of `Space`."""
        return ()

    @hookspec
    def edaforge_problems(self) -> Iterable[Entry]:
        """Objectives with their spaces."""
        return ()

    @hookspec
    def edaforge_algorithms(self) -> Iterable[Entry]:
        """Named sets of plugins and settings."""
        return ()

    @hookspec
    def edaforge_searches(self) -> Iterable[Entry]:
        """Ways to propose rows and learn from their outcomes."""
        return ()

    @hookspec
    def edaforge_fitted_models(self) -> Iterable[Entry]:
        """Models of one objective or constraint, fitted to the evaluations."""
        return ()

    @hookspec
    def edaforge_learners(self) -> Iterable[Entry]:
        """Ways to fit a model to the selected rows."""
        return ()

    @hookspec
    def edaforge_scores(self) -> Iterable[Entry]:
        """Network scores for the greedy search."""
        return ()

    @hookspec
    def edaforge_samplers(self) -> Iterable[Entry]:
        """Ways to draw new rows from a model."""
        return ()

    @hookspec
    def edaforge_initialisers(self) -> Iterable[Entry]:
        """Ways to make a fresh population."""
        return ()

    @hookspec
    def edaforge_selections(self) -> Iterable[Entry]:
        """Ways to choose the rows to learn from."""
        return ()

    @hookspec
    def edaforge_replacements(self) -> Iterable[Entry]:
        """Ways to merge parents and offspring."""
        return ()

    @hookspec
    def edaforge_restarts(self) -> Iterable[Entry]:
        """Policies for population sizes and restarts."""
        return ()

    @hookspec
    def edaforge_local_searches(self) -> Iterable[Entry]:
        """Ways to improve sampled rows."""
        return ()

    @hookspec
    def edaforge_repairs(self) -> Iterable[Entry]:
        """Ways to make rows acceptable to the objective."""
        return ()

    @hookspec
    def edaforge_stopping(self) -> Iterable[Entry]:
        """Further reasons to end a run."""
        return ()

    @hookspec
    def edaforge_observers(self) -> Iterable[Entry]:
        """Watchers of a run."""
        return ()

    @hookspec
    def edaforge_backends(self) -> Iterable[Entry]:
        """Ways to run blocks of work."""
        return ()


HOOKS = {
    "space": "edaforge_spaces",
    "problem": "edaforge_problems",
    "algorithm": "edaforge_algorithms",
    "search": "edaforge_searches",
    "fitted-model": "edaforge_fitted_models",
    "learner": "edaforge_learners",
    "score": "edaforge_scores",
    "sampler": "edaforge_samplers",
    "initialiser": "edaforge_initialisers",
    "selection": "edaforge_selections",
    "replacement": "edaforge_replacements",
    "restart": "edaforge_restarts",
    "local-search": "edaforge_local_searches",
    "repair": "edaforge_repairs",
    "stopping": "edaforge_stopping",
    "observer": "edaforge_observers",
    "backend": "edaforge_backends",
}
