"""Evaluations to solve problems with constraints, against SLSQP, differential evolution and a GA.

Each problem's own figures go to the standard error stream.
"""

import contextlib
import math
import sys
import warnings

import numpy as np

import edaforge as ef
from tests.benchmarks import constrained_problems as problems
from tests.benchmarks.harness import Row

TWINS = (problems.noisy, problems.stepped, problems.kinked, problems.partly_whole)
#: The peers are given this much room on every constraint. `auto` has it on equalities alone.
ROOM = 1e-6


class Ended(Exception):
    pass


class Counter:
    """Counts distinct points, and ends the run at the first that is feasible and near enough."""

    def __init__(self, design, budget, seed, room=ROOM):
        self.design, self.budget, self.room, self.solved_at = design, budget, room, math.inf
        self._seen, self._rng = {}, np.random.default_rng(seed)

    def __call__(self, x):
        design, x = self.design, np.clip(np.array(x, float), self.design.low, self.design.high)
        x[list(design.whole)] = x[list(design.whole)].round()
        if (known := self._seen.get(x.tobytes())) is not None:
            return known
        if len(self._seen) >= self.budget:
            raise Ended
        cost, limits, equalities = design.outputs(x)
        noise = design.noise and design.noise * design.size * self._rng.normal()
        self._seen[x.tobytes()] = outputs = cost + noise, limits, np.asarray(equalities, float)
        is_met = (limits <= self.room).all() and (np.abs(equalities) <= ROOM).all()
        if is_met and cost <= design.optimum + design.accuracy * design.size:
            self.solved_at = len(self._seen)
            raise Ended
        return outputs


def auto(counter, seed, **keywords):
    design, counter.room = counter.design, 0.0
    space = {
        f"x{i}": ef.Integer(int(low), int(high)) if i in design.whole else ef.Real(low, high)
        for i, (low, high) in enumerate(zip(design.low, design.high, strict=True))
    }

    def objective(x):
        return ef.Outcome(*counter(list(x.values())))

    ef.minimize(objective, space, max_evaluations=counter.budget, rng=seed, **keywords)


def slsqp(counter, seed):
    from scipy.optimize import minimize

    design, rng = counter.design, np.random.default_rng(seed)
    _, limits, equalities = design.outputs(design.solution)
    constraints = [{"type": "ineq", "fun": lambda x: -counter(x)[1]}] * bool(len(limits))
    constraints += [{"type": "eq", "fun": lambda x: counter(x)[2]}] * bool(len(equalities))
    for _ in range(counter.budget):
        minimize(
            lambda x: counter(x)[0],
            rng.uniform(design.low, design.high),
            method="SLSQP",
            bounds=np.column_stack((design.low, design.high)),
            constraints=constraints,
            options={"ftol": 1e-10, "maxiter": 300},
        )


def _sides(counter, x):
    _, limits, equalities = counter(x)
    return np.append(limits, np.abs(equalities) - ROOM)


def scipy_de(counter, seed):
    from scipy.optimize import NonlinearConstraint, differential_evolution

    design = counter.design
    differential_evolution(
        lambda x: counter(x)[0],
        np.column_stack((design.low, design.high)),
        constraints=NonlinearConstraint(lambda x: _sides(counter, x), -np.inf, 0),
        integrality=np.isin(np.arange(len(design.low)), design.whole),
        rng=seed,
        tol=0,
        maxiter=counter.budget // 10,
        polish=False,
    )


def _pymoo_run(algorithm, outputs, shape, budget, seed):
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Wrapped(Problem):
        def _evaluate(self, xs, out):
            costs, sides = zip(*map(outputs, xs), strict=True)
            out["F"], out["G"] = np.array(costs), np.array(sides)

    minimize(Wrapped(**shape), algorithm, ("n_eval", budget), seed=seed)


def pymoo_de(counter, seed):
    from pymoo.algorithms.soo.nonconvex.de import DE

    design = counter.design
    count = sum(map(len, design.outputs((design.low + design.high) / 2)[1:]))
    shape = {"n_var": len(design.low), "n_ieq_constr": count, "xl": design.low, "xu": design.high}
    _pymoo_run(DE(), lambda x: (counter(x)[0], _sides(counter, x)), shape, counter.budget, seed)


def evaluations(solver, design, budget, seeds, **keywords):
    """Until each seed's run has solved it; inf if it has not within the budget."""
    counters = [Counter(design, budget, seed) for seed in seeds]
    for counter, seed in zip(counters, seeds, strict=True):
        with contextlib.suppress(Ended), warnings.catch_warnings():
            warnings.simplefilter("default" if solver is auto else "ignore")
            solver(counter, seed, **keywords)
    return [counter.solved_at for counter in counters]


def smooth_designs(numbers=range(1, 14)):
    return [*map(problems.cec, numbers), *(problems.designs() if 1 in numbers else [])]


def rough_designs():
    plain = [*map(problems.cec, (4, 6, 7, 9, 24)), *problems.designs()]
    return [twin(design) for twin in TWINS for design in plain]


