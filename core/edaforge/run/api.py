"""`minimize`, `maximize` and `optimize`: a thin loop over ask and tell."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from edaforge.parallel.backend import Shared
from edaforge.parallel.choosing import choose_backend
from edaforge.plugin.choosing import Plugins, instantiate
from edaforge.run.constraints import Constraints
from edaforge.run.driver import drive
from edaforge.run.evaluation import Evaluator, Objective
from edaforge.run.objective import as_problem
from edaforge.run.optimizer import Optimizer
from edaforge.spaces.encoding import encoding_of
from edaforge.steps.interfaces import Direction
from edaforge.steps.recipe import Algorithm
from edaforge.steps.result import Result
from edaforge.support.errors import suggest

if TYPE_CHECKING:
    from edaforge.run.folder import RunFolder
    from edaforge.run.resuming import Checkpoint


class Keywords(TypedDict, total=False):
    """The keywords that `minimize`, `maximize` and `optimize` share."""

    plugins: Plugins
    algorithm: str | Algorithm | None
    population: int | None
    generations: int | None
    max_evaluations: int | None
    max_time: float | None
    target: float | None
    x0: Any
    warm_start: Any
    rng: int | np.random.Generator | None
    workers: int | None
    callback: Callable[[Result], Any] | None
    output: str | os.PathLike[str] | None
    resume: str | os.PathLike[str] | None
    vectorized: bool
    constraints: Any
    repair: Callable[[Any], Any] | None
    noisy: bool
    in_flight: int | None
    asynchronous: bool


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
    direction: Direction | None = None,
    **keywords: Unpack[Keywords],
) -> Result:
    """Optimise a problem in its own direction, or a function on a space.

    Args:
        objective: A function of one solution, a problem plugin or its name, or an ioh problem.
        space: `Binary`, `Categorical`, `Real`, `Integer`, a dict of variables, or SciPy bounds.
        plugins: Names or objects. A learner or sampler gets the plain loop round it.
        algorithm: A named set of plugins; `auto` unless a learner or sampler is named.
        population: The population size; under `auto`, the first one.
        generations, max_evaluations, max_time: Limits. With none, the algorithm's own apply.
        target: Stop after the generation that finds a feasible value at least this good.
        x0: One starting solution, or several.
        warm_start: Earlier evaluations to build on: a result, a folder, a DataFrame or a CSV file.
        rng: A seed or a generator. The result reports the seed.
        workers: Evaluate on this many cores, or on all with -1.
        callback: Gets the result so far after each generation. Returning True stops the run.
        output: A new folder for the settings, history, result, model and checkpoint.
        resume: Such a folder, to go on from its checkpoint.
        vectorized: The objective takes many solutions, one per row, and returns a value for each.
        constraints: In SciPy's forms. Feasible solutions outrank infeasible ones.
        repair: A function that turns a sampled solution into the one to evaluate.
        noisy: Evaluate promising solutions repeatedly, and report a mean.

    An exception that ends the run, Ctrl-C included, carries the result so far as `error.result`.
    """
    given: dict[str, Any] = dict(keywords)
    for name in given.keys() - Keywords.__annotations__.keys():
        hint = suggest("rng" if name == "seed" else name, Keywords.__annotations__)
        raise TypeError(f"Unknown keyword '{name}'. {hint}")
    output, resume = given.pop("output", None), given.pop("resume", None)
    vectorized = given.pop("vectorized", None)
    checkpoint = None if resume is None else _read_checkpoint(resume)
    make_problem = checkpoint.problem_for if checkpoint else as_problem
    problem = make_problem(objective, space, direction, vectorized)
    plugins = instantiate(given.get("plugins"))
    backend = choose_backend(plugins, given.pop("workers", None), compiled=problem.compiled)
    given["plugins"] = [*(part for part in plugins if part is not backend), backend]
    given["direction"] = direction

    def program(shared: Shared[Objective]) -> Result:
        with _folder(output, resume) as folder:
            optimizer = (
                checkpoint.restore(problem, given) if checkpoint else Optimizer(problem, **given)
            )
            return drive(optimizer, Evaluator(shared, backend), folder)

    constraints = Constraints(given.get("constraints"), problem.constraints)
    with backend:
        return backend.run(program, Objective(problem, encoding_of(problem.space), constraints))


def _read_checkpoint(folder: Any) -> Checkpoint:
    from edaforge.run.resuming import Checkpoint

    return Checkpoint.read(folder)


def _folder(output: Any, resume: Any) -> contextlib.AbstractContextManager[RunFolder | None]:
    if output is None and resume is None:
        return contextlib.nullcontext()
    from edaforge.run.folder import RunFolder

    return RunFolder.open(output, resume)
