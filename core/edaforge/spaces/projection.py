"""The nearest point at which linear, or linearised, constraints hold."""

import numpy as np

_RIDGE = 1e-13
#: After this many rounds, constraints and bounds that bind are never released, which ends cycles.
_FREE_ROUNDS, _MOST_ROUNDS = 10, 30
_MOST_CELLS = 1 << 22


def least_steps(
    slopes: np.ndarray, values: np.ndarray, equal: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of some points, the shortest step s from `low` to `high` that meets constraints.

    `values` (points, k) are met where values + slopes · s is at most 0, or is 0 for those that are
    `equal`. `slopes` is (k, n), or (points, k, n). It returns the steps, and which constraints bind
    at each. This is a primal-dual active-set method, which may fall short: check what it gives.
    """
    count, (k, n) = len(values), slopes.shape[-2:]
    size = max(_MOST_CELLS // max(k * max(k, n), 1), 1)
    if count > size:
        pieces = [
            least_steps(
                slopes if slopes.ndim == 2 else slopes[at], values[at], equal, low[at], high[at]
            )
            for at in (slice(start, start + size) for start in range(0, count, size))
        ]
        return np.vstack([steps for steps, _ in pieces]), np.vstack([bind for _, bind in pieces])
    largest = np.abs(slopes).max(axis=-1, initial=0)
    scale = np.where(largest > 0, largest, np.inf)
    return _active_set(slopes / scale[..., None], values / scale, equal, low, high)


def _active_set(
    slopes: np.ndarray, values: np.ndarray, equal: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    steps, pinned = np.zeros(low.shape), np.zeros(low.shape, bool)
    binding = equal | (values > 0)
    for turn in range(_MOST_ROUNDS):
        used = np.flatnonzero(binding.any(axis=0))
        active = slopes[..., used, :] * binding[:, used, None]
        free = active * ~pinned[:, None]
        lacking = values[:, used] * binding[:, used] + _times(active, steps * pinned)
        gram = free @ free.transpose(0, 2, 1) + _RIDGE * np.eye(len(used))
        multipliers = np.zeros(values.shape)
        multipliers[:, used] = np.linalg.solve(gram, lacking[..., None])[..., 0]
        wanted = -_times(active.transpose(0, 2, 1), multipliers[:, used])
        is_final = turn >= _FREE_ROUNDS
        steps = np.where(pinned & is_final, steps, wanted.clip(low, high))
        now_pinned = (wanted < low) | (wanted > high) | (pinned & is_final)
        is_broken = values + _times(slopes, steps) > 0
        now_binding = equal | np.where(binding, (multipliers > 0) | is_final, is_broken)
        if (now_pinned == pinned).all() and (now_binding == binding).all():
            break
        pinned, binding = now_pinned, now_binding
    return steps, binding


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]
