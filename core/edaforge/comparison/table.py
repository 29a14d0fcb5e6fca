"""A comparison as text."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from edaforge.comparison.significance import MEASURES, Pair
from edaforge.support.text import number, printable

if TYPE_CHECKING:
    from edaforge.comparison.results import Comparison, Summary

_LEAST_DIGITS, _MOST_DIGITS = 8, 16
#: Figures that agree in this many digits may differ by rounding alone.
_SOUND_DIGITS = 13


def as_text(comparison: Comparison) -> str:
    """One table and its tests for each problem, then what holds across the problems."""
    pairs = defaultdict(list)
    for both in zip(*map(comparison.pairwise, MEASURES), strict=True):
        pairs[both[0].problem].append(both)
    blocks = [
        [*_problem_lines(comparison, problem, list(rows)), *_pair_lines(pairs[problem])]
        for problem, rows in groupby(comparison.summary(), lambda row: row.problem)
    ]
    blocks += [_rank_lines(comparison), _growth_lines(comparison), _version_lines(comparison)]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _problem_lines(comparison: Comparison, problem: str, rows: Sequence[Summary]) -> list[str]:
    trial = comparison.trials_of(problem, rows[0].algorithm)[0]
    direction = (
        trial.direction if trial.measure == "value" else f"{trial.direction} {trial.measure}"
    )
    kind, value = comparison.goals[problem]
    digits = _digits([value, *(each for row in rows for each in (row.best, row.worst))])
    needless = {
        "feasible": all(row.feasible == row.runs for row in rows),
        "differences": not any(row.differences for row in rows),
        "population": not comparison.populations,
        "hypervolume": trial.measure != "igd+",
        "IGD+": trial.measure == "igd+" or all(row.igd_plus is None for row in rows),
    }
    cells = [
        {name: cell for name, cell in _cells(row, digits).items() if not needless.get(name)}
        for row in rows
    ]
    goal = f"the goal is the {kind}, {number(value, digits)}"
    lines = [f"{printable(problem)} ({direction}; {goal})", *_aligned(cells)]
    if (reference := comparison.references.get(problem)) is not None:
        lines.append(f"  Hypervolume is up to {', '.join(number(v, 6) for v in reference)}")
    if len(rows) > 1:
        lines.append(
            f"  Kruskal-Wallis: p = {number(rows[0].p_value, 3)} on the values, "
            f"p = {number(rows[0].p_evaluations, 3)} on the evaluations to the goal"
        )
    return lines


def _pair_lines(pairs: Sequence[tuple[Pair, ...]]) -> list[str]:
    cells = []
    for both in pairs:
        row = {"Mann-Whitney with Holm": printable(f"{both[0].first} against {both[0].second}")}
        for pair, words in zip(both, ("values", "to goal"), strict=True):
            row |= {f"p {words}": number(pair.p_holm, 3), f"A {words}": f"{pair.effect:.2f}"}
        cells.append(row)
    return _aligned(cells)


def _rank_lines(comparison: Comparison) -> list[str]:
    if not comparison.can_rank:
        return []
    values, efforts = map(comparison.ranking, MEASURES)
    cells = [
        {"algorithm": printable(name), "values": f"{rank:.2f}"}
        | {"to goal": f"{efforts.ranks[name]:.2f}"}
        for name, rank in values.ranks.items()
    ]
    return [
        f"Mean ranks on {values.problems:,} problems (1 is best; "
        f"the critical difference at {values.alpha:.0%} is {values.critical_difference:.2f})",
        *_aligned(cells),
        f"  Friedman: p = {number(values.p_value, 3)} on the values, "
        f"p = {number(efforts.p_value, 3)} on the evaluations to the goal",
    ]


def _growth_lines(comparison: Comparison) -> list[str]:
    cells = [
        {"algorithm": printable(f"{growth.algorithm} on {growth.family}")}
        | {"n": f"{growth.sizes[0]:,} to {growth.sizes[-1]:,}"}
        | {"sizes solved": f"{sum(map(math.isfinite, growth.evaluations))} of {len(growth.sizes)}"}
        | {"exponent": number(growth.exponent, 3)}
        for growth in comparison.scaling()
    ]
    return ["Expected running time as a power of n", *_aligned(cells)] if cells else []


def _version_lines(comparison: Comparison) -> list[str]:
    used = defaultdict(set)
    for trial in comparison.trials:
        for package, version in trial.versions.items():
            used[package].add(version)
    return [
        printable(f"The runs were made with {package} {' and '.join(sorted(versions))}.")
        for package, versions in used.items()
        if len(versions) > 1
    ]


def _digits(values: Sequence[float]) -> int:
    """Enough to show whole numbers in full, and to tell different values apart."""

    def distinct(digits: int) -> int:
        return len({number(value, digits) for value in values})

    telling = range(_LEAST_DIGITS, _SOUND_DIGITS + 1)
    needed = next(digits for digits in telling if distinct(digits) >= distinct(_SOUND_DIGITS))
    whole = [len(f"{abs(value):.0f}") for value in values if abs(value) < 10**_MOST_DIGITS]
    return max([needed, *whole])


def _cells(row: Summary, digits: int) -> dict[str, str]:
    return {
        "algorithm": printable(row.algorithm),
        "population": _count(row.population),
        "runs": f"{row.runs:,}",
        "feasible": f"{row.feasible:,}",
        "mean": number(row.mean, digits),
        "best": number(row.best, digits),
        "worst": number(row.worst, digits),
        "median": number(row.median, digits),
        "std": number(row.std, 3),
        "hypervolume": "-" if row.hypervolume is None else number(row.hypervolume, 6),
        "IGD+": "-" if row.igd_plus is None else number(row.igd_plus, 4),
        "success": f"{100 * row.success_rate:.3g}%",
        "evaluations": f"{row.evaluations:,.0f}",
        "to goal": _count(row.evaluations_to_goal),
        "ERT": _count(row.expected_running_time),
        "differences": f"{row.differences:,.0f}",
        "seconds": f"{row.seconds:,.3f}",
    }


def _count(evaluations: float | None) -> str:
    return f"{evaluations:,.0f}" if evaluations is not None and math.isfinite(evaluations) else "-"


def _aligned(rows: Sequence[dict[str, str]]) -> list[str]:
    """Under their headings, with the first column to the left and the others to the right."""
    columns = []
    for position, name in enumerate(rows[0] if rows else ()):
        column, pad = [name, *(row[name] for row in rows)], str.rjust if position else str.ljust
        width = max(map(len, column))
        columns.append([pad(cell, width) for cell in column])
    return ["  " + "  ".join(line) for line in zip(*columns, strict=True)]
