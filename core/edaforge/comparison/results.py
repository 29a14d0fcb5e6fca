"""A comparison's trials, and the figures drawn from them."""

import csv
import io
import math
import os
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from edaforge.comparison.design import threshold_of
from edaforge.comparison.trial import Trial
from edaforge.steps.result import finite_json
from edaforge.storage.atomic import replacing, write_text
from edaforge.support.errors import InputError, suggest
from edaforge.support.text import printable

PLOT_FORMATS = ("png", "svg", "pdf")
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Summary:
    """One algorithm on one problem, over all seeds."""

    problem: str
    algorithm: str
    runs: int
    #: The runs that ended with a feasible solution. The next three describe only these.
    feasible: int
    mean: float
    best: float
    worst: float
    #: The share of all runs that reached the problem's goal.
    success_rate: float
    #: The mean number that a run used.
    evaluations: float
    #: The mean number of fitness differences, which local search computed beside its evaluations.
    differences: float
    #: The median. A run that never reached the goal counts as infinite.
    evaluations_to_goal: float
    #: The median.
    seconds: float
    #: Kruskal-Wallis over all algorithms on this problem, on the final values.
    p_value: float
    #: The same test on the evaluations to the goal.
    p_evaluations: float


class Comparison:
    """What `compare` returns. `problems` and `algorithms` are the labels, in the order given."""

    def __init__(
        self, trials: Sequence[Trial], goals: Mapping[str, tuple[str, float] | None]
    ) -> None:
        self.trials = list(trials)
        self.problems = list(dict.fromkeys(trial.problem for trial in trials))
        self.algorithms = list(dict.fromkeys(trial.algorithm for trial in trials))
        self._cells: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
        for trial in trials:
            self._cells[trial.problem][trial.algorithm].append(trial)
        self._cells = {problem: dict(cells) for problem, cells in self._cells.items()}
        #: Each problem's measure of success: "target", "optimum" or "best found", and its value.
        self.goals = {name: goals.get(name) or self._best_found(name) for name in self.problems}

    def trials_of(self, problem: str, algorithm: str) -> list[Trial]:
        """One trial for each seed."""
        for label, known in ((problem, self.problems), (algorithm, self.algorithms)):
            if label not in known:
                raise InputError(f"The comparison has no '{label}'. {suggest(label, known)}")
        return self._cells[problem][algorithm]

    def evaluations_to_goal(self, trial: Trial) -> float:
        """Infinite if the trial did not succeed."""
        return trial.evaluations_to(threshold_of(self.goals[trial.problem], trial.direction))

    def summary(self) -> list[Summary]:
        """One row for each problem and algorithm."""
        rows = []
        for cells in self._cells.values():
            groups = cells.values()
            on_values = kruskal_wallis([map(_standing, group) for group in groups])
            on_effort = kruskal_wallis([map(self.evaluations_to_goal, group) for group in groups])
            rows += [self._summary(group, on_values, on_effort) for group in groups]
        return rows

    def to_dict(self) -> dict[str, Any]:
        """The goals, the summary and the runs as strict JSON data: a non-finite number is None."""
        goals = {name: {"kind": kind, "value": value} for name, (kind, value) in self.goals.items()}
        summary = [asdict(row) for row in self.summary()]
        return finite_json({"goals": goals, "summary": summary, "runs": self._runs()})

    def write_summary(self, file: str | os.PathLike[str]) -> None:
        """The summary as CSV."""
        write_text(Path(file), _as_csv([asdict(row) for row in self.summary()]))

    def write_runs(self, file: str | os.PathLike[str]) -> None:
        """One line of CSV for each run."""
        write_text(Path(file), _as_csv(self._runs()))

    def write_plot(self, file: str | os.PathLike[str]) -> None:
        """`plots.overview`, as PNG, SVG or PDF by the file's suffix."""
        from edaforge import plots

        kind, figure = plot_format(Path(file)), plots.overview(self)
        with replacing(Path(file)) as image:
            figure.savefig(image, format=kind, dpi=130)

    def __str__(self) -> str:
        from edaforge.comparison.table import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.trials):,} runs: {self.algorithms} on {self.problems}>"

    def _best_found(self, problem: str) -> tuple[str, float]:
        trials = (trial for group in self._cells[problem].values() for trial in group)
        best = min(trials, key=_standing)
        return "best found", best.fun if best.feasible else math.nan

    def _summary(self, trials: list[Trial], p_value: float, p_evaluations: float) -> Summary:
        feasible = sorted((trial for trial in trials if trial.feasible), key=_standing)
        values = [trial.fun for trial in feasible] or [math.nan]
        efforts = [self.evaluations_to_goal(trial) for trial in trials]
        return Summary(
            problem=trials[0].problem,
            algorithm=trials[0].algorithm,
            runs=len(trials),
            feasible=len(feasible),
            mean=statistics.mean(values),
            best=values[0],
            worst=values[-1],
            success_rate=statistics.fmean(map(math.isfinite, efforts)),
            evaluations=statistics.fmean(trial.nfev for trial in trials),
            differences=statistics.fmean(trial.differences for trial in trials),
            evaluations_to_goal=statistics.median(efforts),
            seconds=statistics.median(trial.seconds for trial in trials),
            p_value=p_value,
            p_evaluations=p_evaluations,
        )

    def _runs(self) -> list[dict[str, Any]]:
        rows = []
        for trial in self.trials:
            effort = self.evaluations_to_goal(trial)
            figures = {name: value for name, value in vars(trial).items() if name != "trace"}
            rows.append(figures | {"success": effort < math.inf, "evaluations_to_goal": effort})
        return rows


def kruskal_wallis(groups: Sequence[Iterable[Any]]) -> float:
    """The p-value, for any items that can be sorted. NaN for one group; 1 if all are tied."""
    samples = [list(group) for group in groups]
    distinct = sorted({item for sample in samples for item in sample})
    if len(samples) < 2 or len(distinct) < 2:
        return math.nan if len(samples) < 2 else 1.0
    from scipy.stats import kruskal

    rank = {item: position for position, item in enumerate(distinct)}
    test = kruskal(*([rank[item] for item in sample] for sample in samples))
    return float(test.pvalue) if test.statistic > 0 else 1.0  # rounding can take it below 0


def plot_format(path: Path) -> str:
    """The image format that the suffix names."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in PLOT_FORMATS:
        raise InputError(f"A plot's name must end in .png, .svg or .pdf, which {path} does not.")
    return kind


def _standing(trial: Trial) -> tuple[float, float]:
    """Sorts as a run ranks solutions: feasible ones first, and NaN last."""
    return (math.inf, 0.0) if math.isnan(trial.fun) else (trial.violation, trial.sign * trial.fun)


def _as_csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet takes text that starts like a formula, "-inf" too, for one."""
    if isinstance(value, float) and not math.isfinite(value):
        value = "" if math.isnan(value) else str(value)
    if not isinstance(value, str):
        return value
    # Where a semicolon separates cells, one inside a label would start a new cell.
    parts = printable(value).split(";")
    return ";".join(f"'{p}" if p.lstrip(' "').startswith(_FORMULA_STARTS) else p for p in parts)
