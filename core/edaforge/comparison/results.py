"""A comparison's trials, and the figures drawn from them."""

from __future__ import annotations

import math
import os
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edaforge.comparison import export, significance
from edaforge.comparison.growth import Growth, Size
from edaforge.comparison.indicators import INDICATORS, Indicator, judged
from edaforge.comparison.significance import MEASURES, Measure, Pair, Ranking
from edaforge.comparison.table import as_text
from edaforge.comparison.trial import Goal, Key, Standing, Trial, threshold_of
from edaforge.steps.result import finite_json
from edaforge.storage.atomic import write_text
from edaforge.support.errors import InputError, missing_extra, suggest

if TYPE_CHECKING:
    import pandas as pd

_FRONT_COLUMNS = {"measure", "hypervolume", "igd_plus"}


@dataclass(frozen=True)
class Summary:
    """One algorithm on one problem, over all seeds."""

    problem: str
    algorithm: str
    runs: int
    #: The runs that ended with a feasible solution. The figures of the values describe only these.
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
    #: The sample standard deviation of the final values, and their quartiles.
    std: float
    lower_quartile: float
    median: float
    upper_quartile: float
    #: The evaluations of all runs, each until it reached the goal or ended, for each success.
    expected_running_time: float
    #: The smallest that succeeded, if a bisection looked for it and found one.
    population: int | None
    #: With several objectives, the medians of the feasible runs; the second if the front is known.
    hypervolume: float | None = None
    igd_plus: float | None = None


