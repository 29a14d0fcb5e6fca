"""Ask and tell: the loop, for callers who evaluate solutions themselves."""

from __future__ import annotations

import math
import os
import secrets
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.data.population import Population
from edaforge.plugin.base import State
from edaforge.run.composition import Plugins, choose_backend, compose, describe_plugin, instantiate
from edaforge.run.constraints import Constraints
from edaforge.run.evaluation import total_violation
from edaforge.run.limits import Limits
from edaforge.run.loop import Loop
from edaforge.run.objective import checked_values
from edaforge.run.settings import Settings
from edaforge.spaces.encoding import encoding_of
from edaforge.steps.context import Context
from edaforge.steps.interfaces import Algorithm, Direction, Problem, Repair, Setting
from edaforge.steps.result import Result
from edaforge.support.errors import InputError, PluginError
from edaforge.support.options import build_options

if TYPE_CHECKING:
    from edaforge.plugin.base import Plugin

MAX_POPULATION_BYTES = 1 << 33
_SIGNS = {"minimize": 1.0, "maximize": -1.0}


class Optimizer:
    """`ask` gives solutions to evaluate, and `tell` takes their values, until `done`.

    `space` may also be a `Problem`, which brings its own direction and terms. The other arguments
    are those of `minimize`.
    """

    def __init__(
        self,
        space: Any,
        direction: Direction | None = None,
        *,
        plugins: Plugins = None,
        algorithm: str | Algorithm | None = None,
        population: int | None = None,
        generations: int | None = None,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        target: float | None = None,
        x0: Any = None,
        rng: int | np.random.Generator | None = None,
        workers: int | None = None,
        callback: Callable[[Result], Any] | None = None,
        constraints: Any = (),
        repair: Callable[[Any], Any] | None = None,
        noisy: bool = False,
    ) -> None:
        self.problem = space if isinstance(space, Problem) else None
        self.direction = _direction(direction, self.problem)
        self.encoding = encoding_of(self.problem.space if self.problem else space)
        self.constraints = Constraints(constraints, self.problem and self.problem.constraints)
        given = {"population": population, "target": target, "seed": _seed(rng), "noisy": noisy}
        given |= {"generations": generations, "max_evaluations": max_evaluations}
        self.settings = build_options(Settings, given | {"max_time": max_time}, "the run")
        self.named = _named_plugins(plugins, algorithm, repair)
        self.backend = choose_backend(self.named, workers)
        self._sign = _SIGNS[self.direction]
        self._callback = callback
        self._stopped_by: str | None = None
        #: False if an exception has cut a step short, leaving a state not fit to save.
        self.is_whole = True
        self._set_up(x0)

    def _set_up(self, x0: Any) -> None:
        space, settings, problem = self.encoding.space, self.settings, self.problem
        terms = problem.terms() if problem else None
        constrained = bool(self.constraints) or any(part.kind == "repair" for part in self.named)
        self.setting = Setting(space, terms, settings.noisy, constrained, settings.max_evaluations)
        self.composition = parts = compose(self.named, self.setting)
        size = settings.population or parts.recipe.population
        if size * space.n * space.dtype.itemsize > MAX_POPULATION_BYTES:
            raise InputError(
                f"A population of {size:,} with {space.n:,} variables takes more than the limit "
                f"of {MAX_POPULATION_BYTES >> 30} GiB. Choose a smaller one."
            )
        rng = np.random.default_rng(settings.seed)
        context = Context(space, rng, self.backend, population_size=size, noisy=settings.noisy)
        context.terms, context.score = terms, parts.one("score")
        if x0 is not None:
            context.x0 = self.encoding.encode(self.encoding.as_batch(x0, "x0"), "x0").copy()
        self._loop = Loop(parts, context, self.encoding, self._sign)
        self._stopping, self._observers = parts.every("stopping"), parts.every("observer")
        ran = [*filter(None, [problem]), *parts.plugins, self.backend]
        self._plugins_described = [describe_plugin(part) for part in ran]
        self._busy_before = self.backend.busy_seconds()
        self._started = time.time()
        self._ended: float | None = None
        self.set_limits()

    def set_limits(self, **limits: float | None) -> None:
        """Change `generations`, `max_evaluations`, `max_time` or `target`, also after the end."""
        self.settings = build_options(Settings, vars(self.settings) | limits, "the run")
        optimum = self.problem.optimum if self.problem else None
        self.limits = Limits.resolve(self.settings, self.composition.recipe, self._sign, optimum)
        self._started, self._ended = time.time() - self._seconds(), None
        context = self._loop.context
        context.max_evaluations = self.limits.max_evaluations
        context.deadline = self._started + (self.limits.max_time or math.inf)
        self._stopped_by = None

    @property
    def deadline(self) -> float:
        """The `time.time()` at which `max_time` runs out."""
        return self._loop.context.deadline

    @property
    def x0(self) -> Any:
        """The starting solutions, or None."""
        rows = self._loop.context.x0
        return None if rows is None else self.encoding.decode(rows)

    def ask(self) -> Any:
        """This generation's solutions that have no value yet, within the evaluation budget.

        They are the rows of an array or, for a dict space, a list of dicts.
        """
        return self.encoding.decode(self.ask_rows()[1])

    def ask_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """As `ask`, with no copy: positions for `tell_rows`, and rows in the storage type."""
        remaining = self.limits.remaining(self._loop.context.nfev)
        self.is_whole = False
        batch = self._loop.open(remaining) if remaining else None
        self.is_whole = True
        if batch is None:
            return np.empty(0, np.int64), Population.empty(self.encoding.space).x
        positions = batch.waiting[: int(min(len(batch.waiting), remaining))]
        return positions, batch.rows(positions)

    def tell(self, xs: Any, values: ArrayLike, violations: ArrayLike | None = None) -> None:
        """Give the values of any of the asked solutions, in any order; NaN for a failed one.

        A solution that was not asked for takes the place of one that was. `violations` say how
        far each is from feasible, in place of the optimizer's own `constraints`.
        """
        what = "the told solutions"
        solutions = self.encoding.as_batch(xs, what)
        rows = self.encoding.encode(solutions, what)
        checked = checked_values(values, len(rows), "the told values")
        if violations is None:
            violations = total_violation(self.problem, self.encoding, self.constraints, rows)
        violation = checked_values(violations, len(rows), "the violations")
        if np.any(violation < 0):
            raise InputError("A violation is 0 for a feasible solution, and never negative.")
        batch = self._loop.open(self.limits.remaining(self._loop.context.nfev))
        if batch is not None and len(rows):
            self.tell_rows(batch.place(rows, self.encoding), checked, violation)

    def tell_rows(self, positions: np.ndarray, values: np.ndarray, violation: np.ndarray) -> None:
        """As `tell`, for any of the positions that `ask_rows` gave, with no checks."""
        loop = self._loop
        if loop.batch is None:
            return
        self.is_whole = False
        loop.batch.record(positions, self._sign * values, violation)
        loop.context.nfev += len(positions)
        self._ended = None
        if complete := not len(loop.batch.waiting):
            loop.close(self._seconds())
        self.is_whole = True
        if complete:
            self._after_generation()

    def _check_stopping_rules(self) -> None:
        reasons = [rule.check(self._loop.context) for rule in self._stopping]
        self._stopped_by = next(filter(None, reasons), None)

    def _after_generation(self) -> None:
        self._check_stopping_rules()
        if not self._observers and self._callback is None:
            return
        result = self.result
        for observer in self._observers:
            observer.observe(result)
        try:
            stop = self._callback is not None and bool(self._callback(result))
        except StopIteration:
            stop = True
        if stop:
            self._stopped_by = "Stopped by the callback."

    @property
    def done(self) -> bool:
        """Whether the run has reached a goal or a limit."""
        # A goal counts only once its generation is whole, so that it cannot depend on timing.
        done = self._end_reason(self._loop.context.best) is not None
        if done and self._ended is None:
            self._ended = time.time()
        return done

    def _reached_goal(self, best: Population | None) -> str | None:
        if best is None or best.violation[0] > 0:
            return None
        race = self._loop.race
        return self.limits.reached_goal(best.cost[0] if race is None else race.assured_cost())

    def _end_reason(self, best: Population | None) -> str | None:
        exhausted = None
        if self._loop.exhausted:
            proven = self.encoding.space.domain == "discrete" and not self.composition.one("repair")
            exhausted = "Evaluated every solution." if proven else "Found no new solution."
        limit = self.limits.spent(self._loop.context)
        return self._reached_goal(best) or self._stopped_by or exhausted or limit

    def _seconds(self) -> float:
        return (self._ended or time.time()) - self._started

    @property
    def result(self) -> Result:
        """The result so far."""
        loop, context, seconds = self._loop, self._loop.context, self._seconds()
        best, history = loop.so_far(seconds)
        feasible = best is not None and bool(best.violation[0] == 0)
        success, message = self._verdict(best, feasible)
        busy = self.backend.busy_seconds()
        if len(busy) == len(self._busy_before):
            busy = [now - before for now, before in zip(busy, self._busy_before, strict=True)]
        algorithm = self.composition.algorithm
        return Result(
            x=None if best is None else self.encoding.decode(best.x)[0],
            fun=loop.value(best),
            nfev=context.nfev,
            nit=max(len(history) - 1, 0),
            success=success,
            message=message,
            feasible=feasible,
            violation=math.inf if best is None else float(best.violation[0]),
            direction=self.direction,
            seed=self.settings.seed or 0,
            seconds=seconds,
            algorithm=algorithm.name if algorithm else None,
            plugins=self._plugins_described,
            differences=int(context.differences),
            busy_seconds=busy,
            history=history,
            model=context.model,
        )

    def _verdict(self, best: Population | None, feasible: bool) -> tuple[bool, str]:
        reason = self._end_reason(best)
        if reason is None or best is None:
            return False, reason or "Still running."
        if math.isinf(best.violation[0]):
            return False, f"{reason} Every value was NaN."
        if not feasible:
            return False, f"{reason} The best solution found is infeasible."
        if self.limits.target is not None and not self._reached_goal(best):
            return False, f"{reason} The target was not reached."
        return True, reason

    def get_state(self) -> State:
        """All that changes during a run."""
        return {"loop": self._loop.get_state(), "seconds": self._seconds()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Continue from what `get_state` returned, on an optimizer that was set up alike."""
        self._loop.set_state(state["loop"])
        self._started, self._ended = time.time() - state["seconds"], None
        self.set_limits()
        if self._loop.batch is None and self._loop.context.generation:
            self._check_stopping_rules()

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write a checkpoint file, atomically, even in the middle of a generation."""
        from edaforge.storage.checkpoint import Checkpoint

        Checkpoint.of(self).write(file)

    @staticmethod
    def load(file: str | os.PathLike[str], space: Any = None, **keywords: Any) -> Optimizer:
        """Continue from a checkpoint file or a run's folder.

        Pass again what a file cannot hold: constraints, repair, callback, plugin objects, a
        problem, and a space with a `Choice` of objects. New limits replace the stored ones.
        """
        from edaforge.storage.checkpoint import Checkpoint

        return Checkpoint.read(file).restore(space, keywords)

    def close(self) -> None:
        """Let the backend's workers go."""
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _RepairFunction(Repair):
    """The `repair` keyword: a function from one solution to another."""

    name = "repair function"

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def repair(self, xs: Any, context: Context) -> list[Any]:
        repaired = [self._function(x) for x in xs]
        if any(x is None for x in repaired):
            raise InputError("The repair function must return the repaired solution, not None.")
        return repaired


def _named_plugins(plugins: Plugins, algorithm: Any, repair: Any) -> list[Plugin]:
    chosen = instantiate(algorithm)
    if chosen and not isinstance(chosen[0], Algorithm):
        name, kind = chosen[0].name, chosen[0].kind
        raise PluginError(f"'{name}' is a {kind}, not an algorithm. Give it as a plugin.")
    if repair is not None:
        chosen += [_RepairFunction(repair)] if callable(repair) else instantiate(repair)
    named = instantiate([*chosen, *instantiate(plugins)])
    for part in named:
        if isinstance(part, Problem):
            raise PluginError(f"'{part.name}' is a problem. Give it as the first argument.")
    return named


def _direction(given: str | None, problem: Problem | None) -> str:
    direction = given or (problem.direction if problem else "minimize")
    if direction not in _SIGNS:
        raise InputError(f"The direction is 'minimize' or 'maximize', not {direction!r}.")
    if problem and direction != problem.direction:
        raise InputError(
            f"Problem '{problem.name}' is one to {problem.direction}, not {direction}."
        )
    return direction


def _seed(rng: Any) -> Any:
    if isinstance(rng, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return int(np.random.default_rng(rng).integers(2**53))
    return secrets.randbits(32) if rng is None else rng
