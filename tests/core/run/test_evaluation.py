import itertools
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef

SMALL = {"algorithm": "umda", "rng": 1}


@given(st.integers(1, 150), st.integers(1, 3), st.sampled_from([ValueError, KeyboardInterrupt]))
def test_a_failed_run_counts_every_call_and_keeps_the_best(failing_call, workers, kind):
    numbers, values = itertools.count(1), []

    def objective(x):
        if next(numbers) == failing_call:
            raise kind
        time.sleep(1e-5)
        values.append(x.sum())
        return x.sum()

    backend = ef.plugin("threads", workers=workers, grain=0)
    with pytest.raises(kind) as caught:
        ef.maximize(objective, ef.Binary(30), plugins=[backend], population=60, **SMALL)
    assert caught.value.result.nfev == len(values) + 1
    if values:
        assert caught.value.result.fun == max(values)


def test_a_vectorised_objective_gets_the_same_batches_on_every_backend():
    def sizes(backend):
        seen = []

        def objective(xs):
            seen.append(len(xs))
            return xs.sum(axis=1)

        keywords = SMALL | {"population": 300, "generations": 2, "vectorized": True}
        ef.maximize(objective, ef.Binary(30), plugins=[backend], **keywords)
        return sorted(seen)

    assert sizes("serial") == sizes(ef.plugin("threads", workers=3, grain=0))


def test_max_time_ends_a_shared_generation_early():
    def objective(x):
        time.sleep(0.02)
        return x.sum()

    backend = ef.plugin("threads", workers=2)
    keywords = SMALL | {"population": 20_000, "max_time": 0.3}
    result = ef.maximize(objective, ef.Binary(30), plugins=[backend], **keywords)
    assert 0 < result.nfev < 100
    assert result.fun == np.sum(result.x)


def test_rows_that_prove_slower_than_the_first_are_shared_out():
    threads, is_slow = set(), []

    def objective(x):
        if is_slow:
            threads.add(threading.get_ident())
            time.sleep(0.05 * (len(threads) < 2))
        return x.sum()

    keywords = SMALL | {"population": 40, "generations": 1, "callback": is_slow.append}
    ef.maximize(objective, ef.Binary(30), plugins=[ef.plugin("threads", workers=2)], **keywords)
    assert threads - {threading.get_ident()}


def test_no_more_calls_run_at_once_than_there_are_workers():
    numbers, running, most = itertools.count(), [], []

    def objective(x):
        running.append(None)
        most.append(len(running))
        time.sleep(0.45 * (next(numbers) in (60, 61, 62)))
        running.pop()
        return x.sum()

    keywords = SMALL | {"population": 40, "generations": 1}
    ef.maximize(objective, ef.Binary(30), plugins=[ef.plugin("threads", workers=2)], **keywords)
    assert max(most) == 2


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_run_gets_on_though_its_blocks_start_late(vectorized):
    class Late(ef.Backend):
        def map(self, *arguments, **hints):
            time.sleep(0.05)
            return super().map(*arguments, **hints)

    keywords = SMALL | {"plugins": [Late()], "max_time": 0.01, "vectorized": vectorized}
    result = ef.maximize(lambda x: x.sum(axis=-1), ef.Binary(30), **keywords)
    assert result.fun == np.sum(result.x)
