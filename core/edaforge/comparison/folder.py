"""A comparison's folder: what it compares, and every trial that has finished."""

import json
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edaforge.comparison.design import Design, Key
from edaforge.comparison.results import Comparison
from edaforge.comparison.trial import Trial
from edaforge.plugin.registry import load_plugins, plugin
from edaforge.storage.atomic import write_text
from edaforge.storage.identity import versions
from edaforge.storage.locking import locked_folder
from edaforge.support.errors import InputError

FORMAT_VERSION = 1
_DESIGN, _TRIALS = "comparison.json", "trials"
_VIEWS = ("summary.csv", "runs.csv", "comparison.png")


@contextmanager
def opened(path: Path, design: Design, seeds: Sequence[int]) -> Iterator[dict[Key, Trial]]:
    """Lock the folder, record the design in it, and give the trials that it already has."""
    with locked_folder(path):
        document, trials = _describe(design, seeds), {}
        if (path / _DESIGN).exists():
            document, trials = _merged(_read_design(path), document, path), _read_trials(path)
        elif taken := [name for name in (_TRIALS, *_VIEWS) if (path / name).exists()]:
            raise InputError(f"{path} already holds {taken[0]}. Choose another folder.")
        write_text(path / _DESIGN, json.dumps(document, indent=1) + "\n")
        (path / _TRIALS).mkdir(exist_ok=True)
        yield trials


def add_trials(path: Path, trials: Sequence[Trial]) -> None:
    """Each batch has a file of its own, so that saving costs the same however many came before."""
    text = json.dumps([vars(trial) for trial in trials])
    write_text(path / _TRIALS / f"{uuid.uuid4().hex}.json", text)


def write_views(path: Path, comparison: Comparison) -> None:
    """The tables and the plot. Without matplotlib there is no plot, and the rest still stands."""
    summary, runs, plot = (path / name for name in _VIEWS)
    comparison.write_summary(summary)
    comparison.write_runs(runs)
    try:
        comparison.write_plot(plot)
    except InputError as error:
        plot.unlink(missing_ok=True)
        warnings.warn(f"No plot was written. {error}", stacklevel=2)


def stored_keywords(path: Path) -> dict[str, Any]:
    """The arguments of `compare` that go on with the folder's latest comparison."""
    document = _read_design(path)
    for source in document["sources"]:
        load_plugins(source)
    keywords = document["settings"] | {"seeds": document["seeds"], "algorithms": {}, "problems": {}}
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
    if not file.is_file():
        raise InputError(f"There is no stored comparison at {path}.")
    with _reading(file) as document:
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(f"{file} is from a later edaforge. Upgrade edaforge.")
        kinds: dict[str, Any] = {"settings": dict, "algorithms": dict, "problems": dict}
        kinds |= {"seeds": list, "sources": list, "latest": dict}
        return document | {name: kind(document[name]) for name, kind in kinds.items()}


@contextmanager
def _reading(file: Path) -> Iterator[Any]:
    try:
        yield json.loads(file.read_bytes())
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is no comparison's: {error!r}") from None


def _read_trials(path: Path) -> dict[Key, Trial]:
    trials: list[Trial] = []
    for file in sorted((path / _TRIALS).glob("*.json")):
        with _reading(file) as records:
            trials += [Trial(**record) for record in records]
    return {(trial.problem, trial.algorithm, trial.seed): trial for trial in trials}


def _describe(design: Design, seeds: Sequence[int]) -> dict[str, Any]:
    sides = {"algorithms": design.algorithms, "problems": design.problems}
    return {
        "format_version": FORMAT_VERSION,
        "versions": versions(),
        "settings": design.settings,
        "sources": design.sources,
        "seeds": list(seeds),
        # Labels that an earlier call used stay on record, as their trials stay in the folder.
        "latest": {side: list(entries) for side, entries in sides.items()},
        **{
            side: {label: entry.record() for label, entry in entries.items()}
            for side, entries in sides.items()
        },
    }


def _merged(stored: dict[str, Any], new: dict[str, Any], path: Path) -> dict[str, Any]:
    """New labels and seeds may join a folder. Nothing that it holds may change its meaning."""
    _check_same(stored["settings"], new["settings"], "", path)
    for side in ("algorithms", "problems"):
        for label in stored[side].keys() & new[side].keys():
            then, now = (_facts(document[side][label]) for document in (stored, new))
            _check_same(then, now, f" for '{label}'", path)
    if stored.get("versions") != new["versions"]:
        warnings.warn(
            f"{path} was begun with other versions: {stored.get('versions')}", stacklevel=2
        )
    merged = {side: stored[side] | new[side] for side in ("algorithms", "problems")}
    return new | merged | {"versions": stored.get("versions")}


def _facts(record: Mapping[str, Any]) -> dict[str, Any]:
    """A file counts by its contents, so that it may move."""
    facts = {"plugins": sorted(part["name"] for part in record["plugins"]), **record["settings"]}
    for part in record["plugins"]:
        for name, value in part["options"].items():
            digest = part["files"].get(name)
            facts[f"{part['name']} {name}"] = f"<SHA-256 {digest[:16]}>" if digest else value
    return facts | {"constraints": record["constraints"]}


def _check_same(then: Mapping[str, Any], now: Mapping[str, Any], whose: str, path: Path) -> None:
    for name in {**then, **now}:
        before, after = (json.dumps(values.get(name), sort_keys=True) for values in (then, now))
        if before != after:
            raise InputError(
                f"{path} holds runs with {name} = {then.get(name)!s:.200}{whose}, "
                f"not {now.get(name)!s:.200}. Choose another folder."
            )
