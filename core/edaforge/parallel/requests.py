"""The worker's side of a pool: what is submitted to it, and what it sends back."""

import contextlib
import os
import pickle
import platform
import threading
import time
import uuid
from collections.abc import MutableSequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edaforge.parallel.backend import Shared
from edaforge.parallel.job import Job
from edaforge.parallel.shipping import PackedError
from edaforge.support import clock
from edaforge.support.blas import single_threaded_blas

# Each thread of a pool keeps its own copies, so an objective need not be thread-safe.
_this_thread = threading.local()


class CallCounter:
    """A task counts in `cell[0]` the calls of its block that have ended.

    A worker process puts shared memory there, from which its manager learns what killed it.
    """

    cell: MutableSequence[int] = [0]  # noqa: RUF012


class Reply(NamedTuple):
    """`loaded` is false if the worker had no payload, or met `error` in unpickling it."""

    worker: tuple[str, int, int]
    loaded: bool
    error: PackedError | None = None
    outputs: dict[int, Any] | None = None
    seconds: float = 0.0
    #: Those of them that the worker's process spent compiling kernels.
    compiling: float = 0.0


@dataclass(frozen=True)
class Request:
    """Some blocks. `payload` is the pickled task and common value, unless the worker has it."""

    token: str
    payload: bytes | None
    #: The tokens of the payloads that are still of use. The worker forgets all others.
    live: frozenset[str]
    blocks: list[Any]
    #: A pool's only worker may use every core, as the caller would.
    is_alone: bool = False
    # Dask runs equal calls only once, which a noisy objective would notice.
    nonce: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __call__(self) -> Reply:
        worker = (platform.node(), os.getpid(), threading.get_ident())
        where = f"process {worker[1]} of {worker[0]}"
        held = vars(_this_thread)
        for token in held.keys() - self.live:
            del held[token]
        if self.token not in held:
            if self.payload is None:
                return Reply(worker, loaded=False)
            try:
                held[self.token] = pickle.loads(self.payload)
            except Exception as error:
                return Reply(worker, False, PackedError.of(error, where))
        task, common = held[self.token]
        job = Job(task, Shared(common), self.blocks)
        with contextlib.nullcontext() if self.is_alone else single_threaded_blas():
            start, lag = time.perf_counter(), clock.lag()
            while job.run_next():
                pass
            seconds = time.perf_counter() - start
        failure = None if job.error is None else PackedError.of(job.error, where)
        return Reply(worker, True, failure, job.finished, seconds, clock.lag() - lag)
