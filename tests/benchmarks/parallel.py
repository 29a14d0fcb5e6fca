"""Two workers against `serial`, and a projection to more.

Each row is a process of its own: `python -m tests.benchmarks.parallel WORK BACKEND SEED SPINS`.
"""

import functools
import json
import pickle
import shutil
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np

import edaforge as ef
from edaforge.parallel import pack
from edaforge.parallel.backend import take_turn
from edaforge_plugins.backends.mpi import ranks_for
from tests.benchmarks.harness import Row

# Table 3 of "Introducing Belief Propagation in Estimation of Distribution Algorithms", n = 324.
PAPER_EFFICIENCY = {2: 0.93, 8: 0.78}
# Amdahl's law, solved for the serial fraction at the paper's eight processors.
PAPER_SERIAL_FRACTION = (1 / PAPER_EFFICIENCY[8] - 1) / 7
#: The variables and generations of the two runs.
SIZES = {"table-3": (324, 50), "large": (1600, 5)}

# What the projection assumes of MPI: the least work for a rank, what the manager spends on
# each rank in a round and waits once in it, and how fast the manager's link is.
GRAIN, MESSAGE_SECONDS, ROUND_SECONDS, BYTES_PER_SECOND = 1e-4, 4e-5, 5e-5, 1e10


def digest(result):
    return zlib.crc32(result.x.tobytes() + result.history["mean"].tobytes())


def ising(backend, seed, n, generations):
    problem = ef.plugin("ising", n=n)
    keywords = {"population": 15_000, "generations": generations, "rng": seed}
    return digest(ef.optimize(problem, algorithm="ebna-lbp", plugins=[backend], **keywords))


def spin(count):
    total = 0
    for number in range(count):
        total += number % 7
    return total


def python_objective(backend, seed, spins, population=200, generations=4):
    def objective(x):
        spin(spins)
        return x.sum()

    keywords = {"population": population, "generations": generations, "rng": seed}
    return digest(
        ef.maximize(objective, ef.Binary(50), algorithm="ebna-bic", plugins=[backend], **keywords)
    )


@functools.cache
def _grid(seed):
    from tests.benchmarks.propagation import grid

    return grid(1000, seed=seed)


def propagation(backend, seed):
    answer = ef.propagate(_grid(seed), max_iterations=100, tolerance=0, plugins=[backend])
    return zlib.crc32(answer.log_beliefs)


def measure(work, name, seed, spins):
    """Print the best times of `serial` and the backend, and whether their results are the same.

    The two take turns, so that a machine whose speed drifts treats them alike.
    """
    shared = ef.plugin(name, **({"workers": 2} if name in ("threads", "processes") else {}))
    call, repeats = {
        "table-3": (lambda backend: ising(backend, seed, *SIZES[work]), 8),
        "large": (lambda backend: ising(backend, seed, *SIZES[work]), 8),
        "objective": (lambda backend: python_objective(backend, seed, spins), 1),
        "propagation": (lambda backend: propagation(backend, seed), 3),
        "small": (lambda backend: python_objective(backend, seed, 0, 100, 100), 20),
    }[work]
    backends = [ef.plugin("serial"), shared] if shared.is_manager else [shared]
    for backend in backends:
        python_objective(backend, seed, 0) if work == "objective" else call(backend)
    times, outcomes = {backend: [] for backend in backends}, set()
    for backend in backends * repeats:
        backend.run(bool)  # wakes the other ranks
        start = time.perf_counter()
        outcomes.add(call(backend))
        times[backend].append(time.perf_counter() - start)
    if shared.is_manager:
        print(json.dumps([*map(min, times.values()), len(outcomes) == 1]))


def _launch(work, backend, seed, spins):
    command = [sys.executable, "-m", __name__, work, backend, str(seed), str(spins)]
    if backend == "mpi":
        beside_python = shutil.which("mpiexec", path=Path(sys.executable).parent)
        command = [beside_python or "mpiexec", "-n", "2", *command]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _spins_in_ten_milliseconds():
    times = []
    for _ in range(20):
        start = time.process_time()
        spin(200_000)
        times.append(time.process_time() - start)
    return int(200_000 * 0.01 / min(times))


