"""A team whose members live on several ranks and mail one another directly."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import edaforge as ef
from edaforge_plugins.backends.mpi.manager import Manager
from edaforge_plugins.backends.mpi.rank import build_members
from edaforge_plugins.backends.mpi.world import MANAGER


class RankTeam(ef.Team):
    """Members with neighbouring numbers share a rank. The manager learns only who has mail."""

    def __init__(self, manager: Manager, factory: Callable[[Any], Any], parts: Sequence[Any]):
        self._manager = manager
        ranks = min(manager.local.world.size, len(parts))
        homes = [number * ranks // len(parts) for number in range(len(parts))]
        self._ranks = range(ranks)
        self._senders: dict[int, list[int]] = defaultdict(list)
        shares: list[dict[int, Any]] = [{} for _ in self._ranks]
        for number, part in enumerate(parts):
            shares[homes[number]][number] = part
        job = manager.job_for_each(ranks)
        with ef.single_threaded_blas(), manager.awaiting(job):
            for rank in self._ranks[1:]:
                arguments = (manager.token(self), factory, shares[rank], homes)
                manager.order(rank, job, [rank], "build", *arguments, needs=self)
            with manager.lock:
                manager.local.world.wait(manager.local.world.sent)
            self._own = build_members(manager.local, factory, shares[MANAGER], homes)
        if job.error is not None:
            raise job.error

    def step(self, method: str, *arguments: Any) -> list[Any]:
        manager, call = self._manager, (method, arguments)
        job = manager.job_for_each(len(self._ranks))
        with ef.single_threaded_blas(), manager.awaiting(job):
            with manager.lock:
                for rank in self._ranks[1:]:
                    order = (manager.token(self), call, self._senders[rank])
                    manager.order(rank, job, [rank], "step", *order)
                inboxes = self._own.exchange(manager.local.world, self._senders[MANAGER])
            job.finished[MANAGER] = self._own.step(manager.local, call, inboxes)
        reports, self._senders = [], defaultdict(list)
        for rank, (by_member, receivers) in enumerate(job.outputs()):
            reports += by_member.values()
            for receiver in receivers:
                self._senders[receiver].append(rank)
        return reports
