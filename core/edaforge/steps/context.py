"""What a plugin may know about the run that it is part of."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from edaforge.data.history import PhaseClock
from edaforge.data.journal import Journal
from edaforge.parallel.backend import Backend
from edaforge.support import clock

if TYPE_CHECKING:
    from edaforge.data.linear import LinearConstraints
    from edaforge.data.population import Population
    from edaforge.models.base import Model
    from edaforge.spaces.base import Space
    from edaforge.steps.score import Score
    from edaforge.terms import Terms


@dataclass
class Context:
    """The run keeps this up to date. Plugins write only the last four fields.

    A step of an EDA loop sees that loop's own generation, populations and model.
    Outside a run, `Context(space)` stands for no history, one worker and a fixed seed.
    """

    space: Space
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    backend: Backend = field(default_factory=Backend)
    #: Every evaluation that the searches have been told of.
    journal: Journal = None  # type: ignore[assignment]
    #: The rows that have been proposed, by any search, and are not yet in the journal.
    pending: np.ndarray = None  # type: ignore[assignment]
    #: The evaluations of this run that are in the journal.
    nfev: int = 0
    max_evaluations: int | None = None
    #: How many evaluations the run keeps going at once.
    in_flight: int = 1
    noisy: bool = False
    #: The user's starting points, as rows. They lead generation 0.
    x0: np.ndarray | None = None
    #: The number of objectives. With several, every cost has a column for each.
    objectives: int = 1
    #: The best solution of the whole run, as a population of one. With several objectives it is
    #: the front, and a large one takes in new rows only now and then.
    best: Population | None = None
    #: `nfev` when `best` last improved.
    improved_at: int = 0
    #: The cost as a sum of small terms, to be minimised, where the problem exposes that.
    terms: Terms | None = None
    #: The linear constraints. Their values are in the journal too, among those of the others.
    linear: LinearConstraints | None = None
    #: The `clock.now()` at which `max_time` runs out.
    deadline: float = math.inf

    #: The number of the generation under way. The initial population is generation 0.
    generation: int = 0
    #: How many times a restart plugin has asked for a fresh population.
    restarts: int = 0
    population_size: int = 0
    #: The current parents, and the selected ones among them: row for row the learner's data.
    population: Population | None = None
    selected: Population | None = None
    #: The last generation's solutions, in the order in which they were sampled.
    offspring: Population | None = None
    #: The model that was learned last. It outlives a restart.
    model: Model | None = None
    #: The score plugin that the user named, for a learner that `takes_score`.
    score: Score | None = None

    #: `marked["lbp"] = row` adds that sampled row's value to this generation's history, as `lbp`,
    #: and whether it beat the best so far, as `lbp_improved`.
    marked: dict[str, int] = field(default_factory=dict)
    #: Further numbers for this generation's history.
    notes: dict[str, float] = field(default_factory=dict)
    #: `phases.end("learn")` books the time since the last phase ended to that one.
    phases: PhaseClock = field(default_factory=PhaseClock)
    #: Fitness differences computed from `terms` so far. They are reported apart from `nfev`.
    differences: int = 0

    def __post_init__(self) -> None:
        if self.journal is None:
            self.journal = Journal(self.space)
        if self.pending is None:
            self.pending = self.journal.x[:0]

    @property
    def archive(self) -> Journal:
        """The journal, by its other name."""
        return self.journal

    def out_of_time(self) -> bool:
        """Whether a long step should hand back what it has. Never true without `max_time`."""
        return clock.now() >= self.deadline

    def seconds_left(self) -> float:
        """Until then; infinite without `max_time`."""
        return max(self.deadline - clock.now(), 0.0)

    @property
    def has_constraints(self) -> bool:
        """Whether any are known in advance, or any evaluation has had some."""
        column = self.journal.column
        return not (self.linear is column("constraints") is column("equalities") is None)
