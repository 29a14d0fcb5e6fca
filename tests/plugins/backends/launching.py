"""Starts the scenarios in processes of their own, and sees that all of those end."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import edaforge as ef

ROOT = Path(__file__).resolve().parents[3]


def mpiexec(ranks):
    """The start of a command line. The launcher beside this Python matches its MPI library."""
    pytest.importorskip("mpi4py")
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    launcher = shutil.which("mpiexec", path=folders)
    if launcher is None:
        pytest.skip("no mpiexec")
    return [launcher, "-n", str(ranks)]


def scenario(name, folder, *arguments):
    """The rest of a command line."""
    return [sys.executable, "-m", "tests.plugins.backends.scenarios", name, str(folder), *arguments]


@contextmanager
def started(command, **variables):
    """A process in a group of its own, as under a terminal."""
    with subprocess.Popen(
        command,
        cwd=ROOT,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for child in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
                process.kill()


def run(command, **variables):
    """The exit status, standard output and standard error."""
    with started(command, **variables) as process:
        out, err = process.communicate(timeout=300)
    return process.returncode, out, err


def callers(folder):
    """For each process that has called the objective, how often it has."""
    return {int(path.stem): path.stat().st_size for path in folder.glob("*.calls")}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_all_end(pids):
    def has_ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert pids
    wait_until(lambda: all(map(has_ended, pids)), 10)


def assert_saved_on(number, command, folder):
    """Returns the exit status."""
    with started(command) as process:
        wait_until(lambda: sum(callers(folder).values()) > 20)
        os.killpg(process.pid, number)
        process.communicate(timeout=30)
    assert_all_end(callers(folder))
    saved = json.loads((folder / "run" / "result.json").read_text())["nfev"]
    # A call that the signal broke off has left its mark, but has no value.
    assert 0 <= sum(callers(folder).values()) - saved <= 2
    assert not np.isnan(ef.load_run(folder / "run").result.evaluations.values).any()
    return process.returncode


def assert_kept_every_call(facts, folder):
    """Ctrl-C may land in a call before that has left its mark."""
    assert facts["true"]
    assert facts["nfev"] - sum(callers(folder).values()) in (0, 1)
