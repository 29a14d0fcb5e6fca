"""The worker's side of a pool: what is submitted to it, and what it sends back."""

import os
import pickle
import platform
import threading
import time
import uuid
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edaforge.parallel.backend import Shared
from edaforge.parallel.job import Job
from edaforge.parallel.shipping import PackedError
from edaforge.support.blas import single_threaded_blas

# Each thread of a pool keeps its own copies, so an objective need not be thread-safe.
_this_thread = threading.local()


class Reply(NamedTuple):
    """`loaded` is false if the worker had no cargo, or met `error` in unpickling it."""

    worker: tuple[str, int, int]
    loaded: bool
    error: PackedError | None = None
    outputs: dict[int, Any] | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class Errand:
    """Some blocks. `cargo` is the pickled task and common value, unless the worker has it."""

    token: str
    cargo: bytes | None
    #: The cargoes that are still of use. The worker forgets all others.
    live: frozenset[str]
    blocks: list[Any]
    # Dask runs equal calls only once, which a noisy objective would notice.
    nonce: uuid.UUID = field(default_factory=uuid.uuid4)

    def __call__(self) -> Reply:
        worker = (platform.node(), os.getpid(), threading.get_ident())
        where = f"process {worker[1]} of {worker[0]}"
        held = vars(_this_thread)
        for token in held.keys() - self.live:
            del held[token]
        if self.token not in held:
            if self.cargo is None:
                return Reply(worker, loaded=False)
            try:
                held[self.token] = pickle.loads(self.cargo)
            except Exception as error:
                return Reply(worker, False, PackedError.of(error, where))
        task, common = held[self.token]
        job = Job(task, Shared(common), self.blocks)
        with single_threaded_blas():
            start = time.perf_counter()
            while job.run_next():
                pass
            seconds = time.perf_counter() - start
        failure = None if job.error is None else PackedError.of(job.error, where)
        return Reply(worker, True, failure, job.finished, seconds)
