"""Rising functions of an output, of which one may suit a model with normal errors."""

from typing import NamedTuple

import numpy as np

#: Box-Cox transforms of 1 + excess / unit, as (unit, power). The excess is that over the least
#: cost, in medians of itself. The first is a straight line.
_COST_SCALES = np.array([(1, 1), (3, 0), (1, 0), (0.3, 0), (0.1, 0), (1, -1), (0.3, -0.5)])
#: Inverse hyperbolic sines of value / unit. The first is straight for all but wild values.
_CONSTRAINT_UNITS = np.array([1e6, 3, 0.3])
_LARGEST = 1e100


class Scales(NamedTuple):
    """One output's values on several scales, each with a deviation of 1."""

    #: A row for each scale.
    values: np.ndarray
    #: The logarithm of each scale's Jacobian, by which their likelihoods can be compared.
    log_slopes: np.ndarray


def cost_scales(costs: np.ndarray) -> Scales:
    """Scales that draw the bad costs together, more and more. Each has mean 0."""
    units, powers = _COST_SCALES.T[:, :, None]
    logs = np.log1p(_in_medians(costs / 2 - costs.min() / 2) / units)
    values = np.where(powers, np.expm1(powers * logs) / np.where(powers, powers, 1), logs)
    return _standard(
        values - values.mean(axis=1, keepdims=True), (powers - 1) * logs - np.log(units)
    )


def constraint_scales(values: np.ndarray) -> Scales:
    """Scales that keep 0 at 0, and draw the values far from it together."""
    units = _CONSTRAINT_UNITS[:, None]
    relative = _in_medians(values) / units
    return _standard(np.arcsinh(relative), -np.log(units * np.hypot(1, relative)))


def _in_medians(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values[values != 0])
    with np.errstate(over="ignore"):
        return (values / np.median(sizes)).clip(-_LARGEST, _LARGEST) if len(sizes) else values


def _standard(values: np.ndarray, log_slopes: np.ndarray) -> Scales:
    spreads = values.std(axis=1, keepdims=True)
    spreads[spreads < 1e-12 * np.abs(values).max(axis=1, keepdims=True) + 1e-300] = 1.0
    return Scales(values / spreads, (log_slopes - np.log(spreads)).sum(axis=1))
