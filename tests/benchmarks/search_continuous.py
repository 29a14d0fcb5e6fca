"""`auto` beside pycma, lq-CMA-ES and L-BFGS-B on reals. All call the same plain function."""

import contextlib
import math
import time
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np

import edaforge as ef
from tests.benchmarks import smooth_functions
from tests.benchmarks.harness import Row

LOW, HIGH = -5.0, 5.0
TARGET = 1e-8
BBOB_FUNCTIONS = np.r_[1, 2, 5:25].tolist()
BBOB_TARGETS = 10.0 ** np.arange(2, -9, -1)
FIRST_INSTANCE = 101  # the settings were chosen on lower numbers
#: Past this many times our evaluations, pycma is stopped on the problems where it is slow.
CUT_OFF = 12
PAPERS_BUDGET = 300_000
SMOOTH_TARGET = 1e-6
MOST_FOR_LQ = 20  # variables; with more, one run takes many minutes


class Run(NamedTuple):
    evaluations: float  # infinite if the target was missed
    seconds: float
    best: float


def sphere(n, rng):
    optimum = rng.uniform(-2, 2, n)
    return lambda x: float(np.square(x - optimum).sum())


def rosenbrock(n, rng):
    optimum, order = rng.uniform(-2, 2, n), rng.permutation(n)

    def function(x):
        z = (x - optimum)[order] + 1
        return float((100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2).sum())

    return function


