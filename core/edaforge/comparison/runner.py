"""`compare`: hands the trials to a backend, and keeps each one as it finishes."""

import contextlib
import itertools
import math
import numbers
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edaforge.comparison import folder
from edaforge.comparison.bisection import Bisection, Probe, next_runs, populations_of
from edaforge.comparison.design import Design, run_trial
from edaforge.comparison.results import Comparison
from edaforge.comparison.trial import Key, Trial
from edaforge.parallel.backend import Backend, Shared
from edaforge.parallel.choosing import choose_backend
from edaforge.plugin.choosing import instantiate
from edaforge.plugin.registry import plugin
from edaforge.support.errors import InputError

MAX_TRIALS = 1_000_000
_SECONDS_BETWEEN_SAVES = 0.5
#: The labels of a problem and an algorithm.
_Pair = tuple[str, str]


def compare(
    algorithms: Any,
    problems: Any,
    seeds: int | Iterable[int] = 10,
    *,
    bisect: bool | Mapping[str, Any] | None = None,
    workers: int | None = None,
    backend: str | Backend | None = None,
    output: str | os.PathLike[str] | None = None,
    progress: Callable[[int, int], object] | None = None,
    **settings: Any,
) -> Comparison:
    """Run every algorithm on every problem with every seed.

    Args:
        algorithms: A list, or a dict by label. Each is a name, a plugin, a list of plugins, or a
            dict of `algorithm`, `plugins` and settings of its own.
        problems: A list, or a dict by label. Each is a name, a problem, `(function, space)`, or a
            dict of `objective`, `space`, `direction`, `vectorized`, `constraints` and settings.
        seeds: The seeds, or a count N for the seeds 1 to N.
        bisect: Find each algorithm's smallest population that reaches each problem's goal, and
            compare those. True, or a dict of `success`, `tolerance`, `start` and `largest`.
        workers: Run this many trials at once in processes, or one per core with -1.
        backend: Any backend, in place of `workers`. Each trial is one block of work.
        output: A folder for the trials, tables and plots. Trials that it has are not run again.
        progress: Gets the numbers of finished and of all trials, perhaps on another thread.
        settings: `population`, `generations`, `max_evaluations`, `max_time`, `target`, `noisy`.
    """
    chosen = backend_for_trials(backend, workers)
    design = Design.of(algorithms, problems, settings)
    seed_list = _seed_list(seeds, MAX_TRIALS // len(design.problems) // len(design.algorithms))
    bisection = Bisection.of(bisect)
    pairs = list(itertools.product(design.problems, design.algorithms))
    thresholds = _thresholds_for_bisection(design, pairs) if bisection else {}
    path = None if output is None else Path(output).expanduser().resolve()

    def program(shared: Shared[Design]) -> Comparison:
        stored: Any = contextlib.nullcontext({})
        if path:
            stored = folder.opened(path, design, seed_list, bisection)
        with stored as trials:
            runner = _Runner(chosen, shared, trials, path, progress)
            probes = runner.bisect(bisection, thresholds, seed_list) if bisection else {}
            keys = [key for probe in probes.values() for key in probe.keys]
            keys = keys or [Key(*pair, seed) for pair in pairs for seed in seed_list]
            runner.run(keys)
            comparison = Comparison(
                [trials[key] for key in keys],
                design.goals(),
                design.sizes(),
                populations_of(probes),
            )
            if path:
                folder.write_views(path, comparison)
            return comparison

    with chosen:
        return chosen.run(program, design)


@dataclass
class _Runner:
    """Makes the trials that are still missing, and stores each as it finishes."""

    backend: Backend
    design: Shared[Design]
    trials: dict[Key, Trial]
    path: Path | None
    progress: Callable[[int, int], object] | None
    _wanted: set[Key] = field(default_factory=set)

    def run(self, keys: Sequence[Key]) -> None:
        self._wanted.update(keys)
        waiting = [key for key in keys if key not in self.trials]
        total_when_done = len(self.trials) + len(waiting)

        def keep(new: list[Trial]) -> None:
            if self.path and new:
                folder.add_trials(self.path, new)
            self.trials.update((trial.key, trial) for trial in new)
            if self.progress:
                missing = total_when_done - len(self.trials)
                self.progress(len(self._wanted) - missing, len(self._wanted))

        keep([])
        with _collecting(keep) as finished:
            # With no estimate to go by, a backend hands the trials out one at a time.
            hints: Any = {"seconds": math.inf, "interpreted": True, "finished": finished}
            self.backend.map(run_trial, self.design, waiting, **hints)

    def bisect(
        self, bisection: Bisection, thresholds: Mapping[_Pair, float], seeds: Sequence[int]
    ) -> dict[_Pair, Probe]:
        """All the searches advance side by side, so that they share the workers."""
        while True:
            probes = {
                pair: bisection.probe(pair, seeds, self.trials, threshold)
                for pair, threshold in thresholds.items()
            }
            keys = next_runs(list(probes.values()), self.trials, self.backend.workers)
            if not keys:
                return probes
            self.run(keys)


def _thresholds_for_bisection(design: Design, pairs: Sequence[_Pair]) -> dict[_Pair, float]:
    thresholds = {}
    for problem, algorithm in pairs:
        threshold = design.threshold(problem)
        if threshold is None:
            raise InputError(f"A bisection needs a target for '{problem}': no optimum is known.")
        if "population" in design.arguments(problem, algorithm)[1]:
            raise InputError("A bisection chooses the population. Give none, or its option start.")
        thresholds[problem, algorithm] = threshold
    return thresholds


def backend_for_trials(backend: Any, workers: int | None) -> Backend:
    """The named backend, or else processes that share out even the first trial: it may be long."""
    named = instantiate(backend)
    if any(part.kind != "backend" for part in named):
        raise InputError(f"{backend!r} is not a backend.")
    chosen = choose_backend(named, workers, compiled=False)
    if named or chosen.workers == 1:
        return chosen
    return plugin("processes", workers=chosen.workers, grain=0)


def _seed_list(seeds: Any, most: int) -> list[int]:
    counted = range(1, int(seeds) + 1) if isinstance(seeds, numbers.Integral) else seeds
    listed = list(itertools.islice(counted, most + 1)) if isinstance(counted, Iterable) else []
    if len(listed) > most:
        raise InputError(f"A comparison has at most {MAX_TRIALS:,} runs.")
    valid = all(isinstance(seed, numbers.Integral) and int(seed) >= 0 for seed in listed)
    if not listed or not valid or len(set(listed)) < len(listed):
        raise InputError(
            f"Expected a count of seeds, or different whole numbers from 0 up, not {seeds!r:.80}."
        )
    return [int(seed) for seed in listed]


@contextlib.contextmanager
def _collecting(keep: Callable[[list[Trial]], None]) -> Iterator[dict[int, Trial]]:
    """A dict for `Backend.map` to fill, whose new trials go to `keep` while the map goes on.

    One map for all trials leaves no worker waiting for another at the end of a batch.
    """
    finished: dict[int, Trial] = {}
    kept, stop = 0, threading.Event()

    def collect() -> None:
        nonlocal kept
        if new := list(finished.values())[kept:]:
            keep(new)
            kept += len(new)

    def watch() -> None:
        while not stop.wait(_SECONDS_BETWEEN_SAVES):
            with contextlib.suppress(OSError):  # tried again, and raised by the last try
                collect()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield finished
    finally:
        stop.set()
        watcher.join()
        collect()
