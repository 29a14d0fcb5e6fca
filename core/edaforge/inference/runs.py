"""What the two ways of running propagation share: their progress, and the partition."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edaforge.inference.answer import Reason
from edaforge.models.factor_graph import FactorGraph
from edaforge.models.wiring import Floats, Ints
from edaforge.parallel.backend import Backend

Owners = NDArray[np.int16]

_SECONDS_PER_CALL = 0.1  # a kernel cannot be interrupted, so it returns about this often


class Messages(NamedTuple):
    """The messages at one moment, in logs. Only `totals` costs anything before it is asked for."""

    totals: Floats  # each state's product of messages
    to_factors: Callable[[], Floats]
    decode: Callable[[], Ints] | None = None  # a shorter way than through `to_factors`


class Run(ABC):
    """Messages under way. `reason` is None until they stop of their own accord."""

    iterations = 0
    reason: Reason | None = None

    @abstractmethod
    def advance(self, iterations: int) -> None:
        """Run at least one iteration, and at most this many."""

    @abstractmethod
    def messages(self) -> Messages:
        """The messages as they are now."""

    def finish(self) -> tuple[Reason, np.ndarray | None]:
        """Why the run ended, and why each node did."""
        return self.reason or "max_iterations", None


def iterations_per_call(seconds: float) -> int:
    """How many iterations of this estimated duration to run without returning to Python."""
    return max(1, int(_SECONDS_PER_CALL / (seconds + 1e-7)))


def partition(graph: FactorGraph, backend: Backend, seconds: float) -> tuple[int, Owners]:
    """The number of parts, and each variable's: runs of the connected order with equal edges."""
    parts = min(backend.parts_for(seconds), graph.n_variables, np.iinfo(np.int16).max)
    owners = np.zeros(graph.n_variables, np.int16)
    if parts > 1:
        order = graph.traversal.variables
        load = np.cumsum((np.diff(graph.wiring.edge_offsets) + 1)[order])
        cuts = np.searchsorted(load, load[-1] * np.arange(1, parts) / parts, "right")
        for part, variables in enumerate(np.split(order, cuts)):
            owners[variables] = part
    return parts, owners
