"""States packed so that kernels can compare 64 at once."""

import numpy as np

from edaforge.spaces.base import Categorical


def bit_planes(table: np.ndarray, space: Categorical) -> np.ndarray:
    """Words indexed by [digit, row, word]: a binary digit of each state, 64 columns to a word."""
    digits, (rows, columns) = max(int(space.states.max()) - 1, 1).bit_length(), table.shape
    planes = np.zeros((digits, rows, -(-columns // 64) * 8), np.uint8)
    for digit, plane in enumerate(planes):
        ones = np.ascontiguousarray(table if digits == 1 else table >> digit & 1)
        plane[:, : -(-columns // 8)] = np.packbits(ones, axis=1, bitorder="little")
    return planes.view("<u8")
