"""A comparison as text."""

import math
from collections.abc import Sequence
from itertools import groupby

from edaforge.comparison.results import Comparison, Summary
from edaforge.support.text import number, printable

_LEAST_DIGITS, _MOST_DIGITS = 8, 16
#: Figures that agree in this many digits may differ by rounding alone.
_SOUND_DIGITS = 13


def as_text(comparison: Comparison) -> str:
    """One table for each problem."""
    blocks = []
    for problem, group in groupby(comparison.summary(), lambda row: row.problem):
        rows = list(group)
        direction = comparison.trials_of(problem, rows[0].algorithm)[0].direction
        kind, value = comparison.goals[problem]
        digits = _digits([value, *(each for row in rows for each in (row.best, row.worst))])
        goal = f"the goal is the {kind}, {number(value, digits)}"
        lines = [f"{printable(problem)} ({direction}; {goal})", *_aligned(rows, digits)]
        if len(rows) > 1:
            lines.append(
                f"  Kruskal-Wallis: p = {number(rows[0].p_value, 3)} on the values, "
                f"p = {number(rows[0].p_evaluations, 3)} on the evaluations to the goal"
            )
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _digits(values: Sequence[float]) -> int:
    """Enough to show whole numbers in full, and to tell different values apart."""

    def distinct(digits: int) -> int:
        return len({number(value, digits) for value in values})

    telling = range(_LEAST_DIGITS, _SOUND_DIGITS + 1)
    needed = next(digits for digits in telling if distinct(digits) >= distinct(_SOUND_DIGITS))
    whole = [len(f"{abs(value):.0f}") for value in values if abs(value) < 10**_MOST_DIGITS]
    return max([needed, *whole])


def _cells(row: Summary, digits: int) -> dict[str, str]:
    reached = math.isfinite(row.evaluations_to_goal)
    return {
        "algorithm": printable(row.algorithm),
        "runs": f"{row.runs:,}",
        "feasible": f"{row.feasible:,}",
        "mean": number(row.mean, digits),
        "best": number(row.best, digits),
        "worst": number(row.worst, digits),
        "success": f"{100 * row.success_rate:.3g}%",
        "evaluations": f"{row.evaluations:,.0f}",
        "to goal": f"{row.evaluations_to_goal:,.0f}" if reached else "-",
        "differences": f"{row.differences:,.0f}",
        "seconds": f"{row.seconds:,.3f}",
    }


def _aligned(rows: Sequence[Summary], digits: int) -> list[str]:
    cells = [_cells(row, digits) for row in rows]
    needless = {
        "feasible": all(row.feasible == row.runs for row in rows),
        "differences": not any(row.differences for row in rows),
    }
    columns = []
    for name in cells[0]:
        if not needless.get(name):
            column = [name, *(row[name] for row in cells)]
            pad = str.ljust if name == "algorithm" else str.rjust
            columns.append([pad(cell, max(map(len, column))) for cell in column])
    return ["  " + "  ".join(line) for line in zip(*columns, strict=True)]
