"""Kernels that move whole rows, viewed as bytes so that one compilation serves every space."""

import numpy as np

from edaforge.support.compiling import kernel


@kernel(_nrt=False)
def copy_rows(first: np.ndarray, second: np.ndarray, rows: np.ndarray, out: np.ndarray) -> bool:
    """Copy into `out` the given rows of `first` followed by `second`, if all are in range."""
    for index, row in enumerate(rows):
        if not 0 <= row < len(first) + len(second):
            return False
        source = first[row] if row < len(first) else second[row - len(first)]
        target = out[index]
        for column in range(len(target)):
            target[column] = source[column]
    return True
