"""The search `survey`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.box import Box
from edaforge_plugins.searches.gaussian.adaptation import Gaussian
from edaforge_plugins.searches.gaussian.choices import Choices
from edaforge_plugins.searches.gaussian.model import GroupedGaussian
from edaforge_plugins.searches.gaussian.shape import Shape
from edaforge_plugins.searches.members import fitted_model

PATIENCE = 18  # rows per variable, after which a survey goes on only while its predictions improve
MAX_NUMBERS = 6_000_000  # in all rows together
MAX_VARIABLES = 1560
MOST_FOR_PAIRS = 700  # variables; with more, those numbers are too few to show what interacts
GROWTH = 1.35  # of the rows, from one fit to the next
STARTS = 6  # of the descent on a model that fits exactly
#: Six evenly spaced values of a polynomial of degree four or less give 0 with these weights.
_FIFTH_DIFFERENCE = np.array([1, -5, 10, -10, 5, -1]) / 32
_ROUNDING = 1e-7  # of the values' range, which single precision stays within
_LARGEST_COST = 1e150


class Survey(ef.Search):
    """Spreads rows over the box, fits a model of the whole cost, and proposes its minimum.

    Six rows on a line come first, and show whether the cost is a polynomial there. If it is, the
    survey asks to go before all other searches, since an exact fit gives the optimum at once.
    It finishes with such a fit, or when its fits no longer improve.
    """

    domains = ("real", "mixed")
    remembers = (
        *("_is_polynomial", "_asked", "_pending", "_due", "_missed"),
        *("_finding", "_model", "_is_over", "_is_checking", "_margin", "_lowest"),
    )

    @dataclass(frozen=True)
    class Options:
        model: Any = ef.option("sparse-polynomial", "The fitted model: a name or an object.")
        rows: int = ef.option(40, "The most evaluations for each variable; 0 for none.", minimum=0)
        budget_share: float = ef.option(
            0.35, "The most evaluations, as a share of the budget.", minimum=0, maximum=1
        )
        rough_share: float = ef.option(
            0.0, "Its share in a portfolio where the cost is no polynomial.", minimum=0
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [fitted_model(self.options.model, self)]
        #: What the line has shown; None until then.
        self._is_polynomial: bool | None = None
        #: Its rows so far, those of them without an outcome, and the count at which to fit next.
        self._asked = self._pending = self._due = 0
        #: The share of the variance that the last fit missed, and its minimum until that is asked.
        self._missed = math.inf
        self._finding: np.ndarray | None = None
        self._model: GroupedGaussian | None = None
        #: How far costs may lie below the minimum of an exact fit, and the cost that refutes it.
        self._margin, self._lowest = 0.0, -math.inf
        #: Whether it has made its last fit, and whether a minimum is under evaluation.
        self._is_over = self._is_checking = False

    def prepare(self, setting: ef.Setting) -> None:
        self._box = Box(setting.space)  # type: ignore[arg-type]
        self._first_fit = 2 * self._box.n + 4 + self._box.n // 20
        self._is_suited = not (setting.noisy or len(self._box.choices) or setting.space.conditions)

    def _limit(self, context: ef.Context) -> int:
        """The most rows to spread; 0 if that would not be enough for one fit."""
        n, options = self._box.n, self.options
        every_term = 1 + 4 * n + 3 * n * (n - 1)
        limit = min(options.rows * n, every_term + 5, MAX_NUMBERS // n)
        if context.max_evaluations is not None:
            limit = min(limit, int(options.budget_share * context.max_evaluations))
        if limit < self._first_fit or n > MAX_VARIABLES:
            return 0
        return self._first_fit if n > MOST_FOR_PAIRS else limit

    def status(self, context: ef.Context) -> ef.Status:
        is_refuted = context.best is not None and context.best.cost[0] < self._lowest
        trust = 0.0 if is_refuted else self.parts[0].trust
        if self._finding is not None:
            return ef.Status(share=math.inf, model=self._model, trust=trust)
        if self._is_over and self._is_checking:
            return ef.Status(
                waiting=True, urgent=self._model is not None, model=self._model, trust=trust
            )
        if self._is_over:
            return ef.Status(finished=True, model=self._model, trust=trust)
        if self._is_polynomial is False:
            if not self.options.rough_share:
                return ef.Status(waiting=self._pending >= context.in_flight, share=0.0)
            share = self.options.rough_share
        else:
            share = math.inf if len(self._box.reals) else 1.0
        limit = self._limit(context)
        if not (limit and self._is_suited):
            return ef.Status(waiting=self._pending >= context.in_flight, share=0.0)
        # Workers that would be idle may as well bring the rows of a first fit along with the line.
        is_ahead = self._is_polynomial is None and context.in_flight >= 2 * self._first_fit
        if is_ahead and self._pending:
            return ef.Status(waiting=0 < self._due <= self._asked, urgent=True, share=share)
        is_untested = self._is_polynomial is None and len(self._box.reals) > 0
        is_first_fit = self._missed == math.inf and 0 < self._due <= self._asked
        waiting = self._pending > 0 and (is_untested or is_first_fit or self._asked >= limit)
        return ef.Status(waiting=waiting, urgent=is_first_fit and share == math.inf, share=share)

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        box = self._box
        if self._finding is not None:
            rows, self._finding = self._finding[None], None
            self._is_checking = True
            return ef.Proposal(rows, "finding")
        if self._is_polynomial is None and not self._pending and len(box.reals):
            rows, role = _line(box, context.rng), "line"
        else:
            self._due = self._due or max(self._first_fit - len(self._spread_rows(context)), 1)
            lacking = self._due - self._asked
            count = (
                min(lacking, max(count, box.n, 16)) if lacking > 0 else max(count, box.n // 2, 4)
            )
            rows, role = context.space.sample(count, context.rng), "spread"
            self._asked += len(rows)
        self._pending += len(rows)
        return ef.Proposal(rows, role)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        told = outcomes.evaluated
        if outcomes.memo == "finding":
            self._is_checking = False
            self._lowest = math.inf if told.violation[0] else float(told.cost[0]) - self._margin
        if outcomes.memo == "finding" or self._is_over:
            return
        self._pending -= len(told)
        if outcomes.memo == "line":
            self._is_polynomial = _is_polynomial(told)
        elif self._asked - self._pending >= self._due:
            self._fit(self._asked - self._pending, context)
        if outcomes.memo == "spread" and told.violation.any():
            self._is_polynomial = False  # the minimum of the cost alone may be of no use

    def _spread_rows(self, context: ef.Context) -> ef.Population:
        """The journal's latest feasible rows as coordinates, but only one from each cluster."""
        box, limit = self._box, max(self._limit(context), self._first_fit)
        rows = context.journal.since(len(context.journal) - 2 * limit)
        rows = rows.take((rows.violation == 0) & (np.abs(rows.cost) < _LARGEST_COST))
        coordinates = _to_coordinates(box, box.snap(rows.x[:, box.free]))
        cells = np.floor(coordinates * max(2, (8 * limit) ** (1 / box.n)))
        keys = cells @ np.random.default_rng(0).random(box.n)
        firsts = np.sort(np.unique(keys, return_index=True)[1])
        return ef.Population(coordinates, rows.cost, rows.violation).take(firsts)

    def _fit(self, spent: int, context: ef.Context) -> None:
        box, fitted, limit = self._box, self.parts[0], self._limit(context)
        known = self._spread_rows(context)
        self._due = min(spent + math.ceil((GROWTH - 1) * max(len(known), spent)), limit)
        self._is_over = spent >= limit
        if len(known) < 2:
            return
        cube = ef.Context(ef.Real(-1, 1, size=box.n), context.rng, deadline=context.deadline)
        fitted.fit(known.x, (known.cost - known.cost.min()) / (np.ptp(known.cost) or 1), cube)
        missed = 1 - fitted.trust
        is_patient = spent < PATIENCE * box.n and missed > _ROUNDING
        self._is_over |= not missed or (missed > 0.8 * self._missed and not is_patient)
        self._missed = missed
        if fitted.trust > 0:
            best = _minimum(fitted, box, known.best(1).x[0], context)
            base = context.best.x[0] if context.best else None
            self._finding = box.complete(_to_values(box, best)[None], base)[0]
            if missed < _ROUNDING:
                self._margin = _ROUNDING * float(np.ptp(known.cost))
                self._model = _model_at(self._finding, fitted.derivatives(best)[2], fitted, box)


