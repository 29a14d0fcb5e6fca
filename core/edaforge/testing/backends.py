"""Checks on backends."""

import math
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.testing.cases import Cases, Chain, require, same_course


def _scaled_sum(factor: np.ndarray, block: np.ndarray) -> float:
    if block[0] < 0:
        raise ArithmeticError("a negative block")
    return float(factor @ block)


class _RingMember:
    """Passes its running total on to the next member."""

    def __init__(self, place: tuple[int, int]) -> None:
        self.number, self.count = place
        self.total = np.array([float(self.number)])

    def turn(self, inbox: dict[int, np.ndarray]) -> tuple[dict[int, np.ndarray], float]:
        self.total = self.total + sum(inbox.values())
        return {(self.number + 1) % self.count: self.total.copy()}, float(self.total[0])


def check_map_keeps_order(backend: ef.Backend, cases: Cases) -> None:
    """With no block, fewer blocks than workers, and many."""
    factor = np.arange(3.0)

    def program(shared: Any) -> list[list[float]]:
        batches = ([np.full(3, float(n)) for n in range(count)] for count in (0, 1, 25))
        return [
            backend.map(_scaled_sum, shared, blocks, seconds=math.inf, interpreted=True)
            for blocks in batches
        ]

    with backend:
        outputs = backend.run(program, factor)
    expected = [[3.0 * n for n in range(count)] for count in (0, 1, 25)]
    require(outputs == expected, backend, "lost or reordered blocks")


def check_errors_reach_the_caller(backend: ef.Backend, cases: Cases) -> None:
    """A task's exception keeps its type."""
    blocks = [np.full(3, value) for value in (1.0, 2.0, -1.0, 4.0)]

    def program(shared: Any) -> bool:
        try:
            backend.map(_scaled_sum, shared, blocks, seconds=math.inf, interpreted=True)
        except ArithmeticError:
            return True
        return False

    with backend:
        require(backend.run(program, np.ones(3)), backend, "swallowed an exception")


def check_teams_keep_state_and_mail(backend: ef.Backend, cases: Cases) -> None:
    """Members remember between steps, and get what was posted to them."""

    def program(shared: Any) -> list[list[float]]:
        with backend.host(_RingMember, [(number, 3) for number in range(3)]) as team:
            return [team.step("turn") for _ in range(3)]

    with backend:
        totals = backend.run(program)
    require(totals == [[0, 1, 2], [2, 1, 3], [5, 3, 4]], backend, "lost a member's state or mail")


def check_equals_serial(backend: ef.Backend, cases: Cases) -> None:
    """A run gives the serial result."""
    for space in (ef.Binary(60), ef.Real(-1, 1, size=20)):
        serial, other = (
            ef.optimize(Chain(space), plugins=["bic", part], population=600, generations=3, rng=2)
            for part in (ef.plugin("serial"), backend)
        )
        require(same_course(serial, other), backend, "gave another result than 'serial'")


CHECKS = (
    check_map_keeps_order,
    check_errors_reach_the_caller,
    check_teams_keep_state_and_mail,
    check_equals_serial,
)
