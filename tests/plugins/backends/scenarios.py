"""Users' scripts, with no rank checks: `python -m ...scenarios NAME FOLDER [ARGUMENT ...]`."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np

import edaforge as ef
from edaforge.parallel.job import GRACE_SECONDS
from edaforge.testing import check_plugin

SMALL = {"algorithm": "umda", "population": 40, "rng": 1}
FOR_EVER = 600


def count_call(folder):
    with (folder / f"{os.getpid()}.calls").open("a") as file:
        file.write(".")


def report(folder, **facts):
    (folder / f"{os.getpid()}.json").write_text(json.dumps(facts))


def everything(folder, threads):
    import pytest

    from tests.factor_graphs import spin_glass, torus_pairs
    from tests.plugins.backends import contract, sweep

    backend = ef.plugin("mpi", grain=0, threads=threads)
    backend.run(lambda _: [check(backend) for check in contract.CHECKS])
    check_plugin(backend)
    shared = sweep.count_shared_tasks(backend)
    outcomes, busy = sweep.sweep(backend)

    lock = threading.Lock()

    def unpicklable(x):
        with lock:
            return x.sum()

    def fragile(x):
        if x.sum() >= 18:
            raise contract.Picky(7, "the well")
        return x.sum()

    def maximize(objective, **keywords):
        keywords = SMALL | {"generations": 3} | keywords
        return ef.maximize(objective, ef.Binary(20), plugins=[backend], **keywords)

    with pytest.raises(contract.Picky) as caught:
        maximize(fragile, generations=50)
    # Each rank gets its own objects back, even those that cannot be pickled.
    space = {"tool": ef.Choice([json, lock, lambda: 0]), "size": ef.Integer(0, 9)}
    found = ef.maximize(lambda x: x["tool"] is lock, space, plugins=[backend], **SMALL)
    assert found.x["tool"] is lock
    if backend.workers > int(threads):
        space["tool"] = ef.Choice(["a", "b"] if backend.is_manager else ["b", "a"])
        with pytest.raises(ef.InputError, match="different spaces"):
            ef.maximize(lambda x: x["tool"] == "a", space, plugins=[backend], **SMALL)
    # A graph that differs between the ranks must travel, and rank 0's counts.
    graph = spin_glass(torus_pairs(8), seed=0 if backend.is_manager else os.getpid())
    with ef.Optimizer(
        ef.Binary(20), "maximize", plugins=[backend], generations=3, **SMALL
    ) as asked:
        while not asked.done:
            xs = asked.ask()
            asked.tell(xs, xs.sum(axis=1))
    report(
        folder,
        outcomes=outcomes,
        busy=busy,
        shared=backend.run(lambda _: dict(shared)),
        unpicklable=sweep.outcome(maximize(unpicklable, output=folder / "run")),
        ask_and_tell=sweep.outcome(asked.result),
        unseeded=sweep.outcome(maximize(sum, rng=None)),
        tiny=sweep.outcome(maximize(sum, population=2)),
        after_error=[caught.value.code, caught.value.result.fun],
        beliefs=ef.propagate(graph, max_iterations=5, plugins=[backend]).log_beliefs.tolist(),
    )


def fault(folder, where, what, others):
    """After some good calls, one rank raises or dies, while the others are in very slow calls."""
    backend = ef.plugin("mpi", grain=0)
    failing = backend.is_manager == (where == "manager")
    armed, stalled = folder / "armed", folder / "stalled"

    def objective(x):
        count_call(folder)
        if not armed.exists():
            return x.sum()
        if failing:
            while not stalled.exists():
                time.sleep(0.01)
            (folder / "fault").touch()
            if what == "dies":
                os.kill(os.getpid(), signal.SIGKILL)
            raise ZeroDivisionError("the objective's own words")
        stalled.touch()
        if others == "deaf":
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        time.sleep(FOR_EVER)
        return 0

    try:
        ef.maximize(
            objective, ef.Binary(20), plugins=[backend], callback=lambda _: armed.touch(), **SMALL
        )
    except ZeroDivisionError as error:
        report(folder, fun=error.result.fun, nfev=error.result.nfev)
        raise


def _fail_at_once(shared, backend, should_stop):
    """The others send a long message when the manager no longer listens."""
    if backend.is_manager:
        raise ZeroDivisionError
    time.sleep(GRACE_SECONDS + 0.3)
    backend.map(np.full, 100_000, range(3))


def out_of_step(folder):
    """Programs in lockstep that fail on one side, or that the manager gives up."""
    import pytest

    from tests.plugins.backends.contract import Picky, fold, never

    backend = ef.plugin("mpi", grain=0)

    def run(program, trouble=None):
        return backend.run(lambda _: backend.in_lockstep(program, (3, trouble), never, seconds=1))

    with pytest.raises(Picky, match="code 3"):
        run(fold, "others fail")
    with pytest.raises(ef.PluginError, match="out of step"):
        run(fold, "others leave")
    with pytest.raises(ZeroDivisionError):
        run(_fail_at_once)
    before = sum(backend.busy_seconds()[1:])
    total = run(fold)
    report(
        folder, total=total, shared=backend.run(lambda _: sum(backend.busy_seconds()[1:]) > before)
    )


def deserter(folder, who):
    """One rank fails in the script itself."""
    backend = ef.plugin("mpi")
    count_call(folder)
    if backend.is_manager == (who == "manager"):
        (folder / "fault").touch()
        raise FileNotFoundError("the script's own words")
    ef.maximize(sum, ef.Binary(20), plugins=[backend], **SMALL)


def endless(folder, name):
    """For Ctrl-C and kill. The first generation alone takes minutes."""
    backend = ef.plugin(name) if name == "mpi" else ef.plugin(name, workers=2)

    def objective(x):
        count_call(folder)
        time.sleep(0.02)
        return x.sum()

    try:
        ef.maximize(objective, ef.Binary(20), plugins=[backend], **SMALL | {"population": 20_000})
    except BaseException as error:
        result = error.result
        report(folder, true=bool(result.fun == np.sum(result.x)), nfev=result.nfev)
        raise


def stored(folder, name):
    """For SIGTERM and SIGHUP. A checkpoint is due only at the start."""
    import edaforge.run.folder

    edaforge.run.folder.SECONDS_BETWEEN_SAVES = FOR_EVER
    backend = ef.plugin(name, **({} if name in ("mpi", "serial") else {"workers": 2, "grain": 0}))

    def objective(x):
        count_call(folder)
        time.sleep(0.02)
        return x.sum()

    keywords = SMALL | {"population": 20_000, "output": folder / "run", "failure": "worst"}
    ef.maximize(objective, ef.Binary(20), plugins=[backend], **keywords)


def crashing(folder, failure):
    """One solution kills whichever process evaluates it."""

    def objective(x):
        if x.all():
            os.kill(os.getpid(), signal.SIGKILL)
        return x.sum()

    keywords = {"resume": folder} if any(folder.iterdir()) else {"output": folder, "x0": [1] * 20}
    ef.minimize(objective, ef.Binary(20), generations=1, failure=failure, **SMALL | keywords)


def unruly(folder, threads):
    """Calls that hang, raise or are noisy, on several ranks."""
    import edaforge.run.evaluation
    from tests.core.run import test_driver, test_failures
    from tests.core.run.test_schedule import BOX, Jitter

    edaforge.run.evaluation.GRACE_SECONDS = 0.1
    backend = ef.plugin("mpi", grain=0, threads=threads)
    facts = {}
    for name, how, keywords in [
        ("raised", "raises", {"failure": "worst"}),
        ("timeout", "hangs", {"failure": "worst", "timeout": 0.3}),
        ("given up", "hangs", {"max_time": 0.5}),
    ]:
        keywords |= test_failures.SHORT | {"plugins": [backend]}
        result = ef.minimize(test_failures.failing(how), test_failures.BITS, **keywords)
        facts[name] = list(test_failures.statuses(result).values())
    parts, rng = [Jitter(), backend], np.random.default_rng(0)
    found = ef.minimize(test_driver.uneven, BOX, plugins=parts, in_flight=9, target=1e-3, rng=1)
    keywords = SMALL | {"plugins": [backend], "noisy": True, "max_evaluations": 200}
    noisy = ef.minimize(lambda x: time.sleep(1e-3) or rng.random(), ef.Binary(9), **keywords)
    distinct = len(set(noisy.evaluations.values))
    report(folder, **facts, values=found.evaluations.values.tolist(), distinct=distinct)


def interrupted_step(folder):
    """Ctrl-C comes while a stored run is in the middle of its second generation's step."""

    class Interrupting(ef.Selection):
        def select(self, population, context):
            signal.raise_signal(signal.SIGINT)
            return population.best(20)

    ef.maximize(sum, ef.Binary(20), plugins=["mpi", Interrupting()], output=folder, **SMALL)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts deaf.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
