"""The search `adaptive-gaussian`."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.box import Box
from edaforge_plugins.searches.gaussian.adaptation import Gaussian
from edaforge_plugins.searches.gaussian.choices import Choices
from edaforge_plugins.searches.gaussian.generation import Draw, Generation, usual_length
from edaforge_plugins.searches.gaussian.mirrored import mirrored_steps
from edaforge_plugins.searches.gaussian.model import LONGEST_STEP, GroupedGaussian
from edaforge_plugins.searches.gaussian.progress import Progress
from edaforge_plugins.searches.gaussian.rates import default_population, ranks
from edaforge_plugins.searches.gaussian.shape import Shape
from edaforge_plugins.searches.gaussian.sizing import Sizing

WIDEST_STEP = 0.3  # as a share of the range; folding makes a wider Gaussian uniform
NEARBY = 0.25  # the first step from x0, as a share of the usual one
POLISH = 0.01  # the same from a row that another search has found
MOST_CLOSINGS = 12  # generations in which the step from a given start may be cut to a third
GENERATIONS_PER_CENTRE = 5  # between evaluations of the centre itself
MOST_GENERATIONS_PENDING = 4
#: With more rows pending for each variable, one generation changes the Gaussian too much for the
#: samples of another to be pending meanwhile.
MOST_OVERLAPPING = 8
MOST_NUMBERS = 1 << 22  # in one proposal


class AdaptiveGaussian(ef.Search):
    """Moves and reshapes one Gaussian by the ranks of all its samples, good and bad.

    Choices have their own chances beside it. It starts on the journal's best row if there is an
    `x0` or a journal to go by, and finishes when it has nothing more to gain. With many rows in
    flight it does not wait, but learns from each quarter of them as they come back.
    """

    domains = ("real", "mixed")
    remembers: ClassVar[tuple[str, ...]] = (
        *("_gaussian", "_choices", "_progress", "_model", "_latest", "_sizing", "_starts"),
        *("_pool", "_pending", "_most_pending", "_start_cost", "_earlier_best", "_is_finished"),
    )

    @dataclass(frozen=True)
    class Options:
        step: float = ef.option(
            0.2, "The first standard deviation, as a share of each range.", above=0, maximum=0.5
        )
        full_up_to: int = ef.option(
            24,
            "With at most this many variables, all are one group from the start.",
            minimum=0,
            maximum=512,
        )
        make_way: bool = ef.option(
            False, "Finish early on a rugged cost, so that a larger search can follow."
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [ef.plugin("uniform")]
        self._gaussian: Gaussian = None  # type: ignore[assignment]
        self._choices: Choices | None = None
        self._progress = Progress()
        #: None until the search has begun.
        self._model: GroupedGaussian | None = None
        #: The last generation, and the evaluated parts of the next.
        self._latest: ef.Population | None = None
        self._pool: list[Generation] = []
        #: Its samples that have no outcome yet, now and at the most since the last generation.
        self._pending = self._most_pending = 0
        self._sizing, self._starts = Sizing(0), 0
        #: The cost of the row that it started on, until samples come close to it.
        self._start_cost: float | None = None
        #: The run's best row when it began, which is not one for it to polish.
        self._earlier_best: ef.Population | None = None
        self._is_finished = False

    def adopt(self, named: ef.Plugin) -> bool:
        """An initialiser makes the rows from which a fresh start is chosen."""
        if named.kind != "initialiser":
            return super().adopt(named)
        self.parts = [named.for_one_run(), *self.parts[1:]]
        return True

    def prepare(self, setting: ef.Setting) -> None:
        self._box = Box(setting.space)  # type: ignore[arg-type]
        self._usual_size = default_population(self._box.n + len(self._box.choices))
        size, self._restarts = setting.population or self._usual_size, setting.restarts
        self._is_small_restart = self._restarts > 0 and size <= self._usual_size
        is_given = setting.population is not None and not setting.restarts
        if setting.in_flight > MOST_OVERLAPPING * self._box.n and not is_given:
            size = max(size, setting.in_flight + setting.in_flight % 2)
        self._sizing = Sizing(size, can_grow=not (is_given or self._is_small_restart))

    @property
    def _size(self) -> int:
        return self._sizing.size

    def status(self, context: ef.Context) -> ef.Status:
        has_begun = self._model is not None
        # It looks at the journal before other members fill that with their own local searches.
        opens = not (has_begun or self._pending or self._restarts)
        goes_on = has_begun and (context.in_flight > self._size or self._lacking() > 0)
        return ef.Status(
            finished=self._is_finished,
            waiting=self._pending > 0 and not goes_on,
            urgent=has_begun,
            share=math.inf if opens else 1.0,
            model=self._model,
            population=self._latest,
            population_size=self._size,
        )

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        if self._model is None and not self._restarts and _has_lead(context):
            self._begin_on_best(context)
        overlaps = self._most_pending <= 1.25 * MOST_OVERLAPPING * self._box.n
        needed = self._most_pending / (MOST_GENERATIONS_PENDING if overlaps else 1.25)
        if self._gathered() >= max(self._size, needed):
            self._learn_from_pool(context)
            self._publish()
        size = self._proposal_size(count, context)
        self._pending += size
        if self._model is None:
            rows = self.parts[0].initialise(size, context)
            return ef.Proposal(rows, Draw(rows[:0], rows[:0], self._starts))
        is_first = not self._most_pending
        self._most_pending = max(self._most_pending, self._pending)
        steps = mirrored_steps(size, self._box.n, context.rng)
        draw = Draw(self._model.rows_at(steps, context.rng), steps, self._starts)
        draw.jumps, draw.centre = self._gaussian.jumps, self._model.centre
        if is_first:
            self._add_leading_rows(draw, self._model, context)
        return ef.Proposal(draw.rows, draw)

    def _gathered(self) -> int:
        return sum(part.drawn for part in self._pool)

    def _lacking(self) -> int:
        """The samples that the next generation needs, and that have not been proposed."""
        return self._size - self._pending - self._gathered()

    def _proposal_size(self, count: int, context: ef.Context) -> int:
        """The rest of a generation, or less where it only fills a gap in another search's turn."""
        lacking, size = self._lacking(), 2 * max(max(count, context.in_flight) // 12, 1)
        if lacking > 0 and (self._model is None or len(context.pending) <= self._pending + 2):
            size = max(lacking, size)
        return min(size, 2 * max(MOST_NUMBERS // context.space.n // 2, 1))

    def _add_leading_rows(self, draw: Draw, model: GroupedGaussian, context: ef.Context) -> None:
        """With many variables, or with noise, the centre is far better than any sample round it."""
        left = (context.max_evaluations or math.inf) - context.nfev
        is_due = self._progress.generations % GENERATIONS_PER_CENTRE == GENERATIONS_PER_CENTRE - 1
        is_due |= self._sizing.has_seen_bumps or self._sizing.growth > 1
        if context.noisy or is_due or left <= 2 * max(self._size, context.in_flight):
            draw.rows, draw.has_centre = np.vstack((model.likeliest_row, draw.rows)), True

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        draw: Draw = outcomes.memo
        if draw.starts != self._starts:
            return
        if self._model is None:
            self._begin_after(outcomes.evaluated, context)
            return
        self._pending -= len(draw.steps)
        self._pool.append(Generation.of(outcomes, self._model))
        self._observe(self._pool[-1].samples)
        size = self._size
        if draw.has_centre and self._pool[-1].is_paired:
            centre = outcomes.evaluated.take(slice(draw.has_trial, draw.has_trial + 1))
            self._sizing.check(centre, self._pool[-1].samples, context)
        if not self._pending and self._gathered() >= size:
            self._learn_from_pool(context)
        if draw.starts == self._starts:
            self._follow_others(outcomes, context)
            self._publish()

    def _observe(self, samples: ef.Population) -> None:
        """A subclass may note every evaluated sample."""

    def _begin_after(self, told: ef.Population, context: ef.Context) -> None:
        """Begin wide, but for a restart with a small population."""
        step, best = self.options.step, told.best(1).x[0]
        if not self._restarts and context.x0 is not None and context.best:
            self._begin_on_best(context)
        elif self._is_small_restart:
            self._begin(best, step * 10 ** context.rng.uniform(-1.5, 0), 0.0, context)
        elif len(told) < 2:
            self._begin(best, step, 0.0, context)
        else:
            weights = np.empty(len(told))
            weights[told.order()] = ranks(self._box.n, len(told)).mean_weights
            self._begin(weights @ told.x, step, 0.0, context)
        # The first search may have made way, and left its best row for the second to polish.
        self._earlier_best = context.best if self._restarts > 1 else None

    def _begin_on_best(self, context: ef.Context) -> None:
        """Begin with a step that reaches the next best rows."""
        assert context.best is not None
        box, start, step = self._box, context.best, self.options.step
        ways = (context.journal.best(5).x - start.x)[:, box.free] / box.width
        reach = math.sqrt(np.square(ways).mean())
        step = min(max(reach, POLISH * step), step) if context.x0 is None else NEARBY * step
        self._begin(start.x[0], step, max(0.5, 1 - 2 / (len(box.choices) or 1)), context)
        if not (context.noisy or start.violation[0]):
            self._start_cost = float(start.cost[0])

    def _begin(self, row: np.ndarray, step: float, loyalty: float, context: ef.Context) -> None:
        """`loyalty` is the share of each choice's chance that goes to the state in `row`."""
        box, shape = self._box, Shape.independent(self._box.n)
        if box.n <= self.options.full_up_to:
            shape = shape.all_merged()
        self._gaussian = Gaussian.start(box.unfold(row), step * box.width, shape)
        if len(box.choices):
            self._choices = Choices(box.states)
            if loyalty:
                self._choices.favour(row[box.choices], loyalty)
        self._progress, self._start_cost = Progress(noisy=context.noisy), None
        self._pool, self._latest, self._pending, self._most_pending = [], None, 0, 0
        self._starts += 1
        self._publish()

    def _learn_from_pool(self, context: ef.Context) -> None:
        generation, self._pool, self._most_pending = Generation.joined(self._pool), [], 0
        samples, gaussian = generation.samples, self._gaussian
        self._latest = samples
        if len(samples) < 2 or self._closes_in(samples):
            return
        order, centre = generation.relaxed_order(), gaussian.centre
        self._adapt(generation, order, context.space)
        if generation.jumps != gaussian.jumps:
            gaussian.centre = centre  # these samples show the way from a place that it has left
        if generation.is_paired and gaussian.shape.largest < self._box.n:
            paired = len(samples) // 2 * 2
            plain = np.isfinite(samples.cost).all() and not samples.violation.any()
            values = samples.cost / 2 if plain else order.argsort()
            gaussian.link(generation.steps[:paired:2], values[:paired:2] + values[1:paired:2])
        order = samples.order() if samples.violation.any() else order
        self._progress.add(samples, order[0], order[len(order) // 2])
        if self._should_make_way(context):
            self._is_finished = True
        elif self._is_over(len(samples), context):
            self._finish_or_polish(context)

    def _adapt(self, generation: Generation, order: np.ndarray, space: ef.Space) -> None:
        box, steps = self._box, generation.steps[order]
        foreign = None if generation.foreign is None else generation.foreign[order]
        has_jumped = generation.jumps != self._gaussian.jumps
        is_late = not (has_jumped or np.array_equal(generation.origin, self._gaussian.centre))
        origin = generation.origin if is_late else None
        if not (space.conditions or self._choices):
            self._gaussian.update(steps, foreign, origin)
            return
        rows = generation.samples.x[order]
        applies = space.active(rows)
        self._gaussian.update_where(applies[:, box.free], steps, foreign, origin)
        if self._choices:
            weights = ranks(box.n, len(order)).mean_weights[:, None] * applies[:, box.choices]
            self._choices.update(rows[:, box.choices], weights)

    def _closes_in(self, samples: ef.Population) -> bool:
        """While the start beats every sample by far, stay on it and shorten the step."""
        if self._start_cost is None:
            return False
        best, middle, worst = np.sort(samples.cost)[[0, len(samples) // 2, -1]].tolist()
        # Where most samples fail or get one penalty, they show no way back to the start.
        is_walled_in = self._start_cost < middle == worst
        is_far = is_walled_in or best - self._start_cost > 0.5 * (middle - best) > 0
        if is_far and self._gaussian.jumps < MOST_CLOSINGS:
            self._gaussian.scale = self._gaussian.scale / 3
            self._gaussian.jump(self._gaussian.centre)
            return True
        self._start_cost = None
        return False

    def _should_make_way(self, context: ef.Context) -> bool:
        """On a rugged cost, the last digits of a first search are worth less than a larger one."""
        if (
            not self.options.make_way
            or self._restarts
            or context.noisy
            or self._sizing.bumpy_checks < 2
        ):
            return False
        has_room = (context.max_evaluations or math.inf) > 3 * context.nfev
        return has_room and self._progress.is_crawling(self._box.n)

    def _is_over(self, count: int, context: ef.Context) -> bool:
        box, gaussian, best = self._box, self._gaussian, context.best
        to_beat = float(best.cost[0]) if best and not best.violation[0] else math.inf
        discrete = len(box.rounded) + len(box.choices)
        if self._progress.is_over(box.n, count, discrete, to_beat):
            return True
        if self._progress.generations % 5 or not len(box.reals):
            return False
        resolution = np.maximum(4 * _finest(box, gaussian.centre), box.cell_widths(gaussian.centre))
        return bool((gaussian.scale <= resolution).all())

    def _finish_or_polish(self, context: ef.Context) -> None:
        """Go on from a row well beyond its own, if another search has found one meanwhile."""
        best, earlier = context.best, self._earlier_best
        self._is_finished = True
        if best is None or context.noisy:
            return
        violation, cost = best.violation[0], best.cost[0] + 1e-9 * abs(float(best.cost[0]))
        is_new = not earlier or ef.is_better(cost, violation, earlier.cost, earlier.violation)[0]
        if is_new and self._progress.trails(violation, cost) and not _is_polished(context):
            self._is_finished, self._earlier_best = False, best
            self._sizing = Sizing(
                min(self._size, max(self._usual_size, context.in_flight)), can_grow=False
            )
            self._begin(best.x[0], POLISH * self.options.step, 1.0, context)

    def _follow_others(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        """Begin anew on a distant row of the user's that is the best of the whole run."""
        told, best, model = outcomes.evaluated, context.best, self._model
        changed = (told.x != outcomes.memo.rows).any(axis=1)
        if not (best and model and (outcomes.unasked or 0 < changed.sum() < len(told) / 2)):
            return
        brought = told.take(changed).join(outcomes.unasked or told.take(slice(0)))
        if (brought.x == best.x).all(axis=1).any():
            step = model.steps_to(best.x).clip(-LONGEST_STEP, LONGEST_STEP)
            if np.linalg.norm(step) > 2 * usual_length(self._box.n):
                self._begin(best.x[0], POLISH * self.options.step, 1.0, context)

    def _publish(self) -> None:
        """Keep the scale within its limits, and make the model that the next samples come from."""
        box, gaussian = self._box, self._gaussian
        least = _finest(box, gaussian.centre)
        if len(box.rounded):
            # Even from the middle of their cells, rounded variables still change now and then.
            chance = min(0.2, 1 / (len(box.rounded) * self._size))
            cells = box.cell_widths(gaussian.centre)
            least = np.maximum(least, cells / (-2 * NormalDist().inv_cdf(chance)))
        gaussian.scale = np.maximum(np.minimum(gaussian.scale, WIDEST_STEP * box.width), least)
        chances = self._choices.chances if self._choices else None
        self._model = GroupedGaussian(box, gaussian.centre, gaussian.scale, gaussian.shape, chances)


def _has_lead(context: ef.Context) -> bool:
    """Whether the journal says more about where to start than a few random rows would."""
    is_telling = context.x0 is not None or len(context.journal) >= min(context.space.n, 20) + 10
    return is_telling and context.best is not None and context.best.cost[0] < math.inf


def _is_polished(context: ef.Context) -> bool:
    """Whether the best rows differ by no more than rounding, and not only as a plateau's do."""
    if not len(context.journal):  # an outer search may show it none
        return False
    best = context.journal.best(10)
    spread = float(best.cost[-1]) - float(best.cost[0])
    return not best.violation.any() and 0 < spread < 1e-13 * abs(best.cost[0])


def _finest(box: Box, centre: np.ndarray) -> np.ndarray:
    """The smallest steps that are worth taking: below them, floats cannot tell rows apart."""
    return 2e-16 * np.abs(centre) + box.least_steps
