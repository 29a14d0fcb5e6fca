"""Going on with a stored run: exactly where its snapshot fits, and else warm from its record."""

from __future__ import annotations

import dataclasses
import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from edaforge.data.blocks import Block, measurements_in, size_of, taken
from edaforge.data.evaluations import rows_in
from edaforge.data.journal import Journal
from edaforge.data.objectives import Objectives, direction_words
from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import instantiate
from edaforge.plugin.registry import plugin, registry
from edaforge.plugin.spaces import stored_space
from edaforge.run import format_1_state
from edaforge.run.identity import check_same_job, has_same_parts, identity_of, refusal
from edaforge.run.matching import NO_MATCH, equal_rows
from edaforge.run.objective import as_problem, knows_its_space
from edaforge.run.same_objective import Baseline
from edaforge.run.settings import LIMITS
from edaforge.steps.interfaces import Problem
from edaforge.storage.classes import UnknownClass
from edaforge.storage.record import SNAPSHOT_VERSION, Record
from edaforge.storage.runs import read_record
from edaforge.support.errors import InputError

if TYPE_CHECKING:
    from edaforge.run.optimizer import Optimizer

_FIXED_SETTINGS = ("population", "seed", "noisy", "equality_tolerance")


@dataclass(frozen=True)
class Checkpoint:
    """A stored run, ready to go on."""

    record: Record

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """From a checkpoint file, or from a run's folder."""
        return cls(read_record(Path(path).expanduser()))

    @property
    def identity(self) -> dict[str, Any]:
        """All that is fixed for the whole run."""
        return self.record.identity

    def problem_for(
        self, objective: Any, space: Any, direction: Any, vectorized: Any, objectives: Any
    ) -> Problem:
        """As `as_problem`, with what the caller left out taken from the stored run."""
        if space is None and not knows_its_space(objective):
            space = self._space()
        if vectorized is None:
            vectorized = self.identity["vectorized"]
        stored = Objectives.of(self.identity["direction"])
        if objectives is not None and objectives != len(stored):
            raise refusal("number of objectives", len(stored), objectives)
        if direction is None:
            direction = stored.direction
        elif isinstance(direction, str) and len(direction_words(direction)) == 1 < len(stored):
            objectives = len(stored)
        return as_problem(objective, space, direction, vectorized, objectives)

    def _space(self) -> Any:
        return stored_space(self.identity["space"])

    def restore(self, kind: type[Optimizer], space: Any, keywords: Mapping[str, Any]) -> Optimizer:
        """An optimizer that has all stored evaluations, unless the arguments are another run's."""
        record = self.record
        given = {name: value for name, value in keywords.items() if value is not None}
        new_limits = {name: given.pop(name) for name in LIMITS if name in given}
        has_warm_start = given.pop("warm_start", None) is not None  # the record has those rows
        given["plugins"] = self._plugins(given)
        space, arguments = self._space() if space is None else space, self._arguments(kind) | given
        if isinstance(given.get("direction"), str) and not isinstance(space, Problem):
            arguments.setdefault("objectives", len(Objectives.of(self.identity["direction"])))
        optimizer = kind(space, **arguments)
        identity = identity_of(optimizer) | {"warm_start": has_warm_start}
        check_same_job(self.identity, identity)
        for name in _FIXED_SETTINGS:
            if getattr(optimizer.settings, name) != record.settings[name]:
                raise refusal(name, record.settings[name], getattr(optimizer.settings, name))
        if obstacle := self._obstacle(optimizer, identity) or self._go_on_exactly(optimizer):
            optimizer = kind(space, **arguments)
            _go_on_warm(optimizer, record)
            optimizer.remark(
                f"{obstacle} The search starts warm from the stored evaluations, "
                "and keeps their count and their best."
            )
        optimizer.started_from = {name: self.identity[name] for name in optimizer.started_from}
        optimizer.remarks[:0] = [
            text for text in record.result.remarks if text not in optimizer.remarks
        ]
        optimizer.baseline = Baseline.of(record, optimizer)
        optimizer.set_limits(**self._limits(new_limits, optimizer))
        return optimizer

    def _arguments(self, kind: type[Optimizer]) -> dict[str, Any]:
        settings, keywords = self.record.settings, inspect.signature(kind).parameters
        stored = {name: settings[name] for name in settings.keys() & keywords.keys() - set(LIMITS)}
        return stored | {
            "direction": self.identity["direction"],
            "domain": self.identity["domain"] if self.record.snapshot else None,
            "rng": settings["seed"],
            # An algorithm may have chosen its parts by the first limits.
            "max_evaluations": self.identity["planned_evaluations"],
            "max_time": self.identity.get("planned_time"),  # which format 1 lacks
        }

    def _limits(self, new: dict[str, Any], optimizer: Optimizer) -> dict[str, Any]:
        """A new budget lifts any stored one that is used up, which would end the run at once."""
        result, limits = optimizer.result, {name: self.record.settings[name] for name in LIMITS}
        used = {
            "generations": result.nit,
            "max_evaluations": result.nfev,
            "max_time": result.seconds,
        }
        if new.keys() & used.keys():
            limits |= {name: None for name in used if used[name] >= (limits[name] or 0)}
        return limits | new

    def _plugins(self, given: dict[str, Any]) -> list[Plugin]:
        """The given plugins, and the stored ones of every other kind."""
        parts = instantiate(given.get("plugins"))
        covered = {"backend", *(part.kind for part in parts), *given.keys()}
        for stored in self.identity["named"]:
            if stored["kind"] in covered:
                continue
            if stored["rebuildable"]:
                declared = dataclasses.fields(registry().find(stored["name"]).load().Options)
                names = {field.name for field in declared} & {*stored["given"], *stored["files"]}
                parts.append(plugin(stored["name"], **{n: stored["options"][n] for n in names}))
            elif stored["kind"] != "observer":
                raise InputError(
                    f"Cannot resume: a file cannot hold the {stored['kind']} '{stored['name']}'. "
                    "Pass it again."
                )
        return parts

    def _obstacle(self, optimizer: Optimizer, identity: Mapping[str, Any]) -> str | None:
        """Why the snapshot is of no use, if that shows without reading it."""
        record = self.record
        fits = record.snapshot and record.snapshot_version in (1, SNAPSHOT_VERSION)
        if not fits or identity["domain"] != self.identity["domain"]:
            return _CHANGED
        if not has_same_parts(self.identity, identity):
            return _CHANGED
        is_missed = optimizer.composition.reads_journal and not record.is_whole
        return "Part of the journal is missing." if is_missed else None

    def _go_on_exactly(self, optimizer: Optimizer) -> str | None:
        """Returns why it could not, and then leaves the optimizer in no state to run."""
        record = self.record
        assert record.snapshot is not None
        try:
            state: Any = record.snapshot(optimizer.encoding.space)
            if record.snapshot_version == 1:
                state = format_1_state.converted(state, record, optimizer)
            if state is None:
                return _CHANGED
            history = record.result.history[: record.progress.generations]
            state["coordinator"] |= {"journal": record.journal, "history": history}
            optimizer.set_state(state)
        except (UnknownClass, KeyError):  # a plugin changed its state, but not its version
            return _CHANGED
        optimizer.set_limits(**{name: record.settings[name] for name in LIMITS})
        optimizer.take_graphs(record.result)
        _replay(optimizer, record.later, record.later_sources)
        return None


