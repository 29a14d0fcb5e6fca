"""Checks on any plugin that takes part in the loop."""

import copy
import dataclasses
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.support.options import describe_options
from edaforge.testing.cases import problems_for, require, same_course, with_partners

_SETTINGS: dict[str, Any] = {"population": 24, "generations": 6, "max_evaluations": 600, "rng": 3}


def _run(plugin: ef.Plugin, problem: Any, *others: Any) -> ef.Result:
    return ef.optimize(problem, plugins=[*with_partners(plugin), *others], **_SETTINGS)


def check_options_are_declared(plugin: ef.Plugin) -> None:
    """`Options` is a frozen dataclass, and each option has its help."""
    declaration: Any = plugin.Options
    frozen = (
        dataclasses.is_dataclass(declaration) and vars(declaration)["__dataclass_params__"].frozen
    )
    require(frozen, plugin, "must declare its Options as a frozen dataclass")
    require(isinstance(plugin.options, declaration), plugin, "must call super().__init__")
    for option in describe_options(declaration):
        require(option["help"], plugin, f"has no help for option '{option['name']}'")


def check_result_is_true(plugin: ef.Plugin) -> None:
    """The value belongs to the solution, also on a constant objective and beside NaN."""
    for flaw in ("", "constant", "NaN and infinite"):
        for problem in problems_for(plugin, flaw):
            result = _run(plugin, problem)
            calls = getattr(problem, "calls", result.nfev)
            require(calls == result.nfev, plugin, "called the objective behind the loop's back")
            value = problem.evaluate_one(result.x)
            require(
                np.array_equal(value, result.fun, equal_nan=True),
                plugin,
                "changed a solution or its value",
            )


def check_one_seed_one_result(plugin: ef.Plugin) -> None:
    """A second run, and a run on threads, repeat the first."""
    for problem in problems_for(plugin):
        first = _run(plugin, problem)
        again = same_course(first, _run(plugin, problem))
        require(again, plugin, "gave two results for one seed: use context.rng, and get_state")
        threaded = _run(plugin, problem, ef.plugin("threads", workers=2))
        require(same_course(first, threaded), plugin, "gave another result on threads")


def check_resumes_exactly(plugin: ef.Plugin) -> None:
    """A run that is saved and loaded at every step is the unbroken run."""
    for problem in problems_for(plugin):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "checkpoint.npz"

            def reloaded(optimizer: ef.Optimizer, file: Path = file) -> ef.Optimizer:
                optimizer.save(file)
                parts = with_partners(copy.deepcopy(plugin))
                return ef.Optimizer.load(file, optimizer.problem, plugins=parts)

            optimizer = ef.Optimizer(
                problem, plugins=with_partners(copy.deepcopy(plugin)), **_SETTINGS
            )
            while not optimizer.done:
                xs = optimizer.ask()
                optimizer = reloaded(optimizer)
                optimizer.tell(xs, problem.evaluate(xs))
                optimizer = reloaded(optimizer)
        unbroken = _run(copy.deepcopy(plugin), problem)
        require(same_course(unbroken, optimizer.result), plugin, "keeps state that get_state omits")


CHECKS = (check_result_is_true, check_one_seed_one_result, check_resumes_exactly)
