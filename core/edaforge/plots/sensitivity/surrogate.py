"""Chooses and fits the model that stands in for the objective."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edaforge.data.ranking import ranks
from edaforge.plots.sensitivity.sample import Sample
from edaforge.plugin.registry import plugin
from edaforge.steps.context import Context
from edaforge.steps.fitted import FittedModel
from edaforge.support.errors import InputError

_FEWEST_ROWS = 10
_GENERAL = "gaussian-process"
#: By domain, the models to try, each with the most variables that it is quick on.
_MODELS = {
    "discrete": (("sparse-terms", 2000), (_GENERAL, 200)),
    "real": (("sparse-polynomial", 500), (_GENERAL, 200)),
    "mixed": ((_GENERAL, 200),),
}
_SPREAD_ROWS, _PROBES = 400, 512
#: No other model is tried after one that is trusted this much.
_EXACT = 0.999
#: Ranks are fitted if the values are trusted less than this, and taken if they gain this much.
_POOR, _GAIN = 0.7, 0.2


@dataclass(frozen=True)
class Surrogate:
    """A fitted model, and how well it predicts across the whole space."""

    model: FittedModel
    trust: float
    #: The values that it was fitted to, sorted, if it predicts their ranks.
    ranked: np.ndarray | None = None

    def as_values(self, predictions: np.ndarray) -> np.ndarray:
        if self.ranked is None:
            return predictions
        return np.interp(predictions, np.arange(len(self.ranked)), self.ranked)


def best_surrogate(sample: Sample) -> Surrogate | None:
    """The most trusted model; None if there is too little to fit, or too much."""
    if len(sample.rows) < _FEWEST_ROWS or sample.values.min() == sample.values.max():
        return None
    space, best = sample.space, None
    names = [name for name, most in _MODELS[space.domain] if space.n <= most]
    for name in names:
        # The sum of terms picks its own rows, and needs more of them.
        most = _SPREAD_ROWS if name == _GENERAL else max(_SPREAD_ROWS, 4 * space.n)
        chosen = slice(None) if name == "sparse-terms" else sample.spread(most)
        rows, values = sample.rows[chosen], sample.values[chosen]
        best = max(best, _fitted(name, sample, rows, values), key=_trust)
        if _trust(best) >= _EXACT:
            return best
    if _GENERAL in names and _trust(best) < _POOR:
        ranked = _fitted(_GENERAL, sample, rows, 1.0 * ranks(values, np.zeros(len(values))))
        if ranked is not None and ranked.trust > _trust(best) + _GAIN:
            return Surrogate(ranked.model, ranked.trust, np.sort(values))
    return best


def _trust(surrogate: Surrogate | None) -> float:
    return 0.0 if surrogate is None else surrogate.trust


def _fitted(name: str, sample: Sample, rows: np.ndarray, values: np.ndarray) -> Surrogate | None:
    model, context = plugin(name), Context(sample.space)
    try:
        model.check_space(sample.space)
    except InputError:
        return None
    model.fit(rows, values, context)
    if not model.trust > 0:
        return None
    # Evaluations may predict one another well, and yet leave most of the space unknown.
    probes = sample.space.sample(_PROBES, context.rng)
    if (deviations := model.deviation(probes)) is None:
        return Surrogate(model, model.trust)
    unit = np.abs(values).max()
    known, unknown = np.var(model.predict(probes) / unit), np.mean((deviations / unit) ** 2)
    return Surrogate(model, min(model.trust, float(known / (known + unknown))))
