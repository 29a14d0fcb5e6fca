import os
import sys
from types import SimpleNamespace

import pytest

from edaforge_plugins.backends.processes import worker
from tests.plugins.backends.launching import mpiexec, run

BOUND_RANK = """
import os, sys
import edaforge as ef
if sys.argv[1] == "bound":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
ef.plugin("mpi", threads=2)
ef.plugin("mpi", threads=2)
"""


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores to bind"
)
@pytest.mark.parametrize(("binding", "notices"), [("bound", 1), ("free", 0)])
def test_binding_that_cancels_threads_is_told_once(binding, notices):
    command = [*mpiexec(2), "--bind-to", "none", sys.executable, "-c", BOUND_RANK, binding]
    status, _, err = run(command)
    assert status == 0, err
    assert err.count("--bind-to none") == notices


def test_a_worker_on_windows_ends_with_its_manager(monkeypatch):
    happened = []
    parent = SimpleNamespace(join=lambda: happened.append("manager ended"))
    monkeypatch.setattr(worker, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(worker.multiprocessing, "parent_process", lambda: parent)
    monkeypatch.setattr(os, "_exit", happened.append)
    worker._end_with(os.getppid())
    assert happened == ["manager ended", 1]
