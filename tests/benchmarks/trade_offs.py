"""Problems with several objectives, as plain functions of many rows, and pymoo's run on each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import edaforge as ef


@dataclass
class Case:
    """`evaluate(xs)` gives the costs and the constraints, or None for the latter."""

    space: ef.Space
    objectives: int
    evaluate: Callable
    noise: float = 0.0

    def measured(self, seed):
        """`evaluate` with noise added, and the list of all rows that it has had."""
        rng, rows = np.random.default_rng(seed), []

        def evaluate(xs):
            rows.append(np.array(xs))
            cost, constraints = self.evaluate(xs)
            return cost + self.noise * rng.standard_normal(cost.shape), constraints

        return evaluate, rows

    def true_costs(self, rows):
        """Of each row in turn; infinite for one that is infeasible."""
        cost, constraints = self.evaluate(np.concatenate(rows))
        holds = True if constraints is None else (constraints <= 0).all(axis=1, keepdims=True)
        return np.where(holds & np.isfinite(cost).all(axis=1, keepdims=True), cost, np.inf)


def from_pymoo(name, moved=None, **options):
    """With shuffled variables. `moved` turns rows into the problem's own, given a random centre."""

    def make(rng):
        from pymoo.problems import get_problem

        problem = get_problem(name, **options)
        low, high, order = problem.xl, problem.xu, rng.permutation(problem.n_var)
        centre = low + (high - low) * rng.uniform(0.2, 0.8, problem.n_var)
        positions = problem.n_obj - 1

        def evaluate(xs):
            xs = xs[:, order.argsort()]
            if moved:
                xs[:, positions:] = moved(xs, centre, low, high)[:, positions:]
            with np.errstate(all="ignore"):
                cost, constraints = problem.evaluate(xs, return_values_of=["F", "G"])
            return cost, constraints if problem.n_ieq_constr else None

        return Case(ef.Real(low[order], high[order]), problem.n_obj, evaluate)

    return make


def off_bound(xs, centre, low, high):
    """The optimum leaves the lower bound, and becomes a kink."""
    return np.abs(xs - centre) / np.maximum(centre - low, high - centre)


def off_centre(xs, centre, low, high):
    return xs - centre + (low + high) / 2


def rotated(power, n=10, noise=0.0):
    """Two turned ellipsoids; with a power of 1, cones with kinks. Each is bent by a logarithm."""

    def make(rng):
        turns = np.linalg.qr(rng.normal(size=(2, n, n)))[0] * np.logspace(0, 1, n)
        centres = rng.uniform(-3, 3, (2, 1, n))

        def evaluate(xs):
            sums = (np.abs((xs - centres) @ turns) ** power).mean(axis=2).T
            return np.log1p(sums / 10**power), None

        return Case(ef.Real(-5, 5, size=n), 2, evaluate, noise)

    return make


def pair(name, bend=np.positive, **options):
    """Two instances of a built-in problem on bits, each with its own shuffle and flips."""

    def make(rng):
        problems = [ef.plugin(name, seed=int(rng.integers(10**6)), **options) for _ in range(2)]
        n = problems[0].space.n
        orders, flips = [rng.permutation(n) for _ in problems], rng.integers(2, size=(2, n))
        sign = 1 if problems[0].direction == "minimize" else -1

        def evaluate(xs):
            views = zip(problems, orders, flips, strict=True)
            values = [each.evaluate(xs[:, order] ^ flip) for each, order, flip in views]
            return sign * bend(np.column_stack(values).astype(float)), None

        return Case(ef.Binary(n), 2, evaluate)

    return make


def knapsacks(rng, n=100):
    """Two profits and two weights for each item. Each knapsack holds half of its total."""
    profits, weights = rng.integers(10, 101, (2, n, 2))
    return Case(
        ef.Binary(n), 2, lambda xs: (-1.0 * xs @ profits, xs @ weights - weights.sum(0) / 2)
    )


def partitions(rng, n=50):
    """How unevenly two lists of numbers are split: rugged, and no sum of few terms."""
    numbers = rng.random((n, 2))
    return Case(ef.Binary(n), 2, lambda xs: (np.abs((2.0 * xs - 1) @ numbers - n / 6) ** 0.5, None))


def coverage(rng, n=60):
    """The mean distance to the nearest open site, against the sites' price: no sum of few terms."""
    sites, clients, prices = rng.random((n, 1, 2)), rng.random((40, 2)), rng.uniform(1, 3, n)
    distances = np.linalg.norm(sites - clients, axis=2)

    def evaluate(xs):
        nearest = np.where(xs[:, :, None], distances, 1.5).min(axis=1)
        return np.column_stack((nearest.mean(axis=1), xs @ prices)), None

    return Case(ef.Binary(n), 2, evaluate)


