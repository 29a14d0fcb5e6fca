"""Comparisons with any results, made without running anything."""

import edaforge as ef
from edaforge.comparison import Trial


def with_values(values, direction="minimize"):
    """From the final values, by problem and then algorithm."""
    trials = [
        Trial(problem, name, seed, direction, fun, True, 0.0, 10, 0, 1.0, [[10, fun]])
        for problem, samples in values.items()
        for name, funs in samples.items()
        for seed, fun in enumerate(funs)
    ]
    return ef.Comparison(trials, {})


def with_efforts(efforts, budget, sizes=None):
    """From the evaluations to the goal, by problem and then algorithm. None is a failure."""
    trials = [
        Trial(problem, name, seed, "minimize", fun, True, 0.0, budget, 0, 1.0, [[spent or 1, fun]])
        for problem, samples in efforts.items()
        for name, runs in samples.items()
        for seed, spent in enumerate(runs)
        for fun in [0.0 if spent else 1.0]
    ]
    return ef.Comparison(trials, dict.fromkeys(efforts, ("target", 0.0)), sizes)
