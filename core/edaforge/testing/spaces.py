"""Checks on spaces."""

import json
import math

import numpy as np

import edaforge as ef
from edaforge.plugin.spaces import stored_space
from edaforge.spaces.descriptions import description_of
from edaforge.testing.cases import Cases, Job, require
from edaforge.testing.distributions import DRAWS, distinct_rows
from edaforge.testing.runs import check_job_resumes


def _sample(space: ef.Space, count: int = 20) -> np.ndarray:
    return space.sample(count, np.random.default_rng(1))


def _check_rows(space: ef.Space, rows: np.ndarray, count: int, method: str) -> None:
    is_table = isinstance(rows, np.ndarray) and rows.shape == (count, space.n)
    require(is_table, space, f"must give an array of shape ({count}, {space.n}) from `{method}`")
    require(rows.dtype == space.dtype, space, f"gives {rows.dtype} from `{method}`, not its dtype")
    inside = np.asarray(space.contains(rows)) if count else np.empty(0)
    require(inside.shape == (count,), space, "must give one answer per row from `contains`")
    require(inside.all(), space, f"does not contain the rows from its `{method}`")


def check_samples_are_solutions(space: ef.Space, cases: Cases) -> None:
    """It contains its samples, and gives the same ones for one seed."""
    require(isinstance(getattr(space, "domain", None), str), space, "must name its `domain`")
    for count in (1, 50, 0):
        _check_rows(space, _sample(space, count), count, "sample")
    same = np.array_equal(_sample(space), _sample(space))
    require(same, space, "gave two samples for one seed")
    canonical = space.canonical(_sample(space))
    is_stable = np.array_equal(space.canonical(canonical), canonical)
    require(is_stable, space, "has a `canonical` that changes canonical rows")


def check_cardinality_is_true(space: ef.Space, cases: Cases) -> None:
    """It has as many solutions as it says, samples them evenly, and contains no others."""
    solutions, _ = distinct_rows(space.canonical(_sample(space, DRAWS)))
    found, size = len(solutions), min(space.cardinality, 1e18)
    require(found <= size, space, f"has more solutions than its cardinality of {size:,}")
    if math.isinf(space.cardinality) or space.conditions:
        return
    expected = -size * math.expm1(-DRAWS / size)
    fault = f"gave {found:,} solutions in {DRAWS:,} samples, too few for its cardinality"
    require(found >= (size if 40 * size < DRAWS else 0.9 * expected), space, fault)
    if found == size:
        rng = np.random.default_rng(2)
        blends = rng.permuted(np.vstack((solutions, solutions + 1)), axis=0)
        accepted = space.canonical(blends[np.asarray(space.contains(blends), bool)])
        are_known = len(distinct_rows(np.vstack((solutions, accepted)))[0]) == found
        require(are_known, space, "contains rows that are not among its solutions")


def check_neighbours_are_solutions(space: ef.Space, cases: Cases) -> None:
    """A move stays in the space, and leaves its row as it was."""
    rows = _sample(space)
    for row in rows[:3]:
        near = space.neighbours(row)
        _check_rows(space, near, len(near), "neighbours")
    first, second = (space.random_neighbours(rows, np.random.default_rng(2)) for _ in range(2))
    require(np.array_equal(rows, _sample(space)), space, "changed a row to find its neighbours")
    _check_rows(space, first, len(rows), "random_neighbours")
    require(np.array_equal(first, second), space, "gave two random neighbours for one seed")


def check_description_rebuilds_it(space: ef.Space, cases: Cases) -> None:
    """A stored run makes the space again from `describe`."""
    twin = stored_space(json.loads(json.dumps(description_of(space))))
    same = twin == space and np.array_equal(_sample(twin), _sample(space))
    require(same, space, "is another space when it is made from its description")


def check_runs_and_resumes(space: ef.Space, cases: Cases) -> None:
    """Alone, and as an entry of a dict."""
    for whole in (space, {"part": space, "rate": ef.Real(0, 1)}):
        check_job_resumes(space, Job(whole, cases.partners))


CHECKS = (
    check_samples_are_solutions,
    check_cardinality_is_true,
    check_neighbours_are_solutions,
    check_description_rebuilds_it,
    check_runs_and_resumes,
)
