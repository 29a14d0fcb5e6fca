"""Whether a folder's trials are still the ones that a comparison would run today."""

import dataclasses
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edaforge.comparison.design import Design, run_trial
from edaforge.comparison.trial import Key, Trial
from edaforge.plugin.registry import registry
from edaforge.spaces.variables import plain
from edaforge.support.errors import InputError

Record = Mapping[str, Any]


def check_agrees(
    stored: Record, new: Record, design: Design, trials: Mapping[Key, Trial], path: Path
) -> None:
    """New labels and seeds may join a folder. Nothing that it holds may change its meaning."""
    then, now = (each["settings"] | {"bisect": bool(each["bisect"])} for each in (stored, new))
    _check_same(then, now, "", path)
    for side in ("algorithms", "problems"):
        for label in stored[side].keys() & new[side].keys():
            _check_records(stored[side][label], new[side][label], f" for '{label}'", path)
    by_pair = defaultdict(list)
    for trial in trials.values():
        if trial.problem in design.problems and trial.algorithm in design.algorithms:
            by_pair[trial.problem, trial.algorithm].append(trial)
    for (problem, algorithm), runs in by_pair.items():
        whose = f" for '{algorithm}' on '{problem}'"
        then, now = (each["resolved"].get(problem, {}).get(algorithm) for each in (stored, new))
        direction = runs[0].directions or runs[0].direction
        _check_same({"direction": direction}, {"direction": now["direction"]}, whose, path)
        if then is None:  # format 1 kept no such record
            continue
        _check_records(then, now, whose, path)
        changed = [name for name, stamp in now["code"].items() if then["code"].get(name) != stamp]
        if changed and not _repeats(design, min(runs, key=lambda trial: trial.seconds)):
            raise InputError(
                f"{path} holds runs{whose} that now give another result, since the code of "
                f"'{changed[0]}' has changed. Choose another folder."
            )


def _repeats(design: Design, stored: Trial) -> bool:
    """False if a stored trial gives another result now, and a clock or noise cannot be why."""

    def outcome(trial: Trial) -> str:
        return json.dumps([trial.fun, trial.violation, trial.nfev, trial.stages])

    if design.arguments(stored.problem, stored.algorithm)[1].get("max_time"):
        return True
    again = outcome(run_trial(design, stored.key))
    return again == outcome(stored) or again != outcome(run_trial(design, stored.key))


def _check_records(then: Record, now: Record, whose: str, path: Path) -> None:
    _check_same(_facts(then), _facts(now), whose, path)


def _facts(record: Record) -> dict[str, Any]:
    plugins: Sequence[Record] = record["plugins"]
    facts = {"plugins": sorted(part["name"] for part in plugins), **record["settings"]}
    seen: Counter[str] = Counter()
    for part in plugins:
        seen[part["name"]] += 1
        owner = part["name"] + f" #{seen[part['name']]}" * (seen[part["name"]] > 1)
        for name, value in (_defaults(part["name"]) | part["options"]).items():
            # A file counts by its contents, so that it may move.
            digest = part["files"].get(name)
            facts[f"{owner} {name}"] = f"<SHA-256 {digest[:16]}>" if digest else value
    return facts | {"constraints": record.get("constraints")}


def _defaults(name: str) -> dict[str, Any]:
    """An option that a plugin has gained since is no change while it is at its default."""
    fields = dataclasses.fields(registry().find(name).load().Options) if name in registry() else ()
    return {item.name: plain(item.default) for item in fields}


def _check_same(then: Record, now: Record, whose: str, path: Path) -> None:
    for name in {**then, **now}:
        before, after = (json.dumps(values.get(name), sort_keys=True) for values in (then, now))
        if before != after:
            raise InputError(
                f"{path} holds runs with {name} = {then.get(name)!s:.200}{whose}, "
                f"not {now.get(name)!s:.200}. Choose another folder."
            )
