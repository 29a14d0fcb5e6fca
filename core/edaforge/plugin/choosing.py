"""Plugin objects from the names, classes and objects that a user gives."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edaforge.plugin.base import Plugin
from edaforge.plugin.registry import load_plugins, plugin
from edaforge.spaces.variables import plain
from edaforge.support.errors import PluginError

PluginLike = str | Path | Plugin
Plugins = PluginLike | Iterable[PluginLike] | None

#: A run may have several of these kinds, and one of each other kind.
_REPEATABLE = {"stopping", "observer", "search", "fitted-model"}


def instantiate(given: Plugins) -> list[Any]:
    """Plugin objects for names, classes and objects. A `.py` file is loaded, and adds none.

    Text may hold several names, with commas between them.
    """
    if isinstance(given, str) and not given.endswith(".py"):
        given = [name.strip() for name in given.split(",")]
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


def describe_plugin(part: Plugin) -> dict[str, Any]:
    """A plugin's kind, name and options as JSON data, with absolute paths."""
    options = {name: _option_value(value) for name, value in vars(part.options).items()}
    return {"kind": part.kind, "name": part.name, "options": options}


def _option_value(value: Any) -> Any:
    if isinstance(value, Plugin):
        return value.name  # it is among the parts, which are described in their own right
    if isinstance(value, list | tuple):
        return [_option_value(item) for item in value]
    return str(value.absolute()) if isinstance(value, Path) else plain(value)
