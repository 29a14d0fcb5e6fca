"""Writes and reads a run's checkpoint, and the journal's files that it refers to."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edaforge.data.blocks import Block, size_of, taken
from edaforge.data.history import History
from edaforge.data.journal import Journal
from edaforge.spaces.descriptions import plain
from edaforge.steps.result import Result
from edaforge.storage import format_1
from edaforge.storage.codec import ArrayTable, decoded, encoded
from edaforge.storage.container import Container, reading
from edaforge.storage.journal_files import read_journal
from edaforge.storage.record import CHECKPOINT_FILE, Progress, Record, encoding_in, result_from
from edaforge.support.errors import InputError

#: A checkpoint in a run's folder has its own copy of a journal up to this size.
MOST_COPIED_BYTES = 1 << 22


@dataclass(frozen=True)
class StoredRun:
    """A run as far as it is on disk."""

    result: Result
    #: The population, limits, seed and `noisy`, as the user gave them.
    settings: dict[str, Any]
    versions: dict[str, str]
    #: The name of each of the model's variables, if the space was a dict.
    labels: list[str] | None
    #: The pairs of variables that really interact, if the problem knew them.
    interactions: np.ndarray | None


def load_run(path: str | os.PathLike[str]) -> StoredRun:
    """Read a run's folder or a checkpoint file. Nothing that it names is executed."""
    record = read_record(path)
    labels, interactions = record.identity["labels"], record.identity["interactions"]
    return StoredRun(record.latest_result(), record.settings, record.versions, labels, interactions)


def write_checkpoint(
    file: Path, record: Record, state: Mapping[str, Any], sitting: str | None = None
) -> None:
    """With a `sitting`, its files beside this one hold all of the journal already."""
    result, journal = record.result, record.journal
    history = {"columns": result.history.columns, "table": result.history.table}
    summary = vars(result) | {"x": _plain_solution(result.x), "history": history}
    summary["graphs"] = None if result.graphs is None else result.graphs.stored()
    del summary["evaluations"], summary["front"]
    row_bytes = journal.early_x.shape[1] * journal.early_x.itemsize
    is_small = len(journal) * (row_bytes + 40) <= MOST_COPIED_BYTES
    if sitting is None or is_small:
        stored_journal = journal.get_state()
    else:
        stored_journal = journal.outline() | {"ids": _as_runs(journal.columns()["id"])}
        if journal.constraints.size or journal.equalities.size:
            # The files have each row's verdict as it finished. The rows before it can change that.
            stored_journal["violation"] = journal.violation
    tree = {name: getattr(record, name) for name in ("identity", "settings", "versions")}
    tree |= {"result": summary, "progress": vars(record.progress), "sitting": sitting}
    tree |= {"journal": stored_journal, "unreleased": record.unreleased}
    table = ArrayTable()
    snapshot = {"version": record.snapshot_version, "state": encoded(state, table)}
    stored = encoded(tree, table)
    Container.of("checkpoint", table.arrays, record=stored, snapshot=snapshot).write(file)


def _plain_solution(x: Any) -> Any:
    if isinstance(x, list) and x and isinstance(x[0], dict):  # a front
        return [_plain_solution(each) for each in x]
    if isinstance(x, dict):
        return {name: _plain_solution(value) for name, value in x.items()}
    return x if isinstance(x, np.ndarray) and not x.dtype.hasobject else plain(x)


def _as_runs(ids: np.ndarray) -> dict[str, np.ndarray]:
    starts = np.append(0, np.flatnonzero(np.diff(ids) != 1) + 1)
    return {"firsts": ids[starts], "lengths": np.diff(starts, append=len(ids))}


