"""A running optimizer as a record and a snapshot."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from edaforge.run.identity import identity_of, versions
from edaforge.storage.codec import ArrayTable, encoded
from edaforge.storage.record import Progress, Record
from edaforge.storage.runs import write_checkpoint

if TYPE_CHECKING:
    from edaforge.run.optimizer import Optimizer


def save_checkpoint(
    optimizer: Optimizer,
    file: Path,
    identity: dict[str, Any] | None = None,
    sitting: str | None = None,
) -> Record:
    """`identity` spares reading the instance files again. See `write_checkpoint` for `sitting`."""
    coordinator = optimizer.coordinator
    context, race = coordinator.context, coordinator.incumbent.race
    progress = Progress(
        best=coordinator.best_so_far(),
        improved_at=context.improved_at,
        generations=len(coordinator.history),
        x0=context.x0,
        noise=race.deviation() if race else None,
    )
    record = Record(
        identity or identity_of(optimizer),
        dict(vars(optimizer.settings)),
        versions(),
        optimizer.encoding,
        optimizer.result,
        progress,
        context.journal,
        coordinator.open_rows.unreleased(with_failures=True),
    )
    write_checkpoint(file, record, _private_state(optimizer), sitting)
    return record


def check_storable(optimizer: Optimizer) -> None:
    """Raise the error that saving would, if a model or a plugin's state cannot be stored."""
    encoded([_private_state(optimizer), optimizer.coordinator.status.model], ArrayTable())


def _private_state(optimizer: Optimizer) -> dict[str, Any]:
    state = optimizer.get_state()
    del state["coordinator"]["journal"], state["coordinator"]["history"]
    return state
