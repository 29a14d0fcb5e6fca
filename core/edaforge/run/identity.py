"""What makes a run the run that it is, so that a resume can rebuild it or refuse."""

from __future__ import annotations

import functools
import hashlib
import importlib.metadata
import platform
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import describe_plugin
from edaforge.plugin.registry import registry
from edaforge.run.composition import DEFAULT_ALGORITHM
from edaforge.run.constraints import Constraints
from edaforge.run.objective import FunctionProblem
from edaforge.support.errors import InputError

if TYPE_CHECKING:
    from edaforge.run.optimizer import Optimizer

#: These kinds cannot change the course of a search, so a resume may swap them.
_SWAPPABLE = {"backend", "observer", "stopping"}
ADVICE = "To build on that run, start a new one with its folder as the warm start."
Records = Iterable[Mapping[str, Any]]


def identity_of(optimizer: Optimizer) -> dict[str, Any]:
    """All that is fixed for a whole run."""
    problem = optimizer.problem
    is_function = type(problem) is FunctionProblem
    own_constraints = problem.constraints if problem else None
    named = [part for part in optimizer.named if part is not optimizer.backend]
    return {
        "direction": optimizer.direction,
        "space": optimizer.encoding.describe(),
        "domain": optimizer.encoding.space.domain,
        "labels": optimizer.encoding.labels(),
        "problem": None if problem is None or is_function else record_of(problem),
        "vectorized": problem is not None and is_function and not problem.row_by_row,
        "constraints": len(optimizer.constraints),
        "callers_constraints": len(optimizer.constraints) > len(Constraints(own_constraints)),
        "named": [_stored_record(part) for part in [*named, optimizer.backend]],
        "resolved": [_stored_record(part) for part in optimizer.composition.plugins],
        "sources": list(dict.fromkeys(registry().sources)),
        "planned_evaluations": optimizer.setting.max_evaluations,
        "planned_time": optimizer.setting.max_time,
        **optimizer.started_from,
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
    registered = registry().entry_of(part) is not None
    files = {name: _digest(path) for name, path in options.items() if isinstance(path, Path)}
    return describe_plugin(part) | {"files": files, "rebuildable": simple and registered}


def _stored_record(part: Plugin) -> dict[str, Any]:
    return record_of(part) | {"given": list(part.given_options), "version": part.state_version}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_same_job(stored: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Raise an error that names the first way in which a user asks for another run."""
    if refused := _difference(*(filter(None, [side["problem"]]) for side in (stored, new))):
        raise refused
    if stored["space"] != new["space"]:
        raise refusal("space", f"{stored['space']}"[:200], f"{new['space']}"[:200])
    if stored["direction"] != new["direction"]:
        raise refusal("direction", stored["direction"], new["direction"])
    if stored["constraints"] != new["constraints"]:
        raise refusal("number of constraints", stored["constraints"], new["constraints"])
    if new["warm_start"] and not stored["warm_start"]:
        raise InputError(f"Cannot resume: the stored run had no warm start. {ADVICE}")
    # Parts that nobody named may change between versions, and naming a default changes nothing.
    named_change = _difference(_chosen(stored["named"], new), _chosen(new["named"], stored))
    change = _difference(stored["resolved"], new["resolved"])
    if change and named_change and not stored.get("lost_its_plugins"):
        raise named_change


def has_same_parts(stored: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Whether the new run's plugins can take up the stored state of the old one's."""
    then, now = (
        {key: part["version"] for key, part in _by_place(side["resolved"]).items()}
        for side in (stored, new)
    )
    return then == now and not _difference(stored["resolved"], new["resolved"])


def _chosen(named: Records, other: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """The named plugins with only the options that were given, on this side or the other."""
    twins = {record["name"]: record for record in other["named"]}
    for record in named:
        if record["name"] != DEFAULT_ALGORITHM:
            twin = twins.get(record["name"], record)
            # An option that only one side has is another version's doing.
            given = {*record["given"], *twin["given"], *record["files"]} & twin["options"].keys()
            options = {name: value for name, value in record["options"].items() if name in given}
            yield {**record, "options": options}


def _by_place(records: Records) -> dict[tuple[str, int], Mapping[str, Any]]:
    """By kind, and by their order within it."""
    places: dict[tuple[str, int], Mapping[str, Any]] = {}
    for record in records:
        if (kind := record["kind"]) not in _SWAPPABLE:
            places[kind, sum(other == kind for other, _ in places)] = record
    return places


def _difference(stored: Records, new: Records) -> InputError | None:
    """The error for the first plugin or option that differs. Options that are new do not count."""
    absent: Any = {"name": "none", "options": {}, "files": {}}
    old_places, new_places = _by_place(stored), _by_place(new)
    for place in sorted(old_places.keys() | new_places.keys()):
        then, now = old_places.get(place, absent), new_places.get(place, absent)
        if then["name"] != now["name"]:
            return refusal(place[0], then["name"], now["name"])
        for name, value in then["options"].items():
            given = now["options"].get(name)
            if then["files"].get(name) != now["files"].get(name):
                return InputError(
                    f"Cannot resume: {given} differs from the {name} that the run began with. "
                    + ADVICE
                )
            if not then["files"].get(name) and value != given:
                return refusal(f"option '{name}' of '{then['name']}'", value, given)
    return None


def refusal(what: str, then: Any, now: Any) -> InputError:
    """The error for a resume that changes something."""
    return InputError(f"Cannot resume: the stored run's {what} is {then}, not {now}. {ADVICE}")