class Rehearsal(ef.Backend):
    """Cuts work as for so many ranks, runs it in one thread, and adds up what it would take."""

    shares_memory = False

    def __init__(self, workers):
        super().__init__()
        self.workers = workers
        #: CPU seconds in calls of two or more blocks, what those would take, and their traffic.
        self.in_rounds = self.projected = self.bytes = 0.0
        self.rounds = 0
        self._holders = {}
        self._ranks_in_lockstep = 0

    def run(self, program, replicated=None):
        handle = ef.Shared(replicated)
        self._holders[handle] = self.workers
        return program(handle)

    def in_lockstep(self, program, common, should_stop, *, seconds):
        ranks = self._ranks_in_lockstep = self.parts_for(seconds)
        try:
            return program(ef.Shared(common), self, should_stop)
        finally:
            self._ranks_in_lockstep = 0
            self.projected += 2 * (ranks - 1) * MESSAGE_SECONDS  # its start and its end

    def parts_for(self, seconds):
        if self._ranks_in_lockstep:
            return self._ranks_in_lockstep
        return int(np.clip(seconds / GRAIN, 1, ranks_for(seconds, GRAIN, self.workers)))

    def map(self, task, common, blocks, *, finished=None, **hints):
        if len(blocks) < 2:
            return super().map(task, common, blocks, finished=finished)
        began = time.process_time()
        handle = common if isinstance(common, ef.Shared) else ef.Shared(common)
        # A team's members stay where they are, and ranks in lockstep make their own blocks.
        stays = task is take_turn or self._ranks_in_lockstep
        messages = [] if stays else [_Message(block) for block in blocks]
        packing = time.process_time() - began
        outputs, seconds = [], []
        for index, block in enumerate(blocks):
            start = time.process_time()
            outputs.append(task(handle.value, messages[index].value() if messages else block))
            seconds.append(time.process_time() - start)
        if finished is not None:
            finished.update(enumerate(outputs))
        self._account(handle, messages, outputs, seconds, packing)
        self.in_rounds += time.process_time() - began
        return outputs

    def _account(self, handle, messages, outputs, seconds, packing):
        ranks = min(self.workers, len(outputs))
        ends, traffic = np.zeros(ranks), 0
        for index, duration in enumerate(seconds):
            rank = ends.argmin()
            ends[rank] += duration
            if self._ranks_in_lockstep:  # The manager hears from all, and sends to all.
                traffic += _Message(outputs[index]).size * (1 if index else ranks - 1)
            elif rank < ranks - 1:  # The manager deals before it takes a block for itself.
                traffic += _Message(outputs[index]).size + (messages[index].size if messages else 0)
        holders, away = self._holders.get(handle, 1), (ranks - 1) / ranks
        if ranks > holders:
            traffic += _Message(handle.value).size * (ranks - holders)
            self._holders[handle] = ranks
        overhead = ROUND_SECONDS + (ranks - 1) * MESSAGE_SECONDS + traffic / BYTES_PER_SECOND
        self.projected += ends.max() + packing * away + overhead
        self.bytes += traffic
        self.rounds += 1


class _Message:
    def __init__(self, value):
        self._buffers = []
        self._data = pack(value, self._buffers, 1 << 16)
        self.size = len(self._data) + sum(map(len, self._buffers))

    def value(self):
        return pickle.loads(self._data, buffers=self._buffers)


def _cpu_seconds(backend, seed, size):
    start = time.process_time()
    ising(backend, seed, *size)
    return time.process_time() - start


def _rehearsed(workers, seed, size):
    """The projected seconds, those of them that the manager works alone, and the backend."""
    backend = Rehearsal(workers)
    alone = _cpu_seconds(backend, seed, size) - backend.in_rounds
    return alone + backend.projected, alone, backend


def projection_rows(seed, n, generations):
    """From CPU times alone."""
    size, title = (n, generations), f"Table 3, n = {n:,}"
    serial = min(_cpu_seconds("serial", seed, size) for _ in range(3))
    for workers in (2, 8, 64):
        runs = [_rehearsed(workers, seed, size) for _ in range(2 if workers < 64 else 1)]
        seconds, alone, backend = min(runs, key=lambda run: run[0])
        if workers == 2:
            name, peer = f"{title}: serial fraction", "implied by the paper's 8 processors"
            yield Row(name, 100 * alone / serial, 100 * PAPER_SERIAL_FRACTION, peer, "%")
        amdahl = 1 / (1 + PAPER_SERIAL_FRACTION * (workers - 1))
        yield Row(
            f"{title}: projected efficiency of {workers} ranks",
            100 * serial / seconds / workers,
            100 * PAPER_EFFICIENCY.get(workers, amdahl),
            "the paper's" if workers in PAPER_EFFICIENCY else "the paper's, by Amdahl's law",
            "%",
            higher_is_better=True,
            quality=f"a projection, not a measurement: {serial / seconds:.3g}×, with "
            f"{backend.bytes / generations / 1e6:.3g} MB in "
            f"{backend.rounds / generations:.0f} rounds a generation",
        )


COMPARISONS = [
    ("table-3", "Table 3, n = 324", ("threads", "mpi"), 1.5, 1.86),
    ("large", "Table 3, n = 1,600", ("threads", "mpi"), 1.75, 1.9),
    ("objective", "1,000 calls of a Python objective of 10 ms", ("processes", "mpi"), 1.8, 1.95),
    ("propagation", "100 iterations on a 1,000 × 1,000 grid", ("threads", "mpi"), 1.5, 1.8),
    ("small", "a job too small to share out", ("threads", "processes", "mpi"), 1 / 1.1, 1.0),
]


def rows(settings):
    spins = _spins_in_ten_milliseconds()
    for work, title, backends, must, aim in COMPARISONS:
        for name in (name for name in backends if settings.wants(f"{title}, {name}")):
            serial, seconds, same = _launch(work, name, settings.seed, spins)
            quality = "the serial result" if same else "another result"
            yield Row(
                f"{title}, {name}", seconds, serial, "serial", "s", must, aim, False, quality, same
            )
    for n, generations in SIZES.values():
        if settings.wants(f"Table 3, n = {n:,}: serial fraction, projected efficiency"):
            yield from projection_rows(settings.seed, n, generations)


if __name__ == "__main__":
    measure(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
