"""Checks on problems."""

from typing import Any

import numpy as np

import edaforge as ef
from edaforge.run.arguments import objectives_of
from edaforge.spaces.encoding import encoding_of
from edaforge.testing.cases import Cases, require
from edaforge.testing.partners import with_partners

_ROWS = 12


def _cases(problem: ef.Problem) -> tuple[np.ndarray, Any, np.ndarray]:
    """Random rows, the solutions that they stand for, and their values."""
    encoding = encoding_of(problem.space)
    rows = encoding.space.sample(_ROWS, np.random.default_rng(4))
    return rows, encoding.decode(rows), np.asarray(problem.evaluate(encoding.decode(rows)), float)


def check_one_value_per_row(problem: ef.Problem, cases: Cases) -> None:
    """A row's value does not depend on the rows beside it."""
    _, solutions, values = _cases(problem)
    count = len(objectives_of(None, None, problem))
    shape = (_ROWS,) if count == 1 else (_ROWS, count)
    require(values.shape == shape, problem, f"returned shape {values.shape} for {_ROWS} rows")
    alone = np.array([problem.evaluate_one(x) for x in solutions], float)
    same = np.allclose(alone, values, rtol=1e-9, atol=0, equal_nan=True)
    require(same, problem, "gives a row another value when it is alone")


def check_compiled_promise(problem: ef.Problem, cases: Cases) -> None:
    """A compiled problem takes the storage type, leaves it unchanged, and ignores block sizes."""
    if not problem.compiled:
        return
    rows, _, values = _cases(problem)
    given = rows.copy()
    in_blocks = np.concatenate([problem.evaluate(given[:5]), problem.evaluate(given[5:])])
    require(np.array_equal(given, rows), problem, "changed its rows")
    require(np.array_equal(in_blocks, values), problem, "depends on the type or size of a block")


def check_terms_match_the_values(problem: ef.Problem, cases: Cases) -> None:
    """On feasible rows, the terms sum to the cost."""
    if (terms := problem.terms()) is None:
        return
    rows, solutions, values = _cases(problem)
    violation = problem.violation(solutions)
    feasible = np.full(_ROWS, True) if violation is None else np.asarray(violation) == 0
    cost = values if problem.direction == "minimize" else -values
    same = np.allclose(terms.evaluate(rows)[feasible], cost[feasible])
    require(same, problem, "has terms that do not sum to the cost to minimise")


def check_runs_within_its_optimum(problem: ef.Problem, cases: Cases) -> None:
    """A short run ends with a true value, which does not beat the stated optimum."""
    parts = with_partners(ef.plugin("truncation"), encoding_of(problem.space).space)
    result = ef.optimize(problem, plugins=parts, population=12, generations=3, rng=1)
    value = (problem.evaluate_one if result.front is None else problem.evaluate)(result.x)
    require(np.allclose(value, result.fun, equal_nan=True), problem, "is not repeatable")
    if problem.optimum is not None and result.feasible:
        gain = result.fun - problem.optimum
        beaten = gain > 0 if problem.direction == "maximize" else gain < 0
        require(not beaten, problem, f"has a value of {result.fun}, beyond its optimum")


CHECKS = (
    check_one_value_per_row,
    check_compiled_promise,
    check_terms_match_the_values,
    check_runs_within_its_optimum,
)