class Comparison:
    """What `compare` returns. `problems` and `algorithms` are the labels, in the order given."""

    def __init__(
        self,
        trials: Sequence[Trial],
        goals: Mapping[str, Goal | None],
        sizes: Mapping[str, Size] | None = None,
        populations: Mapping[tuple[str, str], int | None] | None = None,
        indicator: Indicator = "hypervolume",
    ) -> None:
        self.problems = list(dict.fromkeys(trial.problem for trial in trials))
        #: For each problem with several objectives, the values up to which hypervolume is measured.
        self.references: dict[str, np.ndarray | None] = {}
        self.trials = trials = self._with_fronts_judged(trials, indicator)
        self.algorithms = list(dict.fromkeys(trial.algorithm for trial in trials))
        self._cells: dict[str, dict[str, list[Trial]]] = {name: {} for name in self.problems}
        for trial in trials:
            self._cells[trial.problem].setdefault(trial.algorithm, []).append(trial)
        #: Each problem's measure of success: "target", "optimum" or "best found", and its value.
        self.goals = {name: goals.get(name) or self._best_found(name) for name in self.problems}
        #: Each problem's family and number of variables.
        self.sizes = dict(sizes or {})
        #: After a bisection, the smallest that succeeded on each (problem, algorithm), or None.
        self.populations = dict(populations or {})

    def _with_fronts_judged(self, trials: Sequence[Trial], indicator: Indicator) -> list[Trial]:
        by_problem = defaultdict(list)
        done: dict[Key, Trial] = {}
        for trial in trials:
            if trial.directions:
                by_problem[trial.problem].append(trial)
        for problem, own in by_problem.items():
            own, self.references[problem] = judged(own, indicator)
            done |= {trial.key: trial for trial in own}
        return [done.get(trial.key, trial) for trial in trials]

    def by(self, indicator: Indicator) -> Comparison:
        """The same runs, with fronts judged by "hypervolume" or, where it is known, by "igd+"."""
        if indicator not in INDICATORS:
            raise InputError(f"Unknown indicator '{indicator}'. {suggest(indicator, INDICATORS)}")
        goals = {name: goal for name, goal in self.goals.items() if name not in self.references}
        again = Comparison(self.trials, goals, self.sizes, self.populations, indicator)
        if not any(trial.measure == indicator for trial in again.trials):
            need = "a known front" if indicator == "igd+" else "several objectives"
            raise InputError(f"To judge by {indicator}, a problem needs {need}. None here has.")
        return again

    def trials_of(self, problem: str, algorithm: str) -> list[Trial]:
        """One trial for each seed that has run."""
        for label, known in ((problem, self.problems), (algorithm, self.algorithms)):
            if label not in known:
                raise InputError(f"The comparison has no '{label}'. {suggest(label, known)}")
        return self._cells[problem].get(algorithm, [])

    def evaluations_to_goal(self, trial: Trial) -> float:
        """Infinite if the trial did not succeed."""
        return trial.evaluations_to(threshold_of(self.goals[trial.problem], trial.direction))

    def summary(self) -> list[Summary]:
        """One row for each problem and algorithm."""
        rows = []
        for problem, cells in self._cells.items():
            tests = [significance.kruskal_wallis(self._samples(problem, on)) for on in MEASURES]
            rows += [self._summary(group, *tests) for group in cells.values()]
        return rows

    def pairwise(self, on: Measure = "value") -> list[Pair]:
        """On each problem, a test and an effect size for each pair of algorithms."""
        return [
            pair
            for problem in self.problems
            for pair in significance.pairwise(problem, on, self._samples(problem, on))
        ]

    @property
    def can_rank(self) -> bool:
        """Whether several algorithms have each run on the same several problems."""
        return len(self.algorithms) > 1 and len(self._complete_problems()) > 1

    def ranking(self, on: Measure = "value", alpha: float = 0.05) -> Ranking:
        """Friedman's mean ranks, over the problems on which every algorithm has run."""
        if not self.can_rank:
            raise InputError("A ranking needs at least two algorithms, on at least two problems.")
        if not 0 < alpha < 1:
            raise InputError(f"alpha must be between 0 and 1, not {alpha!r}.")
        samples = [self._samples(problem, on) for problem in self._complete_problems()]
        return significance.friedman(on, samples, alpha)

    def run_time_distribution(
        self, algorithm: str, problem: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Numbers of evaluations, and the share of the runs that had reached the goal by each.

        Without a problem, it is over the runs on all of them.
        """
        problems = self.problems if problem is None else [problem]
        trials = [trial for name in problems for trial in self.trials_of(name, algorithm)]
        efforts = np.array([self.evaluations_to_goal(trial) for trial in trials], float)
        evaluations, counts = np.unique(efforts[efforts < math.inf], return_counts=True)
        return evaluations, counts.cumsum() / max(len(trials), 1)

    def scaling(self) -> list[Growth]:
        """Evaluations against n, for each algorithm and each family that ran at several sizes."""
        pooled: dict[tuple[str, str], dict[int, list[Trial]]] = defaultdict(dict)
        for trial in self.trials:
            if size := self.sizes.get(trial.problem):
                pooled[size.family, trial.algorithm].setdefault(size.n, []).append(trial)

        def evaluations(runs: Sequence[Trial]) -> float:
            """A bisection that found no population has not solved that size."""
            unsolved = any(self.populations.get(run.key[:2], 0) is None for run in runs)
            return math.inf if unsolved else self._expected_running_time(runs)

        return [
            Growth.of(*labels, {n: evaluations(runs) for n, runs in sizes.items()})
            for labels, sizes in pooled.items()
            if len(sizes) > 1
        ]

    def rows(self, table: str) -> list[dict[str, Any]]:
        """The table "runs", "summary", "pairs", "ranks" or "scaling", with a dict for each row."""
        if table not in TABLES:
            raise InputError(f"There is no table '{table}'. {suggest(table, TABLES)}")
        return TABLES[table](self)

    def to_pandas(self, table: str = "runs") -> pd.DataFrame:
        """One of the tables of `rows`."""
        try:
            import pandas as pd
        except ModuleNotFoundError:
            raise missing_extra("to_pandas", "pandas", "pandas") from None
        return pd.DataFrame(self.rows(table))

    def to_dict(self) -> dict[str, Any]:
        """The goals and every table as strict JSON data: a non-finite number is None."""
        goals = {name: {"kind": kind, "value": value} for name, (kind, value) in self.goals.items()}
        return finite_json({"goals": goals} | {table: self.rows(table) for table in TABLES})

    def write_table(self, file: str | os.PathLike[str], table: str) -> None:
        """One of the tables of `rows`, as CSV."""
        write_text(Path(file), export.as_csv(self.rows(table)))

    def write_summary(self, file: str | os.PathLike[str]) -> None:
        """The summary as CSV."""
        self.write_table(file, "summary")

    def write_runs(self, file: str | os.PathLike[str]) -> None:
        """One line of CSV for each run."""
        self.write_table(file, "runs")

    def write_plot(self, file: str | os.PathLike[str], figure: str = "overview") -> None:
        """The figure "overview", "run-times", "ranks" or "scaling", as PNG, SVG or PDF."""
        export.write_figure(self, figure, Path(file))

    def __str__(self) -> str:
        return as_text(self)

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.trials):,} runs: {self.algorithms} on {self.problems}>"

    def _samples(self, problem: str, on: Measure) -> dict[str, list[Standing]]:
        if on not in MEASURES:
            raise InputError(f"Runs cannot be judged on '{on}'. {suggest(str(on), MEASURES)}")

        def standing(trial: Trial) -> Standing:
            return trial.standing if on == "value" else (0.0, self.evaluations_to_goal(trial))

        cells = self._cells[problem]
        return {name: list(map(standing, cells[name])) for name in self.algorithms if name in cells}

    def _complete_problems(self) -> list[str]:
        return [name for name, cells in self._cells.items() if len(cells) == len(self.algorithms)]

    def _best_found(self, problem: str) -> Goal:
        trials = (trial for group in self._cells[problem].values() for trial in group)
        best = min(trials, key=lambda trial: trial.standing)
        return "best found", best.fun if best.feasible else math.nan

    def _expected_running_time(self, trials: Sequence[Trial]) -> float:
        efforts = [self.evaluations_to_goal(trial) for trial in trials]
        successes = sum(map(math.isfinite, efforts))
        spent = sum(min(effort, trial.nfev) for effort, trial in zip(efforts, trials, strict=True))
        return spent / successes if successes else math.inf

    def _summary(self, trials: list[Trial], p_value: float, p_evaluations: float) -> Summary:
        problem, algorithm = trials[0].problem, trials[0].algorithm
        feasible = sorted((run for run in trials if run.feasible), key=lambda run: run.standing)
        values = [trial.fun for trial in feasible] or [math.nan]
        efforts = [self.evaluations_to_goal(trial) for trial in trials]
        has_spread = len(values) > 1 and all(map(math.isfinite, values))
        return Summary(
            problem=problem,
            algorithm=algorithm,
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
            std=statistics.stdev(values) if has_spread else math.nan,
            lower_quartile=_quantile(values, 0.25),
            median=_quantile(values, 0.5),
            upper_quartile=_quantile(values, 0.75),
            expected_running_time=self._expected_running_time(trials),
            population=self.populations.get((problem, algorithm)),
            hypervolume=_median([trial.hypervolume for trial in trials]),
            igd_plus=_median([trial.igd_plus for trial in trials]),
        )


def _median(figures: Sequence[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return statistics.median(known) if known else None


def _without_unused(rows: list[dict[str, Any]], comparison: Comparison) -> list[dict[str, Any]]:
    """Only a comparison with fronts has their columns."""
    unused = {"directions", "stages"} | (set() if comparison.references else _FRONT_COLUMNS)
    return [{name: cell for name, cell in row.items() if name not in unused} for row in rows]


def _quantile(values: Sequence[float], share: float) -> float:
    """As NumPy's, which however gives NaN next to an infinite value."""
    ordered, place = sorted(values), share * (len(values) - 1)
    low, high, part = ordered[math.floor(place)], ordered[math.ceil(place)], place % 1
    return low if low == high else (1 - part) * low + part * high


def _run_rows(comparison: Comparison) -> list[dict[str, Any]]:
    rows = []
    for trial in comparison.trials:
        effort, figures = comparison.evaluations_to_goal(trial), dict(vars(trial))
        _, population, versions = map(figures.pop, ("trace", "population", "versions"))
        figures |= {"success": effort < math.inf, "evaluations_to_goal": effort}
        packages = ", ".join(f"{name} {version}" for name, version in versions.items())
        rows.append(figures | {"population": population, "versions": packages})
    return _without_unused(rows, comparison)


def _rank_rows(comparison: Comparison) -> list[dict[str, Any]]:
    rankings = [comparison.ranking(on) for on in MEASURES if comparison.can_rank]
    return [
        {"on": ranking.on, "algorithm": algorithm, "rank": rank}
        | {"p_value": ranking.p_value, "critical_difference": ranking.critical_difference}
        for ranking in rankings
        for algorithm, rank in ranking.ranks.items()
    ]


def _scaling_rows(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {"family": growth.family, "algorithm": growth.algorithm, "n": n}
        | {"expected_running_time": evaluations, "exponent": growth.exponent}
        for growth in comparison.scaling()
        for n, evaluations in zip(growth.sizes, growth.evaluations, strict=True)
    ]


def _pair_rows(comparison: Comparison) -> list[dict[str, Any]]:
    return [asdict(pair) for on in MEASURES for pair in comparison.pairwise(on)]


TABLES: dict[str, Callable[[Comparison], list[dict[str, Any]]]] = {
    "summary": lambda each: _without_unused([asdict(row) for row in each.summary()], each),
    "runs": _run_rows,
    "pairs": _pair_rows,
    "ranks": _rank_rows,
    "scaling": _scaling_rows,
}
