"""`auto` on permutations, beside an annealer that is told the right move, and pymoo's GA.

python -m tests.benchmarks.orders [sums] [rugged] [twins] [built-in] [limits] [--runs 10]
"""

import argparse
import csv
import functools
import resource
import time

import numba
import numpy as np

import edaforge as ef
from edaforge.terms import OrderTerms
from tests.benchmarks.harness import instance_folder

PROBLEMS = {"tsp": "tsp", "qap": "qap", "flowshop": "flow-shop", "ordering": "linear-ordering"}
SWAP, INSERT, REVERSE = ef.Permutation.MOVES
SUMS = ["berlin52", "kroA100", "ftv33", "N-t59b11xx", "N-be75eec", "N-stabu70"]
RUGGED = ["nug30", "tai20a", "tai20_10_0", "tai50_10_0"]
GA_BUDGET = 20_000


@functools.cache
def instances():
    """By name: the problem, and its best known value."""
    folder, found = instance_folder(), {}
    if folder is None:
        raise SystemExit("Set EDAFORGE_INSTANCES to the folder of public instances.")
    with (folder / "manifest.csv").open(newline="") as manifest:
        for entry in csv.DictReader(manifest):
            path = folder / entry["path"]
            if kind := PROBLEMS.get(path.parent.name):
                found[path.stem] = ef.plugin(kind, file=path), float(entry["best_known"])
    return found


class BlackBox:
    """An instance with its items shuffled, as a function of rows. `twist` distorts the cost."""

    def __init__(self, name, seed, twist=None):
        problem, best = instances()[name]
        self.cost, self.n, self.rng = problem.terms(), problem.space.n, np.random.default_rng(seed)
        self.least = best if problem.direction == "minimize" else -best
        self.labels, self.twist = self.rng.permutation(self.n), twist
        is_symmetric_tour = getattr(self.cost, "is_symmetric", False)
        self.move = SWAP if problem.name == "qap" else REVERSE if is_symmetric_tour else INSERT

    def __call__(self, xs):
        # The rows are known to be valid, and the check would be most of the annealer's time.
        costs = self.cost._costs(self.labels[xs].astype(np.int32))
        return self.twist(costs / abs(self.least), self.rng) if self.twist else costs

    def gap(self, x):
        return 100 * (self.cost.evaluate([self.labels[x]])[0] - self.least) / abs(self.least)


def auto(box, budget, seed, **settings):
    target = None if box.twist else box.least
    space, limits = ef.Permutation(box.n), {"max_evaluations": budget, "target": target}
    return ef.minimize(box, space, vectorized=True, rng=seed, **limits, **settings)


@numba.njit
def moved(x, move, i, j):
    y, low, high = x.copy(), min(i, j), max(i, j)
    if move == REVERSE:
        y[low : high + 1] = x[low : high + 1][::-1]
    elif move == SWAP:
        y[i] = x[j]
    else:
        y[low : high + 1] = np.roll(x[low : high + 1], -1 if i < j else 1)
    y[j] = x[i]
    return y


def annealer(box, budget, seed):
    """Cools geometrically from 0.2 to 0.01 of the mean change of its first 100 moves."""
    rng = np.random.default_rng(seed)
    best = x = rng.permutation(box.n)
    least = cost = box(x[None])[0]
    firsts = rng.integers(box.n, size=budget - 1)
    moves = np.column_stack(
        (firsts, (firsts + rng.integers(1, box.n, budget - 1)) % box.n)
    ).tolist()
    mean = np.abs(box(np.array([moved(x, box.move, *ends) for ends in moves[:100]])) - cost).mean()
    tolerated = mean * np.geomspace(0.2, 0.01, budget - 101) * rng.exponential(size=budget - 101)
    for ends, most in zip(moves[100:], tolerated, strict=True):
        y = moved(x, box.move, *ends)
        if (value := box(y[None])[0]) <= cost + most:
            x, cost = y, value
            if cost < least:
                best, least = x, cost
    return best


