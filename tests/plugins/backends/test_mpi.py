import json
import os
import signal
import sys
import time

import numpy as np
import pytest

import edaforge as ef
from edaforge_plugins.backends.mpi import messages, replicas
from tests.core.run.test_schedule import BOX, Jitter, sphere
from tests.factor_graphs import spin_glass, torus_pairs
from tests.plugins.backends import contract, sweep
from tests.plugins.backends.launching import (
    assert_all_end,
    assert_kept_every_call,
    callers,
    mpiexec,
    run,
    scenario,
    started,
    wait_until,
)
from tests.plugins.backends.scenarios import SMALL

COMMAND = [sys.executable, "-m", "core.run", "--plugin", "onemax", "n=30", "--algorithm", "umda"]


def reports(folder):
    return [json.loads(path.read_text()) for path in folder.glob("*.json")]


def assert_ended_soon(folder):
    """The calls that were under way would have taken ten minutes."""
    assert time.time() - (folder / "fault").stat().st_mtime < 30
    assert_all_end(callers(folder))


@pytest.mark.parametrize(("ranks", "threads"), [(1, 1), (2, 2), (3, 1)])
def test_every_rank_gets_the_serial_results(ranks, threads, tmp_path, serial_outcomes):
    status, _, err = run(mpiexec(ranks) + scenario("everything", tmp_path, str(threads)))
    assert status == 0, err
    first, *others = reports(tmp_path)
    assert others == [first] * (ranks - 1)
    assert first["outcomes"] == serial_outcomes
    for name, busy in first["busy"].items():
        assert np.reshape(busy, (ranks, threads)).sum(axis=1).min() > 0, name
    if ranks > 1:
        sweep.assert_all_kinds_were_shared(first["shared"])

    def serial(**keywords):
        return sweep.outcome(ef.maximize(sum, ef.Binary(20), generations=3, **SMALL | keywords))

    assert first["unpicklable"] == first["ask_and_tell"] == serial()
    assert first["tiny"] == serial(population=2)
    assert sweep.outcome(ef.load_run(tmp_path / "run").result) == serial()
    assert first["after_error"][0] == 7
    assert first["after_error"][1] > 0
    graph = spin_glass(torus_pairs(8), seed=0)
    assert first["beliefs"] == ef.propagate(graph, max_iterations=5).log_beliefs.tolist()


@pytest.mark.parametrize(("ranks", "where"), [(2, "worker"), (3, "manager")])
def test_an_exception_ends_all_ranks_though_others_are_in_slow_calls(ranks, where, tmp_path):
    status, _, err = run(mpiexec(ranks) + scenario("fault", tmp_path, where, "raises", "slow"))
    assert status != 0
    assert_ended_soon(tmp_path)
    assert "in objective" in err
    assert "ZeroDivisionError: the objective's own words" in err
    assert err.count("best so far") == 1
    assert reports(tmp_path)
    assert all(facts["fun"] > 0 and facts["nfev"] > 40 for facts in reports(tmp_path))


def test_an_exception_ends_a_manager_that_cannot_be_interrupted(tmp_path):
    status, _, err = run(mpiexec(2) + scenario("fault", tmp_path, "worker", "raises", "deaf"))
    assert status != 0
    assert_ended_soon(tmp_path)
    assert "in objective" in err


def test_ranks_find_back_into_step_after_faults(tmp_path):
    status, _, err = run(mpiexec(3) + scenario("out_of_step", tmp_path))
    assert status == 0, err
    serial = contract.fold(ef.Shared((3, None)), ef.Backend(), contract.never)
    assert reports(tmp_path) == [{"total": serial, "shared": True}] * 3


def test_a_killed_rank_ends_the_others(tmp_path):
    status, _, _ = run(mpiexec(2) + scenario("fault", tmp_path, "worker", "dies", "slow"))
    assert status != 0
    assert_ended_soon(tmp_path)


@pytest.mark.parametrize("who", ["manager", "worker"])
def test_an_exception_in_one_ranks_script_ends_the_others(who, tmp_path):
    status, _, err = run(mpiexec(2) + scenario("deserter", tmp_path, who))
    assert status != 0
    assert_ended_soon(tmp_path)
    assert "the script's own words" in err


def test_ctrl_c_keeps_and_counts_every_call(tmp_path):
    with started(mpiexec(2) + scenario("endless", tmp_path, "mpi")) as process:
        wait_until(lambda: sum(count > 5 for count in callers(tmp_path).values()) == 2)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
    assert process.returncode != 0
    assert_all_end(callers(tmp_path))
    first, second = reports(tmp_path)
    assert first == second
    assert_kept_every_call(first, tmp_path)


