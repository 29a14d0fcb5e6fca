"""The folder of a run, kept up to date while it goes on."""

import contextlib
import csv
import io
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from edaforge.data.history import History
from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows
from edaforge.run.config import config_text
from edaforge.run.digests import Digests
from edaforge.run.identity import identity_of
from edaforge.run.optimizer import Optimizer
from edaforge.run.recorder import Finished, Recorder
from edaforge.run.same_objective import Measure
from edaforge.run.saving import check_storable, save_checkpoint
from edaforge.storage.atomic import write_view
from edaforge.storage.container import FORMAT_VERSION
from edaforge.storage.journal_files import journal_files
from edaforge.storage.locking import locked_folder
from edaforge.storage.models import save_model
from edaforge.storage.record import CHECKPOINT_FILE, Record
from edaforge.storage.runs import load_run
from edaforge.storage.tables import write_table
from edaforge.support.errors import InputError

_FILES = (CHECKPOINT_FILE, "settings.toml", "result.json", "history.csv", "model.npz", "front.csv")
SECONDS_BETWEEN_SAVES = 1.0
#: A run works this many times as long as a save takes, before it saves again.
WORK_PER_SAVE = 20
# Between saves it checks that its state can be stored: for so long, and this share of the time.
_FREE_CHECK_SECONDS, _CHECK_SHARE = 0.005, 0.01


class RunFolder:
    """The journal's files and the checkpoint hold the run. The others are views, for people."""

    _optimizer: Optimizer
    _identity: dict[str, Any]
    _digests: Digests

    def __init__(self, path: Path) -> None:
        self._path = path
        self._recorder: Recorder | None = None
        self._next_save = self._save_seconds = self._check_seconds = 0.0
        self._began = time.monotonic()
        self._checked_at = (0, 0)
        self._model_kinds: set[type] = set()
        self._has_warm_rows = False
        self._settings_text = ""

    @classmethod
    @contextlib.contextmanager
    def open(
        cls, output: str | os.PathLike[str] | None, resume: str | os.PathLike[str] | None
    ) -> Iterator[Self]:
        """Lock the folder. Only the run that is being resumed may already be in it."""
        path = Path(output or resume or "").expanduser().absolute()
        with locked_folder(path):
            resumed_here = resume is not None and path.samefile(Path(resume).expanduser())
            taken = [name for name in _FILES if (path / name).exists()]
            if taken and not resumed_here and not _never_began(path):
                raise InputError(
                    f"{path} already holds a run's {taken[0]}. Resume it, or choose another folder."
                )
            folder = cls(path)
            try:
                yield folder
            except BaseException:
                with contextlib.suppress(OSError):  # the first error tells more
                    folder._close()
                raise
            folder._close()

    def begin(self, optimizer: Optimizer, measure: Measure) -> None:
        """Store the run as it starts, unless it is resumed with another objective.

        `measure` evaluates rows outside `nfev`.
        """
        self._optimizer, coordinator = optimizer, optimizer.coordinator
        self._digests = Digests(optimizer.problem, optimizer.constraints)
        if optimizer.baseline is not None:
            optimizer.baseline.check_objective(self._digests.first, measure)
        self._identity = identity_of(optimizer)
        self._recorder = recorder = Recorder(self._path, coordinator)
        # New files leave the old ones whole until a checkpoint refers to them no more.
        journal = coordinator.context.journal
        recorder.record_journal(journal, np.arange(len(journal)))
        recorder.record_block(coordinator.open_rows.unreleased())
        self._has_warm_rows = coordinator.warm_start is None
        self.save(optimizer)
        for file, sitting in journal_files(self._path).items():
            if sitting != recorder.sitting:
                with contextlib.suppress(PermissionError):  # on Windows, while it is being read
                    file.unlink()

    def record(self, ids: np.ndarray, rows: Rows, measured: Measurements) -> None:
        """Note finished evaluations, from any thread, before the optimizer is told of them."""
        if self._recorder is not None:
            self._recorder.record(ids, rows, measured)

    def watch(self, finished: Finished) -> None:
        """`finished` gives the evaluations of blocks that are still under way, to any thread."""
        if self._recorder is not None:
            self._recorder.finished = finished

    def is_due(self) -> bool:
        """Whether it is time for another checkpoint. Raises what would keep one from the disk."""
        if self._recorder is not None and (failure := self._recorder.failure):
            self._recorder.failure = None
            raise failure
        now = time.monotonic()
        if now < self._next_save:
            self._check_state(now)
        return now >= self._next_save

    def _check_state(self, now: float) -> None:
        coordinator = self._optimizer.coordinator
        stage, kind = (
            (coordinator.next_id, coordinator.context.nfev),
            type(coordinator.status.model),
        )
        has_time = self._check_seconds < _FREE_CHECK_SECONDS + _CHECK_SHARE * (now - self._began)
        if kind not in self._model_kinds or (has_time and stage != self._checked_at):
            check_storable(self._optimizer)
            self._model_kinds.add(kind)
            self._checked_at = stage
            self._check_seconds += time.monotonic() - now

    def save(self, optimizer: Optimizer) -> None:
        """Write the checkpoint, and then the views."""
        assert self._recorder is not None, "`begin` comes first"
        started, recorder, coordinator = time.monotonic(), self._recorder, optimizer.coordinator
        journal = coordinator.context.journal
        if not self._has_warm_rows and coordinator.warm_start is None:
            recorder.record_journal(journal, np.flatnonzero(journal.columns()["id"] < 0))
            self._has_warm_rows = True
        recorder.make_durable()
        identity = self._identity | {"objective": self._digests.so_far()}
        record = save_checkpoint(
            optimizer, self._path / CHECKPOINT_FILE, identity, recorder.sitting
        )
        if journal.first:
            needed = [batch.first_id for batch in coordinator.batches]
            recorder.drop_rows_before(
                min([journal.columns()["id"][journal.first :].min(), *needed])
            )
        self._write_views(record)
        # One slow write says little about the next.
        now, before = time.monotonic(), self._save_seconds
        self._save_seconds = now - started
        usual = min(before, self._save_seconds)
        self._next_save = now + max(SECONDS_BETWEEN_SAVES, WORK_PER_SAVE * usual)

    def _write_views(self, record: Record) -> None:
        path, result = self._path, record.result
        if (text := config_text(record.identity, record.settings)) != self._settings_text:
            write_view(path / "settings.toml", text)
            self._settings_text = text
        summary = {"format_version": FORMAT_VERSION, "versions": record.versions}
        write_view(path / "result.json", json.dumps(summary | result.to_dict(), indent=1) + "\n")
        write_view(path / "history.csv", _as_csv(result.history))
        if result.front is not None:
            table = io.StringIO()
            write_table(result.front, table)
            write_view(path / "front.csv", table.getvalue())
        if result.model is not None:
            save_model(result.model, path / "model.npz")

    def _close(self) -> None:
        if self._recorder is not None:
            recorder, self._recorder = self._recorder, None
            recorder.close()


def _never_began(path: Path) -> bool:
    """A run whose first evaluation failed has nothing to lose."""
    try:
        result = load_run(path).result
    except InputError:
        return False
    return result.x is None or (result.nfev == 1 and bool(np.isnan(result.fun).all()))


def _as_csv(history: History) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(history.columns)
    writer.writerows(zip(*(history[name].tolist() for name in history.columns), strict=True))
    return text.getvalue()
