"""This process's place in the MPI job: its messages, its waiting, and its way out."""

import atexit
import functools
import logging
import math
import os
import sys
import time
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NoReturn

import edaforge as ef
from edaforge.parallel import usable_cores
from edaforge_plugins.backends.mpi.messages import Message, unwrap, wrap

MANAGER = 0

# What launchers tell each process, the most specific first.
_LAUNCHED_SIZE = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_SPIN_SECONDS = 0.01
_LONGEST_NAP_SECONDS = 0.005
_FAREWELL_SECONDS = 1.5

_give_way = getattr(os, "sched_yield", lambda: None)


class Tag(IntEnum):
    ORDER = 1
    ANSWER = 2
    MAIL = 3
    CANCEL = 4
    READY = 5
    GOODBYE = 6
    SWAP = 7


class World:
    """Has a communicator of its own, so that a script may use MPI beside it."""

    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        self._comm = mpi.COMM_WORLD.Dup()
        self._status = mpi.Status()
        self._test_all = mpi.Request.Testall
        self._sending: list[tuple[int, Any]] = []
        self.rank: int = self._comm.rank
        self.size: int = self._comm.size
        self.allows_threads: bool = mpi.Query_thread() >= mpi.THREAD_SERIALIZED
        #: Whether a run is under way, so that another inside it must not use the ranks.
        self.in_use = False
        #: Set by the manager while a worker owes an answer that nobody waits for any more.
        self.stragglers = False
        #: The ranks in lockstep with this one, until their last message has been received.
        self.in_lockstep: set[int] = set()
        #: The user's mistake that is ending this rank. It goes with the farewell.
        self.mistake: str | None = None
        self._departed: dict[int, str | None] = {}

        places = self._comm.allgather((mpi.Get_processor_name(), _allowed_cores()))
        host, cores = places[self.rank]
        neighbours = sum(other == host and bool(cores & theirs) for other, theirs in places)
        self.one_host = all(other == host for other, _ in places)
        #: The cores that this rank has to itself, or 0 if ranks outnumber them.
        self.own_cores = len(cores) // neighbours
        #: The fewest cores that any rank is allowed to run on.
        self.fewest_cores = min(len(theirs) for _, theirs in places)
        atexit.register(self._leave)
        if self.rank != MANAGER:
            logging.getLogger("edaforge").setLevel(logging.ERROR)

    def send(self, value: Any, rank: int, tag: Tag) -> None:
        """Start to send. The value's arrays must not change until it has arrived."""
        message = value if isinstance(value, Message) else wrap(value)
        requests = [self._comm.Isend(piece, rank, tag) for piece in message.pieces]
        self._sending.append((rank, requests))

    def sent(self, ignoring: set[int] | None = None) -> bool:
        """Move messages along, and tell whether all have left but those to the ignored ranks."""
        self._sending = [item for item in self._sending if not self._test_all(item[1])]
        return all(rank in (ignoring or ()) for rank, _ in self._sending)

    def sender(self, tag: Tag, rank: int | None = None) -> int | None:
        """A rank whose message with this tag is waiting, if there is one."""
        source = self._mpi.ANY_SOURCE if rank is None else rank
        return self._status.source if self._comm.Iprobe(source, tag, self._status) else None

    def receive(self, rank: int, tag: Tag) -> Any:
        """The next such message. This spins, so it is for messages that are on their way."""
        self._comm.Probe(rank, tag, self._status)
        data = bytearray(self._status.count)
        self._comm.Recv(data, rank, tag)
        return unwrap(data, lambda piece: self._comm.Recv(piece, rank, tag))

    def swapped(self, rank: int) -> Any:
        """The next message of a rank in lockstep. Its last one is None."""
        if (outputs := self.receive(rank, Tag.SWAP)) is None:
            self.in_lockstep.discard(rank)
        return outputs

    def is_out_of_lockstep(self) -> bool:
        """Drop what ranks have sent to a program that has ended, and tell whether all have left."""
        for rank in list(self.in_lockstep):
            while rank in self.in_lockstep and self.sender(Tag.SWAP, rank) is not None:
                self.swapped(rank)
        return not self.in_lockstep

    def wait(self, ready: Callable[[], object], timeout: float = math.inf) -> bool:
        """Poll until `ready()` or the timeout, and tell which.

        MPI's own waits hold a core. This one soon naps instead, for a fraction of the wait so far.
        """
        start = time.perf_counter()
        while not ready():
            waited = time.perf_counter() - start
            if waited > timeout:
                return False
            if waited < (_SPIN_SECONDS if self.own_cores else _SPIN_SECONDS / 100):
                _give_way()
            else:
                time.sleep(min(waited / 50, _LONGEST_NAP_SECONDS))
        return True

    def departure(self) -> Exception | None:
        """Why no run can take place, if a rank has left."""
        while (rank := self.sender(Tag.GOODBYE)) is not None:
            self._departed[rank] = self.receive(rank, Tag.GOODBYE)
        for rank, mistake in self._departed.items():
            if mistake is not None:
                return ef.InputError(f"On rank {rank}: {mistake}")
            return RuntimeError(f"Rank {rank} has ended without this run. All must make each call.")
        return None

    def abort(self) -> NoReturn:
        """End every rank with a failing status."""
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(0.2)  # The launcher drops output that it has not passed on yet.
        self._mpi.COMM_WORLD.Abort(1)
        os._exit(1)

    def _leave(self) -> None:
        """Part from the other ranks. After a fault, end them rather than wait for long."""
        if self._mpi.Is_finalized():
            return
        awaited = set(range(1, self.size)) if self.rank == MANAGER else {MANAGER}
        for rank in awaited:
            self.send(self.mistake, rank, Tag.GOODBYE)

        def parted() -> bool:
            self.departure()
            for tag in set(Tag) - {Tag.GOODBYE}:
                while (rank := self.sender(tag)) is not None:
                    self.receive(rank, tag)
            return self.sent() and awaited <= self._departed.keys()

        crashed = hasattr(sys, "last_value") and not was_relayed(sys.last_value)
        try:
            if self.wait(parted, _FAREWELL_SECONDS if crashed or self.stragglers else math.inf):
                return
        except KeyboardInterrupt:
            pass
        self.abort()


