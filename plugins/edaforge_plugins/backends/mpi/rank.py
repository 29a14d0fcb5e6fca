"""What every rank can do, the manager included: run blocks and keep members of teams."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import edaforge as ef
from edaforge.parallel import Job, Mail, ThreadPool, build_member, take_turn
from edaforge_plugins.backends.mpi.world import Tag, World


class LocalRank:
    """This rank, with its threads."""

    def __init__(self, world: World, threads: int, kernel_threads: int) -> None:
        self.world = world
        self.threads = ThreadPool(threads)
        self._kernel_threads = kernel_threads

    def threads_for(self, interpreted: bool) -> int:
        """Kernels gain nothing from more threads than cores. An objective that waits does."""
        return self.threads.size if interpreted else self._kernel_threads

    def work(self, job: Job, between: Callable[[], object] | None = None) -> None:
        """Run blocks of `job` until none is left, calling `between` after each of this thread's."""
        self.threads.work(job, self.threads_for(job.interpreted), between)


@dataclass
class LocalMembers:
    """The members of a team that live on one rank. Only mail for other ranks' members leaves it."""

    #: The rank of each member of the whole team.
    homes: Sequence[int]
    members: dict[int, Any]
    #: Mail that the last step wrote, as (receiver, sender, buffer) by the receiver's rank.
    posted: dict[int, list[tuple[int, int, Any]]] = field(default_factory=dict)

    def exchange(self, world: World, senders: Sequence[int]) -> dict[int, Mail]:
        """Swap mail with the other ranks, of which `senders` have some. Returns the inboxes."""
        letters = self.posted.pop(world.rank, [])
        for rank, bundle in self.posted.items():
            world.send(bundle, rank, Tag.MAIL)
        self.posted = {}
        for rank in senders:
            world.wait(lambda rank=rank: world.sender(Tag.MAIL, rank) is not None)  # type: ignore[misc]
            letters += world.receive(rank, Tag.MAIL)
        # A long message may need its sender's help, which would otherwise wait for the step's end.
        world.wait(world.sent)
        inboxes: dict[int, Mail] = {number: {} for number in self.members}
        for receiver, sender, buffer in sorted(letters, key=lambda letter: letter[:2]):
            inboxes[receiver][sender] = buffer
        return inboxes

    def step(
        self, local: LocalRank, call: tuple[str, tuple[Any, ...]], inboxes: dict[int, Mail]
    ) -> tuple[dict[int, Any], list[int]]:
        """Every member's report, and the other ranks for which there is now mail."""
        turns = [(member, inboxes[number]) for number, member in self.members.items()]
        job = Job(take_turn, ef.Shared(call), turns)
        local.work(job)
        reports, posted = {}, defaultdict(list)
        for sender, (outbox, report) in zip(self.members, job.outputs(), strict=True):
            reports[sender] = report
            for receiver, buffer in outbox.items():
                posted[self.homes[receiver]].append((receiver, sender, buffer))
        self.posted = dict(posted)
        return reports, [rank for rank in posted if rank != local.world.rank]


def build_members(
    local: LocalRank, factory: Callable[[Any], Any], parts: dict[int, Any], homes: Sequence[int]
) -> LocalMembers:
    """The members for these parts, by their numbers in the team."""
    job = Job(build_member, ef.Shared(factory), list(parts.values()))
    local.work(job)
    return LocalMembers(homes, dict(zip(parts, job.outputs(), strict=True)))
