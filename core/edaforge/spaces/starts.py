"""What a start says about a space that leaves its number of variables open."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from edaforge.spaces.base import Real
from edaforge.spaces.space import numeric_array
from edaforge.spaces.tables import is_table
from edaforge.support.errors import InputError


def sized_by_start(space: Any, x0: Any) -> Any:
    """`space`, or SciPy's `Bounds` of one pair of numbers repeated for each variable of `x0`.

    Any other single pair is one variable, and a longer flat `x0` for it is refused.
    """
    if x0 is None or isinstance(space, Mapping) or is_table(x0):
        return space
    if hasattr(space, "lb") and np.size(space.lb) == np.size(space.ub) == 1:
        shape = numeric_array(x0, "x0").shape
        return Real(np.ravel(space.lb)[0], np.ravel(space.ub)[0], shape[-1]) if shape else space
    is_one_pair = isinstance(space, list | tuple | np.ndarray) and len(space) == 1
    if is_one_pair or getattr(space, "is_scalar", False):
        start = numeric_array(x0, "x0")
        if start.ndim == 1 and len(start) > 1:
            raise InputError(
                f"The space has one variable, but x0 has {len(start)} values. Give bounds for "
                f"each, or write several starts as a column: {start[:2, None].tolist()}."
            )
    return space
