"""A result, for people to read."""

from typing import Any

import numpy as np

from edaforge.cli.common import print_table
from edaforge.data.feasibility import standing_of
from edaforge.data.history import PHASES
from edaforge.data.objectives import Objectives
from edaforge.spaces.variables import plain
from edaforge.steps.result import Result

LONGEST_SOLUTION, MOST_CONSTRAINTS = 1000, 20


def print_summary(result: Result) -> None:
    """The verdict, the best solution, and what the run cost."""
    parts = [part["name"] for part in result.plugins if part["kind"] != "problem"]
    problem = next(part["name"] for part in result.plugins if part["kind"] == "problem")
    title = result.algorithm or ("plain loop" if parts[0] == "eda" else "search")
    standing = "" if result.feasible else f" (infeasible: violation {result.violation:g})"
    differences = f", and {result.differences:,} fitness differences" if result.differences else ""
    rows = [
        ("problem", f"{problem} ({Objectives.of(result.direction)})"),
        ("algorithm", f"{title}: {', '.join(parts)}"),
        *_best_rows(result, standing),
        *(_constraint_rows(result.constraints)),
        ("evaluations", f"{result.nfev:,}{differences}"),
        ("generations", f"{result.nit:,}"),
        ("time", f"{result.seconds:.2f} s{_phase_shares(result)}"),
        ("seed", str(result.seed)),
    ]
    if len(result.busy_seconds) > 1:
        rows.append(("busy", ", ".join(f"{seconds:.2f} s" for seconds in result.busy_seconds)))
    print(result.message)
    print_table(rows, indent="  ")


def _best_rows(result: Result, standing: str) -> list[tuple[str, str]]:
    if result.front is None or result.x is None:
        value = f"{result.fun:.15g}" if result.front is None else "nan"
        return [("best value", f"{value}{standing}"), ("solution", _solution_text(result.x))]
    x, values = result.compromise()
    ranges = (f"{column.min():.10g} to {column.max():.10g}" for column in result.fun.T)
    return [
        ("front", f"{len(result.fun):,} solutions{standing} (--json or --output gives them)"),
        ("values", ", ".join(ranges)),
        ("compromise", ", ".join(f"{value:.15g}" for value in values)),
        ("solution", _solution_text(x)),
    ]


def _constraint_rows(constraints: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """Where there are many, those that are broken or bind come first."""
    shown, left = constraints, len(constraints) - MOST_CONSTRAINTS
    if left > 0:
        shown = sorted(constraints, key=lambda each: (each["met"], not each["binding"]))[:-left]
    rows = [(each["name"], f"{each['value']:.6g} ({standing_of(each)})") for each in shown]
    return rows + [("...", f"{left:,} more constraints (--json gives all)")] * (left > 0)


def _phase_shares(result: Result) -> str:
    if not len(result.history):
        return ""
    seconds = {phase: result.history[f"{phase}_seconds"].sum() for phase in PHASES}
    total = sum(seconds.values())
    shares = [
        f"{phase} {spent / total:.0%}" for phase, spent in seconds.items() if spent > total / 200
    ]
    return f" ({', '.join(shares)})"


def _solution_text(x: Any) -> str:
    if isinstance(x, dict):
        text = ", ".join(f"{name}={value}" for name, value in plain(x).items())
    elif x is None:
        text = "none"
    else:
        bits = x.dtype.kind == "i" and np.isin(x, (0, 1)).all()
        text = ("" if bits else " ").join(f"{value:.10g}" for value in x.tolist())
    too_long = len(text) > LONGEST_SOLUTION
    return f"{text[:LONGEST_SOLUTION]}... (--json gives all of it)" if too_long else text
