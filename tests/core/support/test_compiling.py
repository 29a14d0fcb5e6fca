import gc
import os
import time

import numba
import numpy as np
import pytest
from numba.extending import intrinsic

import edaforge as ef
from edaforge.compiled import inline, kernel
from edaforge.support import clock


def test_the_clock_leaves_out_compiling_but_not_the_users_own():
    ours, theirs = kernel(lambda x: x + 1, cache=False), numba.njit(lambda x: x + 1)
    for function, is_left_out in (ours, True), (theirs, False):
        before = time.time() - clock.now()
        function(1)
        assert (time.time() - clock.now() - before > 1e-3) == is_left_out
    assert gc.isenabled()


def test_the_clock_runs_again_after_a_kernel_fails_to_compile():
    with pytest.raises(numba.TypingError):
        kernel(lambda x: x.nothing, cache=False)(1)
    before = clock.now()
    time.sleep(0.02)
    assert clock.now() - before > 0.01
    assert gc.isenabled()


def test_pauses_nest_and_move_a_deadline():
    deadline = clock.now() + 100
    on_the_wall = clock.wall_time(deadline)
    clock.pause()
    clock.pause()
    reading = clock.now()
    clock.resume()
    time.sleep(0.01)
    assert clock.now() == reading
    clock.resume()
    assert clock.wall_time(deadline) >= on_the_wall + 0.009


def add_in_a_new_kernel(common, block):
    return kernel(lambda x: x + 1, cache=False)(block), os.getpid()


def test_the_clock_makes_up_for_a_worker_that_compiles(monkeypatch):
    monkeypatch.setattr(clock, "_state", (0.0, 0.0))
    with ef.plugin("processes", workers=2, grain=0) as backend:
        outputs = backend.map(add_in_a_new_kernel, None, [1, 2], interpreted=True)
    assert [total for total, _ in outputs] == [2, 3]
    assert os.getpid() not in [process for _, process in outputs]
    time.sleep(0.02)
    assert clock.lag() > 0.005


@pytest.mark.parametrize("compile", [kernel, kernel(vectorise=False), numba.njit])
def test_helpers_allocate_print_and_raise_in_any_caller(compile, capsys):
    @inline
    def doubled(values):
        if len(values) == 0:
            raise ValueError("no values")
        print("doubling")
        return 2 * values

    total = compile(lambda values: doubled(values).sum(), cache=False)
    assert total(np.arange(4)) == 12
    assert capsys.readouterr().out == "doubling\n"
    with pytest.raises(ValueError, match="no values"):
        total(np.arange(0))


@pytest.mark.parametrize("backend", ["serial", "threads", "processes"])
def test_compiling_uses_none_of_max_time(backend):
    @intrinsic
    def slow_to_compile(typing_context):
        time.sleep(1.2)
        return numba.int64(), lambda context, *_: context.get_constant(numba.int64, 0)

    slow = kernel(lambda: slow_to_compile(), cache=False)

    class Slow(ef.Problem):
        space, compiled = ef.Binary(8), True

        def evaluate(self, xs):
            return xs.sum(axis=1) + slow()

    plugins = ["umda", ef.plugin(backend, **({} if backend == "serial" else {"workers": 2}))]
    result = ef.optimize(Slow(), plugins=plugins, max_time=1, generations=2, population=50, rng=1)
    assert len(result.history["best"]) == 3
