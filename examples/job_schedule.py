"""Schedule a paint shop's jobs: an order beside another variable, with a constraint.

Run it as a script, or with `edaforge --plugin function file=examples/job_schedule.py`.
"""

from typing import Any, NamedTuple

import edaforge as ef


class Job(NamedTuple):
    name: str
    darkness: int  # of its paint, from 0 for white
    hours: float
    due: float  # hours from now
    penalty: float  # for each hour late


JOBS = [
    Job("doors", 0, 4, 12, 30),
    Job("railings", 3, 3, 30, 10),
    Job("shutters", 1, 5, 16, 20),
    Job("gates", 3, 2, 6, 40),
    Job("benches", 2, 4, 24, 10),
    Job("frames", 0, 3, 28, 20),
    Job("signs", 1, 1, 8, 50),
    Job("lockers", 2, 6, 20, 20),
]
RUSH = 6  # the job that must not be late
OVERTIME_COST = 400  # for working twice as fast

space = {"order": ef.Permutation(len(JOBS)), "pace": ef.Real(1, 1.5, step=0.1)}


def finishing_times(x: dict[str, Any]) -> dict[int, float]:
    """Going to a lighter paint takes an hour of cleaning for each shade."""
    clock, darkness, finished = 0.0, 0, {}
    for number in x["order"]:
        job = JOBS[number]
        clock += max(darkness - job.darkness, 0) + job.hours / x["pace"]
        darkness, finished[number] = job.darkness, clock
    return finished


def objective(x: dict[str, Any]) -> ef.Outcome:
    lateness = {number: time - JOBS[number].due for number, time in finishing_times(x).items()}
    penalties = sum(JOBS[number].penalty * max(late, 0) for number, late in lateness.items())
    return ef.Outcome(penalties + OVERTIME_COST * (x["pace"] - 1), constraints=[lateness[RUSH]])


if __name__ == "__main__":
    result = ef.minimize(objective, space, max_evaluations=5000, rng=1)
    print(f"cost {result.fun:.2f} at a pace of {result.x['pace']:.1f}")
    for number, time in finishing_times(result.x).items():
        print(f"{JOBS[number].name:10} done at {time:5.1f} h, due at {JOBS[number].due:g} h")
