"""Tests of whether algorithms differ. They use only the order of the runs' standings."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edaforge.comparison.trial import Standing

#: The standings of each algorithm's runs on one problem.
Samples = Mapping[str, Sequence[Standing]]
#: A test judges a run on its final value, or on its evaluations to the goal.
Measure = Literal["value", "evaluations"]
MEASURES: dict[Measure, str] = {"value": "the values", "evaluations": "the evaluations to the goal"}


@dataclass(frozen=True)
class Pair:
    """Two algorithms on one problem."""

    problem: str
    #: What the runs were judged on: "value" or "evaluations".
    on: str
    first: str
    second: str
    #: Of the two-sided Mann-Whitney U test.
    p_value: float
    #: With Holm's correction for all the pairs on this problem.
    p_holm: float
    #: Vargha and Delaney's A: the chance that a run of `first` beats one of `second`. Ties halve.
    effect: float


@dataclass(frozen=True)
class Ranking:
    """The algorithms over all problems, on each of which their median runs are ranked."""

    on: Measure
    #: Each algorithm's mean rank, from the best. 1 is first on every problem.
    ranks: dict[str, float]
    problems: int
    #: Of Friedman's test; for two algorithms, of the sign test, which is its exact form.
    p_value: float
    #: Nemenyi's: mean ranks that are further apart than this differ at the level `alpha`.
    critical_difference: float
    alpha: float

    @property
    def measure(self) -> str:
        """What the runs were judged on, in words."""
        return MEASURES[self.on]


def kruskal_wallis(samples: Samples) -> float:
    """The p-value. NaN for one algorithm; 1 if all runs are tied."""
    places = _places(samples.values())
    if len(places) < 2 or _all_tied(places):
        return math.nan if len(places) < 2 else 1.0
    from scipy.stats import kruskal

    test = kruskal(*places)
    return float(test.pvalue) if test.statistic > 0 else 1.0  # rounding can take it below 0


def pairwise(problem: str, on: str, samples: Samples) -> list[Pair]:
    """Every pair of algorithms, in the order given."""
    places = dict(zip(samples, _places(samples.values()), strict=True))
    names = list(itertools.combinations(samples, 2))
    tests = [_mann_whitney(places[first], places[second]) for first, second in names]
    corrected = holm([p_value for p_value, _ in tests])
    return [
        Pair(problem, on, *pair, p_value, p_holm, effect)
        for pair, (p_value, effect), p_holm in zip(names, tests, corrected, strict=True)
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Of m p-values, the smallest times m, the next times m - 1 and so on, kept in order."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.sort(p_values) * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return corrected.tolist()


def friedman(on: Measure, problems: Sequence[Samples], alpha: float) -> Ranking:
    """Every problem has the same k >= 2 algorithms, in the same order.

    Over N problems, the critical difference is q sqrt(k (k + 1) / (12 N)), where q is the
    studentised range of k means with infinite degrees of freedom.
    """
    from scipy import stats

    medians = [_places([map(_median, samples.values())])[0] for samples in problems]
    ranks = stats.rankdata(medians, axis=1)
    count, k = ranks.shape
    if _all_tied(medians):
        p_value = 1.0
    elif k == 2:
        p_value = stats.binomtest(int((ranks[:, 0] == 1).sum()), int((ranks == 1).sum())).pvalue
    else:
        p_value = stats.friedmanchisquare(*ranks.T).pvalue
    spread = stats.studentized_range.ppf(1 - alpha, k, np.inf)
    difference = float(spread) * math.sqrt(k * (k + 1) / (12 * count))
    means = dict(zip(problems[0], ranks.mean(axis=0).tolist(), strict=True))
    ordered = dict(sorted(means.items(), key=lambda item: item[1]))
    return Ranking(on, ordered, count, float(p_value), difference, alpha)


def _places(groups: Iterable[Iterable[Standing]]) -> list[list[int]]:
    """Whole numbers from 0 up, which are ordered and tied as the standings are."""
    samples = [list(group) for group in groups]
    distinct = sorted({standing for sample in samples for standing in sample})
    place = {standing: position for position, standing in enumerate(distinct)}
    return [[place[standing] for standing in sample] for sample in samples]


def _all_tied(places: Iterable[Sequence[int]]) -> bool:
    return len({place for sample in places for place in sample}) < 2


def _mann_whitney(first: Sequence[int], second: Sequence[int]) -> tuple[float, float]:
    """The p-value, and the share of the pairs of runs in which the first has the lower place."""
    if _all_tied([first, second]):
        return 1.0, 0.5
    from scipy.stats import mannwhitneyu

    test = mannwhitneyu(second, first)
    return float(test.pvalue), float(test.statistic) / (len(first) * len(second))


def _median(standings: Sequence[Standing]) -> Standing:
    ordered = sorted(standings)
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return (low[0] + high[0]) / 2, (low[1] + high[1]) / 2
