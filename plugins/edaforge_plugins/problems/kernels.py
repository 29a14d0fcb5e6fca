"""Kernels of the problems that are not sums of tables. Each row is summed on its own."""

import math

import numpy as np

from edaforge.compiled import kernel

# Reassociation lets a sum vectorise. Its order is then fixed by the length of a row alone.
_VECTOR_SUMS = {"reassoc"}


@kernel(fastmath=_VECTOR_SUMS)
def sphere(rows: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(rows)):
        total = 0.0
        for i in range(rows.shape[1]):
            total += rows[row, i] * rows[row, i]
        values[row] = total


@kernel
def rosenbrock(rows: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(rows)):
        total = 0.0
        for i in range(rows.shape[1] - 1):
            across = rows[row, i + 1] - rows[row, i] * rows[row, i]
            along = 1.0 - rows[row, i]
            total += 100.0 * across * across + along * along
        values[row] = total


@kernel
def rastrigin(rows: np.ndarray, values: np.ndarray) -> None:
    """Here and in `ackley`, 1 - cos 2a is 2 sin² a, which does not cancel near the optimum."""
    for row in range(len(rows)):
        total = 0.0
        for x in rows[row]:
            total += x * x + 20.0 * math.sin(math.pi * x) ** 2
        values[row] = total


@kernel
def ackley(rows: np.ndarray, values: np.ndarray) -> None:
    n = rows.shape[1]
    for row in range(len(rows)):
        squares = ripples = 0.0
        for x in rows[row]:
            squares += x * x
            ripples += 2.0 * math.sin(math.pi * x) ** 2
        funnel = -20.0 * math.expm1(-0.2 * math.sqrt(squares / n))
        values[row] = funnel - math.e * math.expm1(-ripples / n)


@kernel
def griewank(rows: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(rows)):
        squares, product = 0.0, 1.0
        for i in range(rows.shape[1]):
            squares += rows[row, i] * rows[row, i]
            product *= math.cos(rows[row, i] / math.sqrt(i + 1.0))
        values[row] = squares / 4000.0 + (1.0 - product)


@kernel(fastmath=_VECTOR_SUMS)
def rotated(rows: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """`rows @ rotation.T`. With BLAS, a row's last digits would depend on the rows beside it."""
    turned = np.empty(rows.shape)
    for row in range(len(rows)):
        for i in range(len(rotation)):
            total = 0.0
            for j in range(rows.shape[1]):
                total += rotation[i, j] * rows[row, j]
            turned[row, i] = total
    return turned


@kernel(fastmath=_VECTOR_SUMS)
def signed_sums(rows: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """For each row, the weights of its ones less the weights of its zeros."""
    for row in range(len(rows)):
        total = 0.0
        for i in range(rows.shape[1]):
            total += weights[i] if rows[row, i] else -weights[i]
        sums[row] = total