#: The searches were tuned on these.
TUNED = {
    "ZDT1": from_pymoo("zdt1", off_bound),
    "ZDT4": from_pymoo("zdt4", off_centre),
    "DTLZ1, 3": from_pymoo("dtlz1", off_centre, n_obj=3, n_var=7),
    "DTLZ2, 5": from_pymoo("dtlz2", off_centre, n_obj=5, n_var=14),
    "DTLZ7, 3": from_pymoo("dtlz7", off_bound, n_obj=3, n_var=22),
    "BNH": from_pymoo("bnh"),
    "OSY": from_pymoo("osy"),
    "welded beam": from_pymoo("welded_beam"),
    "turned ellipsoids": rotated(2),
    "NK, k = 3": pair("nk", n=60, k=3),
    "knapsacks": knapsacks,
    "DTLZ4, 3": from_pymoo("dtlz4", off_centre, n_obj=3, n_var=12),
    "WFG9, 3": from_pymoo("wfg9", n_obj=3, n_var=12),
    "turned cones": rotated(1),
    "spin glasses": pair("ising", n=64),
    "traps": pair("trap", n=60, k=5),
    "NK, k = 4, random, cubed": pair("nk", lambda v: v**3, n=50, k=4, neighbours="random"),
    "coverage": coverage,
    "NK, 100, k = 4": pair("nk", n=100, k=4),
    "partitions": partitions,
}
HELD_OUT = {
    "ZDT2": from_pymoo("zdt2", off_bound),
    "ZDT3": from_pymoo("zdt3", off_bound),
    "ZDT6": from_pymoo("zdt6", off_bound),
    "DTLZ1, 5": from_pymoo("dtlz1", off_centre, n_obj=5, n_var=9),
    "DTLZ2, 3": from_pymoo("dtlz2", off_centre, n_obj=3, n_var=12),
    "DTLZ3, 3": from_pymoo("dtlz3", off_centre, n_obj=3, n_var=12),
    "DTLZ5, 3": from_pymoo("dtlz5", off_centre, n_obj=3, n_var=12),
    "DTLZ7, 5": from_pymoo("dtlz7", off_bound, n_obj=5, n_var=24),
    "TNK": from_pymoo("tnk"),
    "truss": from_pymoo("truss2d"),
    "car side": from_pymoo("carside"),
    "Kursawe": from_pymoo("kursawe"),
    "WFG4": from_pymoo("wfg4", n_obj=2, n_var=12),
    "turned ellipsoids, noisy": rotated(2, noise=0.02),
}


def run_ours(case, seed, evaluations, **keywords):
    """The true cost of each evaluation in turn."""
    evaluate, rows = case.measured(seed)

    def objective(xs):
        cost, constraints = evaluate(xs)
        return cost if constraints is None else ef.Outcome(cost, constraints=constraints)

    keywords |= {"max_evaluations": evaluations, "noisy": case.noise > 0, "vectorized": True}
    ef.minimize(objective, case.space, objectives=case.objectives, rng=seed, **keywords)
    return case.true_costs(rows)


def run_pymoo(case, seed, evaluations):
    """As `run_ours`: NSGA-II with 100 members or, from four objectives, NSGA-III with 126."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling
    from pymoo.optimize import minimize
    from pymoo.util.ref_dirs import get_reference_directions

    (evaluate, rows), space = case.measured(seed), case.space
    is_bits = space.domain == "discrete"
    constraints = case.evaluate(space.sample(2, np.random.default_rng(0)))[1]

    class Wrapped(Problem):
        def _evaluate(self, xs, out, *args, **keywords):
            out["F"], given = evaluate(xs.astype(int) if is_bits else xs)
            if given is not None:
                out["G"] = given

    problem = Wrapped(
        n_var=space.n,
        n_obj=case.objectives,
        n_ieq_constr=0 if constraints is None else constraints.shape[1],
        xl=0 if is_bits else space.low,
        xu=1 if is_bits else space.high,
    )
    if is_bits:
        operators = BinaryRandomSampling(), UniformCrossover(), BitflipMutation()
        algorithm = NSGA2(
            **dict(zip(("sampling", "crossover", "mutation"), operators, strict=True))
        )
    elif case.objectives < 4:
        algorithm = NSGA2()
    else:
        algorithm = NSGA3(get_reference_directions("das-dennis", case.objectives, n_partitions=5))
    minimize(problem, algorithm, ("n_eval", evaluations), seed=seed)
    return case.true_costs(rows)[:evaluations]


def volume_ratio(ours, theirs):
    """Of the hypervolumes, with the reference a tenth beyond the joint front's worst corner."""
    import moocore

    fronts = [cost[np.isfinite(cost).all(axis=1)] for cost in (ours, theirs)]
    if not all(map(len, fronts)):
        return np.inf if len(fronts[0]) else 0.0
    fronts = [moocore.filter_dominated(front) for front in fronts]
    joint = moocore.filter_dominated(np.vstack(fronts))
    low, span = joint.min(axis=0), np.ptp(joint, axis=0).clip(1e-12)
    fronts = [front[(front < 1.1).all(axis=1)] for front in ((f - low) / span for f in fronts)]

    def volume(front):
        if front.shape[1] < 5 or not len(front):
            return moocore.hypervolume(front, ref=1.1) if len(front) else 0.0
        return moocore.hv_approx(front, ref=1.1, nsamples=10_000)

    mine, peers = map(volume, fronts)
    return mine / peers if peers else np.inf
