"""Finds plugins by name, among entry points and the modules or files that users load."""

import contextlib
import functools
import hashlib
import importlib
import importlib.metadata
import importlib.util
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from edaforge.plugin.base import Plugin
from edaforge.plugin.hookspecs import HOOKS, Entry, Hooks
from edaforge.support.errors import PluginError, suggest


def canonical(name: str) -> str:
    """Names match whatever their case, `-` or `_`."""
    return re.sub(r"[-_]", "", name.lower())


@dataclass(frozen=True)
class Registered:
    """An entry, with its kind and the package or file that it came from."""

    entry: Entry
    kind: str
    provider: str

    def load(self) -> Any:
        """The plugin's class."""
        factory: Any = self.entry.factory
        label = f"Plugin '{self.entry.name}' from {self.provider}"
        if isinstance(factory, str):
            try:
                factory = pkgutil.resolve_name(factory)
            except Exception as error:
                raise PluginError(f"{label} failed to import: {error!r}") from error
        if not (isinstance(factory, type) and issubclass(factory, _base_class(self.kind))):
            raise PluginError(f"{label} is not a subclass of one of edaforge's plugin classes.")
        if getattr(factory, "kind", None) != self.kind:
            raise PluginError(f"{label} is registered as a {self.kind}, but its class is not one.")
        if missing := getattr(factory, "__abstractmethods__", ()):
            raise PluginError(f"{label} does not implement {', '.join(sorted(missing))}.")
        return factory

    def create(self, options: dict[str, Any]) -> Any:
        """An instance, which knows its registered name before it checks its options."""
        factory = self.load()
        if self.kind == "space":
            try:
                return factory(**options)
            except TypeError as error:
                raise PluginError(f"Cannot make the space '{self.entry.name}': {error}") from None
        instance = factory.__new__(factory)
        instance.name = self.entry.name
        factory.__init__(instance, **options)
        return instance


def _base_class(kind: str) -> type:
    if kind != "space":
        return Plugin
    from edaforge.spaces.space import Space  # listing the plugins needs no NumPy

    return Space


class Registry:
    """All known plugins. Names share one namespace, and load order never picks a winner."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("edaforge")
        self._manager.add_hookspecs(Hooks)
        self._by_name: dict[str, list[Registered]] = {}
        #: The files and modules that were loaded by name, which a stored run may need again.
        self.sources: list[str] = []
        #: The top-level packages of the entry points.
        self.packages: set[str] = set()
        #: The version of each installed distribution that brings plugins.
        self.versions: dict[str, str] = {}

    def add_entry_points(self) -> None:
        """Register every installed package. One that is broken costs a warning."""
        for point in importlib.metadata.entry_points(group="edaforge"):
            release = [_name_and_version(point.dist)] if point.dist else []
            provider = " ".join(release[0]) if release else point.value
            try:
                self.add(point.load(), provider)
                self.packages.add(point.module.partition(".")[0])
                self.versions.update(release)
            except Exception as error:
                message = f"Skipped the plugins of {provider} ({point.value}): {error!r}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)

    def add(self, hooks: object, provider: str) -> None:
        """Register a module or object with hook implementations: all of its entries, or none."""
        if self._manager.is_registered(hooks):
            return
        others = self._manager.get_plugins()
        try:
            self._manager.register(hooks, name=str(id(hooks)))
            self._manager.check_pending()
            found = [
                Registered(entry, kind, provider)
                for kind, hook in HOOKS.items()
                for entries in self._manager.subset_hook_caller(hook, others)()
                for entry in entries
            ]
            names = [canonical(item.entry.name) for item in found]
        except Exception:
            self._manager.unregister(hooks)
            raise
        for name, item in zip(names, found, strict=True):
            self._by_name.setdefault(name, []).append(item)

    def __contains__(self, name: str) -> bool:
        return canonical(name) in self._by_name

    def find(self, name: str) -> Registered:
        """The one plugin of this name."""
        matches = self._by_name.get(canonical(name))
        if not matches:
            hint = suggest(name.lower(), (item.entry.name for item in self.all()))
            raise PluginError(f"Unknown plugin '{name}'. {hint}")
        if len(matches) > 1:
            providers = " and ".join(item.provider for item in matches)
            raise PluginError(f"Plugin '{name}' comes from both {providers}. Remove or rename one.")
        return matches[0]

    def entry_of(self, part: Plugin) -> Registered | None:
        """The entry by which the name of `part` makes its class again, if there is one."""
        with contextlib.suppress(PluginError):  # an object needs no name that works
            if part.name in self and (found := self.find(part.name)).load() is type(part):
                return found
        return None

    def classes(self, kind: str) -> Iterator[tuple[str, type[Plugin]]]:
        """The names and classes of one kind, but for those that do not load."""
        for item in self.all():
            if item.kind == kind:
                with contextlib.suppress(PluginError):
                    yield item.entry.name, item.load()

    def all(self) -> list[Registered]:
        """Every entry, by kind and then name."""
        kinds = list(HOOKS)
        items = (item for matches in self._by_name.values() for item in matches)
        return sorted(items, key=lambda item: (kinds.index(item.kind), item.entry.name))


@functools.cache
def _name_and_version(distribution: importlib.metadata.Distribution) -> tuple[str, str]:
    metadata = distribution.metadata
    return str(metadata["Name"]), str(metadata["Version"])


@functools.cache
def registry() -> Registry:
    """This process's registry."""
    installed = Registry()
    installed.add_entry_points()
    return installed


def plugin(name: str, /, **options: Any) -> Any:
    """The registered plugin `name`, with these options."""
    return registry().find(name).create(options)


def load_plugins(source: str | os.PathLike[str] | object) -> None:
    """Register the hooks of a Python file, of a module by its name, or of any object."""
    named = isinstance(source, str | os.PathLike)
    provider = str(source) if named else getattr(source, "__name__", type(source).__name__)
    try:
        registry().add(import_source(str(source)) if named else source, provider)
    except PluginError:
        raise
    except Exception as error:
        raise PluginError(f"Cannot load the plugins of {provider}: {error!r}") from error
    if named:
        is_file = provider.endswith(".py")
        registry().sources.append(
            str(Path(provider).expanduser().resolve()) if is_file else provider
        )


def allow_imports_from(folder: Path) -> None:
    """It goes last, so that a user's files never hide an installed package."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def import_source(source: str) -> ModuleType:
    """Import a `.py` file or a module. As for a script, its folder's modules are importable."""
    path = Path(source).expanduser().resolve()
    is_file = source.endswith(".py")
    if is_file and not path.is_file():
        raise PluginError(f"There is no file {source}.")
    allow_imports_from(path.parent if is_file else Path.cwd())
    if not is_file:
        return importlib.import_module(source)
    name = f"_edaforge_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, path)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