def _from_runs(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.repeat(firsts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())


def read_record(path: str | os.PathLike[str]) -> Record:
    """From a checkpoint file, or from a run's folder."""
    file = Path(path) / CHECKPOINT_FILE if Path(path).is_dir() else Path(path)
    if not file.exists():
        raise InputError(f"There is no stored run at {path}.")
    container = Container.read(file, "checkpoint")
    with reading(file, "checkpoint"):
        if container.document["version"] == 1:
            return format_1.record_in(container)
        return _record_in(container, file)


def _record_in(container: Container, file: Path) -> Record:
    document, arrays = container
    tree = decoded(document["record"], arrays)
    encoding = encoding_in(tree["identity"])
    files = _JournalFiles(file.parent, tree["sitting"])
    journal, state, is_whole = Journal(encoding.space), tree["journal"], True
    if "ids" in state:
        state, is_whole = files.completed(state, journal)
    journal.set_state(state)
    record = Record(
        identity=tree["identity"],
        settings=tree["settings"],
        versions=tree["versions"],
        encoding=encoding,
        result=result_from(tree["result"], History(**tree["result"]["history"])),
        progress=Progress(**tree["progress"]),
        journal=journal,
        unreleased=tree["unreleased"],
        is_whole=is_whole,
        snapshot=functools.partial(decoded, document["snapshot"]["state"], arrays),
        snapshot_version=document["snapshot"]["version"],
    )
    known = _from_runs(**tree["journal"]["ids"]) if "ids" in tree["journal"] else None
    later = files.all_but(journal, known, record.unreleased)
    return dataclasses.replace(record, later=later, later_sources=files.source_names)


class _JournalFiles:
    """The evaluations in a sitting's files, by their ids."""

    def __init__(self, folder: Path, sitting: str | None) -> None:
        stored = ({}, {}, []) if sitting is None else read_journal(folder, sitting)
        self._values, self._rows, self.source_names = stored

    def completed(self, outline: dict[str, Any], empty: Journal) -> tuple[dict[str, Any], bool]:
        """A journal's state from its outline, and whether the files had all of it."""
        ids, first = _from_runs(**outline["ids"]), outline["first"]
        places, row_places = _places(ids, self._values), _places(ids[first:], self._rows)
        found = places >= 0
        found[first:] &= row_places >= 0
        if not found[first:].any():
            return empty.get_state() | {"source_names": outline["source_names"]}, False
        columns = taken(self._values, places[found])
        if "violation" in outline:
            columns["violation"] = outline["violation"][found]
        state = outline | {
            "columns": columns,
            "rows": self._rows["x"][row_places[found[first:]]],
        }
        return (state, True) if found.all() else (_renumbered(state, found), False)

    def all_but(self, journal: Journal, ids: np.ndarray | None, unreleased: Block) -> Block:
        """Those that have a row, but none of these ids (else the journal's) or of `unreleased`."""
        if not size_of(self._rows):
            return {}
        ids = journal.column("id") if ids is None else ids
        known = np.append(() if ids is None else ids, unreleased.get("id", ())).astype(np.int64)
        is_new = (self._rows["id"] >= 0) & ~np.isin(self._rows["id"], known)
        rows = taken(self._rows, is_new)
        values = taken(self._values, _places(rows["id"], self._values))
        return values | {"x": journal.packing.unpack(rows["x"])} if is_new.any() else {}


def _places(ids: np.ndarray, block: Block) -> np.ndarray:
    """The position of each id in a block that is sorted by id, or -1."""
    if not size_of(block):
        return np.full(len(ids), -1)
    places = np.searchsorted(block["id"], ids).clip(max=size_of(block) - 1)
    return np.where(block["id"][places] == ids, places, -1)


def _renumbered(state: dict[str, Any], found: np.ndarray) -> dict[str, Any]:
    """A journal's state, where only the `found` evaluations are left of it."""
    numbers = np.append(0, found.cumsum())
    is_left = found[state["early_numbers"]]
    return state | {
        "first": int(numbers[state["first"]]),
        "early_numbers": numbers[state["early_numbers"][is_left]],
        "early_x": state["early_x"][is_left],
        "doubted": numbers[state["doubted"]].tolist(),
        "dropped_keys": None,
    }
