"""The state of version 0.1's one loop, as that of an EDA search in today's run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from edaforge.data.blocks import measurements_in, size_of
from edaforge.data.measurements import Measurements
from edaforge.plugin.base import Plugin, State
from edaforge.run.batch import Batch
from edaforge.run.measuring import with_constraints
from edaforge.run.race import Race
from edaforge.storage.record import Record

if TYPE_CHECKING:
    from edaforge.run.optimizer import Optimizer


def converted(loop: dict[str, Any], record: Record, optimizer: Optimizer) -> State | None:
    """What `optimizer.get_state` would give at that point; None if today's run has no such point.

    The optimizer has not begun, and its search is one EDA loop with the stored steps.
    """
    old, stored_batch = loop["context"], loop["batch"]
    if stored_batch and (stored_batch["source"] is not None or _has_surplus(stored_batch)):
        return None
    state = optimizer.get_state()
    run, released = state["coordinator"], old["nfev"] - size_of(record.unreleased)
    batches = [_batch(loop, released, record, optimizer)] if stored_batch else []
    run["context"] |= {name: old[name] for name in run["context"].keys() & old.keys()}
    run["context"]["nfev"] = released
    run["rng"].bit_generator.state = loop["rng"]
    run["race"] = loop["race"] and Race.of(**loop["race"])
    run["batches"], run["exhausted"] = batches, loop["exhausted"]
    run["next_id"] = batches[0].end_id if batches else released
    eda = run["plugins"]["search eda"]
    vars(eda["_now"]).update({name: old[name] for name in vars(eda["_now"]).keys() & old.keys()})
    eda["_offspring_count"], eda["_described"] = loop["offspring_count"], old["selected"]
    eda["_is_waiting"] = bool(batches) and batches[0].asked is not None
    for part in optimizer.composition.plugins:
        if stored := loop["plugins"].get(key := f"{part.kind} {part.name}"):
            run["plugins"][key] = _plugin_state(part, stored)
    state["schedule"] |= {"released": released, "handed": run["next_id"]}
    return state | {"seconds": record.result.seconds}


def _has_surplus(batch: dict[str, Any]) -> bool:
    """Whether rows that a user told follow the repeats, which today come last."""
    start, stop = batch["repeats"]
    return start < stop < len(batch["x"])


def _batch(loop: dict[str, Any], first_id: int, record: Record, optimizer: Optimizer) -> Batch:
    old, x = loop["context"], loop["batch"]["x"]
    batch = Batch(x, np.zeros(len(x), np.uint16), np.arange(len(x)), first_id)
    batch.repeats = loop["batch"]["repeats"][1] - loop["batch"]["repeats"][0]
    if old["generation"] == 0 and old["x0"] is not None:
        batch.starts = min(len(old["x0"]), len(x) - batch.repeats)
    batch.proposed = len(x) - batch.starts - batch.repeats
    batch.asked, batch.memo = None if batch.repeats == len(x) else batch.proposed, True
    batch.notes, batch.marked = old["notes"], old["marked"]
    batch.phases.seconds |= loop["phase_seconds"]
    if size_of(told := record.unreleased):
        measured = measurements_in(told)
        if optimizer.constraints:  # the file has only the sum of their violations
            parts = optimizer.problem, optimizer.encoding, optimizer.constraints
            measured = with_constraints(Measurements(measured.values), told["x"], *parts)
        batch.record(told["id"] - first_id, measured)
    return batch


def _plugin_state(part: Plugin, stored: dict[str, Any]) -> State:
    """Built-in plugins wrote their attributes without the underscore."""
    return {name: stored[name.lstrip("_")] for name in part.remembers} or stored
