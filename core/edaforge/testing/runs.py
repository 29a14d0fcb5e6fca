"""Checks on any plugin that takes part in a run."""

import dataclasses
import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.support.options import describe_options
from edaforge.testing.cases import Cases, Job, faults_reported, require, same_course, title_of

_SETTINGS: dict[str, Any] = {"population": 24, "generations": 6, "max_evaluations": 600, "rng": 3}


def _run(job: Job, problem: Any, *others: Any) -> ef.Result:
    return ef.optimize(problem, plugins=[*job.parts, *others], **_SETTINGS)


def reloaded(optimizer: ef.Optimizer, job: Job, plugin: Any) -> ef.Optimizer:
    """The same run, from a checkpoint file and with new plugin objects."""
    with tempfile.TemporaryDirectory() as folder:
        optimizer.save(file := Path(folder) / "checkpoint.npz")
        resumed = ef.Optimizer.load(file, optimizer.problem, plugins=job.fresh_parts())
    is_exact = resumed.remarks == optimizer.remarks
    require(is_exact, plugin, "cannot take up the state that it stored")
    return resumed


def check_declarations(plugin: ef.Plugin, cases: Cases) -> None:
    """`Options` is a frozen dataclass with help for each, and lists of names are not one name."""
    declaration: Any = plugin.Options
    frozen = (
        dataclasses.is_dataclass(declaration) and vars(declaration)["__dataclass_params__"].frozen
    )
    require(frozen, plugin, "must declare its Options as a frozen dataclass")
    require(isinstance(plugin.options, declaration), plugin, "must call super().__init__")
    for option in describe_options(declaration):
        require(option["help"], plugin, f"has no help for option '{option['name']}'")
    for name in ("domains", "models", "remembers"):
        is_text = isinstance(value := getattr(plugin, name, None), str)
        require(not is_text, plugin, f"must declare `{name}` as a tuple, such as ({value!r},)")
    ef.instantiate(plugin.companions)


def check_result_is_true(plugin: ef.Plugin, cases: Cases) -> None:
    """The value belongs to the solution, also beside NaN, constraints and a second objective."""
    flaws = ("", "constant", "NaN and infinite")
    runs = [*itertools.product(cases.jobs(), flaws), *((job, "") for job in cases.harder_jobs())]
    for job, flaw in runs:
        problem = job.problem(flaw)
        features = [f"{flaw} values"] * bool(flaw) + ["a constraint"] * job.constrained
        features += ["two objectives"] * (job.objectives > 1)
        where = " with ".join([str(job.space), *features])
        with faults_reported(f"{title_of(plugin)} failed in a run on {where}"):
            result = _run(job, problem)
        require(result.nfev, plugin, "ended a run before any evaluation")
        calls = getattr(problem, "calls", result.nfev)
        require(calls == result.nfev, plugin, "called the objective behind the loop's back")
        value = (problem.evaluate if job.objectives > 1 else problem.evaluate_one)(result.x)
        is_true = np.array_equal(value, result.fun, equal_nan=True)
        require(is_true, plugin, "changed a solution or its value")


def check_one_seed_one_result(plugin: ef.Plugin, cases: Cases) -> None:
    """A second run, and a run on threads, repeat the first."""
    for job in cases.jobs():
        first = _run(job, job.problem())
        again = same_course(first, _run(job, job.problem()))
        advice = "use context.rng, and list its state in `remembers`"
        require(again, plugin, f"gave two results for one seed: {advice}")
        threaded = _run(job, job.problem(), ef.plugin("threads", workers=2))
        require(same_course(first, threaded), plugin, "gave another result on threads")


def check_resumes_exactly(plugin: ef.Plugin, cases: Cases) -> None:
    """A run that is saved and loaded in every generation is the unbroken run."""
    for job in cases.jobs():
        check_job_resumes(plugin, job)


def check_job_resumes(plugin: Any, job: Job) -> None:
    """It is reloaded by turns with a generation pending, and between two."""
    problem = job.problem()
    optimizer = ef.Optimizer(problem, plugins=job.fresh_parts(), **_SETTINGS)
    for is_pending in itertools.cycle((True, False)):
        if optimizer.done:
            break
        xs = optimizer.ask()
        optimizer = reloaded(optimizer, job, plugin) if is_pending else optimizer
        optimizer.tell(xs, problem.evaluate(xs))
        optimizer = optimizer if is_pending else reloaded(optimizer, job, plugin)
    unbroken = ef.optimize(job.problem(), plugins=job.fresh_parts(), **_SETTINGS)
    is_exact = same_course(unbroken, optimizer.result)
    require(is_exact, plugin, "keeps state that `remembers` or get_state omits")


CHECKS = (check_result_is_true, check_one_seed_one_result, check_resumes_exactly)