def relay(error: BaseException) -> BaseException:
    """Mark the manager's error, which a worker raises too but must not print a second time."""
    _relayed[:] = [error]
    if sys.excepthook is not _print_unless_relayed:
        _earlier_hooks.append(sys.excepthook)
        sys.excepthook = _print_unless_relayed
    return error


def was_relayed(error: BaseException | None) -> bool:
    """Whether the manager has this error too."""
    return any(error is relayed for relayed in _relayed)


_relayed: list[BaseException] = []
_earlier_hooks: list[Callable[..., Any]] = []


def _print_unless_relayed(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    if not was_relayed(error):
        _earlier_hooks[-1](kind, error, trace)


@functools.cache
def warn_of_binding(cores: int, threads: int) -> None:
    """Say once that the launcher has bound a rank to fewer cores than it has threads."""
    if cores < min(threads, os.cpu_count() or 1):
        logging.getLogger("edaforge").warning(
            "threads=%d gains little: a rank may run on only %d of its host's cores. Start it with "
            "`mpiexec --bind-to none`, or with `srun --cpus-per-task=%d`.",
            threads,
            cores,
            threads,
        )


def _allowed_cores() -> set[int]:
    return (
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(usable_cores()))
    )


@functools.cache
def world() -> World:
    """Join the MPI job. Every rank must call this."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # mpi4py without a library raises the second.
        raise ef.missing_extra("The 'mpi' backend", "mpi4py and an MPI library", "mpich") from error
    launched = next((os.environ[name] for name in _LAUNCHED_SIZE if name in os.environ), "1")
    if MPI.COMM_WORLD.size == 1 and int(launched) > 1:
        raise ef.InputError(
            f"The launcher started {launched} processes, but the MPI library "
            f"({MPI.get_vendor()[0]}) sees only one. Use the mpiexec that comes with that library."
        )
    return World(MPI)
