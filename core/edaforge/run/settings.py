"""The plain-data settings of a run, declared once for Python, the command line and config files."""

import math
from dataclasses import dataclass
from typing import Literal

from edaforge.support.errors import InputError
from edaforge.support.options import option

LIMITS = ("generations", "max_evaluations", "max_time", "target")


@dataclass(frozen=True)
class Settings:
    population: int | None = option(
        None, "Population size; under auto, the first one.", minimum=2, maximum=100_000_000
    )
    generations: int | None = option(None, "Generations after the initial one.", minimum=0)
    max_evaluations: int | None = option(None, "Most calls of the objective.", minimum=1)
    max_time: float | None = option(None, "Most seconds.", above=0, below=math.inf)
    target: float | list[float] | None = option(
        None, "Stop at a feasible value at least this good; one for each objective.", exact=True
    )
    seed: int | None = option(None, "Seed; drawn and reported if not given.", minimum=0)
    noisy: bool = option(False, "The objective is noisy: repeat the best, and report a mean.")
    equality_tolerance: float | None = option(
        None, "How far an equality may be missed; None follows its scale.", minimum=0, below=1e300
    )
    in_flight: int | None = option(
        None, "Evaluations that auto keeps going at once.", minimum=1, maximum=1_000_000
    )
    asynchronous: bool = option(False, "Take outcomes as they arrive; timing then has a say.")
    timeout: float | None = option(None, "Seconds after which a call fails.", above=0, below=1e9)
    failure: Literal["stop", "worst"] | None = option(
        None, "Whether a failed call stops the run (stop), or ranks worst (worst)."
    )
    keep_graphs: bool = option(False, "Keep the graph of each generation's model.")

    def __post_init__(self) -> None:
        targets = self.target if isinstance(self.target, list) else [self.target or 0.0]
        if any(map(math.isnan, targets)):
            raise InputError("The target is NaN.")
