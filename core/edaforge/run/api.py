"""`minimize`, `maximize` and `optimize`: a thin loop over ask and tell."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

import numpy as np

from edaforge.parallel.backend import Backend, Shared
from edaforge.parallel.choosing import choose_backend
from edaforge.plugin.choosing import Plugins, instantiate
from edaforge.run.arguments import objectives_of
from edaforge.run.calls import Objective
from edaforge.run.constraints import Constraints
from edaforge.run.driver import Driver
from edaforge.run.objective import as_problem, stops_itself
from edaforge.run.optimizer import Optimizer
from edaforge.run.settings import Settings
from edaforge.run.sudden_ends import marked_as_running, may_have_crashed
from edaforge.spaces.encoding import encoding_of
from edaforge.spaces.starts import sized_by_start
from edaforge.steps.interfaces import Directions, Problem
from edaforge.steps.recipe import Algorithm
from edaforge.steps.result import Result
from edaforge.support.errors import suggest
from edaforge.support.generators import reseeded
from edaforge.support.options import build_options
from edaforge.support.signals import handling_signals

if TYPE_CHECKING:
    from edaforge.run.folder import RunFolder
    from edaforge.run.resuming import Checkpoint


class Keywords(TypedDict, total=False):
    """The keywords that `minimize`, `maximize` and `optimize` share."""

    objectives: int | None
    plugins: Plugins
    algorithm: str | Algorithm | None
    population: int | None
    generations: int | None
    max_evaluations: int | None
    max_time: float | None
    target: float | Sequence[float] | None
    x0: Any
    warm_start: Any
    rng: int | np.random.Generator | None
    workers: int | None
    callback: Callable[[Result], Any] | None
    output: str | os.PathLike[str] | None
    resume: str | os.PathLike[str] | None
    vectorized: bool
    constraints: Any
    equality_tolerance: float | None
    repair: Callable[[Any], Any] | None
    noisy: bool
    in_flight: int | None
    asynchronous: bool
    timeout: float | None
    failure: Literal["stop", "worst"] | None
    progress: bool
    keep_graphs: bool


# What other libraries call our keywords.
_OTHER_NAMES = {
    "progress": ("verbose", "verbosity", "verb_disp", "disp", "display", "show_progress_bar"),
    "rng": ("seed", "random_state", "random_seed"),
    "workers": ("n_jobs", "n_workers", "processes"),
    "max_evaluations": ("maxfev", "maxfun", "maxfevals", "n_trials", "n_calls", "budget"),
    "generations": ("maxiter", "max_iter", "n_gen"),
    "population": ("popsize", "pop_size"),
    "failure": ("catch",),
    "objectives": ("n_obj", "n_objectives", "num_objectives"),
}
# Outcomes are taken in order, so a slow call idles the workers unless rows lie ready behind it.
_IN_FLIGHT_PER_WORKER, _IN_FLIGHT_PER_WORKER_IF_ASYNCHRONOUS = 3, 2


def minimize(objective: Any, space: Any = None, **keywords: Unpack[Keywords]) -> Result:
    """Find the lowest value of `objective` on `space`. See `optimize` for the keywords."""
    return optimize(objective, space, direction="minimize", **keywords)


def maximize(objective: Any, space: Any = None, **keywords: Unpack[Keywords]) -> Result:
    """Find the highest value of `objective` on `space`. See `optimize` for the keywords."""
    return optimize(objective, space, direction="maximize", **keywords)


def optimize(
    objective: Any,
    space: Any = None,
    *,
    direction: Directions | None = None,
    **keywords: Unpack[Keywords],
) -> Result:
    """Optimise a problem in its own direction, or a function on a space.

    Args:
        objective: A function of one solution, a problem plugin or its name, or an ioh problem.
        space: `Binary`, `Categorical`, `Real`, `Integer`, a dict of variables, or SciPy bounds.
        direction: "minimize" or "maximize"; for several objectives also a list, with one for each.
        objectives: The number of values that `objective` returns. The result is then a front.
        plugins: Names or objects. A learner or sampler gets the plain loop round it.
        algorithm: A named set of plugins; `auto` unless a learner or sampler is named.
        population: The population size; under `auto`, the first one.
        generations, max_evaluations, max_time: Limits. With none, the algorithm's own apply.
        target: Stop after the generation that finds a feasible value at least this good.
            Several objectives have one each.
        x0: One starting solution, or several.
        warm_start: Earlier evaluations to build on: a result, a folder, a DataFrame or a CSV file.
        rng: A seed or a generator. The result reports the seed.
        workers: Evaluate on this many cores, or on all with -1.
        callback: Gets the result so far after each generation. Returning True stops the run.
        output: A new folder for the settings, history, result, model and checkpoint.
        resume: Such a folder, to go on from its checkpoint.
        vectorized: The objective takes many solutions, one per row, and returns a value for each.
        constraints: In SciPy's forms. Feasible solutions outrank infeasible ones.
        equality_tolerance: How far an equality may be missed. By default it follows its scale.
        repair: A function that turns a sampled solution into the one to evaluate.
        noisy: Evaluate promising solutions repeatedly, and report a mean.
        in_flight: The evaluations that `auto` keeps going at once; by default 3 for each worker.
        asynchronous: Take outcomes as they arrive. Timing then has a say in the result.
        timeout: Seconds after which a call fails. The objective then runs in another process.
        failure: Whether a call that raises, times out or crashes stops the run, or ranks worst.
        progress: Show a progress bar on standard error.
        keep_graphs: Keep the graph of each generation's model, as `result.graphs`.

    An exception that ends the run, Ctrl-C included, carries the result so far as `error.result`.
    """
    given: dict[str, Any] = dict(keywords)
    _check_names(given)
    output, resume = (_absolute(given.pop(name, None)) for name in ("output", "resume"))
    vectorized, progress = given.pop("vectorized", None), given.pop("progress", False)
    checkpoint = None if resume is None else _read_checkpoint(resume)
    make_problem = checkpoint.problem_for if checkpoint else as_problem
    problem = make_problem(objective, space, direction, vectorized, given.get("objectives"))
    count = len(objectives_of(direction, given.get("objectives"), problem))
    calls = _settings_of_calls(given, checkpoint.record.settings if checkpoint else {})
    stored_nfev = checkpoint.record.latest_result().nfev if checkpoint else None
    isolate = _is_suspect(problem, resume, stored_nfev, calls)
    backend = _backend_for(problem, given, calls, isolate)
    if checkpoint is None and given.get("in_flight") is None:
        given["in_flight"] = _usual_in_flight(problem, backend, calls)
    given["direction"] = direction

    def program(shared: Shared[Objective]) -> Result:
        with _folder(output, resume) as folder:
            optimizer = (
                checkpoint.restore(Optimizer, problem, given)
                if checkpoint
                else Optimizer(problem, **given)
            )
            optimizer.set_limits(timeout=calls.timeout, failure=calls.failure)
            path = output or resume
            with marked_as_running(path, stored_nfev) if path else contextlib.nullcontext():
                return Driver(optimizer, shared, folder, isolate=isolate).run(progress)

    constraints = Constraints(given.get("constraints"), problem.constraints)
    encoding = encoding_of(sized_by_start(problem.space, given.get("x0")))
    is_copy = calls.noisy and not backend.is_manager
    with (
        handling_signals(terminations=bool(output or resume)),
        reseeded((problem, constraints)) if is_copy else contextlib.nullcontext(),
        backend,
    ):
        return backend.run(program, Objective(problem, encoding, constraints, calls.noisy, count))


def _check_names(given: dict[str, Any]) -> None:
    if "directions" in given:
        raise TypeError("Unknown keyword 'directions'. Give optimize a list as `direction`.")
    for name in given.keys() - Keywords.__annotations__.keys():
        ours = next((ours for ours, others in _OTHER_NAMES.items() if name in others), name)
        raise TypeError(f"Unknown keyword '{name}'. {suggest(ours, Keywords.__annotations__)}")


def _absolute(path: Any) -> Path | None:
    """At once, since the objective may change the working directory."""
    return None if path is None else Path(path).expanduser().absolute()


def _settings_of_calls(given: dict[str, Any], stored: dict[str, Any]) -> Settings:
    """What must be known before the workers start. It takes out what an `Optimizer` does not."""
    new = {name: given.pop(name, None) for name in ("timeout", "failure")}
    new |= {name: given.get(name) for name in ("noisy", "asynchronous")}
    values = {name: stored.get(name) if value is None else value for name, value in new.items()}
    return build_options(Settings, {n: v for n, v in values.items() if v is not None}, "the run")


def _is_suspect(problem: Problem, resume: Path | None, nfev: int | None, calls: Settings) -> bool:
    """Whether the objective may have killed this run's last process, and would kill this one."""
    if resume is None or nfev is None or problem.compiled or stops_itself(problem):
        return False
    return may_have_crashed(resume, nfev, at_first_death=calls.failure == "worst")