_CHANGED = "The run was stored by another version of its search."


def _replay(optimizer: Optimizer, later: Block, source_names: list[str]) -> None:
    """Answer the search from the evaluations that finished after the checkpoint.

    It asks for the same rows under the same ids, unless timing had a say. Those that it does not
    ask for again are taken in as unasked.
    """
    if not size_of(later):
        return
    coordinator, is_left = optimizer.coordinator, np.ones(size_of(later), bool)
    while is_left.any():
        ids, asked = optimizer.ask_rows()
        rows = np.asarray(asked)
        places = np.searchsorted(later["id"], ids).clip(max=len(is_left) - 1)
        same = (later["id"][places] == ids) & is_left[places]
        same &= (later["x"][places] == rows).all(axis=1)
        if not same.any() and optimizer.settings.asynchronous:
            left = np.flatnonzero(is_left)
            matches = equal_rows(rows, later["x"][left], coordinator.context.journal)
            places, same = left[matches], matches != NO_MATCH
        if not same.any():
            break
        is_left[places[same]] = False
        optimizer.tell_rows(ids[same], measurements_in(taken(later, places[same])))
    for code in np.unique(later["source"][is_left]).tolist():
        unasked = taken(later, is_left & (later["source"] == code))
        coordinator.add_unasked(unasked["x"], measurements_in(unasked), source_names[code])


def _go_on_warm(optimizer: Optimizer, record: Record) -> None:
    """Give a search that has not begun the record's journal, count, best and history."""
    result, best, x0 = record.latest_result(), record.best, record.progress.x0
    old, new = record.encoding, optimizer.encoding
    journal = Journal(new.space)
    rewritten = {"early_x": rows_in(new, record.everything.early_x, old), "dropped_keys": None}
    rewritten["rows"] = journal.packing.pack(rows_in(new, record.everything.x, old))
    journal.set_state(record.everything.get_state() | rewritten | {"bits": journal.packing.bits})
    if best is not None:
        best = dataclasses.replace(best, x=rows_in(new, best.x, old))
    improved_at = (
        record.progress.improved_at if record.best is record.progress.best else result.nfev
    )
    context = optimizer.coordinator.context
    context.x0 = None if x0 is None else rows_in(new, x0, old)
    context.nfev, context.improved_at, context.best = result.nfev, improved_at, best
    context.differences = result.differences
    # The run's own seed would draw its first rows again.
    context.rng = np.random.default_rng([result.seed, result.nfev])
    optimizer.take_graphs(result)
    optimizer.take_over(journal, result)
