"""The quadratic assignment's cost, and annealing by swaps."""

import numpy as np

from edaforge.terms.orders.kernel_parts import copy, entry, helper, tolerated, uniform

_HOPELESS = 20  # temperatures


@entry(vectorise=False)
def totals(rows: np.ndarray, first: np.ndarray, second: np.ndarray, costs: np.ndarray) -> None:
    for index in range(len(rows)):
        order, cost = rows[index], 0.0
        for one in range(len(order)):
            for other in range(len(order)):
                cost += first[one, other] * second[order[one], order[other]]
        costs[index] = cost


@helper(fastmath={"reassoc", "nsz"})
def _swap_loss(fixed: np.ndarray, moving: np.ndarray, r: int, s: int) -> float:
    """Both are stacks of matrices, and `moving` is in the present order."""
    loss = 0.0
    for layer in range(len(fixed)):
        a, b = fixed[layer], moving[layer]
        for k in range(len(a)):
            loss += (a[r, k] - a[s, k]) * (b[s, k] - b[r, k])
        # The four entries where the two rows and columns cross move in another way.
        loss -= (a[r, r] - a[s, r]) * (b[s, r] - b[r, r]) + (a[r, s] - a[s, s]) * (
            b[s, s] - b[r, s]
        )
        loss += (a[r, r] - a[s, s]) * (b[s, s] - b[r, r]) / 2
        loss += (a[r, s] - a[s, r]) * (b[s, r] - b[r, s]) / 2
    return loss


@helper
def _swap(moving: np.ndarray, r: int, s: int) -> None:
    for layer in range(len(moving)):
        b = moving[layer]
        for k in range(len(b)):
            b[r, k], b[s, k] = b[s, k], b[r, k]
        for k in range(len(b)):
            b[k, r], b[k, s] = b[k, s], b[k, r]


@entry
def anneal(
    fixed: np.ndarray,
    moving: np.ndarray,
    order: np.ndarray,
    best: np.ndarray,
    offers: int,
    temperature: float,
    state: np.ndarray,
) -> None:
    """Offer each pair of places a swap in turn, from a random one on."""
    n, cost, best_cost = len(order), 0.0, 0.0
    r, s = 1 + int(uniform(state) * (n - 1)), 0
    for _ in range(offers):
        loss = _swap_loss(fixed, moving, r, s)
        if loss <= _HOPELESS * temperature and loss <= tolerated(temperature, state):
            _swap(moving, r, s)
            order[r], order[s], cost = order[s], order[r], cost + loss
            if cost < best_cost:
                best_cost = cost
                copy(order, best)
        s += 1
        if s == r:
            r, s = r + 1 if r + 1 < n else 1, 0
