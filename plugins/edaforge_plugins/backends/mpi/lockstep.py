"""Ranks that each run the same program, do their own blocks of it, and swap only the outputs.

A rank sends one message to every other for each `map`, and `None` when it leaves, for whatever
reason. So no rank waits for one that has failed.
"""

from collections.abc import Callable, Sequence
from typing import Any

import edaforge as ef
from edaforge.parallel import Job, ResultT
from edaforge_plugins.backends.mpi.lock import MessageLock
from edaforge_plugins.backends.mpi.messages import wrap
from edaforge_plugins.backends.mpi.rank import LocalRank
from edaforge_plugins.backends.mpi.world import MANAGER, Tag


class PeerLeft(Exception):
    """Another rank has ended the program. If that was for an error, it reports the error itself."""


class Lockstep(ef.Backend):
    """What the program sees on each of the first `ranks` ranks."""

    shares_memory = False

    def __init__(
        self,
        local: LocalRank,
        ranks: int,
        workers: int,
        lock: MessageLock,
        is_over: Callable[[], bool] | None = None,
    ) -> None:
        """The manager alone has `is_over`. Its answer goes out with its outputs."""
        super().__init__()
        self._is_over, self._stops = is_over, False
        self._local, self._world, self._ranks, self._lock = local, local.world, ranks, lock
        self.workers, self.is_manager = workers, local.world.rank == MANAGER
        self._peers = [rank for rank in range(ranks) if rank != local.world.rank]

    def __enter__(self) -> "Lockstep":
        self._world.in_lockstep.update(self._peers)
        return self

    def __exit__(self, *exception: object) -> None:
        self._send(None)

    def should_stop(self) -> bool:
        """The same on every rank."""
        return self._stops

    def parts_for(self, seconds: float) -> int:
        """A rank that had no block would wait for the outputs all the same."""
        return self.workers

    def map(
        self, task: Callable[[Any, Any], ResultT], common: Any, blocks: Sequence[Any], **hints: Any
    ) -> list[ResultT]:
        own = slice(self._world.rank, None, self._ranks)
        job = Job(task, common if isinstance(common, ef.Shared) else ef.Shared(common), blocks[own])
        self._local.work(job)
        outputs = list(blocks)
        outputs[own] = job.outputs()
        self._stops = self._is_over is not None and self._is_over()
        self._send((outputs[own], self._stops))
        for peer in self._peers:
            outputs[peer :: self._ranks], stops = self._receive(peer)
            self._stops |= stops
        # A long message may need its sender's help, unless the manager has given up the program.
        self._world.wait(self._has_sent_or_is_behind)
        return outputs

    def _send(self, news: tuple[list[Any], bool] | None) -> None:
        message = wrap(news)
        with self._lock:
            for peer in self._peers:
                self._world.send(message, peer, Tag.SWAP)

    def _receive(self, peer: int) -> tuple[list[Any], bool]:
        self._world.wait(lambda: self._world.sender(Tag.SWAP, peer) is not None)
        with self._lock:
            if (news := self._world.swapped(peer)) is None:
                raise PeerLeft
        return news

    def _has_sent_or_is_behind(self) -> bool:
        return self._world.sent() or self._world.sender(Tag.SWAP, MANAGER) is not None
