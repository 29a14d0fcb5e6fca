"""Comparison folders of format 1, which recorded no goals, sizes or resolved plugins."""

import csv
import math
from pathlib import Path
from typing import Any

from edaforge.comparison.design import goal_of, size_of
from edaforge.comparison.export import csv_cell
from edaforge.plugin.registry import plugin, registry
from edaforge.steps.interfaces import Problem


def upgraded(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The description of a folder, with what format 2 adds."""
    goals, sizes = {}, {}
    for label, entry in document["problems"].items():
        target = (document["settings"] | entry["settings"]).get("target")
        problem = _generated(entry["plugins"][0])
        if problem:
            sizes[label] = size_of(problem)
        optimum = problem.optimum if problem else _unreached_optimum(label, folder)
        goals[label] = goal_of(target, optimum)
    return document | {"goals": goals, "sizes": sizes, "resolved": {}, "bisect": None}


def _generated(record: dict[str, Any]) -> Problem | None:
    """The problem, if it is installed and has no option that could name a file or code to run."""
    name, options = record["name"], record["options"]
    if not record["rebuildable"] or name not in registry():
        return None
    is_plain = not any(isinstance(value, str) for value in options.values())
    return plugin(name, **options) if is_plain else None


def _unreached_optimum(label: str, folder: Path) -> float | None:
    """NaN if the table shows no success. After any success, the best found serves as the goal."""
    if not (folder / "runs.csv").is_file():
        return None
    with (folder / "runs.csv").open(encoding="utf-8", errors="replace", newline="") as file:
        runs = [row for row in csv.DictReader(file) if row.get("problem") == csv_cell(label)]
    return math.nan if {row.get("success") for row in runs} == {"False"} else None
