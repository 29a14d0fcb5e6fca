"""The folder of a run, kept up to date while it goes on."""

import csv
import io
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from edaforge.data.history import History
from edaforge.data.measurements import Measurements
from edaforge.run.config import config_text
from edaforge.run.optimizer import Optimizer
from edaforge.storage.atomic import write_view
from edaforge.storage.checkpoint import CHECKPOINT_FILE, Checkpoint
from edaforge.storage.container import FORMAT_VERSION
from edaforge.storage.identity import identity_of
from edaforge.storage.locking import locked_folder
from edaforge.storage.models import save_model
from edaforge.support.errors import InputError

_FILES = (CHECKPOINT_FILE, "settings.toml", "result.json", "history.csv", "model.npz")
SECONDS_BETWEEN_SAVES = 1.0
#: A run works this many times as long as its last save took, before it saves again.
WORK_PER_SAVE = 20


class RunFolder:
    """The checkpoint is complete in itself. The other files are views of it, for people."""

    #: A generation that takes longer than this many seconds is saved in parts.
    EVALUATION_SLICE = 60.0

    def __init__(self, path: Path) -> None:
        self._path = path
        self._identity: dict[str, Any] | None = None
        self._next_save = 0.0

    @classmethod
    @contextmanager
    def open(
        cls, output: str | os.PathLike[str] | None, resume: str | os.PathLike[str] | None
    ) -> Iterator[Self]:
        """Lock the folder. Only the run that is being resumed may already be in it."""
        path = Path(output or resume or "")
        with locked_folder(path):
            resumed_here = resume is not None and path.samefile(resume)
            taken = [name for name in _FILES if (path / name).exists()]
            if taken and not resumed_here and not _never_began(path):
                raise InputError(
                    f"{path} already holds a run's {taken[0]}. Resume it, or choose another folder."
                )
            yield cls(path)

    def begin(self, optimizer: Optimizer, measure: Callable[[np.ndarray], Measurements]) -> None:
        """Store the run as it starts. `measure` evaluates rows outside `nfev`."""
        self.save(optimizer)

    def record(self, ids: np.ndarray, rows: np.ndarray, measured: Measurements) -> None:
        """Note finished evaluations, before the optimizer is told of them."""

    def watch(
        self, finished: Callable[[], Iterable[tuple[np.ndarray, np.ndarray, Measurements]]]
    ) -> None:
        """`finished` gives the evaluations of blocks that are still under way."""

    def is_due(self) -> bool:
        """Whether it is time for another checkpoint."""
        return time.monotonic() >= self._next_save

    def save(self, optimizer: Optimizer) -> None:
        """Write every file, the checkpoint first."""
        started, path = time.monotonic(), self._path
        checkpoint = Checkpoint.of(optimizer, self._identity or identity_of(optimizer))
        self._identity, result = checkpoint.identity, checkpoint.result
        checkpoint.write(path / CHECKPOINT_FILE)
        write_view(path / "settings.toml", config_text(checkpoint.identity, checkpoint.settings))
        summary = {"format_version": FORMAT_VERSION, "versions": checkpoint.versions}
        write_view(path / "result.json", json.dumps(summary | result.to_dict(), indent=1) + "\n")
        write_view(path / "history.csv", _as_csv(result.history))
        if result.model is not None:
            save_model(result.model, path / "model.npz")
        now = time.monotonic()
        self._next_save = now + max(SECONDS_BETWEEN_SAVES, WORK_PER_SAVE * (now - started))


def _never_began(path: Path) -> bool:
    """A run whose first evaluation failed has nothing to lose."""
    try:
        return Checkpoint.read(path).result.nfev == 0
    except InputError:
        return False


def _as_csv(history: History) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(history.columns)
    writer.writerows(zip(*(history[name].tolist() for name in history.columns), strict=True))
    return text.getvalue()