def _line(box: Box, rng: np.random.Generator) -> np.ndarray:
    """Six evenly spaced rows across the middle of the box. Only the reals differ among them."""
    half = np.zeros(box.n)
    half[box.reals] = rng.uniform(0.3, 0.75, len(box.reals)) * rng.choice((-1, 1), len(box.reals))
    coordinates = rng.uniform(-0.2, 0.2, box.n) + np.linspace(-1, 1, 6)[:, None] * half
    return box.complete(_to_values(box, coordinates), box.space.sample(1, rng)[0])


def _is_polynomial(line: ef.Population) -> bool:
    if line.violation.any() or not np.abs(line.cost).max() < _LARGEST_COST:
        return False
    changes = line.cost - line.cost[0]
    return bool(abs(_FIFTH_DIFFERENCE @ changes) < _ROUNDING * np.ptp(changes))


def _to_coordinates(box: Box, values: np.ndarray) -> np.ndarray:
    """Where the box is −1 to 1."""
    return 2 * (values - box.low) / box.width - 1


def _to_values(box: Box, coordinates: np.ndarray) -> np.ndarray:
    inside = np.clip(box.low + (coordinates + 1) / 2 * box.width, box.low, box.high)
    return np.where(coordinates >= 1, box.high, inside)


def _model_at(
    row: np.ndarray, hessian: np.ndarray, fitted: ef.FittedModel, box: Box
) -> GroupedGaussian:
    """A narrow Gaussian on the minimum, with the shape and the graph of the fit."""
    pairs = fitted.pairs()
    shape = Shape.independent(box.n)
    shape = shape.all_merged() if pairs is None else shape.merged(pairs)
    gaussian = Gaussian.start(box.unfold(row), 1e-7 * box.width, shape)
    gaussian.follow_curvature(hessian, 1.0, 1e10)
    chances = Choices.around(row[box.choices], box.states)
    return GroupedGaussian(box, gaussian.centre, gaussian.scale, gaussian.shape, chances, pairs)


