"""MPI ranks, each with its own threads: the two-level design of Mendiburu and others."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import edaforge as ef
from edaforge.parallel import (
    Job,
    PackedError,
    ParallelBackend,
    ResultT,
    Stream,
    ThreadStream,
    grain_option,
    handling_signals,
    interrupts_ignored,
)
from edaforge_plugins.backends.mpi import replicas
from edaforge_plugins.backends.mpi.manager import Manager
from edaforge_plugins.backends.mpi.rank import LocalRank
from edaforge_plugins.backends.mpi.stream import RankStream
from edaforge_plugins.backends.mpi.teams import RankTeam
from edaforge_plugins.backends.mpi.worker import Worker, last_order
from edaforge_plugins.backends.mpi.world import MANAGER, warn_of_binding, world

_GRAIN_ON_ONE_HOST = 1e-4
_GRAIN_ACROSS_HOSTS = 5e-4
# What the manager spends on each rank in a round, in grains.
_COST_OF_A_RANK = 0.4


def ranks_for(seconds: float, grain: float, most: int) -> int:
    """How many ranks end this work soonest: r of them take seconds / r + r * the cost of one."""
    best = math.sqrt(seconds / (_COST_OF_A_RANK * grain)) if grain else math.inf
    return max(round(min(best, most)), 1)


class Mpi(ParallelBackend):
    """Rank 0 runs the program, and works too. Every rank gets its result or its error.

    Outside `run`, as under ask and tell, each rank works alone on its own threads.
    """

    @dataclass(frozen=True)
    class Options:
        threads: int = ef.option(1, "Threads in each rank.", minimum=1, maximum=4096)
        grain: float | None = grain_option(None, "By default it depends on the number of hosts.")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._world = world()
        threads, grain = self.options.threads, self.options.grain
        usual_grain = _GRAIN_ON_ONE_HOST if self._world.one_host else _GRAIN_ACROSS_HOSTS
        self.grain = usual_grain if grain is None else grain
        self.workers = self._world.size * threads
        self.shares_memory = self._world.size == 1
        self.is_manager = self._world.rank == MANAGER
        warn_of_binding(self._world.fewest_cores, threads)
        kernel_threads = min(threads, max(self._world.own_cores, 1)) if self.grain else threads
        self._local = LocalRank(self._world, threads, kernel_threads)
        self._manager: Manager | None = None
        self._worker_seconds = [0.0] * (self.workers - threads)

    def run(self, program: Callable[[ef.Shared], ResultT], replicated: Any = None) -> ResultT:
        if self._world.in_use or self._world.size == 1:
            return super().run(program, replicated)
        self._world.in_use = True
        try:
            return self._direct(program, replicated) if self.is_manager else self._serve(replicated)
        finally:
            self._world.in_use = False

    def spread(self, job: Job) -> None:
        if self._manager is None or self._manager.is_streaming or len(job.blocks) < 2:
            self._local.work(job)
        else:
            self._manager.spread(job)

    def in_lockstep(
        self,
        program: Callable[..., ResultT],
        common: Any,
        should_stop: Callable[[], bool],
        *,
        seconds: float,
    ) -> ResultT:
        manager, threads = self._manager, self._local.threads_for(interpreted=False)
        ranks = -(-self.parts_for(seconds) // threads)
        is_worth_it = ranks > 1 and not (self._spreading.locked() or should_stop())
        if manager is None or not (is_worth_it and manager.is_idle):
            return super().in_lockstep(program, common, should_stop, seconds=seconds)
        with self._spreading:
            return manager.lead(program, common, should_stop, ranks)

    def stream(self, task: Callable[[Any, Any], Any], common: ef.Shared) -> Stream | None:
        grain = self.interpreted_grain
        if self._manager is not None:
            return (
                RankStream(self._manager, task, common, grain)
                if self._world.allows_threads
                else None
            )
        threads = self._local.threads
        return ThreadStream(threads, grain, task, common.value) if threads.size > 1 else None

    def parts_for(self, seconds: float) -> int:
        size = 1 if self._manager is None else self._world.size
        ranks = ranks_for(seconds, self.grain, size)
        return min(super().parts_for(seconds), ranks * self._local.threads_for(interpreted=False))

    @contextmanager
    def host(self, factory: Callable[[Any], Any], parts: Sequence[Any]) -> Iterator[ef.Team]:
        if self._manager is None or self._manager.is_streaming or len(parts) < 2:
            with super().host(factory, parts) as team:
                yield team
        else:
            yield RankTeam(self._manager, factory, parts)

    def shared_seconds(self) -> list[float]:
        others = self._worker_seconds
        if self._manager is not None:
            others = [a + b for a, b in zip(others, self._manager.worker_seconds(), strict=True)]
        return [*self._local.threads.busy, *others]

    def report_mistake(self, message: str) -> None:
        self._world.mistake = message
        if self.is_manager:
            super().report_mistake(message)

    def close(self) -> None:
        self._local.threads.close()

    def _direct(self, program: Callable[[ef.Shared], ResultT], replicated: Any) -> ResultT:
        handle = ef.Shared(replicated)
        manager = self._manager = Manager(self._local, handle, self.grain)
        with handling_signals(terminations=False):
            try:
                checksums = {replicas.checksum(replicated)}
                checksums |= manager.gather()
                if len(checksums) > 1 and not isinstance(replicated, ef.Model):
                    raise ef.InputError(
                        "The ranks have built different spaces. Sort whatever comes from a set, "
                        "and seed whatever is random."
                    )
                with replicas.known(replicated if len(checksums) == 1 else None):
                    result = program(handle)
                    outcome = last_order(result)
            except BaseException as error:
                manager.finish(last_order(PackedError.of(error, "rank 0")))
                raise
            finally:
                self._worker_seconds = self.shared_seconds()[self._local.threads.size :]
                self._manager = None
            manager.finish(outcome)
        return result

    def _serve(self, replicated: Any) -> Any:
        # The launcher sends Ctrl-C to every rank, and only the manager acts on it.
        with handling_signals(terminations=False), interrupts_ignored(), replicas.known(replicated):
            return Worker(self._local, replicated).serve(replicas.checksum(replicated))
