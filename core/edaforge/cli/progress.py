"""The progress bar, shown on standard error when that is a terminal."""

import sys
from typing import Any, Self

from edaforge.run.settings import Settings
from edaforge.steps.result import Result


class Progress:
    """Fills towards the nearest of the user's limits. With none, it only counts."""

    def __init__(self, settings: Settings, wanted: bool) -> None:
        self._settings = settings
        self._bar: Any = None
        self.callback = self._update if wanted and sys.stderr.isatty() else None

    def _update(self, result: Result) -> None:
        limits = self._settings
        spent = (
            (result.nit, limits.generations),
            (result.nfev, limits.max_evaluations),
            (result.seconds, limits.max_time),
        )
        shares = [min(used / limit, 1.0) for used, limit in spent if limit]
        text = f"generation {result.nit:,}, {result.nfev:,} evaluations, best {result.fun:.10g}"
        if self._bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}% {bar} {elapsed}  {desc}" if shares else "{elapsed}  {desc}"
            self._bar = tqdm(desc=text, total=1.0, bar_format=layout, leave=False, miniters=0)
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(max(shares, default=0.0) - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
