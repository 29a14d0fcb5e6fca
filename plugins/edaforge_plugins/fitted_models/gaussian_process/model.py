"""The fitted model `gaussian-process`. SciPy loads at its first fit."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import edaforge as ef
from edaforge_plugins.fitted_models.gaussian_process.features import Embedding

if TYPE_CHECKING:
    from edaforge_plugins.fitted_models.gaussian_process.posterior import Posterior

#: Time grows with the cube of the rows, so of more than these it takes an even selection.
_MOST_ROWS, _MOST_ROWS_TO_TUNE = 1000, 300
MOST_VARIABLES = 1000
#: One more row changes less and less, so it is tuned again once they have grown by this part.
_GROWTH = 12
_ROWS_AT_ONCE = 2048


class GaussianProcess(ef.FittedModel):
    """Gaussian process regression, with a weight for each variable.

    The covariance is tuned to its most probable value under log-normal priors. `trust` is the share
    of the values' variance that is explained when each is predicted from all the others.
    `deviation` is the doubt about the mean, without the noise of one more observation.
    """

    name = "gaussian-process"
    domains = ("discrete", "real", "mixed")
    # The posterior is large, and is worked out again from the last fit's data.
    remembers = (
        *("_logs", "_tuned_on", "_fits_since_tuning", "trust"),
        *("_space", "_kept", "_rows", "_standard", "_offset", "_scale"),
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._logs: np.ndarray | None = None
        self._tuned_on = self._fits_since_tuning = 0
        self._space: Any = None
        self._kept: np.ndarray = np.empty(0, np.intp)
        self._rows = self._standard = np.empty(0)
        self._offset, self._scale = 0.0, 1.0

    @cached_property
    def _embed(self) -> Embedding:
        return Embedding(ef.Mixed.of(self._space), self._rows)

    @cached_property
    def _posterior(self) -> "Posterior":
        from edaforge_plugins.fitted_models.gaussian_process.covariance import Covariance
        from edaforge_plugins.fitted_models.gaussian_process.posterior import Posterior

        assert self._logs is not None
        with ef.single_threaded_blas():
            covariance = Covariance.from_logs(self._logs)
            return Posterior(covariance, self._embed(self._rows), self._standard)

    def _forget_derived(self) -> None:
        for name in ("_embed", "_posterior"):
            vars(self).pop(name, None)

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state(state)
        self._forget_derived()

    def check_space(self, space: Any) -> None:
        if space.n > MOST_VARIABLES:
            raise ef.InputError(
                f"'{self.name}' takes up to {MOST_VARIABLES:,} variables, not {space.n:,}."
            )

    def fit(self, rows: np.ndarray, values: np.ndarray, context: ef.Context) -> None:
        from edaforge_plugins.fitted_models.gaussian_process.covariance import Covariance
        from edaforge_plugins.fitted_models.gaussian_process.tuning import Prior

        self._kept = _even_selection(len(rows), _MOST_ROWS)
        space, rows, values = ef.Mixed.of(context.space), rows[self._kept], values[self._kept]
        size = np.abs(values).max() or 1.0  # so that no square overflows
        mean, spread = np.mean(values / size), np.std(values / size)
        standard = (values / size - mean) / (spread or 1.0)
        self._offset, self._scale = size * mean, size * (spread or 1.0)
        self._space, self._rows, self._standard = context.space, rows, standard
        self._forget_derived()
        with ef.single_threaded_blas():
            if self._logs is None or len(self._logs) != len(Covariance._fields) - 1 + space.n:
                self._logs, self._tuned_on = Prior(space, rows, context.noisy).centre, 0
            if spread and self._is_due_for_tuning(len(rows)):
                some = _even_selection(len(rows), _MOST_ROWS_TO_TUNE)
                start = self._logs if 2 * self._tuned_on > len(rows) else None
                prior = Prior(space, rows, context.noisy)
                self._logs = prior.most_probable(self._embed(rows[some]), standard[some], start)
                self._tuned_on, self._fits_since_tuning = len(rows), 0
            self._fits_since_tuning += 1
        unexplained = float(np.mean(self._posterior.left_out_errors() ** 2))
        self.trust = max(1 - unexplained, 0.0) if spread else 0.0

    def _is_due_for_tuning(self, count: int) -> bool:
        return max(abs(count - self._tuned_on), self._fits_since_tuning) > count // _GROWTH

    def predict(self, rows: np.ndarray) -> np.ndarray:
        means = [self._posterior.means(self._embed(part)) for part in _in_parts(rows)]
        return self._offset + self._scale * np.concatenate(means)

    def deviation(self, rows: np.ndarray) -> np.ndarray:
        return self.forecast(rows)[1]

    def forecast(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        forecast = self._posterior.means_and_deviations
        means, deviations = np.hstack([forecast(self._embed(part)) for part in _in_parts(rows)])
        return self._offset + self._scale * means, self._scale * deviations

    def assuming(self, rows: np.ndarray) -> Self:
        known, assumed = self._posterior, copy.copy(self)
        values = np.append(known.values, known.means(self._embed(rows)))
        assumed._rows = np.vstack((self._rows, rows))
        assumed._embed = self._embed.extended(rows)
        assumed._posterior = type(known)(known.covariance, assumed._embed(assumed._rows), values)
        return assumed

    def evidence(self, values: np.ndarray) -> np.ndarray:
        whitened = self._posterior.whitening @ values[:, self._kept].T
        return -values.shape[1] / 2 * np.log(np.mean(whitened**2, axis=0) + 1e-300)


def _even_selection(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _in_parts(rows: np.ndarray) -> list[np.ndarray]:
    return [
        rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows) or 1, _ROWS_AT_ONCE)
    ]