def genetic(box, budget, seed):
    """The operators of pymoo's own example for permutations."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ox import OrderCrossover
    from pymoo.operators.mutation.inversion import InversionMutation
    from pymoo.operators.sampling.rnd import PermutationRandomSampling
    from pymoo.optimize import minimize

    class Wrapped(Problem):
        def _evaluate(self, xs, out, *args, **keywords):
            out["F"] = box(xs.astype(int))

    operators = {"crossover": OrderCrossover(), "mutation": InversionMutation()}
    algorithm = GA(pop_size=100, sampling=PermutationRandomSampling(), **operators)
    problem = Wrapped(n_var=box.n, xl=0, xu=box.n - 1, vtype=int)
    return minimize(problem, algorithm, ("n_eval", budget), seed=seed).X.astype(int)


def show(*cells):
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells), "|")


def mean_gap(search, name, budget, runs, twist=None):
    boxes = [BlackBox(name, seed, twist) for seed in range(runs)]
    return np.mean([box.gap(search(box, budget, seed)) for seed, box in enumerate(boxes)] or np.nan)


def black_boxes(names, budget_for, args):
    show("instance", "budget", "auto", "worst", "evaluations / n²", "µs each", "annealer", "GA")
    auto(BlackBox("gr17", 0), 4000, 0)  # loads the kernels
    for name in names:
        boxes = [BlackBox(name, seed) for seed in range(args.runs)]
        n, start = boxes[0].n, time.process_time()
        results = [auto(box, budget_for(n), seed) for seed, box in enumerate(boxes)]
        seconds, used = time.process_time() - start, [result.nfev for result in results]
        gaps = [box.gap(result.x) for box, result in zip(boxes, results, strict=True)]
        ours = np.mean(gaps), max(gaps), np.median(used) / n**2, round(1e6 * seconds / sum(used))
        annealed = mean_gap(annealer, name, budget_for(n), args.runs)
        show(name, budget_for(n), *ours, annealed, mean_gap(genetic, name, GA_BUDGET, args.ga_runs))


TWISTS = {
    "cubed": lambda costs, rng: costs**3,
    "exponential": lambda costs, rng: np.exp(10 * costs),
    "rounded to 1%": lambda costs, rng: costs.round(2),
    "1% noise": lambda costs, rng: costs + 0.01 * rng.normal(size=len(costs)),
}


def twins(args):
    show("instance", "twin", "auto", "annealer")
    for name, budget in ("berlin52", 2 * 52**2), ("N-t59b11xx", 2 * 44**2), ("nug30", 20_000):
        for label, twist in TWISTS.items():

            def ours(*run, noisy="noise" in label):
                return auto(*run, noisy=noisy).x

            show(
                name,
                label,
                *(mean_gap(s, name, budget, args.runs, twist) for s in (ours, annealer)),
            )


def built_in(args):
    show("instance", "gap", "seconds")
    for name, (problem, best) in instances().items():
        ef.optimize(ef.plugin(problem.name, n=8), max_evaluations=100, rng=0)
        result = ef.optimize(problem, target=best, max_time=args.seconds, rng=0)
        loss = result.fun - best if problem.direction == "minimize" else best - result.fun
        show(name, 100 * loss / best, result.seconds)


def limits(args):
    show("black box", "evaluations", "trust", "CPU seconds", "peak MB so far")
    rng = np.random.default_rng(0)
    costs = {
        "tour of 300": ef.plugin("tsp", n=300).terms(),
        "directed tour of 300": ef.plugin("tsp", n=300, directed=True).terms(),
        "precedence of 160": OrderTerms(160, precedence=rng.random((160, 160))),
    }
    for name, cost in costs.items():
        start = time.process_time()
        result = ef.minimize(
            cost.evaluate,
            cost.space,
            vectorized=True,
            max_evaluations=2 * cost.n**2,
            callback=lambda result: getattr(result.model, "trust", 0) == 1,
            rng=0,
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        show(name, result.nfev, result.model.trust, time.process_time() - start, peak)


TABLES = {
    "sums": functools.partial(black_boxes, SUMS, lambda n: 2 * n * n),
    "rugged": functools.partial(black_boxes, RUGGED, lambda n: 20_000),
    "twins": twins,
    "built-in": built_in,
    "limits": limits,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES, help=" ".join(TABLES))
    parser.add_argument("--runs", type=int, default=10, help="seeds behind each mean")
    parser.add_argument("--ga-runs", type=int, default=1, help="the same for the GA, which is slow")
    parser.add_argument("--seconds", type=float, default=10, help="for each built-in problem")
    arguments = parser.parse_args()
    for table in arguments.tables:
        print(f"\n## {table}\n", flush=True)
        TABLES[table](arguments)
