"""Gaussian networks over real variables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.models.covariance import Moments, moments
from edaforge.models.dag import Dag, DirectedModel
from edaforge.models.gaussian_kernels import add_squared_residuals, regress
from edaforge.parallel.backend import Backend
from edaforge.spaces.base import Real, numeric_array
from edaforge.support.errors import InputError


class GaussianNetwork(DirectedModel):
    """x_i given its parents is normal, with mean m_i + sum_j b_ji (x_j - m_j) and deviation s_i.

    m is `means` and s is `deviations`. The b_ji of variable i are given as `weights[i]`, in the
    order of `parents[i]`, and stored flat, one for each row of `edges()`. The density is that of
    the whole normal distribution: the bounds of the space bind only the sampler.
    """

    family = "gaussian-network"
    weights: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    def __init__(
        self,
        space: Real,
        parents: Dag | Iterable[Iterable[int]],
        weights: Sequence[ArrayLike],
        means: ArrayLike = 0.0,
        deviations: ArrayLike = 1.0,
    ) -> None:
        self._set_graph(space, parents)
        if not hasattr(weights, "__len__") or len(weights) != space.n:
            raise InputError(f"Expected a list of weights for each of {space.n} variables.")
        counts = np.diff(self.parent_offsets)
        self.weights = np.concatenate(
            [
                _finite_vector(own, counts[child], f"the weights of variable {child}")
                for child, own in enumerate(weights)
            ]
        )
        self.means = _finite_vector(means, space.n, "the means")
        self.deviations = _finite_vector(deviations, space.n, "the deviations")
        if self.deviations.min() <= 0:
            raise InputError(f"Variable {self.deviations.argmin()} needs a positive deviation.")

    @classmethod
    def from_arrays(
        cls, space: Real, dag: Dag, weights: np.ndarray, means: np.ndarray, deviations: np.ndarray
    ) -> Self:
        """From flat arrays whose values are known to be valid."""
        network = cls.__new__(cls)
        network._set_graph(space, dag)
        arrays = [np.ascontiguousarray(array, np.float64) for array in (weights, means, deviations)]
        if [array.shape for array in arrays] != [dag.parents.shape, (space.n,), (space.n,)]:
            raise InputError("Expected a weight per arc, and a mean and a deviation per variable.")
        network.weights, network.means, network.deviations = arrays
        return network

    @classmethod
    def fit(
        cls,
        data: ArrayLike,
        space: Real,
        parents: Dag | Iterable[Iterable[int]],
        *,
        backend: Backend | None = None,
    ) -> Self:
        """The maximum-likelihood network on this graph: least squares on each set of parents."""
        rows = _real(space).check(data, bounded=False)
        if not len(rows):
            raise InputError("Cannot learn from data with no rows.")
        dag = Dag.from_parents(space.n, parents)
        return cls.from_moments(space, dag, moments(rows, backend), backend)

    @classmethod
    def from_moments(
        cls, space: Real, dag: Dag, estimates: Moments, backend: Backend | None = None
    ) -> Self:
        """As `fit`, from the moments of the data."""
        backend = backend or Backend()
        counts = np.diff(dag.offsets)
        work = np.cumsum(1e-7 + 1e-8 * counts + 2e-9 * counts**2)
        parts = backend.parts_for(work[-1])
        cuts = [0, *work.searchsorted(work[-1] / parts * np.arange(1, parts)).tolist(), space.n]
        fitted = backend.map(
            _regress,
            (estimates.correlation, dag),
            [(cuts[part], cuts[part + 1]) for part in range(parts)],
            seconds=work[-1],
        )
        weights, deviations = map(np.concatenate, zip(*fitted, strict=True))
        scale = estimates.scale
        weights *= scale.repeat(counts) / scale[dag.parents]
        return cls.from_arrays(space, dag, weights, estimates.mean, deviations * scale)

    def covariance(self) -> np.ndarray:
        """The covariance matrix of the whole distribution."""
        loadings = np.diag(self.deviations)
        for child in self.order:
            arcs = slice(*self.parent_offsets[child : child + 2])
            loadings[child] += self.weights[arcs] @ loadings[self.parent_indices[arcs]]
        return loadings @ loadings.T

    def log_probability(self, xs: ArrayLike) -> Any:
        array = numeric_array(xs, "the rows")
        rows = self.space.check(
            array[None] if array.ndim == 1 else array, "the rows", bounded=False
        )
        squares = np.zeros(len(rows))
        add_squared_residuals(self.dag, self.weights, self.means, self.deviations, rows, squares)
        squares[np.isnan(squares)] = np.inf  # overflows of both signs met
        constant = np.log(self.deviations).sum() + self.space.n * math.log(2 * math.pi) / 2
        logs = -squares / 2 - constant
        return float(logs[0]) if array.ndim == 1 else logs

    def _set_graph(self, space: Real, parents: Dag | Iterable[Iterable[int]]) -> None:
        super().__init__(space, Dag.from_parents(_real(space).n, parents))


def _real(space: Any) -> Real:
    if not isinstance(space, Real):
        raise InputError(f"A Gaussian network needs a Real space: {space!r}.")
    return space


def _finite_vector(values: ArrayLike, length: int, what: str) -> np.ndarray:
    array = numeric_array(values, what)
    if array.shape not in ((), (length,)) or not np.isfinite(array).all():
        raise InputError(f"Expected {what} as {length} finite number{'s' * int(length != 1)}.")
    return np.full(length, array, np.float64)


def _regress(graph: tuple[np.ndarray, Dag], span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    correlation, dag = graph
    first, stop = span
    offsets = dag.offsets[first : stop + 1] - dag.offsets[first]
    parents = dag.parents[dag.offsets[first] : dag.offsets[stop]]
    side = np.diff(offsets).max(initial=0) + 1
    weights, deviations = np.empty(len(parents)), np.empty(stop - first)
    regress(correlation, first, offsets, parents, np.empty((side, side)), weights, deviations)
    return weights, deviations
