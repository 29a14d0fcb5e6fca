"""Judges runs with several objectives: by hypervolume, and by IGD+ if the front is known."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from edaforge.comparison.trial import Trial
from edaforge.data import fronts
from edaforge.data.objectives import Objectives
from edaforge.data.ranking import front_positions
from edaforge.steps.result import Result

Indicator = Literal["hypervolume", "igd+"]
INDICATORS = ("hypervolume", "igd+")

#: A run keeps its front at this many points on the way, with this many rows; at its end with more.
_STAGES, _ROWS_ON_THE_WAY, _FINAL_ROWS = 24, 150, 3000
#: Of an estimate of the final hypervolume.
_DIRECTIONS = 1 << 14


def stages_of(result: Result, known: np.ndarray | None, is_noisy: bool) -> list[dict[str, Any]]:
    """A run's front as it grew: `nfev`, the `costs`, and their `igd+` if the best front is `known`.

    Under noise only the final front is more than luck.
    """
    if not result.feasible or not np.isfinite(result.fun).all():
        return []
    sign, evaluations = Objectives.of(result.direction).sign, result.evaluations
    known = None if known is None else sign * np.asarray(known, float)
    cost, stages, start = sign * evaluations.values, [], 0
    is_usable = (evaluations.violation == 0) & np.isfinite(cost).all(axis=1)
    marks = np.unique(np.geomspace(min(10, len(cost)), len(cost), _STAGES).round().astype(int))
    front = cost[:0]
    for stop in marks[: 0 if is_noisy else -1].tolist():
        front, start = np.vstack((front, cost[start:stop][is_usable[start:stop]])), stop
        if len(front):
            front = front[front_positions(front, np.zeros(len(front)))]
            stages.append(_stage(stop, front, known, _ROWS_ON_THE_WAY))
    return [*stages, _stage(result.nfev, sign * result.fun, known, _FINAL_ROWS)]


def _stage(nfev: int, front: np.ndarray, known: np.ndarray | None, most: int) -> dict[str, Any]:
    import moocore

    distance = None if known is None else float(moocore.igd_plus(front, known))
    if len(front) > most:
        front = front[:: len(front) // (10 * most) + 1]
        front = front[fronts.spread_out(front, most)]
    return {"nfev": nfev, "costs": front.tolist(), "igd+": distance}


def judged(trials: Sequence[Trial], indicator: Indicator) -> tuple[list[Trial], np.ndarray | None]:
    """One problem's trials with an indicator for their value, and the hypervolume's reference.

    That lies a tenth beyond the worst corner of all the final fronts, in the user's signs. Where
    the best front is not known, the indicator is the hypervolume.
    """
    finals = [trial.stages[-1] for trial in trials if trial.stages]
    if not finals:
        return [_as(trial, "hypervolume", []) for trial in trials], None
    everything = np.vstack([stage["costs"] for stage in finals])
    reference, span = fronts.reference_beyond(everything), fronts.cost_ranges(everything)[1]
    if any(stage["igd+"] is None for stage in finals):
        indicator = "hypervolume"

    def figures(stages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        volumes = [
            fronts.hypervolume(
                np.array(stage["costs"]),
                reference,
                span,
                _DIRECTIONS if stage is stages[-1] else 1024,
            )
            for stage in stages
        ]
        # A front on the way is thinned, and a true one never loses volume.
        rising = np.minimum(np.maximum.accumulate(volumes), volumes[-1:]).tolist()
        return [stage | {"hypervolume": v} for stage, v in zip(stages, rising, strict=True)]

    sign = Objectives.of(trials[0].directions).sign
    return [
        _as(trial, indicator, figures(trial.stages or [])) for trial in trials
    ], sign * reference


def _as(trial: Trial, indicator: Indicator, stages: list[dict[str, Any]]) -> Trial:
    last: dict[str, Any] = stages[-1] if stages else dict.fromkeys(INDICATORS)
    return dataclasses.replace(
        trial,
        measure=indicator,
        direction="maximize" if indicator == "hypervolume" else "minimize",
        fun=last[indicator] if stages else 0.0 if trial.violation < math.inf else math.nan,
        feasible=bool(stages),
        violation=trial.violation or (0.0 if stages else math.inf),
        trace=[[stage["nfev"], stage[indicator]] for stage in stages],
        hypervolume=last["hypervolume"],
        igd_plus=last["igd+"],
    )
