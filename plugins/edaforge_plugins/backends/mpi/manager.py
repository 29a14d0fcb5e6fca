"""Rank 0's side of a run: it deals out blocks between its own, and gathers the answers."""

import itertools
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import edaforge as ef
from edaforge.parallel import SHORT_BLOCK_SECONDS, Breakable, Job, PackedError, take_turn
from edaforge_plugins.backends.mpi.lock import MessageLock
from edaforge_plugins.backends.mpi.lockstep import Lockstep, PeerLeft
from edaforge_plugins.backends.mpi.messages import Message
from edaforge_plugins.backends.mpi.rank import LocalRank
from edaforge_plugins.backends.mpi.worker import REPLICATED, Answer, Order
from edaforge_plugins.backends.mpi.world import MANAGER, Tag

_POLL_SECONDS = 0.05
# How long the workers go unattended while the manager is in a block of its own.
_TICK_SECONDS = 0.01


class Recipient(Protocol):
    """Takes the answer to an order: a `Job`, or a block of a stream."""

    def take(
        self, batch: Sequence[int], outputs: dict[int, Any], error: PackedError | None
    ) -> None: ...


@contextmanager
def quick_thread_switches() -> Iterator[None]:
    """Each MPI call gives up the interpreter lock, which takes a switch interval to win back."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)


@dataclass
class _Link:
    """What the manager knows of one worker."""

    rank: int
    busy: list[float]
    holds: set[int] = field(default_factory=lambda: {REPLICATED})
    #: The recipient and batch of each order that it has not answered, by the order's number.
    owes: dict[int, tuple[Recipient | None, Sequence[int]]] = field(default_factory=dict)
    orders: int = 0
    failed: bool = False

    def recipients(self) -> list[Recipient]:
        return [recipient for recipient, _ in list(self.owes.values()) if recipient is not None]


class Manager:
    """Directs one run."""

    def __init__(self, local: LocalRank, replicated: ef.Shared, grain: float) -> None:
        self.local = local
        self.lock = MessageLock()
        self._world = local.world
        self._grain = grain
        threads = local.threads.size
        self._links = {rank: _Link(rank, [0.0] * threads) for rank in range(1, self._world.size)}
        self._tokens: WeakKeyDictionary[Any, int] = WeakKeyDictionary({replicated: REPLICATED})
        self._fresh_tokens = itertools.count(REPLICATED + 1)
        self._block_began = 0.0
        self._cancelled: Job | None = None

    @property
    def is_streaming(self) -> bool:
        """Whether some rank is in a block of a stream, behind which a job would have to wait."""
        links = (link for link in self._links.values() if link.owes)
        return any(not isinstance(each, Job) for link in links for each in link.recipients())

    @property
    def is_idle(self) -> bool:
        """Whether no rank is at work, nor has sent anything that is still to be received."""
        with self.lock:
            self.collect()
            return self._world.is_out_of_lockstep() and not any(
                link.owes for link in self._links.values()
            )

    def worker_seconds(self) -> list[float]:
        """The busy time of each thread of the other ranks."""
        return [seconds for link in self._links.values() for seconds in link.busy]

    def gather(self) -> set[int | None]:
        """Wait until every rank has come to this run, and return the checksums that they bring."""
        absent, checksums = set(self._links), set()

        def all_here() -> bool:
            with self.lock:
                while (rank := self._world.sender(Tag.READY)) is not None:
                    # All that this rank owed from an earlier run was sent before.
                    while self._world.sender(Tag.ANSWER, rank) is not None:
                        self._world.receive(rank, Tag.ANSWER)
                    checksums.add(self._world.receive(rank, Tag.READY))
                    absent.discard(rank)
                if (error := self._world.departure()) is not None:
                    raise error
                return self._world.is_out_of_lockstep() and not absent

        self._world.wait(all_here)
        return checksums

    def finish(self, last_order: Message) -> None:
        """Give every rank the run's result or error."""
        with self.lock:
            self.collect()
            late = {rank for rank, link in self._links.items() if link.recipients()}
            self._world.stragglers = bool(late)
            for rank in self._links:
                self._world.send(last_order, rank, Tag.ORDER)
            self._world.wait(lambda: self._world.sent(ignoring=late))

    def spread(self, job: Job) -> None:
        """Run a job on all ranks."""

        def between_blocks() -> None:
            self._attend(job, keep=1)
            self._block_began = time.perf_counter()

        with self.awaiting(job):
            between_blocks()
            self.local.work(job, between_blocks)

    def job_for_each(self, ranks: int) -> Job:
        """A job with one block for each of so many ranks, which only that rank may take."""
        job = Job(take_turn, ef.Shared(None), range(ranks), seconds=0.0)
        job.claim(ranks)
        return job

    def lead(
        self, program: Callable[..., Any], common: Any, should_stop: Callable[[], bool], ranks: int
    ) -> Any:
        """Run a program in lockstep with so many ranks in all."""
        job, workers = self.job_for_each(ranks), ranks * self.local.threads_for(interpreted=False)
        with ef.single_threaded_blas(), self.awaiting(job), ExitStack() as leaving:
            with self.lock:
                for rank in range(1, ranks):
                    self.order(rank, job, [rank], "follow", program, common, ranks, workers)
                backend = Lockstep(self.local, ranks, workers, self.lock, should_stop)
                leaving.enter_context(backend)
            # A long message may need its sender's help.
            self._world.wait(self._world.sent)
            with suppress(PeerLeft):
                job.finished[MANAGER] = program(ef.Shared(common), backend, backend.should_stop)
        if job.error is None and MANAGER not in job.finished:
            raise ef.PluginError(f"The ranks' copies of {program.__name__} went out of step.")
        return job.outputs()[MANAGER]

    @contextmanager
    def awaiting(self, job: Job) -> Iterator[None]:
        """Round the manager's own part in a job. An error in that part fails the job."""
        try:
            with self._attended_meanwhile(job):
                yield
        except BaseException as error:
            job.fail(error)

        def answered() -> bool:
            self._attend(job)
            return not any(job in link.recipients() for link in self._links.values() if link.owes)

        job.wait(lambda: self._world.wait(answered, _POLL_SECONDS))
        if job.error is not None:
            for link in self._links.values():
                link.failed |= bool(link.owes)
            self.acknowledge_errors()

    def acknowledge_errors(self) -> None:
        """Let the ranks that have failed take further orders."""
        for link in self._links.values():
            if link.failed:
                link.failed = False
                self.order(link.rank, None, (), "resume")

    def cancel_orders(self) -> None:
        """Have the ranks skip what they have been sent and have not begun."""
        for link in self._links.values():
            if link.owes:
                self._world.send(link.orders, link.rank, Tag.CANCEL)

    def token(self, key: Any) -> int:
        """The number under which the workers keep something, for as long as `key` lives."""
        if key not in self._tokens:
            self._tokens[key] = next(self._fresh_tokens)
        return self._tokens[key]

    def order(
        self,
        rank: int,
        recipient: Recipient | None,
        batch: Sequence[int],
        action: str,
        *arguments: Any,
        needs: Any = None,
    ) -> None:
        """Have a worker do something for these blocks of `recipient`.

        `needs` is a shared value, which is sent if the worker lacks it, or a team that it keeps.
        """
        link = self._links[rank]
        with self.lock:
            dropped = list(link.holds.difference(self._tokens.values()))
            lacking = {} if needs is None else {self.token(needs): needs}
            given = {
                token: item.value
                for token, item in lacking.items()
                if token not in link.holds and isinstance(item, ef.Shared)
            }
            self._world.send(Order(action, arguments, given, dropped), rank, Tag.ORDER)
            link.holds = link.holds.difference(dropped).union(lacking)
            link.orders += 1
            link.owes[link.orders] = (recipient, batch)

    def _attend(self, job: Job, keep: int = 0) -> None:
        """Take in answers and deal out blocks, but for the `keep` that this thread will take."""
        with self.lock:
            self.collect()
            if job.unclaimed > keep:
                self._deal(job, keep)
            if job.error is not None and job is not self._cancelled:
                self._cancelled = job
                self.cancel_orders()

    def collect(self) -> None:
        """Take in the answers that have come."""
        while (rank := self._world.sender(Tag.ANSWER)) is not None:
            link = self._links[rank]
            answer: Answer = self._world.receive(rank, Tag.ANSWER)
            recipient, batch = link.owes.pop(answer.order)
            link.busy = [a + b for a, b in zip(link.busy, answer.busy, strict=True)]
            link.failed |= answer.error is not None
            if recipient is not None:
                recipient.take(batch, answer.outputs, answer.error)

    def _deal(self, job: Job, keep: int) -> None:
        ranks, threads = self._world.size, self.local.threads_for(job.interpreted)
        least = min(threads, -(-len(job.blocks) // ranks))
        stocked = {rank for rank, link in self._links.items() if link.owes}
        # A worker gets its next batch ahead of time unless blocks are slow.
        for owed in range(1 if job.seconds_per_block > SHORT_BLOCK_SECONDS else 2):
            reserve = ranks * least - 1 if owed else keep
            for link in self._links.values():
                if len(link.owes) == owed and job.unclaimed > reserve:
                    size = max(job.batch_size(ranks, self._grain), least)
                    batch = job.claim(min(size, job.unclaimed - keep))
                    blocks = [job.blocks[index] for index in batch]
                    arguments = (job.task, self.token(job.common), blocks, job.interpreted)
                    self.order(link.rank, job, batch, "run_blocks", *arguments, needs=job.common)
            if not owed:
                # A long message may need its sender's help, and its receiver is waiting for it.
                self._world.wait(lambda: self._world.sent(ignoring=stocked))

    @contextmanager
    def _attended_meanwhile(self, job: Job) -> Iterator[None]:
        """Have a second thread look after the workers while an objective holds up this one."""
        if (
            not (job.interpreted or job.seconds > 10 * _TICK_SECONDS)
            or not self._world.allows_threads
        ):
            yield
            return
        stop, own_blocks = threading.Event(), Breakable()
        deputy = threading.Thread(target=self._deputise, args=(job, stop, own_blocks), daemon=True)
        deputy.start()
        try:
            with own_blocks:
                yield
        finally:
            with self.lock:
                stop.set()
            deputy.join()

    def _deputise(self, job: Job, stop: threading.Event, own_blocks: Breakable) -> None:
        pause = _TICK_SECONDS
        while not stop.wait(pause):
            if time.perf_counter() - self._block_began < 2 * _TICK_SECONDS:
                pause = _TICK_SECONDS
                continue
            unclaimed = job.unclaimed
            try:
                with quick_thread_switches():
                    self._attend(job)
            except Exception as error:
                job.fail(error)
            pause = min(2 * pause, _TICK_SECONDS) if job.unclaimed == unclaimed else 1e-3
            if job.abandoned():
                own_blocks.break_off()