def _compared(name, designs, peers, peer, budget, settings, must):
    """The geometric means are of each problem's median, where a failure counts as the budget."""
    seeds, ours, theirs = range(settings.seed, settings.seed + settings.runs), [], []
    for design in designs:
        ours.append(evaluations(auto, design, budget, seeds))
        theirs.append(min((evaluations(p, design, budget, seeds) for p in peers), key=np.median))
        print(design.name, np.median(ours[-1]), np.median(theirs[-1]), sep=" | ", file=sys.stderr)
    solved = [int(np.isfinite(side).sum()) for side in (ours, theirs)]
    means = [
        np.exp(np.log(np.median(side, axis=1).clip(0, budget)).mean()) for side in (ours, theirs)
    ]
    quality = f"solved {solved[0]} and {solved[1]} of {np.size(ours)} runs"
    return Row(
        name, *means, peer, "evaluations", must, None, False, quality, solved[0] >= solved[1]
    )


def knapsacks(settings):
    files = sorted((settings.instances / "knapsack").iterdir()) if settings.instances else []
    for file in files:
        items, none = ef.plugin("knapsack", file=file), np.empty((0, 2), int)
        parts = items.profits, items.weights[None], np.array([items.capacity])
        yield problems.Knapsack(file.name, *parts, none, np.empty(0))
    yield problems.random_knapsack(60, limits=5)
    yield problems.random_knapsack(100, pairs=200)
    yield problems.random_knapsack(50, limits=3, pairs=150)


def shortfall(knapsack, optimum, budget, seed):
    """Per cent, with the profit and the weights as black boxes, and the evaluations used."""

    def objective(x):
        return ef.Outcome(knapsack.profit(x), knapsack.weights @ x - knapsack.capacities)

    space = ef.Binary(len(knapsack.profits))
    result = ef.maximize(objective, space, max_evaluations=budget, target=optimum, rng=seed)
    return 100 * (1 - result.fun / optimum) if result.feasible else math.inf, result.nfev


def pymoo_ga(cost, n, most, budget, seed):
    """The best feasible cost after each distinct point."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.operators.crossover.pntx import TwoPointCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling

    seen = {}

    def outputs(x):
        value, excess = cost(x), x.sum() - most
        seen[x.tobytes()] = value if excess <= 0 else math.inf
        return value, [excess]

    operators = {"crossover": TwoPointCrossover(), "mutation": BitflipMutation()}
    algorithm = GA(sampling=BinaryRandomSampling(), **operators)
    _pymoo_run(algorithm, outputs, {"n_var": n, "n_ieq_constr": 1, "xl": 0, "xu": 1}, budget, seed)
    return np.minimum.accumulate(list(seen.values()))


def subset_evaluations(cost, n, most, target, budget, seed):
    def objective(x):
        return ef.Outcome(cost(x), [x.sum() - most])

    result = ef.minimize(objective, ef.Binary(n), max_evaluations=budget, target=target, rng=seed)
    return result.nfev if result.success else math.inf


def _subsets(make, n, most, settings, budget=10_000):
    """The evaluations in which each side reaches the cost at which the GA ends."""
    ours, theirs = [], []
    for seed in range(settings.seed, settings.seed + settings.runs):
        trace = pymoo_ga(cost := make(n, seed), n, most, budget, seed)
        theirs.append(1 + int(trace.argmin()))
        ours.append(subset_evaluations(cost, n, most, min(trace[-1], 1e300), budget, seed))
    name = f"{make.__name__.replace('_', ' ')}, {most} of {n}"
    return Row(name, np.median(ours), np.median(theirs), "pymoo's GA", "evaluations", 2)


def rows(settings):
    groups = [
        ("smooth: g1 to g13, designs", smooth_designs, [slsqp], "SLSQP", 5000, 1 / 1.5),
        ("smooth: g14 to g24", lambda: smooth_designs(HELD_OUT), [slsqp], "SLSQP", 5000, 1 / 1.5),
        ("rough twins", rough_designs, [scipy_de, pymoo_de], "the better DE", 10_000, 3),
    ]
    for name, make, peers, peer, budget, must in groups:
        if settings.wants(name):
            yield _compared(name, make(), peers, peer, budget, settings, must)
    for knapsack in knapsacks(settings) if settings.wants("knapsacks") else ():
        n, optimum = len(knapsack.profits), knapsack.exact_optimum()
        budget = (30 if len(knapsack.pairs) else 10) * n
        seeds = range(settings.seed, settings.seed + settings.runs)
        gap, used = np.median(
            [shortfall(knapsack, optimum, budget, seed) for seed in seeds], axis=0
        )
        yield Row(
            knapsack.name, gap, 0.5, "the limit", "% short", 1, quality=f"{used / n:.1f} n used"
        )
    if settings.wants("subsets"):
        yield _subsets(problems.feature_selection, 200, 10, settings)
        yield _subsets(problems.facility_location, 100, 8, settings)


#: Without g20, which has no known feasible point.
HELD_OUT = (14, 15, 16, 17, 18, 19, 21, 22, 23, 24)
