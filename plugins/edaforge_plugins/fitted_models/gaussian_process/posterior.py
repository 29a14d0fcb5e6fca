"""The process, given some values: algorithm 2.1 of Rasmussen and Williams 2006."""

import numpy as np
from scipy.linalg import blas, lapack

from edaforge_plugins.fitted_models.gaussian_process.covariance import Covariance, cholesky
from edaforge_plugins.fitted_models.gaussian_process.features import Points

_LEAST_VARIANCE = 1e-12  # below it there is only rounding


class Posterior:
    """Predicts on the scale of `values`, which have mean 0 and variance 1."""

    def __init__(self, covariance: Covariance, points: Points, values: np.ndarray) -> None:
        self.covariance, self._points, self.values = covariance, points, values
        factor = cholesky(covariance.between(points, points), covariance.noise)
        #: The inverse of the Cholesky factor, which makes the values independent.
        self.whitening = lapack.dtrtri(factor, lower=True)[0]
        self._coefficients = self.whitening.T @ (self.whitening @ values)

    def means(self, points: Points) -> np.ndarray:
        return self.covariance.between(points, self._points) @ self._coefficients

    def means_and_deviations(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        covariances = self.covariance.between(points, self._points)
        means = covariances @ self._coefficients
        whitened = blas.dtrmm(1.0, self.whitening, covariances.T, lower=True, overwrite_b=True)
        variances = self.covariance.variances(points) - np.einsum("ij,ij->j", whitened, whitened)
        return means, np.sqrt(np.maximum(variances, _LEAST_VARIANCE))

    def left_out_errors(self) -> np.ndarray:
        """Each value less its prediction from all the others (equation 5.12)."""
        return self._coefficients / np.square(self.whitening).sum(axis=0)
