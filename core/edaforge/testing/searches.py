"""Checks on searches, under all that a run with many workers may do to them."""

import math
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.data.measurements import Measurements
from edaforge.run.batch import Batch
from edaforge.run.measuring import with_constraints
from edaforge.testing.cases import Cases, Job, faults_reported, require, title_of
from edaforge.testing.runs import reloaded

_TURNS, _MOST_PENDING, _BUDGET = 30, 4, 2000
_TURNS_PER_RELOAD = 7


class _Drill:
    """A run that keeps several proposals pending, and answers a random one in each turn."""

    def __init__(self, search: ef.Plugin, job: Job, changed: float = 0, lost: float = 0) -> None:
        """`changed` and `lost` are the chances that a row is replaced, or gets no value."""
        self._search, self._job, self._problem = search, job, job.problem()
        self._changed, self._lost = changed, lost
        self._rng = np.random.default_rng(9)
        settings: dict[str, Any] = {"in_flight": 8, "asynchronous": True, "population": 12}
        self._optimizer = ef.Optimizer(
            self._problem, plugins=job.fresh_parts(), max_evaluations=_BUDGET, rng=3, **settings
        )

    def run(self, situation: str, *, reloads: bool = False, polls: bool = False) -> np.ndarray:
        """Returns the rows that were evaluated."""
        with faults_reported(f"{title_of(self._search)} failed on {self._job.space} {situation}"):
            for turn in range(_TURNS):
                coordinator = self._optimizer.coordinator
                self._propose()
                if not coordinator.batches or coordinator.next_id > _BUDGET:
                    break
                self._answer(coordinator.batches[self._rng.integers(len(coordinator.batches))])
                self._check_status(situation)
                if polls:
                    self._optimizer.composition.search.status(coordinator.context)
                if reloads and turn % _TURNS_PER_RELOAD == 1:
                    self._optimizer = reloaded(self._optimizer, self._job, self._search)
        return self._optimizer.coordinator.context.journal.x

    def _propose(self) -> None:
        coordinator = self._optimizer.coordinator
        for _ in range(self._rng.integers(1, _MOST_PENDING + 1) - len(coordinator.batches)):
            batch = coordinator.open(int(self._rng.integers(1, 7)), math.inf)
            fault = "gave no row when it was asked, though it had not finished"
            require(batch is None or batch.asked, self._search, fault)

    def _answer(self, batch: Batch) -> None:
        optimizer, rng, places = self._optimizer, self._rng, batch.waiting
        coordinator, space = optimizer.coordinator, optimizer.encoding.space
        if len(changed := places[rng.random(len(places)) < self._changed]):
            rows = space.check(space.sample(len(changed), rng))
            coordinator.replace(batch.first_id + changed, rows)
        # A proposal may lose some of its rows, or all.
        is_lost = (rng.random(len(places)) < self._lost) | (rng.random() < self._lost / 2)
        if len(places := places[~is_lost]):
            rows = np.asarray(batch.rows(places))
            values = np.array(self._problem.evaluate(optimizer.encoding.decode(rows)), float)
            parts = self._problem, optimizer.encoding, optimizer.constraints
            batch.record(places, with_constraints(Measurements(values), rows, *parts))
        coordinator.close(batch, 0.0)

    def _check_status(self, situation: str) -> None:
        search, status = self._search, self._optimizer.coordinator.status
        require(status.share >= 0, search, f"asks for a share of {status.share}")
        is_model = status.model is None or isinstance(status.model, ef.Model)
        require(is_model, search, "has a status whose model is no Model")
        is_selection = search.kind == "selection"
        population = status.selected if is_selection else status.population
        if population and isinstance(self._problem.direction, str):
            known = population.take(population.violation == 0)
            journal = self._optimizer.coordinator.context.journal
            numbers = journal.find(known.x)
            is_true = np.all(numbers >= 0) and np.allclose(journal.cost[numbers], known.cost)
            source = "`outcomes.evaluated`" if search.kind == "search" else "those that it is given"
            advice = f"Take rows and costs from {source}"
            fault = f"has a population whose costs are not those of its rows, {situation}. {advice}"
            require(is_true, search, fault)


def check_takes_outcomes_in_any_order(search: ef.Search, cases: Cases) -> None:
    """It gives rows whatever is pending, and takes each proposal's outcomes whenever they come."""
    for job in (*cases.jobs(), *cases.harder_jobs()):
        _Drill(search, job).run("with several proposals pending, told out of order")


def check_takes_changed_rows(search: ef.Search, cases: Cases) -> None:
    """A repair, or the user, may have put other rows in the place of its own."""
    for job in cases.jobs():
        _Drill(search, job, changed=0.3).run("with rows that a repair has changed")


def check_takes_rows_without_a_value(search: ef.Search, cases: Cases) -> None:
    """Such a row has the number -1, and an infinite cost and violation."""
    for job in cases.jobs():
        _Drill(search, job, lost=0.3).run("with rows that got no value")


def check_status_changes_nothing(search: ef.Search, cases: Cases) -> None:
    """A portfolio asks for it far more often than a plain run does."""
    job = cases.jobs()[0]
    plain, polled = (_Drill(search, job).run("in a run", polls=polls) for polls in (False, True))
    require(np.array_equal(plain, polled), search, "changes its course when asked for its status")


def check_resumes_with_proposals_pending(search: ef.Search, cases: Cases) -> None:
    """A run that is saved and loaded with proposals pending is the unbroken run."""
    for job in (*cases.jobs(), *cases.harder_jobs()[:2]):
        unbroken = _Drill(search, job).run("in a run")
        resumed = _Drill(search, job).run("when saved with proposals pending", reloads=True)
        fault = "keeps state about its pending proposals, or later state, that `remembers` omits"
        require(np.array_equal(unbroken, resumed), search, fault)


def check_rows_keep_their_costs(step: ef.Plugin, cases: Cases) -> None:
    """The population that a step of the loop passes on has evaluated rows, each with its cost."""
    for job in cases.jobs():
        _Drill(step, job).run("in a run")


STEP_CHECKS = (check_rows_keep_their_costs,)
CHECKS = (
    check_takes_outcomes_in_any_order,
    check_takes_changed_rows,
    check_takes_rows_without_a_value,
    check_status_changes_nothing,
    check_resumes_with_proposals_pending,
)
