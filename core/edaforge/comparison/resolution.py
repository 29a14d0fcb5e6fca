"""What an algorithm turns out to be on a problem, as a folder records it."""

import hashlib
import inspect
from pathlib import Path
from typing import Any

from edaforge.plugin.registry import canonical, registry
from edaforge.run.optimizer import Optimizer
from edaforge.spaces.variables import plain


def resolution_of(optimizer: Optimizer) -> dict[str, Any]:
    """Every plugin with its options, the algorithm's own settings, and others' code, as JSON."""
    result, recipe = optimizer.result, optimizer.composition.recipe
    names = [result.algorithm or "", *(part["name"] for part in result.plugins)]
    return {
        "direction": result.direction,
        "plugins": [
            part | {"files": _digests(part["options"])}
            for part in result.plugins
            if part["kind"] not in ("problem", "backend")
        ],
        "settings": {key: plain(value) for key, value in vars(recipe).items() if key != "plugins"},
        "code": _third_party_code(names),
    }


def _digests(options: dict[str, Any]) -> dict[str, str]:
    paths = {name: Path(value) for name, value in options.items() if isinstance(value, str)}
    return {
        name: _digest(path) for name, path in paths.items() if path.is_absolute() and path.is_file()
    }


def _third_party_code(names: list[str]) -> dict[str, str]:
    """For each such plugin, its package with the version, and a digest of its source file."""
    wanted, stamps = set(map(canonical, names)), {}
    for item in registry().all():
        if canonical(item.entry.name) in wanted and not item.provider.startswith("edaforge "):
            source = Path(getattr(inspect.getmodule(item.load()), "__file__", None) or "")
            stamps[item.entry.name] = f"{item.provider} {source.is_file() and _digest(source)}"
    return stamps


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
