"""What inference returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from edaforge.models.factor_graph import FactorGraph
from edaforge.models.wiring import Floats, Ints
from edaforge.support.errors import InputError

Reason = Literal["stable", "exact", "sampled", "cycle", "max_messages", "max_iterations", "stalled"]

_MESSAGES = {
    "stable": "Converged: the messages are stable.",
    "exact": "Solved exactly by variable elimination.",
    "sampled": "Estimated by sampling, since exact elimination is too wide.",
    "cycle": "Not converged: some nodes repeat a cycle of messages.",
    "max_messages": "Not converged: some nodes calculated the most messages allowed.",
    "max_iterations": "Not converged: the messages still changed in the last iteration allowed.",
    "stalled": "Not converged: the rules stop short of a fixed point.",
}


class Configuration(NamedTuple):
    """An assignment of positive probability, and whether it is proven to have its rank."""

    assignment: Ints
    log_value: float
    optimal: bool


@dataclass(frozen=True, eq=False)
class Answer:
    """The outcome of `propagate`."""

    graph: FactorGraph = field(repr=False)
    algorithm: str
    #: The log of every variable's (max-)marginal, end to end, each with its largest entry at 0.
    log_beliefs: Floats = field(repr=False)
    #: The best assignment found for max-product; each variable's likeliest state for sum-product,
    #: repaired if need be. It never has probability zero: it is None if no other was found.
    assignment: Ints | None
    iterations: int
    reason: Reason
    #: Whether the beliefs and the log-partition are exact, not approximations.
    exact: bool
    #: Whether the assignment is proven to be a most probable one.
    optimal: bool
    #: Why each variable, and then each factor, stopped. None unless nodes ran one by one.
    node_status: np.ndarray | None = field(default=None, repr=False)
    _partition: Callable[[], float] | None = field(default=None, repr=False)
    #: For each variable, the largest standard error of its beliefs. None for loopy messages alone.
    errors: Floats | None = field(default=None, repr=False)
    #: The standard error of `log_partition`, where that is known.
    log_partition_error: float | None = None

    @property
    def error(self) -> float | None:
        """An estimate of the largest error of any belief: two standard errors of the worst."""
        return None if self.errors is None else min(2 * float(self.errors.max()), 1.0)

    @property
    def converged(self) -> bool:
        return self.reason in ("stable", "exact")

    @property
    def message(self) -> str:
        """Why the run stopped, in words."""
        sentences = [_MESSAGES[self.reason]]
        if self.silent:
            sentences.append(f"Nothing was ever sent by {name_some(self.silent)}.")
        if self.assignment is None:
            sentences.append("No assignment of positive probability was found.")
        return " ".join(sentences)

    @cached_property
    def silent(self) -> list[str]:
        """The nodes that never sent a message."""
        if self.node_status is None:
            return []
        nodes = np.flatnonzero(self.node_status == "silent").tolist()
        return [node_name(node, self.graph.n_variables) for node in nodes]

    @cached_property
    def beliefs(self) -> Any:
        """`beliefs[i]` sums to 1. A matrix if all variables have as many states, else a list."""
        flat, sizes = probabilities(self.graph, self.log_beliefs), self.graph.cardinalities
        if sizes.min() == sizes.max():
            return flat.reshape(len(sizes), -1)
        return np.split(flat, self.graph.wiring.state_offsets[1:-1])

    @cached_property
    def log_value(self) -> float:
        """The natural log of the product of the factors at `assignment`."""
        return -np.inf if self.assignment is None else self.graph.log_value(self.assignment)

    @cached_property
    def log_partition(self) -> float:
        """The natural log of the sum over all assignments: exact, sampled, or Bethe's estimate."""
        if self._partition is None:
            raise NoPartitionError("The log-partition needs algorithm='sum-product'.")
        return self._partition()


class NoPartitionError(InputError, AttributeError):
    """An AttributeError too, so that `hasattr` and `inspect` work on any answer."""


def probabilities(graph: FactorGraph, log_beliefs: Floats) -> Floats:
    """Beliefs whose largest log is 0, scaled to sum to 1 for each variable."""
    weights = np.exp(log_beliefs)
    totals = np.add.reduceat(weights, graph.wiring.state_offsets[:-1])
    return weights / np.repeat(totals, graph.cardinalities)


def node_name(node: int, variables: int) -> str:
    return f"x{node}" if node < variables else f"f{node - variables}"


def name_some(names: list[str], shown: int = 8) -> str:
    rest = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest
