"""Whether a resumed run still has the objective and constraints that gave its stored values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from edaforge.data.evaluations import rows_in
from edaforge.data.measurements import CallStatus, Measurements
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
#: But a difference of this share of the values' spread is no rounding, however large they are.
_SHARE_OF_SPREAD = 1e-3
#: Standard deviations of the noise within which a call agrees with the stored mean.
_DEVIATIONS = 6.0


@dataclass(frozen=True)
class Baseline:
    """The stored best solution, and what was measured for it."""

    optimizer: Optimizer
    row: np.ndarray
    #: Its values, its violation, and the values of its constraints as far as they were stored.
    figures: np.ndarray
    #: The size and the range of the run's first values, and the standard deviation of its noise.
    scale: np.ndarray
    spread: np.ndarray
    noise: float | np.ndarray | None
    digests: Mapping[str, Any] | None

    @classmethod
    def of(cls, record: Record, optimizer: Optimizer) -> Self | None:
        """None if the stored run has no value that could mislead."""
        best, journal = record.best, record.everything
        if best is None or np.isinf(best.violation[0]):
            return None
        best = best.take(np.array([len(best) // 2]))  # on a front, no objective is extreme there
        figures = np.append(sign_of(record.identity) * best.cost[0], best.violation[0])
        if journal.constraints.size or journal.equalities.size:
            number = journal.find(best.x)[0]
            sides = np.append(journal.constraints[number], journal.equalities[number])
            figures = np.append(figures, sides if number >= 0 and not np.isnan(sides).any() else ())
        first = journal.cost[:100].reshape(-1, best.cost.size)
        first = first[np.isfinite(first).all(axis=1)]
        first = first if len(first) else np.zeros((1, best.cost.size))
        scale, spread = np.quantile(abs(first), 0.5, axis=0), np.ptp(first, axis=0)
        row = rows_in(optimizer.encoding, best.x, record.encoding)
        digests = record.identity.get("objective")
        return cls(optimizer, row, figures, scale, spread, record.progress.noise, digests)

    @property
    def _values(self) -> slice:
        """Where the values are among the figures. The violation follows them."""
        return slice(len(self.scale))

    def check_objective(self, now: Digest, measure: Measure) -> None:
        """Raise an error if the job has changed. Unless its digests settle that, one call does.

        Where a difference might be noise, a second call decides, and is one of the run's own.
        """
        stored, is_noisy = self.digests, self.optimizer.settings.noisy
        is_same_code = stored is None or stored["code"] == now.code
        if stored and is_same_code and now.is_sealed and now.data in stored["data"]:
            return
        measured = measure(self.row)
        status = CallStatus.OK if measured.status is None else measured.status[0]
        if status == CallStatus.TIMEOUT or (status and is_same_code):
            return  # its cause may pass
        first = self._figures_of(measured)
        if not (differs := self._differences(first)).any():
            return
        if is_same_code or is_noisy:
            second = self._figures_of(measured := measure(self.row))
            is_steady = self._are_close(first, second)
            if is_noisy and self.noise is not None:
                gap = np.minimum(_gaps(first, self.figures), _gaps(second, self.figures))
                doubt = np.maximum(_DEVIATIONS * self.noise, _gaps(first, second)[self._values])
                is_steady[self._values] = gap[self._values] > doubt
            differs &= is_steady
        if differs.any():
            raise self._refusal(first, differs)
        coordinator = self.optimizer.coordinator
        if self.optimizer.limits.remaining(coordinator.nfev()):
            coordinator.add_unasked(self.row, measured, "repeat")

    def check_constraints(self) -> None:
        """As `check_objective`, for a caller who evaluates the objective itself."""
        optimizer = self.optimizer
        if not optimizer.constraints or optimizer.settings.noisy:
            return
        parts = optimizer.problem, optimizer.encoding, optimizer.constraints
        values, place = self.figures[self._values], self._values.stop
        stored = Measurements(values if len(values) == 1 else values[None])
        measured = with_constraints(stored, self.row, *parts)
        now = self._figures_of(measured, complete=False)
        # The stored violation may also hold what the caller told.
        differs = ~self._are_close(now, self.figures[: len(now)])
        differs[place] &= now[place] > self.figures[place]
        if differs.any():
            raise self._refusal(now, differs)

    def _figures_of(self, measured: Measurements, complete: bool = True) -> np.ndarray:
        """As `figures`. Unless it is `complete`, constraints that do not pair up are left out."""
        violation = self.optimizer.coordinator.scored(self.row, measured).violation
        sides = [
            side[0] for side in (measured.constraints, measured.equalities) if side is not None
        ]
        figures = np.concatenate((measured.values.ravel(), violation, *sides))
        if len(figures) == len(self.figures):
            if measured.equalities is not None:  # their tolerances move, so their values decide
                figures[self._values.stop] = self.figures[self._values.stop]
            return figures
        if complete and len(self.figures) > (start := self._values.stop + 1):
            counts = f"{len(figures) - start} values, not {len(self.figures) - start}"
            raise InputError(f"Cannot resume: the constraints now give {counts}. {ADVICE}")
        return figures[: self._values.stop + 1]

    def _differences(self, figures: np.ndarray) -> np.ndarray:
        differs, values = ~self._are_close(figures, self.figures), self._values
        noise = 0.0 if self.noise is None else self.noise
        differs[values] &= ~(_gaps(figures, self.figures)[values] <= _DEVIATIONS * noise)
        return differs

    def _are_close(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        absolute = np.append(self.scale, np.ones(len(one) - len(self.scale))) * _ROUNDING_OF_SCALE
        most = np.full(len(one), np.inf)
        most[self._values] = np.where(self.spread > 0, self.spread * _SHARE_OF_SPREAD, np.inf)
        relative = np.minimum(_RELATIVE_ROUNDING * np.nan_to_num(abs(other)), most)
        return np.isclose(one, other, 0, absolute + relative, equal_nan=True)

    def _refusal(self, now: np.ndarray, differs: np.ndarray) -> InputError:
        place = int(differs.argmax())
        kind = np.sign(place - self._values.stop) + 1
        what = "objective has" if kind == 0 else "constraints have"
        figure = ("value", "violation", "constraint value")[kind]
        return InputError(
            f"Cannot resume: the {what} changed. The stored best solution had the {figure} "
            f"{self.figures[place]:.10g}, and now has {now[place]:.10g}. {ADVICE}"
        )


def _gaps(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Equal infinities are 0 apart."""
    return np.abs(np.subtract(one, other, out=np.zeros(len(one)), where=one != other))
