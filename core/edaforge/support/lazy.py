"""Import on first use, so that `import edaforge` and `--help` load nothing heavy."""

import copyreg
import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import lazy_loader


def exports(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], Any], list[str]]:
    """`__getattr__`, `__dir__` and `__all__` for the names in a package's `__init__.pyi`."""
    load, listing, names = lazy_loader.attach_stub(package, file)
    # The loader may give the package a class of its own. Objectives that use it must still pickle.
    if (kind := type(sys.modules[package])) is not ModuleType:
        copyreg.pickle(kind, lambda module: (importlib.import_module, (module.__name__,)))

    def load_once(name: str) -> Any:
        value = vars(sys.modules[package])[name] = load(name)
        return value

    return load_once, listing, names
