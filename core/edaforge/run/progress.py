"""The progress bar, shown on standard error."""

import sys
import time
from typing import Any, Self

from edaforge.run.optimizer import Optimizer

_SECONDS_ON_A_TERMINAL = 0.1
# Elsewhere, as in a job's log, each drawing stays.
_SECONDS_ELSEWHERE = 2.0


class ProgressBar:
    """Fills towards the nearest of the user's limits. With none, it only counts."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer
        self._is_terminal = sys.stderr.isatty()
        self._bar: Any = None
        self._next_drawing = 0.0

    def update(self) -> None:
        """Draw it, unless that was done a moment ago."""
        if time.monotonic() >= self._next_drawing:
            self._draw()

    def _draw(self) -> None:
        optimizer, limits = self._optimizer, self._optimizer.settings
        has_front, nfev = len(optimizer.objectives) > 1, optimizer.coordinator.nfev()
        result = optimizer.result_of_generations if has_front else optimizer.result
        if not nfev:
            return
        spent = (
            (result.nit, limits.generations),
            (nfev, limits.max_evaluations),
            (result.seconds, limits.max_time),
        )
        shares = [min(used / limit, 1.0) for used, limit in spent if limit]
        text = f"generation {result.nit:,}, {nfev:,} evaluations, {result.headline()}"
        if self._bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}% {bar} {elapsed}  {desc}" if shares else "{elapsed}  {desc}"
            self._bar = tqdm(desc=text, total=1.0, bar_format=layout, leave=not self._is_terminal)
        self._bar.n = max(shares, default=0.0)
        self._bar.set_description_str(text)
        pause = _SECONDS_ON_A_TERMINAL if self._is_terminal else _SECONDS_ELSEWHERE
        self._next_drawing = time.monotonic() + pause

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        if kind is None:
            self._draw()
        if self._bar is not None:
            self._bar.close()
