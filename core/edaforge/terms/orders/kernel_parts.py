"""What the kernels on orders share."""

import functools
import math

import numpy as np

from edaforge.support.compiling import inline, kernel

#: A kernel that allocates nothing, and one that only other kernels call.
entry = functools.partial(kernel, _nrt=False)
helper = functools.partial(kernel, _nrt=False, no_cpython_wrapper=True)

_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


@inline
def uniform(state: np.ndarray) -> float:
    """A number in [0, 1), from the high bits of a linear congruential generator."""
    state[0] = state[0] * _MULTIPLIER + _INCREMENT
    return np.int64(state[0] >> np.uint64(11)) * 2.0**-53


@inline
def tolerated(temperature: float, state: np.ndarray) -> float:
    """The largest loss that Metropolis' rule accepts this time."""
    return -temperature * math.log(1.0 - uniform(state))


@helper
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]
