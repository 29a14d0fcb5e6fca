"""Reads what version 0.1 stored, as a record or a model of today's format."""

import math
from typing import Any

import numpy as np

from edaforge.data.blocks import Block
from edaforge.data.history import History
from edaforge.data.journal import Journal
from edaforge.data.population import Population, better_of
from edaforge.models.base import Model
from edaforge.plugin.registry import registry
from edaforge.spaces.base import Categorical, Real, Space
from edaforge.storage.classes import UnknownClass, UnknownModel, model_class
from edaforge.storage.codec import Arrays, ArrayTable, encoded
from edaforge.storage.container import Container
from edaforge.storage.record import Progress, Record, encoding_in, result_from, sign_of

SOURCE = "version 0.1"
#: What `auto` was made of. A run that named any of them may now find it gone.
_PARTS_OF_AUTO = {
    *("interleaved", "guided", "by-turn", "tabu-walk", "model-search", "linkage-mixing"),
    *("guided-gaussian", "adaptive-gaussian", "mirrored", "axis-search", "growing"),
    "fitness-network",
}
_FIXED_SETTINGS = {"equality_tolerance": 1e-6}
_THE_LOOP = {"kind": "search", "name": "eda", "options": {}, "files": {}}


def tree_in(container: Container) -> dict[str, Any]:
    """All of a file, with today's models in it."""
    return _value(container.document["tree"], container.arrays)


def record_in(container: Container) -> Record:
    """Its journal has the evaluations whose solutions the file kept."""
    tree = tree_in(container)
    loop, settings = tree["state"]["loop"], tree["settings"] | _FIXED_SETTINGS
    context, identity = loop["context"], _identity(tree["identity"])
    encoding, sign = encoding_in(identity | {"domain": "real"}), sign_of(identity)
    identity["domain"] = encoding.space.domain
    history = History(**loop["history"])
    for unfinished in History(**tree["result"]["history"]):
        history.append(unfinished)
    journal = _journal(loop, encoding.space, sign, settings["noisy"])
    told, ids = _told(loop["batch"], context["nfev"], encoding.space)
    best = (
        context["best"]
        if settings["noisy"] and context["best"]
        else better_of(context["best"], told)
    )
    model = context["model"] and context["model"].with_encoding(encoding)
    is_exact = tree["result"]["algorithm"] != "auto" and not any(
        record["name"] in _PARTS_OF_AUTO for record in tree["identity"]["resolved"]
    )
    return Record(
        identity,
        settings,
        tree["versions"],
        encoding,
        result_from(tree["result"] | {"model": model}, history),
        Progress(best, context["improved_at"], context["generation"], context["x0"], _noise(loop)),
        journal,
        unreleased=_block(told, sign, ids),
        snapshot=(lambda space: _loop_in(container)) if is_exact else None,
        snapshot_version=1,
    )


def _loop_in(container: Container) -> dict[str, Any]:
    """Read anew, since the class of its model may have come with the run's plugins."""
    loop = tree_in(container)["state"]["loop"]
    if isinstance(loop["context"]["model"], UnknownModel):
        raise UnknownClass("The class of the stored model is not installed.")
    return loop


def _identity(stored: dict[str, Any]) -> dict[str, Any]:
    def current(record: dict[str, Any]) -> dict[str, Any]:
        return record | {"given": list(record["options"]), "version": 1}

    named = [current(record) for record in stored["named"]]
    # Today's plugins of those names are of other kinds, or have other options.
    is_gone = any(record["name"] in _PARTS_OF_AUTO and not _is_alike(record) for record in named)
    return stored | {
        "named": [
            r for r in named if not is_gone or r["kind"] in ("backend", "repair", "stopping")
        ],
        "resolved": [current(record) for record in [_THE_LOOP, *stored["resolved"]]],
        "lost_its_plugins": is_gone,
        "warm_start": None,
    }


def _is_alike(record: dict[str, Any]) -> bool:
    return record["name"] in registry() and registry().find(record["name"]).kind == record["kind"]


def _journal(loop: dict[str, Any], space: Space, sign: float, is_noisy: bool) -> Journal:
    journal, archive, context = Journal(space), loop["archive"], loop["context"]
    journal.source_code(SOURCE)
    if archive is None:
        known = Population.empty(space)
        for name in ("offspring", "population", *(() if is_noisy else ("best",))):
            known = known.join(context[name] or Population.empty(space))
        known = known.take(np.sort(np.unique(known.x, axis=0, return_index=True)[1]))
    else:
        known = Population(archive["x"], archive["cost"], archive["violation"])
    columns = _block(known, sign, np.arange(len(known)))
    rows, first = journal.packing.pack(columns.pop("x")), len(known) - len(known.x)
    journal.set_state(journal.outline() | {"first": first, "columns": columns, "rows": rows})
    return journal


def _told(batch: dict[str, Any] | None, nfev: int, space: Space) -> tuple[Population, np.ndarray]:
    """The evaluations of the generation under way, and the ids that they get."""
    if batch is None:
        return Population.empty(space), np.arange(0)
    places = np.flatnonzero(~np.isin(batch["fresh"], batch["waiting"]))
    everything = Population(batch["x"], batch["cost"], batch["violation"])
    return everything.take(batch["fresh"][places]), nfev - len(places) + places


def _block(known: Population, sign: float, ids: np.ndarray) -> Block:
    failed = np.isinf(known.violation)
    block = vars(known) | {"values": np.where(failed, np.nan, sign * known.cost), "id": ids}
    block["source"] = np.zeros(len(ids), np.uint16)
    if (violation := np.where(failed, 0.0, known.violation)).any():
        block["given_violation"] = violation
    return block


def _noise(loop: dict[str, Any]) -> float | None:
    contenders = loop["race"]["contenders"] if loop["race"] else []
    freedom = sum(max(contender["trials"] - 1, 0) for contender in contenders)
    squares = sum(contender["squares"] for contender in contenders)
    return math.sqrt(squares / freedom) if freedom else None


def _value(node: Any, arrays: Arrays) -> Any:
    if isinstance(node, list):
        return [_value(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag in ("array", "scalar"):
        return arrays[content] if tag == "array" else arrays[content][()]
    if tag == "dict":
        return {key: _value(item, arrays) for key, item in content.items()}
    makers: Any = {
        "population": lambda parts: Population(**parts),
        "space": _space,
        "model": _model,
    }
    return makers[tag](_value(content, arrays))


def _space(stored: list[Any]) -> Space:
    description, steps = stored
    if steps is None:
        return Categorical(description["states"], description["size"])
    real = Real(description["low"], description["high"], description["size"])
    real.steps = steps
    return real


def _model(stored: dict[str, Any]) -> Model:
    from edaforge.storage.format_1_models import CONVERTERS

    name, space = stored["class"], stored["space"]
    if convert := CONVERTERS.get((stored["module"].partition(".")[2], name)):
        return convert(stored)
    if kind := model_class(None, name):
        state = (
            stored["state"] if kind.state_version == 1 else kind.upgraded_state(stored["state"], 1)
        )
        if state is not None:
            return kind.from_state(space, state)
    table = ArrayTable()
    unknown = {"family": None, "variant": name, "version": 1, "arrays": table.arrays}
    unknown |= {"edges": stored["edges"], "directed": stored["directed"]}
    return UnknownModel(space, unknown | {"state": encoded(stored["state"], table)})
