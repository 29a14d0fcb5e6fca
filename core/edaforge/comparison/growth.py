"""How the evaluations that an algorithm needs grow with the size of the problem."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self


class Size(NamedTuple):
    """A problem's number of variables. The problems of a family differ only in size or instance."""

    family: str
    n: int


@dataclass(frozen=True)
class Growth:
    """One algorithm on one family of problems."""

    family: str
    algorithm: str
    #: The numbers of variables, from the smallest.
    sizes: list[int]
    #: The expected running time at each size, over all its instances and seeds.
    evaluations: list[float]
    #: The b of the least-squares line log(evaluations) = a + b log(n), over the solved sizes.
    exponent: float

    @classmethod
    def of(cls, family: str, algorithm: str, evaluations: Mapping[int, float]) -> Self:
        sizes = sorted(evaluations)
        solved = [n for n in sizes if math.isfinite(evaluations[n])]
        exponent = math.nan
        if len(solved) > 1:
            logs = [math.log(n) for n in solved], [math.log(evaluations[n]) for n in solved]
            exponent = statistics.linear_regression(*logs).slope
        return cls(family, algorithm, sizes, [evaluations[n] for n in sizes], exponent)
