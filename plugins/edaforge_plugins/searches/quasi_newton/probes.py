"""Short steps round a point, whose costs give its gradient and its Hessian."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

import edaforge as ef

_LEAST_CURVATURE = 1e-2  # of the largest, along steps that should all have the same
_LONGEST = 0.1  # of a range


@ef.storable
@dataclass
class Probes:
    """n steps, in shares of each range, that are conjugate by the curvature as far as it is known.

    Along them a difference loses no accuracy to bad conditioning, as it does along the axes.
    """

    steps: np.ndarray
    #: The multiple of each step for a second difference: −1, or 2 beside a bound.
    seconds: np.ndarray
    #: The second derivative that each step is expected to show.
    bends: np.ndarray

    @classmethod
    def around(cls, inverse: np.ndarray, size: float, low: np.ndarray, high: np.ndarray) -> Self:
        """Steps d with dᵀHd = `size`, of which any two together stay from `low` to `high`."""
        size = min(size, _LONGEST**2 / inverse.diagonal().max())
        is_near = np.minimum(-low, high) < 2 * np.sqrt(size * inverse.diagonal())
        # With those variables first, the factor's other columns leave them where they are.
        order, near = np.argsort(~is_near, kind="stable"), np.flatnonzero(is_near)
        steps = np.empty_like(inverse)
        steps[np.ix_(order, order)] = np.linalg.cholesky(size * inverse[np.ix_(order, order)]).T
        if len(near):
            inward = np.where(high > -low, 1.0, -1.0)[near]
            steps[near] = 0
            steps[near, near] = inward * np.sqrt(size / np.linalg.inv(inverse).diagonal()[near])
        return cls(steps, np.where(is_near, 2.0, -1.0), np.full(len(low), size))

    def both_ways(self) -> np.ndarray:
        """The steps, and then their multiples."""
        return np.vstack((self.steps, self.seconds[:, None] * self.steps))

    def slopes(self, changes: np.ndarray) -> np.ndarray:
        """The slope along each step, from the changes of cost at `both_ways`."""
        first, second = changes.reshape(2, -1)
        return (self.seconds**2 * first - second) / (self.seconds**2 - self.seconds)


@ef.storable
@dataclass
class Stencil:
    """The n (n + 3) / 2 steps that give a whole Hessian. Spare workers evaluate them."""

    probes: Probes
    point: np.ndarray
    cost: float
    #: The number of the descent's iteration that began at `point`.
    iteration: int
    asked: int = 0
    changes: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.changes = np.full(stencil_size(len(self.point)), np.nan)

    def ask(self, count: int) -> np.ndarray:
        """The next steps, up to `count`."""
        steps, start = self.probes.steps, self.asked
        first, second = np.triu_indices(len(steps), 1)
        self.asked = min(start + count, len(self.changes))
        singles = self.probes.both_ways()[start : self.asked]
        pairs = slice(max(start - 2 * len(steps), 0), max(self.asked - 2 * len(steps), 0))
        return np.vstack((singles, steps[first[pairs]] + steps[second[pairs]]))

    def root(self) -> np.ndarray | None:
        """R, where R Rᵀ is a multiple of the inverse Hessian with all curvatures made positive."""
        n, seconds = len(self.point), self.probes.seconds
        if not 0 < (unit := np.abs(self.changes).max()) < np.inf:
            return None
        once, twice, together = np.split(self.changes / unit, [n, 2 * n])
        hessian = np.diag(2 * (twice - seconds * once) / (seconds**2 - seconds))
        first, second = np.triu_indices(n, 1)
        hessian[second, first] = together - once[first] - once[second]
        values, axes = np.linalg.eigh(hessian)
        if not (largest := np.abs(values).max()):
            return None
        root = self.probes.steps.T @ axes / np.sqrt(np.abs(values) / largest + _LEAST_CURVATURE)
        return root / np.abs(root).max()


def stencil_size(n: int) -> int:
    """The evaluations that a Hessian of n variables takes."""
    return n * (n + 3) // 2
