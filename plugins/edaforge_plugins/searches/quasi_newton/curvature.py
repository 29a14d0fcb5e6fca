"""What a descent has learned of the cost's curvature, and the step that follows from it."""

import math

import numpy as np

import edaforge as ef

MOST_STRETCH = 3.0  # the log of the factor by which a transform's slope may change in one step
AGREEING_STEPS = 10
_MOST_ACTIVE_SETS = 12


@ef.storable
class Curvature:
    """Steps with the changes of gradient along them, from which BFGS makes an inverse Hessian.

    It is built anew each time, as in L-BFGS but from many more steps, so that directions which no
    step has explored keep up with the latest curvature. Steps are in shares of each range.
    """

    def __init__(self, n: int) -> None:
        self.steps, self.changes = np.empty((0, n)), np.empty((0, n))
        #: A measured inverse Hessian R Rᵀ, in any unit, as R. The steps then refine that one.
        self.root: np.ndarray | None = None
        #: For each recent step, whether it seemed to make the cost steeper.
        self._steepenings: list[bool] = []

    def stretch(self, start_slope: float, end_slope: float, change: float) -> float:
        """The factor that makes an earlier gradient comparable with the one after a step.

        Where the cost is a rising function of a smoother one, as a cone is of a bowl, its gradients
        are scaled by that function's slope. The factor shows in how far the `change` of cost
        departs from the mean of the slopes at both ends. It counts only if recent steps agree.
        """
        found = _log_stretch(end_slope / -start_slope, change / -start_slope)
        signs = self._steepenings = [*self._steepenings[1 - AGREEING_STEPS :], found > 0]
        return math.exp(found) if len(signs) > 1 and len(set(signs)) == 1 else 1.0

    def add(self, step: np.ndarray, before: np.ndarray, after: np.ndarray, factor: float) -> None:
        """A step between two gradients. All that is older than `after` is scaled by `factor`."""
        change, kept = after - factor * before, min(20 + 2 * len(step), 400)
        self.changes = self.changes * factor
        if step @ change > 1e-10 * np.linalg.norm(step) * np.linalg.norm(change):
            self.steps = np.vstack((self.steps[-kept:], step))
            self.changes = np.vstack((self.changes[-kept:], change))
        else:
            self.changes /= 2  # the cost bends down here, so longer steps are in order

    def rebase(self, root: np.ndarray | None, kept: int) -> None:
        """Start from a measured curvature, or from none, and the last `kept` steps."""
        first = max(len(self.steps) - kept, 0)
        self.root, self.steps, self.changes = root, self.steps[first:], self.changes[first:]

    def inverse(self, gradient: np.ndarray, length: float) -> np.ndarray:
        """The inverse Hessian. With no steps to go by, one that gives a step of this length."""
        root, n = self.root, len(gradient)
        base = np.eye(n) if root is None else root @ root.T
        if not len(self.steps):
            return base * (length / np.linalg.norm(base @ gradient))
        step, change = self.steps[-1], self.changes[-1] * (self.steps[-1] != 0)
        whitened = step if root is None else np.linalg.solve(root, step)
        base *= np.sqrt(whitened @ whitened / (change @ base @ change))
        # The compact form of Byrd, Nocedal and Schnabel.
        products = np.triu(self.steps @ self.changes.T)
        duals = np.linalg.solve(products, self.steps)
        remainder = np.eye(n) - self.changes.T @ duals
        return remainder.T @ base @ remainder + (duals.T * products.diagonal()) @ duals


def _log_stretch(end_slope: float, change: float) -> float:
    """The m for which change = (end_slope − eᵐ) / 2 × (1 − e⁻ᵐ) / m, given a first slope of −1.

    The first factor is the fall of a parabola, and the second the transform's mean slope.
    """
    low, high = -MOST_STRETCH, 1.01 * MOST_STRETCH  # uneven, so that no middle is 0
    for _ in range(14):
        middle = (low + high) / 2
        fall = (end_slope - math.exp(middle)) / 2 * -math.expm1(-middle) / middle
        low, high = (low, middle) if fall < change else (middle, high)
    return (low + high) / 2


def bounded_step(
    gradient: np.ndarray, inverse: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """The step from `low` to `high` that minimises the quadratic, by primal-dual active sets."""
    free_step = step = -inverse @ gradient
    at_low, at_high = step < low, step > high
    best, least = None, 0.0
    for _ in range(_MOST_ACTIVE_SETS):
        held, forces = at_low | at_high, np.zeros(len(step))
        if held.any():
            bounds = np.where(at_low, low, high)[held]
            forces[held] = np.linalg.solve(inverse[np.ix_(held, held)], bounds - free_step[held])
            step = free_step + inverse @ forces
            step[held] = bounds
        else:
            step = free_step
        next_low, next_high = (
            (step < low) | (at_low & (forces > 0)),
            (step > high) | (at_high & (forces < 0)),
        )
        if np.array_equal(next_low, at_low) and np.array_equal(next_high, at_high):
            return step
        at_low, at_high, clipped = next_low, next_high, step.clip(low, high)
        if gradient @ clipped < least:
            best, least = clipped, gradient @ clipped
    return (-inverse.diagonal() * gradient).clip(low, high) if best is None else best
