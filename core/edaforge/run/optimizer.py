"""Ask and tell, for callers who evaluate solutions themselves."""

from __future__ import annotations

import dataclasses
import functools
import logging
import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from edaforge.data.graphs import Graphs
from edaforge.data.journal import Journal
from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows
from edaforge.data.population import Population
from edaforge.parallel.choosing import choose_backend
from edaforge.plugin.base import State
from edaforge.plugin.choosing import Plugins
from edaforge.run.arguments import named_plugins, objectives_of, seed_of
from edaforge.run.batch import Batch
from edaforge.run.composition import compose_on_best
from edaforge.run.constraints import Constraints, constrained_setting
from edaforge.run.coordinator import Coordinator
from edaforge.run.limits import Limits
from edaforge.run.matching import NO_MATCH
from edaforge.run.measuring import ConstraintCount, measure_many, with_constraints
from edaforge.run.results import Results, Standing
from edaforge.run.schedule import Schedule
from edaforge.run.settings import Settings
from edaforge.run.telling import claim_ids
from edaforge.run.values import checked_values
from edaforge.run.warm_start import WarmStart, earlier_evaluations
from edaforge.spaces.descriptions import plain
from edaforge.spaces.encoding import Encoding, encodings_of
from edaforge.spaces.starts import sized_by_start
from edaforge.steps.context import Context
from edaforge.steps.interfaces import Directions, Problem
from edaforge.steps.recipe import Algorithm, Setting
from edaforge.steps.result import Result
from edaforge.support import clock
from edaforge.support.errors import InputError
from edaforge.support.options import build_options

if TYPE_CHECKING:
    from edaforge.run.same_objective import Baseline

StepT = TypeVar("StepT")

MOST_ASKED = 10_000_000
_SCHEDULE_STATE = ("released", "handed", "halted", "by_count")


