"""Many evaluations in flight, and `ask(count)`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.data.measurements import Measurements
from edaforge.testing.cases import same_course

BOX = [(-1, 1)] * 3


class Jitter(ef.Search):
    """Proposals of uneven size round the best, so that any change in the order of events shows."""

    def ask(self, count, context):
        centre = 0.5 if context.best is None else context.best.x[0]
        size = int(context.rng.integers(1, 7))
        steps = context.rng.normal(size=(size, 3)) / (3 + len(context.pending))
        rows = np.clip(centre + steps, -1, 1)
        return ef.Proposal(rows, memo=rows)

    def tell(self, outcomes, context):
        has_value = outcomes.numbers >= 0
        told = context.journal.x[outcomes.numbers[has_value]]
        assert np.array_equal(told, outcomes.memo[has_value])
        context.rng.random()


def sphere(xs):
    return (np.asarray(xs) ** 2).sum(axis=-1)


def finish_at_random(optimizer, rng, reload=lambda optimizer: optimizer):
    while not optimizer.done:
        ids, rows = optimizer.ask_rows()
        some = np.sort(rng.permutation(len(ids))[: rng.integers(1, 9)])
        optimizer.tell_rows(ids[some], Measurements(sphere(rows[some])))
        optimizer = reload(optimizer)
    return optimizer.result


@given(
    in_flight=st.integers(1, 30),
    seed=st.integers(0, 99),
    limit=st.sampled_from([{"target": 0.01}, {"generations": 9}, {}]),
    noisy=st.booleans(),
)
def test_the_order_of_arrival_changes_nothing(in_flight, seed, limit, noisy):
    settings = {"plugins": Jitter(), "in_flight": in_flight, "max_evaluations": 151, "noisy": noisy}
    settings |= limit | {"rng": seed}
    shuffled = finish_at_random(ef.Optimizer(BOX, **settings), np.random.default_rng(seed))
    in_order = ef.minimize(sphere, BOX, **settings)
    assert same_course(shuffled, in_order) and shuffled.nfev <= 151


def test_a_run_saved_with_rows_in_flight_goes_on_as_the_unbroken_one(tmp_path):
    def reload(optimizer):
        optimizer.save(tmp_path / "run.npz")
        return ef.Optimizer.load(tmp_path / "run.npz", plugins=Jitter())

    settings = {"plugins": Jitter(), "in_flight": 12, "target": 0.01, "rng": 1}
    resumed = finish_at_random(ef.Optimizer(BOX, **settings), np.random.default_rng(0), reload)
    assert same_course(resumed, ef.minimize(sphere, BOX, **settings))


def test_the_window_is_kept_full():
    optimizer = ef.Optimizer(BOX, plugins=Jitter(), in_flight=20, rng=1)
    for _ in range(100):
        ids, rows = optimizer.ask_rows()
        assert len(ids) == 20
        optimizer.tell_rows(ids[:1], Measurements(sphere(rows[:1])))


def test_a_published_algorithm_is_generational_whatever_is_in_flight():
    settings = {"algorithm": "emna", "population": 10, "generations": 5, "rng": 1}
    serial = ef.minimize(sphere, BOX, **settings)
    assert same_course(ef.minimize(sphere, BOX, in_flight=64, **settings), serial)


@pytest.mark.parametrize("parts", [{"plugins": Jitter()}, {"algorithm": "emna", "population": 12}])
def test_asking_by_number_gives_new_solutions_and_survives_lost_ones(parts):
    optimizer, rng = ef.Optimizer(BOX, **parts, rng=1), np.random.default_rng(0)
    lost = optimizer.ask(2)
    pending, seen = list(optimizer.ask(30)), {x.tobytes() for x in lost}
    for _ in range(600):
        x = pending.pop(rng.integers(len(pending)))
        optimizer.tell([x], [sphere(x)])
        seen.add(x.tobytes())
        (new,) = optimizer.ask(1)
        pending.append(new)
    assert optimizer.result.nfev == 600 and optimizer.result.nit > 2
    assert len(seen) > 590
    optimizer.tell(lost, [-1, 5])
    assert np.array_equal(optimizer.result.x, lost[0])


def test_asking_by_number_stops_at_the_budget():
    optimizer = ef.Optimizer(BOX, plugins=Jitter(), max_evaluations=10, rng=1)
    assert [len(optimizer.ask(4)) for _ in range(4)] == [4, 4, 2, 0]


def test_a_rounded_solution_retires_the_one_that_it_was():
    optimizer = ef.Optimizer(BOX, algorithm="emna", population=50, rng=1)
    xs = optimizer.ask()
    optimizer.tell(xs[[49, 7]].round(3), [1, 2])
    assert np.array_equal(optimizer.ask(), np.delete(xs, [7, 49], axis=0))
    assert np.array_equal(optimizer.result.x, xs[49].round(3))


def test_only_true_stops_a_run():
    settings = {"algorithm": "emna", "population": 10, "generations": 3, "rng": 1}
    assert ef.minimize(sphere, BOX, callback=lambda result: 17, **settings).nit == 3
    assert ef.minimize(sphere, BOX, callback=lambda result: np.True_, **settings).nit == 0


def test_a_note_cannot_overwrite_the_history():
    class Noting(Jitter):
        def ask(self, count, context):
            context.notes["best"] = 99
            return super().ask(count, context)

    result = ef.minimize(sphere, BOX, plugins=Noting(), generations=3, rng=1)
    assert result.history["best"][-1] == result.fun and result.history["note_best"][-1] == 99


def test_an_objective_that_is_always_infinite_is_no_success():
    assert not ef.minimize(lambda x: np.inf, BOX, max_evaluations=20).success
