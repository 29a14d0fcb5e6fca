"""What the subcommands share: `--plugin`, flags made from declarations, and output."""

from __future__ import annotations

import argparse
import dataclasses
import importlib.util
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edaforge.support.errors import InputError
from edaforge.support.options import path_options

if TYPE_CHECKING:
    from edaforge.parallel.backend import Backend
    from edaforge.plugin.base import Plugin

PluginSpec = tuple[str, dict[str, Any]]


def add_plugin_flag(parser: argparse.ArgumentParser, help: str, flag: str = "--plugin") -> None:
    """A repeatable flag that takes a name and then options. `read_plugins` takes its value."""
    parser.add_argument(
        flag, nargs="+", action="append", default=[], metavar=("NAME", "KEY=VALUE"), help=help
    )


def add_declared_flags(parser: argparse.ArgumentParser, declaration: Any) -> None:
    """One flag per field of an options dataclass. A flag that is not given is None."""
    for field in dataclasses.fields(declaration):
        switch: Any = {"action": "store_const", "const": True}
        is_word = "Literal" in str(field.type)
        form = switch if field.default is False else {"metavar": "WORD" if is_word else "N"}
        parser.add_argument(
            f"--{field.name.replace('_', '-')}", help=field.metadata["help"], **form
        )


def parse_plugins(groups: Iterable[Sequence[str]]) -> list[PluginSpec]:
    """Names with their options, after loading the groups that name a file or module."""
    from edaforge.plugin.registry import load_plugins, registry

    specs = [(name, _parse_options(name, words)) for name, *words in groups]
    files = [name for name, _ in specs if name.endswith(".py")]
    for name in files:
        load_plugins(name)
    named = []
    for name, options in specs:
        is_module = name not in files and name not in registry() and _has_hooks(name)
        if is_module:
            load_plugins(name)
        if not is_module and name not in files:
            named.append((name, options))
        elif options:
            raise InputError(f"{name} only loads plugins. Give options after a plugin's own name.")
    return named


def _has_hooks(name: str) -> bool:
    """Whether a name that no plugin has is a module of plugins, rather than a typing mistake."""
    from edaforge.plugin.hookspecs import HOOKS
    from edaforge.plugin.registry import allow_imports_from, import_source

    allow_imports_from(Path.cwd())
    try:
        found = all(map(str.isidentifier, name.split("."))) and importlib.util.find_spec(name)
        return bool(found) and any(hasattr(import_source(name), hook) for hook in HOOKS.values())
    except ModuleNotFoundError as error:
        return not f"{name}.".startswith(f"{error.name}.")
    except Exception:
        return True  # loading it reports the fault


def _parse_options(name: str, words: Sequence[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:
            raise InputError(
                f"Expected KEY=VALUE after '{name}', not '{word}'. Each plugin needs its own flag."
            )
        if key in options:
            raise InputError(f"Option '{key}' of '{name}' is given twice.")
        options[key] = value
    return options


def build_plugin(spec: PluginSpec, folder: Path = Path()) -> Plugin:
    """The plugin, with relative paths in its options starting from `folder`."""
    from edaforge.plugin.registry import canonical, registry

    name, options = spec
    registered = registry().find(name)
    paths = {canonical(option) for option in path_options(registered.load().Options)}
    located = {
        key: folder / Path(value).expanduser()
        for key, value in options.items()
        if canonical(key) in paths and isinstance(value, str) and value.lower() != "none"
    }
    return registered.create(options | located)


def read_plugins(groups: Iterable[Sequence[str]]) -> list[Plugin]:
    """The plugins that a flag from `add_plugin_flag` names."""
    return [build_plugin(spec) for spec in parse_plugins(groups)]


class Mistake(Exception):
    """An error that ends the command, with the backend whose manager alone is to print it."""

    def __init__(self, error: Exception, backend: Backend) -> None:
        super().__init__(error)
        self.backend = backend
        #: That of the run which it has ended, if any.
        self.result = getattr(error, "result", None)


def is_mistake(error: BaseException) -> bool:
    """Whether one line says enough. An error in the user's objective needs its traceback."""
    is_of_the_system = isinstance(error, OSError | MemoryError) and not hasattr(error, "solution")
    return isinstance(error, InputError) or is_of_the_system


@contextmanager
def reported_once(backend: Backend) -> Iterator[None]:
    """Under MPI every rank meets the same error, and only the manager should print it."""
    try:
        yield
    except Exception as error:
        if is_mistake(error) and not isinstance(error, BrokenPipeError):
            raise Mistake(error, backend) from error
        raise


@contextmanager
def output_kept_clean(wanted: bool) -> Iterator[None]:
    """Send what users' code prints, also from C or a worker process, to standard error."""
    if not wanted:
        yield
        return
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)


def print_json(data: Mapping[str, Any]) -> None:
    """One strict JSON object on standard output."""
    from edaforge.steps.result import finite_json

    print(json.dumps(finite_json(dict(data)), allow_nan=False))


def print_table(rows: Sequence[Sequence[Any]], indent: str = "") -> None:
    """Left-aligned columns."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (str(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"{indent}{'  '.join(cells)}".rstrip())
