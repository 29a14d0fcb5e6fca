"""A comparison's folder: what it compares, and every trial that has finished."""

import json
import os
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edaforge.comparison import version_1
from edaforge.comparison.agreement import check_agrees
from edaforge.comparison.bisection import Bisection, populations_of
from edaforge.comparison.design import Design
from edaforge.comparison.export import as_csv
from edaforge.comparison.growth import Size
from edaforge.comparison.results import TABLES, Comparison
from edaforge.comparison.trial import Key, Trial, threshold_of
from edaforge.plots.figures import FIGURES, figures_for
from edaforge.plugin.registry import load_plugins, plugin
from edaforge.run.identity import versions
from edaforge.storage.atomic import write_text, write_view
from edaforge.storage.locking import locked_folder
from edaforge.support.errors import InputError

FORMAT_VERSION = 2
_DESIGN, _TRIALS = "comparison.json", "trials"
_BY_LABEL = ("algorithms", "problems", "resolved", "goals", "sizes")
_TABLE_FILES = {table: f"{table}.csv" for table in TABLES}
_FIGURE_FILES = {name: f"{name}.png" for name in FIGURES} | {"overview": "comparison.png"}


@contextmanager
def opened(
    path: Path, design: Design, seeds: Sequence[int], bisection: Bisection | None
) -> Iterator[dict[Key, Trial]]:
    """Lock the folder, record the design in it, and give the trials that it already has."""
    with locked_folder(path):
        document, trials = _describe(design, seeds, bisection), {}
        ours = (_TRIALS, *_TABLE_FILES.values(), *_FIGURE_FILES.values())
        if (path / _DESIGN).exists():
            stored = _read_design(path)
            trials = _read_trials(path, stored)
            check_agrees(stored, document, design, trials, path)
            if stored["versions"] != document["versions"]:
                message = f"{path} was begun with other versions: {stored['versions']}"
                warnings.warn(message, stacklevel=2)
            document = _merged(stored, document)
        elif taken := [name for name in ours if (path / name).exists()]:
            raise InputError(f"{path} already holds {taken[0]}. Choose another folder.")
        write_text(path / _DESIGN, json.dumps(document, indent=1) + "\n")
        (path / _TRIALS).mkdir(exist_ok=True)
        yield trials


def holds_comparison(path: Path) -> bool:
    return (path / _DESIGN).is_file()


def load_comparison(folder: str | os.PathLike[str]) -> Comparison:
    """Every finished run in a comparison's folder. It runs nothing, and changes nothing.

    Of a bisection, it gives the runs with the population that each search ended on.
    """
    path = Path(folder).expanduser()
    document = _read_design(path)
    stored = _read_trials(path, document)
    if not stored:
        raise InputError(f"{path} holds no finished run yet.")
    goals = {label: goal and (goal[0], goal[1]) for label, goal in document["goals"].items()}
    sizes = {label: Size(*size) for label, size in document["sizes"].items()}
    trials, probes = list(stored.values()), {}
    if bisection := Bisection.of(document["bisect"]):
        for pair, trial in {trial.key[:2]: trial for trial in trials}.items():
            threshold = threshold_of(goals[trial.problem], trial.direction)
            probes[pair] = bisection.probe(pair, document["seeds"], stored, threshold)
        trials = [stored[key] for probe in probes.values() for key in probe.keys if key in stored]
    return Comparison(_in_order(trials, document), goals, sizes, populations_of(probes))


def _in_order(trials: list[Trial], document: dict[str, Any]) -> list[Trial]:
    """By problem, algorithm and seed as the latest call listed them, with any others after."""
    listed = document["latest"]["problems"], document["latest"]["algorithms"], document["seeds"]
    places = [{item: place for place, item in enumerate(items)} for items in listed]

    def position(trial: Trial) -> list[tuple[int, Any]]:
        parts = zip(places, trial.key, strict=False)
        return [(known.get(item, len(known)), item) for known, item in parts]

    return sorted(trials, key=position)


