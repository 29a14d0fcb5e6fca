"""A whole run in one file: what it is, how far it has come, and its result so far."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from edaforge.data.history import History
from edaforge.plugin.base import Plugin
from edaforge.plugin.choosing import instantiate
from edaforge.plugin.registry import plugin
from edaforge.run.objective import as_problem, knows_its_space
from edaforge.run.optimizer import Optimizer
from edaforge.run.settings import LIMITS
from edaforge.spaces.encoding import from_description
from edaforge.spaces.variables import plain
from edaforge.steps.interfaces import Problem
from edaforge.steps.result import Result
from edaforge.storage.container import UnknownModel, read_container, write_container
from edaforge.storage.identity import check_same, identity_of, refusal, versions
from edaforge.support.errors import InputError

CHECKPOINT_FILE = "checkpoint.npz"


@dataclass(frozen=True)
class StoredRun:
    """A run as it stood at its last checkpoint."""

    result: Result
    #: The population, limits, seed and `noisy`, as the user gave them.
    settings: dict[str, Any]
    versions: dict[str, str]
    #: The name of each of the model's variables, if the space was a dict.
    labels: list[str] | None
    #: The pairs of variables that really interact, if the problem knew them.
    interactions: np.ndarray | None


@dataclass(frozen=True)
class Checkpoint:
    """The contents of a checkpoint file."""

    identity: dict[str, Any]
    settings: dict[str, Any]
    versions: dict[str, str]
    state: dict[str, Any]
    result: Result

    @classmethod
    def of(cls, optimizer: Optimizer, identity: dict[str, Any] | None = None) -> Self:
        """`identity` spares working it out again, which reads the instance files."""
        fixed, settings = identity or identity_of(optimizer), dict(vars(optimizer.settings))
        return cls(fixed, settings, versions(), optimizer.get_state(), optimizer.result)

    def write(self, file: str | os.PathLike[str]) -> None:
        result = self.result
        # The state already holds all finished generations.
        finished = len(self.state["coordinator"]["history"]["table"])
        history = {"columns": result.history.columns, "table": result.history.table[finished:]}
        x = result.x if isinstance(result.x, np.ndarray) else plain(result.x)
        summary = vars(result) | {"x": x, "history": history}
        write_container(Path(file), "checkpoint", vars(self) | {"result": summary})

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """From a checkpoint file, or from a run's folder."""
        file = Path(path) / CHECKPOINT_FILE if Path(path).is_dir() else Path(path)
        if not file.exists():
            raise InputError(f"There is no stored run at {path}.")
        tree = read_container(file, "checkpoint")
        loop, unfinished = tree["state"]["coordinator"], History(**tree["result"]["history"])
        history = History(**loop["history"])
        for record in unfinished:
            history.append(record)
        restored = {"history": history}
        tree["result"] = Result(**tree["result"] | restored)
        return cls(**tree)

    def problem_for(self, objective: Any, space: Any, direction: Any, vectorized: Any) -> Problem:
        """As `as_problem`, with what the caller left out taken from the stored run."""
        if space is None and not knows_its_space(objective):
            space = from_description(self.identity["space"])
        if vectorized is None:
            vectorized = self.identity["vectorized"]
        return as_problem(objective, space, direction or self.identity["direction"], vectorized)

    def restore(self, space: Any, keywords: Mapping[str, Any]) -> Optimizer:
        """An optimizer in the stored state, unless the arguments describe another run."""
        given = {name: value for name, value in keywords.items() if value is not None}
        limits = self._limits({name: given.pop(name) for name in LIMITS if name in given})
        given["plugins"] = self._plugins(given)
        stored = {
            "direction": self.identity["direction"],
            "population": self.settings["population"],
            "rng": self.settings["seed"],
            **{name: self.settings[name] for name in ("noisy", "in_flight", "asynchronous")},
            # An algorithm may have chosen its parts by the first budget.
            "max_evaluations": self.identity["planned_evaluations"],
        }
        if space is None:
            space = from_description(self.identity["space"])
        optimizer = Optimizer(space, **stored | given)
        check_same(self.identity, identity_of(optimizer))
        for name in ("population", "seed", "noisy"):
            if getattr(optimizer.settings, name) != self.settings[name]:
                raise refusal(name, self.settings[name], getattr(optimizer.settings, name))
        if isinstance(model := self.result.model, UnknownModel):
            raise InputError(f"Cannot resume: import {model.stored['module']} first.")
        optimizer.set_state(self.state)
        optimizer.set_limits(**limits)
        return optimizer

    def _limits(self, new: dict[str, Any]) -> dict[str, Any]:
        """A new budget lifts any stored one that is used up, which would end the run at once."""
        result, limits = self.result, {name: self.settings[name] for name in LIMITS}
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
        for record in self.identity["named"]:
            if record["kind"] in covered:
                continue
            if record["rebuildable"]:
                parts.append(plugin(record["name"], **record["options"]))
            elif record["kind"] != "observer":
                raise InputError(
                    f"Cannot resume: a file cannot hold the {record['kind']} '{record['name']}'. "
                    "Pass it again."
                )
        return parts


def load_run(path: str | os.PathLike[str]) -> StoredRun:
    """Read a run's folder or a checkpoint file. Nothing that it names is executed."""
    stored = Checkpoint.read(path)
    labels, interactions = stored.identity["labels"], stored.identity["interactions"]
    return StoredRun(stored.result, stored.settings, stored.versions, labels, interactions)
