"""Finds the most probable covariance, given some values."""

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

import edaforge as ef
from edaforge_plugins.fitted_models.gaussian_process.covariance import Covariance
from edaforge_plugins.fitted_models.gaussian_process.features import Points

_FIRST_STEPS, _LATER_STEPS = 40, 8
# The prior of each field: its median, the deviation of its logarithm, and its limits.
_SMOOTH = (0.7, 1.0, 1e-4, 1e4)
_ROUGH = (0.03, 3.0, 1e-9, 1e2)
_ADDITIVE = (1.0, 1.5, 1e-9, 1e4)
_NOISE, _DECLARED_NOISE = (2e-3, 3.0, 1e-10, 2.0), (0.05, 1.5, 1e-10, 2.0)
_WEIGHT = (1.5, 1e-7, 1e4)
#: The medians of the numbers' weights add up to this, so the more apply, the less each matters.
_TOTAL_WEIGHT = 30.0
_CATEGORY_SHARE = 0.5


class Prior:
    """Independent normal priors on the logarithms of a `Covariance`'s fields."""

    def __init__(self, space: ef.Mixed, rows: np.ndarray, noisy: bool) -> None:
        applying = space.active(rows.astype(np.float64)).sum(axis=1).mean()
        weights = _TOTAL_WEIGHT / applying * np.where(space.states > 0, _CATEGORY_SHARE, 1.0)
        fields = [_SMOOTH, _ROUGH, _ADDITIVE, _DECLARED_NOISE if noisy else _NOISE]
        fields += [(weight, *_WEIGHT) for weight in weights]
        medians, self._spread, least, most = np.array(fields).T
        self.centre = np.log(medians)
        self._limits = np.column_stack((self._scaled(np.log(least)), self._scaled(np.log(most))))

    def _scaled(self, logs: np.ndarray) -> np.ndarray:
        return (logs - self.centre) / self._spread

    def most_probable(
        self, points: Points, values: np.ndarray, start: np.ndarray | None
    ) -> np.ndarray:
        """The logarithms of the fields, a few steps on from `start`, or many from the centre."""

        def misfit(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            covariance = Covariance.from_logs(self.centre + self._spread * scaled)
            misfit, gradient = covariance.misfit(points, values)
            return misfit + scaled @ scaled / 2, self._spread * gradient + scaled

        steps = _FIRST_STEPS if start is None else _LATER_STEPS
        first = self._scaled(self.centre if start is None else start)
        found = fmin_l_bfgs_b(
            misfit, first, bounds=self._limits, maxfun=steps, pgtol=0.05, factr=1e12
        )
        return self.centre + self._spread * found[0]
