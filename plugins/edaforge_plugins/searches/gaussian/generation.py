"""Samples on their way to evaluation, and gathered into a generation afterwards."""

import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.gaussian.model import LONGEST_STEP, GroupedGaussian


@ef.storable
@dataclass
class Draw:
    """What a Gaussian notes about a proposal. Any rows that it did not sample come first."""

    rows: np.ndarray
    #: The samples' standard normal steps. Folding loses them, so the rows alone do not give them.
    steps: np.ndarray
    #: How often the search had begun anew, and how often its centre had jumped since.
    starts: int
    jumps: int = 0
    centre: np.ndarray | None = None
    #: Whether a fitted model's minimum comes before the samples, and whether the centre does.
    has_trial: bool = False
    has_centre: bool = False


@ef.storable
@dataclass
class Generation:
    """Evaluated samples with their steps."""

    samples: ef.Population
    steps: np.ndarray
    #: The samples that came back changed, by a repair or by the user; None if none did.
    foreign: np.ndarray | None
    #: The number of samples that were drawn, those that got no value included.
    drawn: int
    jumps: int
    #: The centre that they were drawn round, on average.
    origin: np.ndarray

    @classmethod
    def of(cls, outcomes: ef.Outcomes, model: GroupedGaussian) -> Self:
        """A step that was not sampled is cut to a usual length.

        That is from Hansen, "Injecting External Solutions Into CMA-ES".
        """
        draw: Draw = outcomes.memo
        own = slice(len(draw.rows) - len(draw.steps), None)
        samples, steps = outcomes.evaluated.take(own), draw.steps
        origin = model.centre if draw.centre is None else draw.centre
        foreign, has_value = (samples.x != draw.rows[own]).any(axis=1), outcomes.numbers[own] >= 0
        if not has_value.all():
            samples, steps, foreign = samples.take(has_value), steps[has_value], foreign[has_value]
        if not foreign.any():
            return cls(samples, steps, None, len(draw.steps), draw.jumps, origin)
        taken = model.steps_to(samples.x[foreign]).clip(-LONGEST_STEP, LONGEST_STEP)
        usual, steps = usual_length(model.box.n), steps.copy()
        steps[foreign] = taken * usual / np.maximum(np.linalg.norm(taken, axis=1), usual)[:, None]
        return cls(samples, steps, foreign, len(draw.steps), draw.jumps, origin)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        foreign = np.concatenate(
            [np.zeros(len(p.steps), bool) if p.foreign is None else p.foreign for p in parts]
        )
        return cls(
            functools.reduce(ef.Population.join, (part.samples for part in parts)),
            np.concatenate([part.steps for part in parts]),
            foreign if foreign.any() else None,
            sum(part.drawn for part in parts),
            min(part.jumps for part in parts),
            np.average([part.origin for part in parts], 0, [part.drawn for part in parts]),
        )

    @property
    def is_paired(self) -> bool:
        """Whether each sample is still followed by its mirror image."""
        return self.foreign is None and len(self.steps) == self.drawn

    def relaxed_order(self) -> np.ndarray:
        """Best to worst, with the less violating half counted as feasible.

        Were violation alone to rank, a search would shrink onto the first point of an equality
        constraint that it met, and never move along it.
        """
        cost, violation = self.samples.cost, self.samples.violation
        if violation.any():
            too_much = np.sort(violation)[len(violation) // 2]
            violation = np.where(violation < too_much, 0.0, violation)
        return ef.rank_order(cost, violation)


def usual_length(n: int) -> float:
    """The length that few standard normal steps in n variables exceed."""
    return math.sqrt(n) + 2 * n / (n + 2)
