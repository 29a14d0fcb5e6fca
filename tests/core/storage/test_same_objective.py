"""A resume with another objective or constraint is refused, and an unchanged one never is."""

import functools
import math
import random

import numpy as np
import pytest

import edaforge as ef

SPACE = ef.Real(-5, 5, size=3)
RUN = {"algorithm": "umda", "population": 20, "max_evaluations": 150, "rng": 1}


def distance(x, centre=0.0):
    return float(np.square(x - centre).sum())


def at_least(bound):
    return {"type": "ineq", "fun": lambda x: x[0] - bound}


class Fit:
    def __init__(self, centre):
        self.centre = np.full(3, centre)

    def __call__(self, x):
        return distance(x, self.centre)


def closed_over(centre):
    return lambda x: distance(x, centre)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (distance, lambda x: distance(x) + 1),
        (closed_over(0.0), closed_over(3.0)),
        (functools.partial(distance, centre=0.0), functools.partial(distance, centre=3.0)),
        (Fit(0.0), Fit(3.0)),
    ],
)
def test_another_objective_is_refused_and_nothing_is_written(first, second, noisy, tmp_path):
    ef.minimize(first, SPACE, output=tmp_path, noisy=noisy, **RUN)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(ef.InputError, match=r"objective has changed.*warm start"):
        ef.minimize(second, resume=tmp_path, max_evaluations=300)
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}


def test_data_that_the_objective_reads_from_a_file(tmp_path):
    def from_file(x):
        return distance(x, float((tmp_path / "centre").read_text()))

    (tmp_path / "centre").write_text("0")
    ef.minimize(from_file, SPACE, output=tmp_path / "run", **RUN)
    assert ef.minimize(from_file, resume=tmp_path / "run", max_evaluations=200).nfev == 200
    (tmp_path / "centre").write_text("2")
    with pytest.raises(ef.InputError, match="objective has changed"):
        ef.minimize(from_file, resume=tmp_path / "run")


@pytest.mark.parametrize("bound", [4, -1], ids=["now infeasible", "still feasible"])
def test_another_constraint_is_refused(bound, tmp_path):
    ef.minimize(distance, SPACE, constraints=at_least(1), output=tmp_path, **RUN)
    with pytest.raises(ef.InputError, match="constraints have changed"):
        ef.minimize(distance, resume=tmp_path, constraints=at_least(bound))
    with pytest.raises(ef.InputError, match="constraints have changed"):
        ef.Optimizer.load(tmp_path, constraints=at_least(bound))
    assert ef.Optimizer.load(tmp_path, constraints=at_least(1)).result.feasible


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("reads_files", [False, True])
def test_an_unchanged_noisy_job_resumes(declared, reads_files, tmp_path):
    noise, log = random.Random(0), tmp_path / "log" if reads_files else None

    def noisy(x):
        return distance(x) + noise.gauss(0, 3) + math.sin(bool(log))

    ef.minimize(noisy, SPACE, output=tmp_path / "run", noisy=declared, **RUN)
    for budget in range(200, 400, 50):
        assert ef.minimize(noisy, resume=tmp_path / "run", max_evaluations=budget).nfev == budget


def test_a_rewritten_objective_costs_one_call_and_an_unchanged_one_none(tmp_path):
    calls = []

    def counted(x):
        calls.append(x)
        return distance(x)

    ef.minimize(counted, SPACE, output=tmp_path, **RUN)
    assert ef.minimize(counted, resume=tmp_path, max_evaluations=200).nfev == len(calls) == 200
    result = ef.minimize(lambda x: counted(x) + 0, resume=tmp_path, max_evaluations=250)
    assert (result.nfev, len(calls)) == (250, 251)


def test_a_large_constant_hides_no_change(tmp_path):
    ef.minimize(lambda x: 1e9 + distance(x), SPACE, output=tmp_path, **RUN)
    with pytest.raises(ef.InputError, match="objective has changed"):
        ef.minimize(lambda x: 1e9 + distance(x, 1), resume=tmp_path, max_evaluations=200)


def test_new_code_that_fails_at_the_stored_best_is_another_objective(tmp_path):
    best = ef.minimize(distance, SPACE, output=tmp_path, **RUN).x
    with pytest.raises(ef.InputError, match="objective has changed"):
        ef.minimize(lambda x: 1 / int((x != best).any()), resume=tmp_path, failure="worst")


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("algorithm", ["umda", "auto"])
def test_the_call_that_tells_noise_from_a_change_counts(algorithm, noisy, tmp_path):
    log, noise = tmp_path / "log", random.Random(0)

    def objective(x):
        with log.open("a") as file:
            file.write(".")
        is_check = log.stat().st_size == 151
        return distance(x) + noise.gauss(0, 1) + 1000 * is_check

    keywords = RUN | {"algorithm": algorithm, "noisy": noisy, "in_flight": 30}
    ef.minimize(objective, SPACE, output=tmp_path / "run", **keywords)
    result = ef.minimize(objective, resume=tmp_path / "run", max_evaluations=250)
    assert result.nfev == len(result.evaluations) == log.stat().st_size - 1 == 250
    assert len(ef.load_run(tmp_path / "run").result.evaluations) == 250


def test_an_equality_whose_tolerance_has_moved_is_no_other_constraint(tmp_path):
    keywords = {"constraints": {"type": "eq", "fun": lambda x: (x[0] - 1) / 1000}}
    optimizer = ef.Optimizer(SPACE, algorithm="umda", population=2, rng=1, **keywords)
    optimizer.tell([[1.0001, 0, 0], [1.02, 0, 0]], [0, 0])
    optimizer.tell([[-5, 0, 0]], [0])  # shows a far larger scale
    optimizer.save(tmp_path / "run.npz")
    assert (
        ef.minimize(
            lambda x: 0,
            resume=tmp_path / "run.npz",
            output=tmp_path / "on",
            max_evaluations=9,
            **keywords,
        ).nfev
        == 9
    )
    with pytest.raises(ef.InputError, match="equality_tolerance"):
        ef.Optimizer.load(tmp_path / "run.npz", equality_tolerance=1, **keywords)
