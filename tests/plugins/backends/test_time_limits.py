"""Time limits leave out compiling, wherever it happens."""

import time

import pytest

import edaforge as ef
from edaforge.parallel import clock_paused

SETTINGS = {"algorithm": "umda", "population": 4, "generations": 1, "rng": 0}


def compiling_once(seconds):
    calls = []

    def objective(x):
        if not calls:
            calls.append(x)
            with clock_paused():  # as the compiler does
                time.sleep(seconds)
        return x.sum()

    return objective


@pytest.mark.parametrize("backend", ["serial", "processes"])
def test_compiling_is_no_timeout(backend):
    plugins = [ef.plugin(backend, **({"workers": 1} if backend == "processes" else {}))]
    objective = compiling_once(1.5)
    result = ef.maximize(objective, ef.Binary(8), timeout=0.75, plugins=plugins, **SETTINGS)
    assert result.nfev == ef.maximize(sum, ef.Binary(8), **SETTINGS).nfev


def test_the_clock_of_the_run_stands_still_while_a_worker_compiles():
    readings = []
    started = time.monotonic()
    ef.maximize(
        compiling_once(1.5),
        ef.Binary(8),
        timeout=60,
        callback=lambda result: readings.append((result.seconds, time.monotonic() - started)),
        **SETTINGS,
    )
    counted, elapsed = readings[0]
    assert counted < elapsed - 1