def _minimum(fitted: ef.FittedModel, box: Box, best: np.ndarray, context: ef.Context) -> np.ndarray:
    """An exact model is searched thoroughly, since its minimum is the objective's."""
    is_exact, stop = 1 - fitted.trust < _ROUNDING, context.out_of_time
    high, iterations = np.ones(box.n), 100 + 8 * box.n if is_exact else 12
    starts = [best]
    if is_exact:
        others = context.rng.uniform(-1, 1, (STARTS - 1, box.n))
        hessian = fitted.derivatives(best)[2]
        is_bowl = np.allclose(fitted.derivatives(others[0])[2], hessian) and _is_positive(hessian)
        starts += [] if is_bowl else list(others)
    ends = [descend(fitted, start, -high, high, iterations, stop) for start in starts]
    best = min(ends, key=lambda end: end[1])[0]
    if len(box.rounded):
        best = _to_coordinates(box, box.snap(_to_values(box, best)[None])[0])
        low, high = -high, high.copy()
        low[box.rounded] = high[box.rounded] = best[box.rounded]
        best = descend(fitted, best, low, high, 30, stop)[0]
    return best


def descend(
    fitted: ef.FittedModel,
    row: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    iterations: int,
    stop: Callable[[], bool],
) -> tuple[np.ndarray, float]:
    """A local minimum within the bounds and its value, by damped, projected Newton steps."""
    value, gradient, hessian = fitted.derivatives(row)
    damping = 0.0
    for _ in range(iterations):
        free = ~(((row <= low) & (gradient >= 0)) | ((row >= high) & (gradient <= 0)))
        if not gradient[free].any() or stop():
            break
        system = hessian.copy() if free.all() else hessian[np.ix_(free, free)]
        size = np.abs(system.diagonal()) + 1e-3 * np.abs(gradient[free]).max() * (damping > 0)
        system.flat[:: len(system) + 1] += damping * size
        trial = row.copy()
        if _is_positive(system):
            trial[free] -= np.linalg.solve(system, gradient[free])
            trial = np.clip(trial, low, high)
            if np.abs(trial - row).max() < 1e-7 and damping < 1e-6:
                return trial, value
            expansion = fitted.derivatives(trial)
            if expansion[0] < value:
                row, (value, gradient, hessian) = trial, expansion
                damping = damping / 3 if damping > 1e-7 else 0.0
                continue
            if np.abs(trial - row).max() < 1e-7:
                break
        damping = max(4 * damping, 1e-4)
    return row, value


def _is_positive(matrix: np.ndarray) -> bool:
    try:
        return bool(np.linalg.cholesky(matrix).diagonal().min() > 1e-12)
    except np.linalg.LinAlgError:
        return False
