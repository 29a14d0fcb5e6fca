"""The backend interface: all parallel work goes through `map`, `stream` or `host`.

The base class runs everything in the calling thread. Where a block runs never changes its
result, so a backend may keep any work local, on whatever evidence it likes.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar, runtime_checkable

import numpy as np

from edaforge.plugin.base import Plugin

if TYPE_CHECKING:
    from edaforge.parallel.stream import Stream

ValueT = TypeVar("ValueT")
ResultT = TypeVar("ResultT")

Mail = dict[int, np.ndarray]

# A few times what it takes, since other work must be left to gain from.
_SECONDS_PER_BYTE_SENT = 1e-9


@dataclass(eq=False)
class Shared(Generic[ValueT]):
    """A handle on a read-only value, which reaches each worker at most once."""

    value: ValueT


@runtime_checkable
class Replicated(Protocol):
    """A value that each process builds for itself, and that must agree between them."""

    def fingerprint(self) -> str:
        """Text that differs between copies that do not agree."""

    def own_objects(self) -> list[Any]:
        """Objects that results may refer to. Each process gets its own in their place."""


class Unfinished(Exception):
    """Raised by a task that met `error` part of the way, to keep the output that it had by then."""

    def __init__(self, partial: Any, error: BaseException) -> None:
        super().__init__(partial, error)
        self.partial = partial
        self.error = error


class Team:
    """Objects that stay on their workers between steps and post buffers to one another."""

    def __init__(self, members: Sequence[Any], backend: "Backend | None" = None) -> None:
        self._members = members
        self._backend = backend or Backend()
        self._inboxes: list[Mail] = [{} for _ in members]

    def step(self, method: str, *arguments: Any) -> list[Any]:
        """Call `member.method(inbox, *arguments)` on every member, and return their reports.

        The method returns `(outbox, report)`. An outbox maps member numbers to fresh arrays, and
        each comes out of that member's inbox in the next step, under the sender's number.
        """
        turns = list(zip(self._members, self._inboxes, strict=True))
        answers = self._backend.map(take_turn, (method, arguments), turns, seconds=math.inf)
        self._inboxes = [{} for _ in self._members]
        for sender, (outbox, _) in enumerate(answers):
            for receiver, buffer in outbox.items():
                self._inboxes[receiver][sender] = buffer
        return [report for _, report in answers]


def take_turn(call: tuple[str, tuple[Any, ...]], turn: tuple[Any, Mail]) -> tuple[Mail, Any]:
    """One member's share of a step."""
    (method, arguments), (member, inbox) = call, turn
    return getattr(member, method)(inbox, *arguments)


def build_member(factory: Callable[[Any], Any], part: Any) -> Any:
    """One member of a team."""
    return factory(part)


class Backend(Plugin):
    """Runs blocks of work. Tasks and factories are module-level functions or classes."""

    kind = "backend"
    #: How many blocks can run at once.
    workers: int = 1
    #: False on the processes that only serve another, and so must write no output.
    is_manager: bool = True
    #: Whether kernels run in this process, so that blocks may fill separate parts of one array.
    shares_memory: bool = True
    #: The time spent on blocks that were not shared out.
    local_seconds = 0.0

    def run(self, program: Callable[[Shared], ResultT], replicated: Any = None) -> ResultT:
        """Run `program` on the manager while the workers serve it, and return its result on all.

        `program` gets a handle on `replicated`, a value that each process has built for itself
        and that therefore need not be picklable.
        """
        with self.share(replicated) as handle:
            return program(handle)

    @contextmanager
    def share(self, value: ValueT) -> Iterator[Shared[ValueT]]:
        """A handle that any number of `map` calls can use."""
        yield Shared(value)

    def map(
        self,
        task: Callable[[Any, Any], ResultT],
        common: Any,
        blocks: Sequence[Any],
        *,
        seconds: float | None = None,
        interpreted: bool = False,
        finished: dict[int, ResultT] | None = None,
    ) -> list[ResultT]:
        """`[task(common, block) for block in blocks]`, where `common` may be a `Shared` handle.

        A task returns its output and changes neither argument. `seconds` is a rough estimate of
        the serial time of all the blocks; with None, the backend finds out for itself.
        `interpreted` marks a task that may hold the interpreter lock, unlike a kernel.

        After an error or Ctrl-C no further block starts. `finished`, an empty dict, gets each
        output under its block's number, so that the caller still has those when `map` raises.
        """
        value = common.value if isinstance(common, Shared) else common
        outputs = {} if finished is None else finished
        start = time.perf_counter()
        try:
            for index, block in enumerate(blocks):
                outputs[index] = task(value, block)
            return list(outputs.values())
        except Unfinished as stop:
            outputs[index], error = stop.partial, stop.error
        finally:
            self.local_seconds += time.perf_counter() - start
        raise error

    def in_lockstep(
        self,
        program: Callable[[Shared, "Backend", Callable[[], bool]], ResultT],
        common: Any,
        should_stop: Callable[[], bool],
        *,
        seconds: float,
    ) -> ResultT:
        """`program(handle on common, a backend, should_stop)`, which makes many calls of `map`.

        Under MPI every rank runs a copy of the program, and only outputs travel. So what it does
        must follow from `common`, the outputs and `should_stop`, which then gives all copies the
        caller's answer as of the last `map`. `seconds` estimates the serial time of one `map`.
        """
        with self.share(common) as handle:
            return program(handle, self, should_stop)

    def stream(self, task: Callable[[Any, Any], Any], common: Shared) -> "Stream | None":
        """A way to keep blocks of an interpreted task going without a pause, if it has one."""
        return None

    def parts_for(self, seconds: float) -> int:
        """How many parts a `map` or a team's step of this serial duration is worth cutting into.

        Use it only where the cut cannot change the result.
        """
        return 1

    def parts_for_data(self, seconds: float, size: int) -> int:
        """As `parts_for`, where the blocks need `size` bytes that only the caller has so far."""
        sending = 0.0 if self.shares_memory else size * _SECONDS_PER_BYTE_SENT
        return self.parts_for(max(seconds - sending, 0.0))

    @contextmanager
    def host(self, factory: Callable[[Any], Any], parts: Sequence[Any]) -> Iterator[Team]:
        """A team of `factory(part)` for each part, each built on the worker that keeps it."""
        yield Team(self.map(build_member, factory, parts, seconds=math.inf), self)

    def busy_seconds(self) -> list[float]:
        """The time that each worker has spent on blocks. The caller's comes first."""
        return [self.local_seconds]

    def report_mistake(self, message: str) -> None:
        """Print why the command is about to end: once, however many processes say so."""
        sys.stderr.write(f"edaforge: error: {message}\n")

    def close(self) -> None:
        """Let the workers go. They start again if more work comes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def even_slices(count: int, parts: int) -> list[slice]:
    """`range(count)` cut into at most `parts` non-empty slices of nearly equal length."""
    if parts <= 1 <= count:
        return [slice(0, count)]
    parts = min(parts, count)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
