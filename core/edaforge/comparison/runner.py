"""`compare`: hands the trials to a backend, and keeps each one as it finishes."""

import contextlib
import itertools
import math
import numbers
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from edaforge.comparison import folder
from edaforge.comparison.design import Design, run_trial
from edaforge.comparison.results import Comparison
from edaforge.comparison.trial import Trial
from edaforge.parallel.backend import Backend, Shared
from edaforge.parallel.choosing import choose_backend
from edaforge.plugin.choosing import instantiate
from edaforge.plugin.registry import plugin
from edaforge.support.errors import InputError

MAX_TRIALS = 1_000_000
_SECONDS_BETWEEN_SAVES = 0.5


def compare(
    algorithms: Any,
    problems: Any,
    seeds: int | Iterable[int] = 10,
    *,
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
        workers: Run this many trials at once in processes, or one per core with -1.
        backend: Any backend, in place of `workers`. Each trial is one block of work.
        output: A folder for the trials, tables and plot. Trials that it has are not run again.
        progress: Gets the numbers of finished and of all trials, perhaps on another thread.
        settings: `population`, `generations`, `max_evaluations`, `max_time`, `target`, `noisy`.
    """
    chosen = backend_for_trials(backend, workers)
    design = Design.of(algorithms, problems, settings)
    seed_list = _seed_list(seeds, MAX_TRIALS // len(design.problems) // len(design.algorithms))
    keys = list(itertools.product(design.problems, design.algorithms, seed_list))
    path = None if output is None else Path(output)

    def program(shared: Shared[Design]) -> Comparison:
        stored: Any = folder.opened(path, design, seed_list) if path else contextlib.nullcontext({})
        with stored as old:
            trials = {key: old[key] for key in keys if key in old}

            def keep(new: list[Trial]) -> None:
                if path and new:
                    folder.add_trials(path, new)
                trials.update(
                    ((trial.problem, trial.algorithm, trial.seed), trial) for trial in new
                )
                if progress:
                    progress(len(trials), len(keys))

            keep([])
            waiting = [key for key in keys if key not in trials]
            with _collecting(keep) as finished:
                # With no estimate to go by, a backend hands the trials out one at a time.
                hints: Any = {"seconds": math.inf, "interpreted": True, "finished": finished}
                chosen.map(run_trial, shared, waiting, **hints)
            goals = {problem: design.goal(problem) for problem in design.problems}
            comparison = Comparison([trials[key] for key in keys], goals)
            if path:
                folder.write_views(path, comparison)
            return comparison

    with chosen:
        return chosen.run(program, design)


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