def block_ellipsoid(n, rng):
    """Each block of five is rotated, and has the whole condition number of 1e6."""
    optimum, order = rng.uniform(-2, 2, n), rng.permutation(n)
    rotations = np.linalg.qr(rng.standard_normal((n // 5, 5, 5)))[0]
    axes = np.logspace(0, 3, 5)[:, None] * rotations
    return lambda x: float(np.square(axes @ (x - optimum)[order].reshape(-1, 5, 1)).sum())


def fourth_root(function):
    """The same ranks, and so the same task for pycma, but no polynomial fits it."""
    return lambda x: function(x) ** 0.25


def run_edaforge(function, n, seed, budget, target=TARGET, **keywords):
    start = time.process_time()
    result = ef.minimize(
        function, [(LOW, HIGH)] * n, rng=seed, target=target, max_evaluations=budget, **keywords
    )
    return Run(result.nfev if result.success else math.inf, time.process_time() - start, result.fun)


def run_pycma(function, n, seed, budget, target=TARGET):
    """From a random point with a step of a fifth of the range. Restarts double the population."""
    import cma

    rng, start = np.random.default_rng(seed), time.process_time()
    size, used, best = 4 + int(3 * math.log(n)), 0, math.inf
    while used < budget and best > target:
        options = {"bounds": [LOW, HIGH], "popsize": size, "verbose": -9}
        options["seed"] = int(rng.integers(1, 2**31))
        search = cma.CMAEvolutionStrategy(rng.uniform(LOW, HIGH, n), (HIGH - LOW) / 5, options)
        while used < budget and best > target and not search.stop():
            xs = search.ask()
            values = [function(x) for x in xs[: budget - used]]
            used, best = used + len(values), min(best, *values)
            if len(values) == len(xs):
                search.tell(xs, values)
        size *= 2
    return Run(used if best <= target else math.inf, time.process_time() - start, best)


class Ended(Exception):
    """A search has reached its target, or its budget."""


def evaluations_of(search, function, n, seed, budget):
    """The calls up to the first that reaches the target; infinite if the budget runs out."""
    values = []

    def counted(x):
        values.append(function(np.ascontiguousarray(x)))
        if values[-1] <= SMOOTH_TARGET or len(values) >= budget:
            raise Ended
        return values[-1]

    with contextlib.suppress(Ended):
        search(counted, n, seed)
    return len(values) if values[-1] <= SMOOTH_TARGET else math.inf


def search_auto(function, n, seed):
    optimizer = ef.Optimizer([(LOW, HIGH)] * n, rng=seed, max_evaluations=2000 * n)
    while not optimizer.done:
        xs = optimizer.ask()
        optimizer.tell(xs, [function(x) for x in xs])


def search_lbfgsb(function, n, seed):
    """On finite differences, restarted from random points."""
    from scipy.optimize import minimize

    rng, options = np.random.default_rng(seed), {"ftol": 1e-15, "gtol": 1e-12, "maxfun": 10**6}
    while True:
        start = rng.uniform(LOW, HIGH, n)
        minimize(function, start, method="L-BFGS-B", bounds=[(LOW, HIGH)] * n, options=options)


def search_pycma(function, n, seed):
    run_pycma(function, n, seed, 2000 * n, SMOOTH_TARGET)


def search_lq(function, n, seed):
    import cma

    rng, options = np.random.default_rng(seed), {"bounds": [LOW, HIGH], "verbose": -9, "seed": seed}
    cma.fmin_lq_surr2(function, lambda: rng.uniform(LOW, HIGH, n), 2, options, restarts=9)


def compare_with_best_peer(name, make, n, settings):
    """Each peer is stopped once it has used as many evaluations as the best before it."""

    def count(search, budget):
        cases = instances(make, n, settings)
        return median(evaluations_of(search, f, n, seed, budget) for seed, f in cases)

    peers = {"L-BFGS-B": search_lbfgsb, "pycma": search_pycma}
    if make in smooth_functions.ROUGH:
        peers = dict(reversed(peers.items()))
    if n <= MOST_FOR_LQ:
        peers["lq-CMA-ES"] = search_lq
    least, best = 2000 * n, "the budget"
    for peer, search in peers.items():
        if (needed := count(search, least)) < least:
            least, best = needed, peer
    return Row(name, count(search_auto, 2000 * n), least, best, "evaluations", 1 / 1.5, 2)


def smooth_rows(settings):
    ratios = []
    for n in (10, 40):
        for make in (*smooth_functions.SMOOTH, *smooth_functions.ROUGH):
            if settings.wants(name := f"{make.__name__.replace('_', ' ')}, no polynomial, n = {n}"):
                yield (row := compare_with_best_peer(name, make, n, settings))
                ratios += [row.ours / row.theirs] * (make in smooth_functions.SMOOTH)
    if ratios:
        name = f"geometric mean of {len(ratios)} smooth cases"
        yield Row(name, geometric_mean(ratios), 1, "the best peer", "times", 1.25, 2)


def compare_times(name, problem, settings, budget=60_000):
    """A whole run on a rugged function that costs a few microseconds."""
    seconds, values = [], []
    for seed, function in instances(problem, 30, settings):
        ours, theirs = (run(function, 30, seed, budget, -1) for run in (run_edaforge, run_pycma))
        seconds.append((ours.seconds, theirs.seconds))
        values.append((ours.best, theirs.best))
    quality = "median values {:.3g} and {:.3g}".format(*np.median(values, axis=0))
    return Row(name, *np.median(seconds, axis=0), "pycma", must=2, aim=5, quality=quality)


def rugged(formula):
    """A maker of the function, rotated and moved."""

    def make(n, rng):
        turn, optimum = smooth_functions.rotation(n, rng), rng.uniform(-2, 2, n)
        return lambda x: float(formula(turn @ (x - optimum)))

    return make


RUGGED = {
    "Rastrigin": lambda z: (z * z + 10 - 10 * np.cos(2 * np.pi * z)).sum(),
    "rippled cone": lambda z: (np.abs(z) * (1.1 + np.sin(9 * np.sqrt(np.abs(z))))).sum(),
    "wavy bowl": lambda z: (z * z * (1 + 10 * np.sin(np.pi * z + 1) ** 2)).sum(),
}


def instances(make, n, settings):
    """Each run's seed and function."""
    first = FIRST_INSTANCE + 1000 * settings.seed
    seeds = range(first, first + settings.runs)
    return [(seed, make(n, np.random.default_rng([seed, n]))) for seed in seeds]


def spread(runs):
    counts = [run.evaluations for run in runs]
    return f"{min(counts):,.0f} to {max(counts):,.0f}"


def compare(name, make, n, settings):
    cases, budget = instances(make, n, settings), 200_000 + 200 * n * n
    ours = [run_edaforge(function, n, seed, budget) for seed, function in cases]
    theirs = [run_pycma(function, n, seed, budget) for seed, function in cases]
    counts, seconds, _ = zip(*(np.median(runs, axis=0) for runs in (ours, theirs)), strict=True)
    quality = f"ours {spread(ours)}; theirs {spread(theirs)}"
    yield Row(name, *counts, "pycma", "evaluations", must=1, aim=2, quality=quality)
    yield Row(f"{name}, time", *seconds, "pycma", must=3, aim=5)
    rooted = [run_edaforge(fourth_root(f), n, seed, budget, TARGET**0.25) for seed, f in cases]
    count = median(run.evaluations for run in rooted)
    quality = f"ours {spread(rooted)}"
    yield Row(f"{name}, fourth root", count, counts[1], "pycma", "evaluations", quality=quality)
    for algorithm in ("egna-bic", "egna-ee"):
        runs = [
            run_edaforge(f, n, seed, PAPERS_BUDGET, algorithm=algorithm) for seed, f in cases[:3]
        ]
        count, _, best = np.median(runs, axis=0)
        quality = f"{len(runs)} runs of at most {PAPERS_BUDGET:,}; median value {best:.3g}"
        yield Row(f"{name}, papers", counts[0], count, algorithm, "evaluations", quality=quality)


def compare_until_cut_off(name, make, n, settings):
    """pycma's figure is a lower bound: where it was stopped, short of the target."""
    cases = instances(make, n, settings)
    ours = [run_edaforge(function, n, seed, 2_000_000) for seed, function in cases]
    count = median(run.evaluations for run in ours)
    budget = int(CUT_OFF * min(count, 20_000))
    theirs = [run_pycma(function, n, seed, budget) for seed, function in cases[:3]]
    bound = median(min(run.evaluations, budget) for run in theirs)
    quality = (
        f"ours {spread(ours)}; pycma, in {len(theirs)} runs of at most {budget:,}, "
        f"got no lower than {min(run.best for run in theirs):.3g}"
    )
    yield Row(name, count, bound, "pycma", "evaluations", must=2, aim=10, quality=quality)


def bbob_targets(run, n, instance, budget):
    """The targets reached on each function but the separable and rugged f3 and f4."""
    import ioh

    reached = []
    for number in BBOB_FUNCTIONS:
        problem = ioh.get_problem(number, instance, n)
        optimum = problem.optimum.y
        best = run(problem, n, 100 * instance + number, budget, optimum + TARGET).best
        reached.append(int((best <= optimum + BBOB_TARGETS).sum()))
    return np.array(reached)


def compare_on_bbob(name, n, budget, count, settings):
    first = FIRST_INSTANCE + 1000 * settings.seed
    ours, theirs = (
        sum(bbob_targets(run, n, instance, budget) for instance in range(first, first + count))
        for run in (run_edaforge, run_pycma)
    )
    losses = np.flatnonzero(ours < theirs)
    behind = ", ".join(f"f{BBOB_FUNCTIONS[i]} ({ours[i]}:{theirs[i]})" for i in losses)
    quality = f"{count} instances, {242 * count} targets; behind on {behind or 'none'}"
    totals = int(ours.sum()), int(theirs.sum())
    yield Row(name, *totals, "pycma", "targets", 1.1, 1.25, higher_is_better=True, quality=quality)


def rows(settings):
    run_edaforge(sphere(2, np.random.default_rng(0)), 2, 0, 100)  # imports and compiles
    for label, make, n, comparison in [
        ("Sphere", sphere, 60, compare),
        ("Rosenbrock", rosenbrock, 20, compare),
        ("Rosenbrock", rosenbrock, 60, compare),
        ("Rosenbrock", rosenbrock, 200, compare_until_cut_off),
        ("block ellipsoid", block_ellipsoid, 200, compare_until_cut_off),
    ]:
        if settings.wants(name := f"{label}, n = {n}"):
            yield from comparison(name, make, n, settings)
    yield from smooth_rows(settings)
    for label, formula in RUGGED.items():
        if settings.wants(name := f"{label}, n = 30, whole run"):
            yield compare_times(name, rugged(formula), settings)
    for n, budget, share in [(10, 200, 1), (10, 20_000, 2), (40, 80_000, 5)]:
        if settings.wants(name := f"BBOB, n = {n}, {budget:,} evaluations"):
            yield from compare_on_bbob(name, n, budget, max(settings.runs // share, 1), settings)
