"""The search for the smallest population with which an algorithm succeeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from edaforge.comparison.trial import Key, Trial
from edaforge.support.errors import InputError
from edaforge.support.options import build_options, option


class Probe(NamedTuple):
    """Where a bisection stands: the runs of the population that it tries, or that it ended on."""

    keys: list[Key]
    population: int
    #: None until the search has ended. False if even the largest population failed.
    succeeded: bool | None


@dataclass(frozen=True)
class Bisection:
    """Doubles the population until it succeeds, then halves the gap to the last that failed."""

    success: float = option(1.0, "The share of the seeds that must succeed.", above=0, maximum=1)
    tolerance: float = option(0.1, "The last gap, as a share of the population.", minimum=0)
    start: int = option(16, "The first population to try.", minimum=2)
    largest: int = option(100_000, "Give up beyond this population.", minimum=2, maximum=1e8)

    @classmethod
    def of(cls, given: bool | Mapping[str, Any] | None) -> Self | None:
        """From the keyword `bisect`."""
        if isinstance(given, Mapping):
            return build_options(cls, given, "the bisection")
        if given not in (True, False, None):
            raise InputError(f"bisect is True or a dict of options, not {given!r:.80}.")
        return cls() if given else None

    def probe(
        self,
        pair: tuple[str, str],
        seeds: Sequence[int],
        trials: Mapping[Key, Trial],
        threshold: float,
    ) -> Probe:
        """Follow the search on a problem and algorithm as far as the finished trials take it."""

        def keys_of(population: int) -> list[Key]:
            return [Key(*pair, seed, population) for seed in seeds]

        failing, succeeding, population = 1, None, min(self.start, self.largest)
        while True:
            keys = keys_of(population)
            efforts = [trials[key].evaluations_to(threshold) for key in keys if key in trials]
            verdict = self._verdict(efforts, len(seeds))
            if verdict is None:
                return Probe(keys, population, None)
            failing, succeeding = (failing, population) if verdict else (population, succeeding)
            if succeeding is None:
                if population == self.largest:
                    return Probe(keys, population, False)
                population = min(2 * population, self.largest)
            elif succeeding - failing <= max(self.tolerance * failing, 1):
                return Probe(keys_of(succeeding), succeeding, True)
            else:
                population = (failing + succeeding) // 2

    def _verdict(self, efforts: Sequence[float], seeds: int) -> bool | None:
        """Whether a population succeeds, as soon as the remaining seeds cannot change that."""
        failures = sum(map(math.isinf, efforts))
        if (len(efforts) - failures) / seeds >= self.success:
            return True
        return False if (seeds - failures) / seeds < self.success else None


def next_runs(probes: Sequence[Probe], trials: Mapping[Key, Trial], workers: int) -> list[Key]:
    """Just enough to keep the workers busy, since one failure can spare a population's others."""
    undecided = sum(probe.succeeded is None for probe in probes)
    runs: list[Key] = []
    for probe in probes:
        missing = [key for key in probe.keys if key not in trials]
        runs += missing[: math.ceil(workers / undecided)] if probe.succeeded is None else missing
    return runs


def populations_of(probes: Mapping[tuple[str, str], Probe]) -> dict[tuple[str, str], int | None]:
    """The smallest that succeeded, for each problem and algorithm whose search found one."""
    return {pair: probe.population if probe.succeeded else None for pair, probe in probes.items()}
