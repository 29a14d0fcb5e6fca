"""A stored run: the record, which every later version reads, and the snapshot beside it."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edaforge.data.blocks import Block, joined, population_in, size_of
from edaforge.data.evaluations import Evaluations
from edaforge.data.feasibility import Feasibility
from edaforge.data.front_table import Front
from edaforge.data.graphs import Graphs
from edaforge.data.history import History
from edaforge.data.journal import Journal
from edaforge.data.objectives import Objectives
from edaforge.data.population import Population, better_of
from edaforge.plugin.spaces import stored_space
from edaforge.spaces.base import Space
from edaforge.spaces.encoding import Encoding, encoding_of
from edaforge.steps.result import Result, solution_fields

CHECKPOINT_FILE = "checkpoint.npz"
#: Raise it when the meaning of the core's own state changes. Format 1's state is version 1.
SNAPSHOT_VERSION = 2


@dataclass(frozen=True)
class Progress:
    """What any search needs to go on, beside the journal and the result."""

    #: The row of the result's `x` with its cost, or those of its front.
    best: Population | None
    improved_at: int
    #: The rows of the history that are whole generations.
    generations: int
    x0: np.ndarray | None
    #: The standard deviation of repeats, if a noisy run has measured it.
    noise: float | np.ndarray | None


@dataclass(frozen=True)
class Record:
    """A run as it stood at its last checkpoint, and the evaluations that finished after that."""

    #: All that is fixed for the whole run: its space, problem, plugins and so on.
    identity: dict[str, Any]
    settings: dict[str, Any]
    versions: dict[str, str]
    encoding: Encoding
    result: Result
    progress: Progress
    journal: Journal
    #: Evaluations that count in the result, but that the searches had not been told of.
    unreleased: Block
    #: Evaluations that count nowhere yet, and the names that their source codes stand for.
    later: Block = field(default_factory=dict)
    later_sources: list[str] = field(default_factory=list)
    #: Whether the journal has all that it had in the run.
    is_whole: bool = True
    #: Gives the private state of the run and its searches, once their plugins are loaded.
    snapshot: Callable[[Space], dict[str, Any]] | None = None
    snapshot_version: int = SNAPSHOT_VERSION

    @functools.cached_property
    def everything(self) -> Journal:
        """The journal, with all other stored evaluations at its end."""
        journal = self.journal.snapshot()
        journal.source_names = max(journal.source_names, self.later_sources, key=len)
        journal.add_block(joined([self.unreleased, self.later]))
        return journal

    @functools.cached_property
    def best(self) -> Population | None:
        """The best of `everything`. Under noise only repeats can replace a best."""
        best = self.progress.best
        if not size_of(self.later) or (self.settings["noisy"] and best):
            return best
        return better_of(best, population_in(self.later))

    def latest_result(self) -> Result:
        """The result, with the later evaluations counted. Its history is the checkpoint's."""
        result, best, objectives = self.result, self.best, Objectives.of(self.identity["direction"])
        evaluations = Evaluations(self.everything, self.encoding)
        changes: dict[str, Any] = {
            "evaluations": evaluations,
            "nfev": result.nfev + size_of(self.later),
        }
        if best is not self.progress.best:
            changes |= solution_fields(best, self.encoding, objectives)
            tolerance = self.settings.get("equality_tolerance")
            feasibility = Feasibility(self.everything, self.encoding.space, tolerance=tolerance)
            changes["constraints"] = feasibility.standings(best, {})
        if len(objectives) > 1:
            changes["front"] = Front(best, (), evaluations, objectives, self.settings["noisy"])
        return dataclasses.replace(result, **changes)


def encoding_in(identity: Mapping[str, Any]) -> Encoding:
    """A stored run's, with stand-ins for what a file cannot hold."""
    return encoding_of(stored_space(identity["space"], exact=False), identity["domain"])


def sign_of(identity: Mapping[str, Any]) -> Any:
    """A stored run's cost over its value; an array if it has several objectives."""
    return Objectives.of(identity["direction"]).sign


def result_from(stored: Mapping[str, Any], history: History) -> Result:
    """Without its evaluations. Fields that this version lacks are passed over."""
    names = {item.name for item in dataclasses.fields(Result)} & stored.keys()
    known: dict[str, Any] = {name: stored[name] for name in names} | {"history": history}
    if known.get("graphs"):
        known["graphs"] = Graphs.from_stored(known["graphs"])
    return Result(**known)
