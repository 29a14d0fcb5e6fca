"""Builds a run's `Result`, and says whether the run has succeeded."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edaforge.data.blocks import Block, size_of
from edaforge.data.evaluations import Evaluations
from edaforge.data.front_table import Front
from edaforge.data.graphs import Graphs
from edaforge.data.history import History
from edaforge.data.population import Population
from edaforge.plugin.choosing import describe_plugin
from edaforge.run.composition import Composition
from edaforge.run.coordinator import Coordinator
from edaforge.run.values import EXACT_BELOW, EXACT_VALUE
from edaforge.spaces.encoding import Encoding
from edaforge.steps.interfaces import Problem
from edaforge.steps.result import Result, RunningResult, solution_fields


class Standing(NamedTuple):
    """Where the run stands against its limits."""

    #: Why it has ended, if it has.
    reason: str | None
    has_missed_target: bool
    seconds: float
    remarks: Sequence[str]


class Results:
    """Makes the results of one run."""

    def __init__(
        self,
        coordinator: Coordinator,
        parts: Composition,
        problem: Problem | None,
        encoding: Encoding,
        seed: int | None,
    ) -> None:
        self._coordinator, self._context = coordinator, coordinator.context
        self._encoding, self._seed = encoding, seed or 0
        self._algorithm = parts.algorithm.name if parts.algorithm else None
        ran = [*filter(None, [problem]), *parts.plugins, self._context.backend]
        self._plugins = [describe_plugin(part) for part in ran]
        self._coordinates = problem.coordinates() if problem else None
        self._busy_before = self._context.backend.busy_seconds()
        self.graphs: Graphs | None = None

    def keep_graph(self) -> None:
        """Add the graph of the generation that has just ended, if it has a model."""
        generation, model = self._context.generation - 1, self._coordinator.status.model
        if self.graphs is not None and model is not None and self.graphs.is_due(generation):
            self.graphs = self.graphs.with_graph(generation, model.edges())

    def so_far(self, best: Population | None, standing: Standing) -> Result:
        """With the evaluations of the open batches, which `best` has taken in."""
        coordinator = self._coordinator
        history = coordinator.history_so_far(best, standing.seconds)
        nfev = coordinator.nfev() + size_of(coordinator.open_rows.failures())
        unreleased = coordinator.open_rows.unreleased(with_failures=True)
        return self._result(best, standing, nfev, history, unreleased)

    def of_generations(self, standing: Standing) -> Result:
        """Without them, so that nothing in it depends on timing."""
        context, history = self._context, self._coordinator.history.snapshot()
        later = tuple(self._coordinator.incumbent.waiting)
        return self._result(context.best, standing, context.nfev, history, {}, later)

    def _result(
        self,
        best: Population | None,
        standing: Standing,
        nfev: int,
        history: History,
        unreleased: Block,
        later: Sequence[Population] | None = None,
    ) -> Result:
        context, coordinator, encoding = self._context, self._coordinator, self._encoding
        objectives, reference = coordinator.objectives, coordinator.incumbent.reference
        evaluations, front = Evaluations(context.journal, encoding, unreleased), None
        if len(objectives) > 1:
            front = Front(best, later or (), evaluations, objectives, context.noisy)
        success, message = self._verdict(best, standing, unreleased)
        busy, model = context.backend.busy_seconds(), coordinator.status.model
        if len(busy) == len(self._busy_before):
            busy = [now - before for now, before in zip(busy, self._busy_before, strict=True)]
        # Reading a large front after every generation would take time quadratic in the run.
        is_deferred = front is not None and later is not None
        return (RunningResult if is_deferred else Result)(
            **solution_fields(best, encoding, objectives, is_deferred=is_deferred),
            nfev=nfev,
            nit=max(len(history) - 1, 0),
            success=success,
            message=message,
            direction=objectives.direction,
            seed=self._seed,
            seconds=standing.seconds,
            algorithm=self._algorithm,
            plugins=self._plugins,
            differences=int(context.differences),
            busy_seconds=busy,
            history=history,
            evaluations=evaluations,
            remarks=list(standing.remarks),
            constraints=coordinator.feasibility.standings(best, unreleased),
            model=None if model is None else model.with_encoding(encoding),
            graphs=self.graphs,
            front=front,
            coordinates=self._coordinates,
            reference=None if reference is None else objectives.sign * reference,
        )

    def _verdict(
        self, best: Population | None, standing: Standing, unreleased: Block
    ) -> tuple[bool, str]:
        reason = standing.reason
        if reason is None or best is None:
            return False, reason or "Still running."
        if math.isinf(best.violation[0]):
            return False, f"{reason} Every value was NaN."
        if best.violation[0]:
            return False, f"{reason} {self._coordinator.feasibility.why_infeasible(unreleased)}"
        if best.cost[0].max() == math.inf:
            return False, f"{reason} No feasible solution had a finite value."
        if rounded := self.rounding_of(best):
            return False, f"{reason} {rounded}"
        if standing.has_missed_target:
            return False, f"{reason} The target was not reached."
        return True, reason

    def rounding_of(self, best: Population | None) -> str | None:
        """Large integers are rounded. That matters only if it may have decided the best."""
        context = self._context
        if best is None or context.noisy:
            return None
        if not len(large := best.cost[(abs(best.cost) >= EXACT_BELOW) & (best.cost < math.inf)]):
            return None
        for block in (context.journal.columns(), self._coordinator.open_rows.unreleased()):
            if "info" not in block:
                continue
            ties = block["info"][np.nonzero(np.isin(block["cost"], large))[0]]
            if digits := [info[EXACT_VALUE] for info in ties if info and EXACT_VALUE in info]:
                return (
                    f"The best values are integers that a float cannot hold, such as {digits[0]}. "
                    "Subtract a constant in the objective, or return floats to allow rounding."
                )
        return None
