"""Finds the spaces that plugins supply, by their names and by their stored descriptions."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from edaforge.plugin.registry import canonical, registry
from edaforge.spaces.descriptions import imported_spaces
from edaforge.spaces.encoding import Encoding, encoding_of, from_description
from edaforge.spaces.space import Space
from edaforge.support.errors import PluginError


def space_class(name: str) -> type[Space] | None:
    """The registered space with this name, or whose class has it."""
    if name in registry() and (item := registry().find(name)).kind == "space":
        return item.load()
    named = (kind for kind in _registered() if canonical(kind.__name__) == canonical(name))
    return next(named, None)


def stored_space(description: Mapping[str, Any], *, exact: bool = True) -> Any:
    """As `from_description`, also for a registered space that has not been imported yet."""
    return from_description(description, _classes, exact=exact)


def stored_encoding(stored: Mapping[str, Any]) -> Encoding:
    """The encoding whose `stored` gave this, good for reading even if its plugins are missing."""
    encoding = encoding_of(stored_space(stored["space"], exact=False), stored["domain"])
    return encoding.tabular(stored["headers"]) if stored["headers"] else encoding


def _classes() -> Iterator[type[Space]]:
    yield from imported_spaces()
    yield from _registered()


def _registered() -> Iterator[type[Space]]:
    for item in registry().all():
        if item.kind == "space":
            with contextlib.suppress(PluginError):  # one broken space must not hide the others
                yield item.load()
