"""Evaluations that go on without a pause, on every backend that needs no launcher."""

import contextlib
import itertools
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edaforge as ef
from edaforge.parallel import PoolBackend
from edaforge.testing.cases import same_course
from tests.core.run.test_schedule import BOX, Jitter, sphere


def uneven(x):
    time.sleep(1e-3 * (x[0] * 1e3 % 1) ** 4)
    return sphere(x)


class MapOnly(ef.Backend):
    """A third party's backend that knows nothing of streams."""

    workers = 3

    def map(self, *arguments, **hints):
        return super().map(*arguments, **hints)


@contextlib.contextmanager
def backend_named(name, workers=3):
    with ThreadPoolExecutor(workers) as pool:

        class OneMethod(PoolBackend):
            grain = 0

            def submit(self, call):
                return pool.submit(call)

        OneMethod.workers = workers
        makers = {
            "executor": lambda: ef.plugin("executor", executor=pool, grain=0),
            "pool": OneMethod,
            "map": MapOnly,
        }
        yield makers.get(name, lambda: ef.plugin(name, workers=workers, grain=0))()


@settings(max_examples=20)
@given(
    name=st.sampled_from(["threads", "executor", "pool", "map"]),
    in_flight=st.integers(1, 20),
    limit=st.sampled_from([{"target": 0.02}, {"generations": 9}, {}]),
    vectorized=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_backend_gives_the_serial_result(name, in_flight, limit, vectorized, seed):
    keywords = limit | {"in_flight": in_flight, "max_evaluations": 83, "rng": seed}
    keywords["vectorized"] = vectorized
    serial = ef.minimize(sphere, BOX, plugins=Jitter(), **keywords)
    with backend_named(name) as backend:
        objective = sphere if vectorized else uneven
        shared = ef.minimize(objective, BOX, plugins=[Jitter(), backend], **keywords)
    assert same_course(shared, serial)
    assert np.array_equal(shared.evaluations.x, serial.evaluations.x)
    assert (shared.evaluations.to_pandas().seconds >= 0).all()


@pytest.mark.parametrize(("asynchronous", "overtaken_by"), [(False, 11), (True, 60)])
def test_a_slow_call_is_overtaken_as_far_as_the_settings_allow(asynchronous, overtaken_by):
    numbers, others, enough = itertools.count(), [], threading.Event()

    def objective(x):
        if next(numbers) == 0:
            assert enough.wait(20)
            time.sleep(0.05)
            others.append("slow")
        else:
            others.append("quick")
            if len(others) >= overtaken_by:
                enough.set()
        return sphere(x)

    keywords = {"in_flight": 12, "asynchronous": asynchronous, "max_evaluations": 100, "rng": 1}
    with backend_named("threads") as backend:
        result = ef.minimize(objective, BOX, plugins=[Jitter(), backend], **keywords)
    assert result.nfev == len(others) == 100
    assert asynchronous or others.index("slow") < 12 + 3


def test_calls_that_are_under_way_at_the_target_are_counted():
    calls = []

    def objective(x):
        calls.append(uneven(x))
        return sphere(x)

    with backend_named("threads", 8) as backend:
        parts = [Jitter(), backend]
        result = ef.minimize(objective, BOX, plugins=parts, asynchronous=True, target=0.01, rng=1)
    assert (result.nfev, result.fun) == (len(calls), min(calls))


def test_in_flight_follows_the_workers_and_is_kept_by_a_resume(tmp_path):
    def run(workers, **keywords):
        parts = [Jitter(), ef.plugin("threads", workers=workers)]
        return ef.minimize(sphere, BOX, plugins=parts, max_evaluations=200, rng=1, **keywords)

    run(4, output=tmp_path, callback=lambda result: result.nfev > 50)
    assert ef.load_run(tmp_path).settings["in_flight"] == 12
    assert same_course(run(2, resume=tmp_path), run(1, in_flight=12))
    assert not same_course(run(2), run(4))


@pytest.mark.parametrize("name", ["serial", "threads", "executor"])
def test_what_has_finished_is_on_disk_while_a_call_hangs(name, tmp_path):
    def objective(x):
        with (tmp_path / "calls").open("a") as file:
            file.write(".")
        if x.sum() == 3 and not (tmp_path / "stored").exists():
            for _ in range(1000):
                stored = ef.load_run(tmp_path / "run").result.nfev
                if stored == (tmp_path / "calls").stat().st_size - 1 >= 17:
                    (tmp_path / "stored").touch()
                    break
                time.sleep(0.02)
        return x.sum()

    starts = np.zeros((40, 3))
    starts[17] = 1
    keywords = {"algorithm": "emna", "population": 40, "max_evaluations": 40, "x0": starts}
    with contextlib.nullcontext(name) if name == "serial" else backend_named(name) as backend:
        ef.minimize(objective, BOX, plugins=[backend], output=tmp_path / "run", **keywords)
    assert (tmp_path / "stored").exists()


def test_a_slow_first_call_does_not_keep_the_workers_from_starting(tmp_path):
    class Late(PoolBackend):
        workers, start_up_seconds = 2, 100.0

        def submit(self, call):
            (tmp_path / "started").touch()
            return pool.submit(call)

    def objective(x):
        for _ in range(1000):
            if (tmp_path / "started").exists():
                return x.sum()
            time.sleep(0.02)
        raise TimeoutError

    with ThreadPoolExecutor(2) as pool:
        result = ef.minimize(objective, BOX, plugins=[Jitter(), Late()], max_evaluations=20)
    assert result.nfev == 20


def _run_on_processes(connection):
    backend = ef.plugin("processes", workers=2, grain=0)
    keywords = {"algorithm": "umda", "population": 8, "generations": 0}
    connection.send(
        ef.maximize(lambda x: x.sum(), ef.Binary(4), plugins=[backend], **keywords).nfev
    )


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_daemon_process_can_have_workers():
    """The workers of a `multiprocessing.Pool` are daemons."""
    context = multiprocessing.get_context("fork")
    near, far = context.Pipe()
    process = context.Process(target=_run_on_processes, args=(far,), daemon=True)
    process.start()
    far.close()
    assert near.recv() == 8
    process.join()


def test_progress_is_shown_on_request(capsys):
    ef.minimize(sphere, BOX, plugins=Jitter(), max_evaluations=30)
    assert not capsys.readouterr().err
    ef.minimize(sphere, BOX, plugins=Jitter(), max_evaluations=30, progress=True)
    out, err = capsys.readouterr()
    assert "100%" in err and "30 evaluations" in err and not out


@pytest.mark.parametrize(
    ("tried", "meant"),
    [("verbose", "progress"), ("disp", "progress"), ("seed", "rng"), ("n_jobs", "workers")],
)
def test_another_librarys_keyword_gets_ours(tried, meant):
    with pytest.raises(TypeError, match=f"'{meant}'"):
        ef.minimize(sphere, BOX, **{tried: 1})
