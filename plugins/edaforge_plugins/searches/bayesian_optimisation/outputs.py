"""A fitted model for each output: the cost, each constraint, and whether a call fails."""

from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.bayesian_optimisation.scales import Scales


@ef.storable
class Outputs:
    """Keeps, by the output's name, what its last fit remembers and which scale suited it."""

    def __init__(self) -> None:
        self._states: dict[str, dict[str, Any]] = {}
        self._scales: dict[str, int] = {}

    def fit(
        self,
        name: str,
        blank: ef.FittedModel,
        rows: np.ndarray,
        scales: Scales,
        context: ef.Context,
    ) -> tuple[ef.FittedModel, np.ndarray]:
        """A copy of `blank` fitted to one of `scales`, and the values on that scale.

        The scale is the one on which the previous fit found the values most likely.
        """
        model = blank.for_one_run()
        if name in self._states:
            model.set_state(self._states[name])
        values = scales.values[self._scales.get(name, scales.log_slopes.argmax())]
        model.fit(rows, values, context)
        self._states[name] = model.get_state()
        self._scales[name] = int((scales.log_slopes + model.evidence(scales.values)).argmax())
        return model, values