def _backend_for(
    problem: Problem, given: dict[str, Any], calls: Settings, isolate: bool
) -> Backend:
    """It takes the place of `workers`, among the plugins."""
    plugins, workers = instantiate(given.get("plugins")), given.pop("workers", None)
    if isolate:
        plugins = [part for part in plugins if part.name != "serial"]
    stoppable = isolate or bool(calls.timeout and not (problem.compiled or stops_itself(problem)))
    backend = choose_backend(plugins, workers, compiled=problem.compiled, stoppable=stoppable)
    given["plugins"] = [*(part for part in plugins if part is not backend), backend]
    return backend


def _usual_in_flight(problem: Problem, backend: Backend, calls: Settings) -> int | None:
    if backend.workers == 1 or problem.compiled or not problem.row_by_row:
        return None
    each = _IN_FLIGHT_PER_WORKER_IF_ASYNCHRONOUS if calls.asynchronous else _IN_FLIGHT_PER_WORKER
    return each * backend.workers


def _read_checkpoint(folder: Any) -> Checkpoint:
    from edaforge.run.resuming import Checkpoint

    return Checkpoint.read(folder)


def _folder(output: Any, resume: Any) -> contextlib.AbstractContextManager[RunFolder | None]:
    if output is None and resume is None:
        return contextlib.nullcontext()
    from edaforge.run.folder import RunFolder

    return RunFolder.open(output, resume)
