"""Import on first use, so that `import edaforge` and `--help` load nothing heavy."""

import sys
from collections.abc import Callable
from typing import Any

import lazy_loader


def exports(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], Any], list[str]]:
    """`__getattr__`, `__dir__` and `__all__` for the names in a package's `__init__.pyi`."""
    load, listing, names = lazy_loader.attach_stub(package, file)

    def load_once(name: str) -> Any:
        value = vars(sys.modules[package])[name] = load(name)
        return value

    return load_once, listing, names
