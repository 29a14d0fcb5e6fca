"""Whether a resumed run still has the objective and constraints that gave its stored values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from edaforge.data.evaluations import rows_in
from edaforge.data.measurements import Measurements
from edaforge.run.digests import Digest
from edaforge.run.identity import ADVICE
from edaforge.run.measuring import with_constraints
from edaforge.storage.record import Record, sign_of
from edaforge.support.errors import InputError

if TYPE_CHECKING:
    from edaforge.run.optimizer import Optimizer

Measure = Callable[[np.ndarray], Measurements]

# A vectorised or single-precision objective rounds one row differently from many.
_RELATIVE_ROUNDING, _ROUNDING_OF_SCALE = 1e-6, 1e-12
#: Standard deviations of the noise within which a call agrees with the stored mean.
_DEVIATIONS = 6.0


@dataclass(frozen=True)
class Baseline:
    """The stored best solution, and what was measured for it."""

    optimizer: Optimizer
    row: np.ndarray
    #: Its value, its violation, and the values of its constraints as far as they were stored.
    figures: np.ndarray
    #: The size of the run's first values, and the standard deviation of its noise.
    scale: float
    noise: float | None
    digests: Mapping[str, Any] | None

    @classmethod
    def of(cls, record: Record, optimizer: Optimizer) -> Self | None:
        """None if the stored run has no value that could mislead."""
        best, journal = record.best, record.everything
        if best is None or np.isinf(best.violation[0]):
            return None
        figures = np.array([sign_of(record.identity) * best.cost[0], best.violation[0]])
        if journal.constraints.size or journal.equalities.size:
            number = journal.find(best.x)[0]
            sides = np.append(journal.constraints[number], journal.equalities[number])
            figures = np.append(figures, sides if number >= 0 and not np.isnan(sides).any() else ())
        first = np.abs(journal.cost[:100])
        scale = float(np.median(first[np.isfinite(first)])) if np.isfinite(first).any() else 0.0
        row = rows_in(optimizer.encoding, best.x, record.encoding)
        digests = record.identity.get("objective")
        return cls(optimizer, row, figures, scale, record.progress.noise, digests)

    def check_objective(self, now: Digest, measure: Measure) -> None:
        """Raise an error if the job has changed. Unless its digests settle that, one call does.

        A second call follows only where a difference might be noise.
        """
        stored, is_noisy = self.digests, self.optimizer.settings.noisy
        is_same_code = stored is None or stored["code"] == now.code
        if stored and is_same_code and now.is_sealed and now.data in stored["data"]:
            return
        measured = measure(self.row)
        if measured.status is not None and measured.status.any():
            return  # a call that failed shows nothing
        first = self._figures_of(measured)
        if not (differs := self._differences(first)).any():
            return
        if is_same_code or is_noisy:
            second = self._figures_of(measure(self.row))
            is_steady = self._are_close(first, second)
            if is_noisy and self.noise is not None:
                gap = min(abs(first[0] - self.figures[0]), abs(second[0] - self.figures[0]))
                is_steady[0] = gap > max(_DEVIATIONS * self.noise, abs(first[0] - second[0]))
            differs &= is_steady
        if differs.any():
            raise self._refusal(first, differs)

    def check_constraints(self) -> None:
        """As `check_objective`, for a caller who evaluates the objective itself."""
        optimizer = self.optimizer
        if not optimizer.constraints or optimizer.settings.noisy:
            return
        parts = optimizer.problem, optimizer.encoding, optimizer.constraints
        measured = with_constraints(Measurements(self.figures[:1]), self.row, *parts)
        now = self._figures_of(measured, complete=False)
        # The stored violation may also hold what the caller told.
        differs = ~self._are_close(now, self.figures[: len(now)])
        differs[1] &= now[1] > self.figures[1]
        if differs.any():
            raise self._refusal(now, differs)

    def _figures_of(self, measured: Measurements, complete: bool = True) -> np.ndarray:
        """As `figures`. Unless it is `complete`, constraints that do not pair up are left out."""
        violation = self.optimizer.coordinator.scored(self.row, measured).violation
        sides = [
            side[0] for side in (measured.constraints, measured.equalities) if side is not None
        ]
        figures = np.concatenate((measured.values, violation, *sides))
        if len(figures) == len(self.figures):
            return figures
        if complete and len(self.figures) > 2:
            counts = f"{len(figures) - 2} values, not {len(self.figures) - 2}"
            raise InputError(f"Cannot resume: the constraints now give {counts}. {ADVICE}")
        return figures[:2]

    def _differences(self, figures: np.ndarray) -> np.ndarray:
        differs = ~self._are_close(figures, self.figures)
        differs[0] &= not abs(figures[0] - self.figures[0]) <= _DEVIATIONS * (self.noise or 0.0)
        return differs

    def _are_close(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        absolute = np.append(self.scale, np.ones(len(one) - 1)) * _ROUNDING_OF_SCALE
        return np.isclose(one, other, _RELATIVE_ROUNDING, absolute, equal_nan=True)

    def _refusal(self, now: np.ndarray, differs: np.ndarray) -> InputError:
        place = int(differs.argmax())
        what = "objective has" if place == 0 else "constraints have"
        figure = ("value", "violation", "constraint value")[min(place, 2)]
        return InputError(
            f"Cannot resume: the {what} changed. The stored best solution had the {figure} "
            f"{self.figures[place]:.10g}, and now has {now[place]:.10g}. {ADVICE}"
        )
