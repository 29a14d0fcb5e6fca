"""How much a row promises: its expected gain, times the chance that it is feasible and works."""

from collections.abc import Callable

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.bayesian_optimisation.acquisition import (
    log_expected_improvement,
    log_probability_below,
)
from edaforge_plugins.searches.bayesian_optimisation.observations import Observations
from edaforge_plugins.searches.bayesian_optimisation.outputs import Outputs
from edaforge_plugins.searches.bayesian_optimisation.scales import (
    Scales,
    constraint_scales,
    cost_scales,
)

#: From rows to the logarithm of one factor of their promise.
Factor = Callable[[np.ndarray], np.ndarray]

_MOST_PENDING = 128
#: A model that fits the best rows closely is too sure of itself round them, and would creep.
#: So once it has some rows, every other proposal takes its deviations for larger than they are.
_BOLDNESS, _ROWS_BEFORE_BOLDNESS = 2.5, 24
#: Such a proposal also moves some variable by this share of its range, or to another value.
_LEAST_BOLD_STEP = 0.04
#: Until the values say otherwise, costs are expected to rise toward the ends of each range.
_RIM_HEIGHT = 1.4
#: Whether a call fails is 0 or 1, which a smooth model can only blur.
_FAILURE_BLUR = 0.1


class Promise:
    """Fits the models for one proposal, and then scores rows."""

    def __init__(
        self, blank: ef.FittedModel, outputs: Outputs, seen: Observations, context: ef.Context
    ) -> None:
        self._blank, self._outputs, self._seen, self._context = blank, outputs, seen, context
        self._space = ef.Mixed.of(context.space)
        self._pending = context.pending[-_MOST_PENDING:].astype(np.float64)
        #: The positions in `seen` from best to worst. Under noise, the model judges that.
        self.order = np.arange(len(seen.rows))
        #: That of the cost's model.
        self.trust = 0.0
        self._factors = [self._holds(name, values) for name, values in seen.constraints.items()]
        if len(seen.failed_rows):
            self._factors.append(self._works())
        if seen.is_feasible.any():
            self._factors.append(self.gain())

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.sum([factor(rows) for factor in self._factors], axis=0)

    def fitted(self, name: str, scales: Scales) -> tuple[ef.FittedModel, np.ndarray]:
        """As `Outputs.fit`. The model expects to learn nothing at pending and failed rows."""
        seen = self._seen
        model, values = self._outputs.fit(name, self._blank, seen.rows, scales, self._context)
        tried = np.vstack((self._pending, seen.failed_rows))
        return model.assuming(tried) if len(tried) else model, values

    def gain(self) -> Factor:
        """The expected improvement on the best feasible cost."""
        seen, rim = self._seen, self._rim(self._seen.rows)
        scales = cost_scales(seen.costs)
        model, values = self.fitted("cost", scales._replace(values=scales.values - rim))
        self.trust = model.trust
        costs = rim + (model.predict(seen.rows) if self._context.noisy else values)
        best = costs[seen.is_feasible].min()
        if self._context.noisy:
            self.order = np.argsort(np.where(seen.is_feasible, costs, np.inf), kind="stable")
        if len(pending := self._pending):
            chances = sum((factor(pending) for factor in self._factors), np.zeros(len(pending)))
            expected = model.predict(pending) + self._rim(pending)
            best = expected[chances > np.log(0.5)].min(initial=best)
        is_bold = len(seen.rows) >= _ROWS_BEFORE_BOLDNESS and self._context.rng.random() < 0.5
        boldness = _BOLDNESS if is_bold else 1.0

        def gain(rows: np.ndarray) -> np.ndarray:
            mean, deviation = model.forecast(rows)
            gains = log_expected_improvement(mean + self._rim(rows), boldness * deviation, best)
            return np.where(self._creeps(rows), -np.inf, gains) if is_bold else gains

        return gain

    def _creeps(self, rows: np.ndarray) -> np.ndarray:
        """Whether each row differs from the best only by small steps in reals."""
        space, best = self._space, self._seen.rows[self.order[:1]]
        steps = np.abs(space.to_unit(rows) - space.to_unit(space.snap(best))) * space.active(best)
        return (steps <= np.where(space.axes.rounded, 0, _LEAST_BOLD_STEP)).all(axis=1)

    def _rim(self, rows: np.ndarray) -> np.ndarray:
        space = self._space
        squares = np.square(2 * space.to_unit(rows) - 1)
        heights = (squares * squares - 0.2) * (space.active(rows) & (space.states == 0))
        return _RIM_HEIGHT * heights.sum(axis=1) / np.sqrt(space.n)

    def _holds(self, name: str, values: np.ndarray) -> Factor:
        model = self.fitted(name, constraint_scales(values))[0]
        return lambda rows: log_probability_below(*model.forecast(rows), 0.0)

    def _works(self) -> Factor:
        seen = self._seen
        rows = np.vstack((seen.rows, seen.failed_rows))
        failed = Scales(1.0 * (np.arange(len(rows)) >= len(seen.rows))[None], np.zeros(1))
        model = self._outputs.fit("failure", self._blank, rows, failed, self._context)[0]

        def works(rows: np.ndarray) -> np.ndarray:
            mean, deviation = model.forecast(rows)
            return log_probability_below(mean, np.hypot(deviation, _FAILURE_BLUR), 0.5)

        return works
