"""What makes a run the run that it is, so that a resume can rebuild it or refuse."""

import functools
import hashlib
import importlib.metadata
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import describe_plugin
from edaforge.plugin.registry import registry
from edaforge.run.constraints import Constraints
from edaforge.run.objective import FunctionProblem
from edaforge.run.optimizer import Optimizer
from edaforge.spaces.variables import plain
from edaforge.support.errors import InputError

#: These kinds cannot change the course of a search, so a resume may swap them.
_SWAPPABLE = {"backend", "observer", "stopping"}


def identity_of(optimizer: Optimizer) -> dict[str, Any]:
    """All that is fixed for a whole run."""
    problem = optimizer.problem
    is_function = isinstance(problem, FunctionProblem)
    own_constraints = problem.constraints if problem else None
    named = [part for part in optimizer.named if part is not optimizer.backend]
    return {
        "direction": optimizer.direction,
        "space": optimizer.encoding.describe(),
        "labels": optimizer.encoding.labels(),
        "problem": None if problem is None or is_function else record_of(problem),
        "vectorized": problem is not None and is_function and not problem.row_by_row,
        "constraints": len(optimizer.constraints),
        "callers_constraints": len(optimizer.constraints) > len(Constraints(own_constraints)),
        "named": [record_of(part) for part in [*named, optimizer.backend]],
        "resolved": [record_of(part) for part in optimizer.composition.plugins],
        "sources": list(dict.fromkeys(registry().sources)),
        "planned_evaluations": optimizer.setting.max_evaluations,
        "x0": plain(optimizer.x0),
        "interactions": problem.interactions() if problem else None,
    }


def versions() -> dict[str, str]:
    """The versions that a result may depend on, every plugin package's among them."""
    return _library_versions() | registry().versions


@functools.cache
def _library_versions() -> dict[str, str]:
    packages = ("edaforge", "numpy", "numba", "scipy")
    found = {package: importlib.metadata.version(package) for package in packages}
    return {"python": platform.python_version(), **found}


def record_of(part: Plugin) -> dict[str, Any]:
    """A plugin's description, the digests of its files, and whether its name can rebuild it."""
    options = vars(part.options)
    simple = all(isinstance(value, str | int | float | Path | None) for value in options.values())
    registered = part.name in registry() and registry().find(part.name).load() is type(part)
    files = {name: _digest(path) for name, path in options.items() if isinstance(path, Path)}
    return describe_plugin(part) | {"files": files, "rebuildable": simple and registered}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_same(stored: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Raise an error that names the first way in which a new run is not the stored one."""
    _check_plugins("problem", [stored["problem"]], [new["problem"]])
    if stored["space"] != new["space"]:
        raise refusal("space", f"{stored['space']}"[:200], f"{new['space']}"[:200])
    if stored["direction"] != new["direction"]:
        raise refusal("direction", stored["direction"], new["direction"])
    if stored["constraints"] != new["constraints"]:
        raise refusal("number of constraints", stored["constraints"], new["constraints"])
    kinds = {record["kind"] for record in [*stored["resolved"], *new["resolved"]]}
    for kind in sorted(kinds - _SWAPPABLE):
        _check_plugins(kind, stored["resolved"], new["resolved"])


def _check_plugins(kind: str, stored: Sequence[Any], new: Sequence[Any]) -> None:
    absent: Any = {"name": "none", "options": {}, "files": {}}
    then, now = (
        next((record for record in records if record and record["kind"] == kind), absent)
        for records in (stored, new)
    )
    if then["name"] != now["name"]:
        raise refusal(kind, then["name"], now["name"])
    for name, value in then["options"].items():
        given = now["options"].get(name)
        if then["files"].get(name) != now["files"].get(name):
            raise InputError(
                f"Cannot resume: {given} differs from the {name} that the run began with."
            )
        if not then["files"].get(name) and value != given:
            raise refusal(f"option '{name}' of '{then['name']}'", value, given)


def refusal(what: str, then: Any, now: Any) -> InputError:
    """The error for a resume that changes something."""
    return InputError(f"Cannot resume: the stored run's {what} is {then}, not {now}.")
