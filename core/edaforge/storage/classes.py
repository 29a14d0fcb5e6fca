"""Finds the class of a stored object among those that are defined, by name and not by path."""

import contextlib
import importlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from edaforge import models
from edaforge.models.base import Model
from edaforge.plugin.registry import registry
from edaforge.spaces.base import Space
from edaforge.support.errors import PluginError
from edaforge.support.storable import STORABLE


class UnknownClass(PluginError):
    """A file holds an object of a class that is not defined, or no longer as it was."""


class UnknownModel(Model):
    """Stands for a stored model whose class is not installed. Only its graph can be read."""

    family = "unknown"

    def __init__(self, space: Space, stored: dict[str, Any]) -> None:
        """`stored` has its `family`, `variant`, `version`, `edges`, `directed` and `state`."""
        self.space = space
        self.stored = stored
        vars(self)["directed"] = stored["directed"]

    def edges(self) -> np.ndarray:
        return self.stored["edges"]

    def log_probability(self, xs: Any) -> np.ndarray:
        raise PluginError(
            f"Import the class {self.stored['variant']}, or load its plugin, "
            "before you load this model."
        )


def family_of(kind: type[Model]) -> str:
    """The family under which a model is stored."""
    return getattr(kind, "family", kind.__name__)


def model_class(family: str | None, variant: str) -> type[Model] | None:
    """The class of this name in this family, or in any. Plugins are imported only if need be."""

    def defined() -> type[Model] | None:
        kinds = (kind for kind in _subclasses(Model) if kind.__name__ == variant)
        return next((kind for kind in kinds if family in (None, family_of(kind))), None)

    if getattr(models, variant, None) is None:  # which imports one of the core's own
        importlib.import_module("edaforge.storage.format_1_models")
    return _found_or_loaded(defined, {"learner", "search", "sampler", "fitted-model"})


def object_class(name: str, module: str, fields: list[str] | None) -> type:
    """The storable class, or the named tuple of these `fields`, that is nearest to `module`."""
    # A file can make us import only from the packages that already supply plugins.
    if module.partition(".")[0] in {"edaforge", *registry().packages}:
        with contextlib.suppress(ImportError):
            importlib.import_module(module)

    def defined() -> type | None:
        kinds = reversed(STORABLE) if fields is None else _subclasses(tuple)
        named = [kind for kind in kinds if kind.__qualname__ == name]
        if fields is not None:
            named = [kind for kind in named if list(getattr(kind, "_fields", ())) == fields]
        return max(named, key=lambda kind: _nearness(kind.__module__, module), default=None)

    if (kind := _found_or_loaded(defined, {"learner", "search", "fitted-model"})) is None:
        raise UnknownClass(f"There is no class {name} as it was stored.")
    return kind


def _nearness(module: str, wanted: str) -> tuple[bool, int]:
    pairs = zip(module.split("."), wanted.split("."), strict=False)
    return module == wanted, len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _found_or_loaded(find: Callable[[], Any], kinds: set[str]) -> Any:
    unloaded = (registered for registered in registry().all() if registered.kind in kinds)
    while (found := find()) is None and (registered := next(unloaded, None)):
        with contextlib.suppress(PluginError):
            registered.load()
    return found


def _subclasses(base: Any) -> Iterator[Any]:
    """The latest first, since a notebook may define one class many times."""
    for subclass in reversed(base.__subclasses__()):
        yield from _subclasses(subclass)
        yield subclass