class Optimizer:
    """`ask` gives solutions to evaluate, and `tell` takes their values, until `done`.

    `space` may also be a `Problem`, which brings its own direction and terms. The other arguments
    are those of `minimize`. `domain="real"` writes a mixed space as reals, whatever the plugins.
    """

    def __init__(
        self,
        space: Any,
        direction: Directions | None = None,
        *,
        objectives: int | None = None,
        plugins: Plugins = None,
        algorithm: str | Algorithm | None = None,
        population: int | None = None,
        generations: int | None = None,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        target: float | Sequence[float] | None = None,
        x0: Any = None,
        warm_start: Any = None,
        rng: int | np.random.Generator | None = None,
        workers: int | None = None,
        callback: Callable[[Result], Any] | None = None,
        constraints: Any = (),
        equality_tolerance: float | None = None,
        repair: Callable[[Any], Any] | None = None,
        noisy: bool = False,
        in_flight: int | None = None,
        asynchronous: bool = False,
        keep_graphs: bool = False,
        domain: str | None = None,
    ) -> None:
        self.problem = space if isinstance(space, Problem) else None
        self.objectives = objectives_of(direction, objectives, self.problem)
        self.direction = self.objectives.direction
        space = sized_by_start(self.problem.space if self.problem else space, x0)
        encodings = encodings_of(space, domain)
        self.constraints = Constraints(constraints, self.problem and self.problem.constraints)
        given = {"population": population, "target": target, "seed": seed_of(rng), "noisy": noisy}
        given |= {"generations": generations, "max_evaluations": max_evaluations}
        given |= {"in_flight": in_flight, "asynchronous": asynchronous, "keep_graphs": keep_graphs}
        given |= {"equality_tolerance": equality_tolerance}
        self.settings = build_options(Settings, given | {"max_time": max_time}, "the run")
        self.named = named_plugins(plugins, algorithm, repair)
        self.backend = choose_backend(self.named, workers)
        self._callback = callback
        self.constraint_count = ConstraintCount()
        self._stopped_by: str | None = None
        #: False if an exception has cut a step short, leaving a state not fit to save.
        self.is_whole = True
        self.remarks: list[str] = []
        #: The best solution of the stored run that this one goes on with.
        self.baseline: Baseline | None = None
        self._set_up(encodings, x0)
        #: As plain data; True stands for a warm start that has no path.
        self.started_from: dict[str, Any] = {"x0": plain(self.x0), "warm_start": None}
        if warm_start is not None:
            self._start_warm(warm_start)

    def _set_up(self, encodings: list[Encoding], x0: Any) -> None:
        settings, problem = self.settings, self.problem
        in_flight, objectives = settings.in_flight or 1, self.objectives
        setting = Setting(
            encodings[0].space,
            terms=problem.terms() if problem and len(objectives) == 1 else None,
            noisy=settings.noisy,
            equality_tolerance=settings.equality_tolerance,
            max_evaluations=settings.max_evaluations,
            max_time=settings.max_time,
            population=settings.population,
            in_flight=in_flight,
            objectives=len(objectives),
        )
        setting_on = functools.partial(constrained_setting, setting, self.constraints, self.named)
        self.encoding, self.composition = compose_on_best(encodings, self.named, setting_on)
        space, parts = self.encoding.space, self.composition
        self.setting = setting_on(self.encoding)
        self._context = context = Context(
            space,
            np.random.default_rng(settings.seed),
            self.backend,
            Journal(space, self.encoding.canonical),
            in_flight=in_flight,
            noisy=settings.noisy,
            terms=self.setting.terms,
            linear=self.setting.linear,
            objectives=len(objectives),
        )
        if x0 is not None:
            context.x0 = self.encoding.encode(self.encoding.as_batch(x0, "x0"), "x0").copy()
        self._coordinator = Coordinator(
            parts, context, self.encoding, self.constraints, objectives, settings.equality_tolerance
        )
        self._schedule = Schedule(self._coordinator, in_flight, settings.asynchronous)
        self._stopping, self._observers = parts.every("stopping"), parts.every("observer")
        self._results = Results(self._coordinator, parts, problem, self.encoding, settings.seed)
        self._results.graphs = Graphs(space.n) if settings.keep_graphs else None
        self._started = clock.now()
        self._ended: float | None = None
        self.set_limits()

    def _start_warm(self, given: Any) -> None:
        rows, measured, left_out = earlier_evaluations(given, self.encoding, len(self.objectives))
        is_path = isinstance(given, str | os.PathLike)
        self.started_from["warm_start"] = not is_path or str(Path(given).expanduser().absolute())
        if left_out:
            self.remark(left_out)
        if len(rows):
            context, known = self._context, self._coordinator.scored(rows, measured)
            warm = WarmStart(known, measured)
            first = known.x[warm.best_positions(self.settings.max_evaluations)]
            context.x0 = first if context.x0 is None else np.vstack((first, context.x0))
            self._coordinator.warm_start = warm

    def take_over(self, journal: Journal, stored: Result) -> None:
        """As the coordinator's, for a stored run with this result."""
        reference = None if stored.reference is None else self.objectives.sign * stored.reference
        self._coordinator.take_over(journal, stored.history, reference)
        self._started, self._ended = clock.now() - stored.seconds, None

    def take_graphs(self, stored: Result) -> None:
        """Go on from the graphs that a stored run kept, if they are on the same columns."""
        if stored.graphs is not None and stored.graphs.n == self.encoding.space.n:
            self._results.graphs = stored.graphs

    def remark(self, text: str) -> None:
        """Tell the user now, and again in the result."""
        logging.getLogger("edaforge").warning("%s", text)
        self.remarks.append(text)

    @property
    def coordinator(self) -> Coordinator:
        """For the parts of the core that store a run."""
        return self._coordinator

    def set_limits(self, **limits: Any) -> None:
        """Change `generations`, `max_evaluations`, `max_time` or `target`, also after the end."""
        self.settings = build_options(Settings, vars(self.settings) | limits, "the run")
        optimum = self.problem.optimum if self.problem else None
        recipe = self.composition.recipe
        self.limits = Limits.resolve(self.settings, recipe, self.objectives, optimum)
        self._schedule.limits = self.limits
        self._started, self._ended = clock.now() - self._seconds(), None
        self._context.max_evaluations = self.limits.max_evaluations
        self._context.deadline = self._started + (self.limits.max_time or math.inf)
        self._stopped_by = None
        self._schedule.halted &= self._halt_reason(self._context.best) is not None

    @property
    def deadline(self) -> float:
        """The `clock.now()` at which `max_time` runs out."""
        return self._context.deadline

    @property
    def x0(self) -> Any:
        """The starting solutions, or None."""
        rows = self._context.x0
        return None if rows is None else self.encoding.decode(rows)

    def ask(self, count: int | None = None, *, avoiding: Any = None) -> Any:
        """Solutions to evaluate: the rows of an array or, for a dict space, a list of dicts.

        `ask()` gives those of this generation that have no value yet. `ask(count)` gives that many
        new ones, whatever is pending. Both give fewer if the budget or the space has no more.
        `avoiding` are solutions that are being evaluated elsewhere, and count as pending for now.
        """
        self._coordinator.elsewhere = None
        if avoiding is not None:
            batch = self.encoding.as_batch(avoiding, "avoiding")
            self._coordinator.elsewhere = self.encoding.encode(batch, "avoiding")
        if count is None:
            return self.encoding.decode(self.ask_rows()[1])
        if not isinstance(count, numbers.Integral) or not 0 <= count <= MOST_ASKED:
            raise InputError(f"Ask for 0 to {MOST_ASKED:,} solutions, not {count!r}.")
        return self.encoding.decode(self._changing(self._schedule.ask_count, int(count))[1])

    def ask_rows(self, first_id: int = 0) -> tuple[np.ndarray, Rows]:
        """As `ask()`, with no copy: rising ids from `first_id` on, and rows that may be packed."""
        return self._changing(self._schedule.ask_due, first_id)

    def _changing(self, step: Callable[..., StepT], *arguments: Any) -> StepT:
        self.is_whole = False
        returned = step(*arguments, self._close)
        self.is_whole = True
        return returned

    def tell(self, xs: Any, values: Any, violations: ArrayLike | None = None) -> None:
        """Give the values, or `Outcome`s, of any asked solutions in any order; NaN for a failure.

        A solution that was not asked for takes the place of one that was, unless they were asked
        for by number. `violations` say how far each is from feasible, in place of the optimizer's
        own `constraints`.
        """
        what = "the told solutions"
        rows = self.encoding.encode(self.encoding.as_batch(xs, what), what)
        measured = self._measured(rows, values, violations)
        if not len(rows):
            return
        if not self._coordinator.batches and not self._schedule.by_count:
            self.ask_rows()
        ids = claim_ids(rows, self._schedule, self._coordinator, self.encoding)
        if (surplus := ids == NO_MATCH).any():
            self._coordinator.add_unasked(rows[surplus], measured.take(surplus), "told")
        self.tell_rows(ids[~surplus], measured.take(~surplus))

    def _measured(self, rows: np.ndarray, values: Any, violations: Any) -> Measurements:
        measured = measure_many(values, len(rows), "the told values", len(self.objectives))
        if violations is None:
            parts = self.problem, self.encoding, self.constraints
            measured = with_constraints(measured, rows, *parts)
            self.constraint_count.check(measured)
            return measured
        violation = checked_values(violations, len(rows), "the violations").values
        if np.any(violation < 0):
            raise InputError("A violation is 0 for a feasible solution, and never negative.")
        return dataclasses.replace(measured, violation=violation)

    def tell_rows(self, ids: np.ndarray, measured: Measurements) -> None:
        """As `tell`, for any of the ids that `ask_rows` gave, with no checks."""
        self._ended = None
        self._changing(self._schedule.record, ids, measured)

    def _close(self, batch: Batch) -> bool:
        """Take a batch in, and return whether the run ends there."""
        self._coordinator.close(batch, self._seconds())
        if batch.is_generation:
            if self.settings.keep_graphs:
                self._results.keep_graph()
            self.is_whole = True  # an error in the user's callback leaves a state fit to save
            self._check_stopping_rules()
            self._notify()
            self.is_whole = False
        return self._halt_reason(self._context.best) is not None

    def _check_stopping_rules(self) -> None:
        reasons = [rule.check(self._context) for rule in self._stopping]
        self._stopped_by = next(filter(None, reasons), None)

    def _notify(self) -> None:
        if not self._observers and self._callback is None:
            return
        # Open batches are left out, so that a callback's verdict cannot depend on timing.
        result = self.result_of_generations
        for observer in self._observers:
            observer.observe(result)
        try:
            verdict = self._callback(result) if self._callback else None
        except StopIteration:
            verdict = True
        if verdict is True or verdict is np.True_:
            self._stopped_by = "Stopped by the callback."

    @property
    def done(self) -> bool:
        """Whether the run has reached a goal or a limit."""
        coordinator, schedule = self._coordinator, self._schedule
        # A goal counts only once its generation is whole, so that it cannot depend on timing.
        has_goal = self.limits.target is not None or self.limits.optimum is not None
        is_early = has_goal and not schedule.is_ordered
        best = coordinator.best_so_far() if is_early else self._context.best
        done = self._end_reason(best, coordinator.nfev()) is not None
        done = done and (not schedule.is_draining or self._context.out_of_time())
        if done and self._ended is None:
            self._ended = clock.now()
            if rounded := self._results.rounding_of(coordinator.best_so_far()):
                raise InputError(rounded)
        return done

    @property
    def is_waiting(self) -> bool:
        """Whether the search proposes nothing more until it has its pending outcomes."""
        return self._coordinator.status.waiting or self._context.in_flight == 1

    def _reached_goal(self, best: Population | None) -> str | None:
        if best is None or best.violation[0] > 0:
            return None
        return self.limits.reached_goal(self._coordinator.incumbent.assured_cost(best))

    def _halt_reason(self, best: Population | None) -> str | None:
        return self._reached_goal(best) or self._stopped_by or self.limits.ended(self._context)

    def _end_reason(self, best: Population | None, nfev: int) -> str | None:
        return (
            self._reached_goal(best)
            or self._stopped_by
            or self._coordinator.nothing_left()
            or self.limits.used_up(nfev, self._context)
            or self.limits.ended(self._context)
        )

    def _seconds(self) -> float:
        return (self._ended or clock.now()) - self._started

    @property
    def result(self) -> Result:
        """The result so far."""
        best = self._coordinator.best_so_far()
        return self._results.so_far(best, self._standing(best, self._coordinator.nfev()))

    @property
    def result_of_generations(self) -> Result:
        """The result without the open batches. Its cost does not grow with the run."""
        return self._results.of_generations(self._standing(self._context.best, self._context.nfev))

    def _standing(self, best: Population | None, nfev: int) -> Standing:
        has_missed = self.limits.target is not None and not self._reached_goal(best)
        return Standing(self._end_reason(best, nfev), has_missed, self._seconds(), self.remarks)

    def get_state(self) -> State:
        """All that changes during a run."""
        schedule = {name: getattr(self._schedule, name) for name in _SCHEDULE_STATE}
        coordinator = self._coordinator.get_state()
        return {"coordinator": coordinator, "schedule": schedule, "seconds": self._seconds()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Continue from what `get_state` returned, on an optimizer that was set up alike."""
        self._coordinator.set_state(state["coordinator"])
        vars(self._schedule).update(state["schedule"])
        self._started, self._ended = clock.now() - state["seconds"], None
        self.set_limits()
        if not self._coordinator.batches and self._context.generation:
            self._check_stopping_rules()

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write a checkpoint file, atomically, even in the middle of a generation."""
        from edaforge.run.saving import save_checkpoint

        save_checkpoint(self, Path(file).expanduser())

    @classmethod
    def load(cls, file: str | os.PathLike[str], space: Any = None, **keywords: Any) -> Optimizer:
        """Continue from a checkpoint file or a run's folder.

        Pass again what a file cannot hold: constraints, repair, callback, plugin objects, a
        problem, and a space with a `Choice` of objects. New limits replace the stored ones.
        """
        from edaforge.run.resuming import Checkpoint

        optimizer = Checkpoint.read(file).restore(cls, space, keywords)
        if optimizer.baseline is not None:
            optimizer.baseline.check_constraints()
        return optimizer

    def close(self) -> None:
        """Let the backend's workers go."""
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