def test_sigterm_to_every_rank_saves_the_run(tmp_path):
    with started(mpiexec(2) + scenario("stored", tmp_path, "mpi")) as process:
        wait_until(lambda: sum(count > 5 for count in callers(tmp_path).values()) == 2)
        for rank in callers(tmp_path):
            os.kill(rank, signal.SIGTERM)
        process.communicate(timeout=30)
    assert process.returncode != 0
    saved = json.loads((tmp_path / "run" / "result.json").read_text())["nfev"]
    assert sum(callers(tmp_path).values()) - saved in (0, 1)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_calls_that_fail_hang_or_are_noisy(threads, tmp_path):
    status, _, err = run(mpiexec(2) + scenario("unruly", tmp_path, threads))
    assert status == 0, err
    first, second = reports(tmp_path)
    serial = ef.minimize(sphere, BOX, plugins=Jitter(), in_flight=9, target=1e-3, rng=1)
    assert first == second
    assert first == {
        "raised": ["raised"],
        "timeout": ["timeout"],
        "given up": ["timeout"],
        "values": serial.evaluations.values.tolist(),
        "distinct": 200,
    }


def test_the_command_line_prints_one_result():
    flags = ["--seed", "1", "--json", "--plugin", "mpi", "threads=2"]
    status, out, err = run(mpiexec(2) + COMMAND + flags)
    assert status == 0, err
    serial = ef.optimize(ef.plugin("onemax", n=30), algorithm="umda", rng=1)
    assert (json.loads(out)["x"], json.loads(out)["nfev"]) == (serial.x.tolist(), serial.nfev)


def test_ctrl_c_within_a_step_saves_the_run(tmp_path):
    status, _, _ = run(mpiexec(2) + scenario("interrupted_step", tmp_path))
    assert status != 0
    assert ef.load_run(tmp_path).result.nfev == 40


@pytest.mark.parametrize(
    ("on_manager", "on_worker", "line"),
    [
        (["--sed", "1"], ["--sed", "1"], "Unknown flag --sed"),
        (["--resume", "nowhere"], [], "There is no stored run"),
        ([], ["--plugin", "maxcut", "file=/nowhere"], "On rank 1: Cannot read /nowhere"),
    ],
)
def test_a_mistake_on_any_rank_gets_one_line(on_manager, on_worker, line):
    launcher, *one = mpiexec(1)
    rank = [*one, *COMMAND, "--plugin", "mpi"]
    status, out, err = run([launcher, *rank, *on_manager, ":", *rank, *on_worker])
    assert (status, out) == (2, "")
    assert f"edaforge: error: {line}" in err
    assert (err.count("edaforge: error"), err.count("Traceback")) == (1, 0)


def test_another_mpis_launcher_is_an_error():
    pytest.importorskip("mpi4py")
    status, out, err = run([*COMMAND, "--plugin", "mpi"], OMPI_COMM_WORLD_SIZE="4")
    assert (status, out) == (2, "")
    assert "The launcher started 4 processes" in err


def test_without_a_library_the_error_says_what_to_install(tmp_path):
    status, _, err = run([*COMMAND, "--plugin", "mpi"], MPI4PY_LIBMPI=str(tmp_path / "none.so"))
    assert status == 2
    assert 'pip install ".[mpich]"' in err


@pytest.mark.parametrize("size", [0, 10, 100_000])
def test_messages_carry_large_arrays_uncopied_and_in_pieces(size, monkeypatch):
    monkeypatch.setattr(messages, "_PIECE_BYTES", 300_000)
    array = np.arange(2.0 * size).reshape(2, size)
    sent = {"rows": array, "columns": array.T, "strided": array[:, ::2], "code": lambda: 5}
    first, *rest = messages.wrap(sent).pieces
    assert any(np.shares_memory(piece, array) for piece in rest) == (size == 100_000)
    assert all(len(piece) <= 300_000 for piece in rest)

    def fill(piece):
        piece[:] = rest.pop(0)

    got = messages.unwrap(bytearray(first), fill)
    assert not rest
    assert got.pop("code")() == 5
    assert all(np.array_equal(value, sent[name]) for name, value in got.items())


def test_a_model_that_all_ranks_have_does_not_travel():
    graph, equal, other = (spin_glass(torus_pairs(60), seed) for seed in (1, 1, 2))
    assert replicas.checksum(graph) == replicas.checksum(equal) != replicas.checksum(other)
    with replicas.known(graph):
        (piece,) = messages.wrap([graph]).pieces
    with replicas.known(equal):
        assert messages.unwrap(bytearray(piece), None)[0] is equal