def add_trials(path: Path, trials: Sequence[Trial]) -> None:
    """Each batch has a file of its own, so that saving costs the same however many came before."""
    text = json.dumps([vars(trial) for trial in trials])
    write_text(path / _TRIALS / f"{uuid.uuid4().hex}.json", text)


def write_views(path: Path, comparison: Comparison) -> None:
    """The tables and plots that have something to show. Without matplotlib, only the tables."""
    for table, name in _TABLE_FILES.items():
        if rows := comparison.rows(table):
            write_view(path / name, as_csv(rows))
        else:
            (path / name).unlink(missing_ok=True)
    for name in _FIGURE_FILES.values():
        with suppress(PermissionError):  # on Windows, while a viewer holds it
            (path / name).unlink(missing_ok=True)
    try:
        for figure in figures_for(comparison):
            comparison.write_plot(path / _FIGURE_FILES[figure], figure)
    except InputError as error:
        warnings.warn(f"No plot was written. {error}", stacklevel=2)


def stored_keywords(path: Path) -> dict[str, Any]:
    """The arguments of `compare` that go on with the folder's latest comparison."""
    document = _read_design(path)
    for source in document["sources"]:
        load_plugins(source)
    keywords = document["settings"] | {name: document[name] for name in ("seeds", "bisect")}
    keywords |= {"algorithms": {}, "problems": {}}
    for side, labels in document["latest"].items():
        for label in labels:
            entry = document[side][label]
            if entry["constraints"] or not all(part["rebuildable"] for part in entry["plugins"]):
                raise InputError(f"{path} has '{label}' from Python. Resume it there.")
            parts = [plugin(part["name"], **part["options"]) for part in entry["plugins"]]
            what = {"objective": parts[0]} if side == "problems" else {"plugins": parts}
            keywords[side][label] = what | entry["settings"]
    return keywords


def _read_design(path: Path) -> dict[str, Any]:
    """The settings, seeds, algorithms and problems that the folder records."""
    file = path / _DESIGN
    if not holds_comparison(path):
        raise InputError(f"There is no stored comparison at {path}.")
    with _reading(file) as document:
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(f"{file} is from a later edaforge. Upgrade edaforge.")
        if document["format_version"] == 1:
            document = version_1.upgraded(document, path)
        kinds: dict[str, Any] = dict.fromkeys(("settings", "latest", "versions", *_BY_LABEL), dict)
        kinds |= {"seeds": list, "sources": list}
        return document | {name: kind(document[name]) for name, kind in kinds.items()}


@contextmanager
def _reading(file: Path) -> Iterator[Any]:
    try:
        yield json.loads(file.read_bytes())
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is no comparison's: {error!r}") from None


def _read_trials(path: Path, document: dict[str, Any]) -> dict[Key, Trial]:
    """Those of format 1 get the versions that the folder was begun with."""
    trials: list[Trial] = []
    for file in sorted((path / _TRIALS).glob("*.json")):
        with _reading(file) as records:
            trials += [Trial(**{"versions": document["versions"]} | record) for record in records]
    return {trial.key: trial for trial in trials}


def _describe(design: Design, seeds: Sequence[int], bisection: Bisection | None) -> dict[str, Any]:
    sides = {"algorithms": design.algorithms, "problems": design.problems}
    return {
        "format_version": FORMAT_VERSION,
        "versions": versions(),
        "settings": design.settings,
        "sources": design.sources,
        "seeds": list(seeds),
        "bisect": bisection and vars(bisection),
        "goals": design.goals(),
        "sizes": design.sizes(),
        "resolved": design.resolved,
        "latest": {side: list(entries) for side, entries in sides.items()},
        **{
            side: {label: entry.record() for label, entry in entries.items()}
            for side, entries in sides.items()
        },
    }


def _merged(stored: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Labels that an earlier call used stay on record, as their trials stay in the folder."""
    merged = {name: stored[name] | new[name] for name in _BY_LABEL}
    for problem in stored["resolved"].keys() & new["resolved"].keys():
        merged["resolved"][problem] = stored["resolved"][problem] | new["resolved"][problem]
    return new | merged | {"versions": stored["versions"]}
