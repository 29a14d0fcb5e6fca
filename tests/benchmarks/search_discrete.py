"""`auto` against GOMEA on black-box discrete functions: evaluations to the optimum, and time.

Run as a module, it prints the tables of docs/benchmarks/discrete.md, or those that are named.
"""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

import edaforge as ef
from tests import hard_functions as hard
from tests.benchmarks import discrete_functions as unlike
from tests.benchmarks.harness import Row, Settings

#: The objective returns this at the optimum, so that every solver stops there, noise or no noise.
FOUND = 1e30
#: `auto` was tuned on seeds below this, and on spin glass files that are not used here.
FIRST_SEED = 1000


@dataclass(frozen=True)
class Case:
    name: str
    #: From a generator and the folder of public instances to a function.
    build: Callable
    must: float | None = None
    aim: float | None = None
    budget: int = 1_000_000
    timed: bool = False
    needs_files: bool = False


@dataclass(frozen=True)
class Run:
    evaluations: float
    best: float
    seconds: float


def _glass(n):
    return lambda rng, files: hard.spin_glass(
        files, f"ising/torus_{n}_{rng.integers(1, 3)}.txt", rng
    )


def _trap(rng, _=None):
    return hard.trap(100, 5, rng)


def _nk(rng, _=None):
    return hard.adjacent_nk(80, 5, rng)


def _pbo(name, number):
    return Case(f"{name} 64", lambda rng, _: hard.pbo(number, 64, rng), 0.5, 1, 200_000)


def _spoiled(name, build):
    return Case(name, lambda rng, _: build(rng), 1)


CASES = (
    Case("spin glass 100", _glass(100), 4, 50, needs_files=True),
    Case("spin glass 256", _glass(256), 10, 50, 3_000_000, timed=True, needs_files=True),
    Case("spin glass 400", _glass(400), 10, 50, 3_000_000, timed=True, needs_files=True),
    Case("trap-5 100", _trap, 5, 20),
    Case("trap-5 200", lambda rng, _: hard.trap(200, 5, rng), 5, 20),
    Case("NK 80", _nk, 5, 20),
    _pbo("LeadingOnes", 2),
    _pbo("Epistasis", 7),
    _pbo("LABS", 18),
    _pbo("N-Queens", 23),
    _spoiled("NK 80, exponentiated", lambda rng: hard.transformed(_nk(rng), math.exp)),
    _spoiled("NK 80, noise of 0.1", lambda rng: replace(_nk(rng), noise=0.1)),
    _spoiled("NK 80, 3 dense parities", lambda rng: hard.with_parities(_nk(rng), 3, 0.5, rng)),
    _spoiled("NK 80, 2 dense squares", lambda rng: hard.with_squares(_nk(rng), 2, 0.3, rng)),
    _spoiled("trap-5 100, 2 dense squares", lambda rng: hard.with_squares(_trap(rng), 2, 1, rng)),
    Case("chain 50, 5 states", lambda rng, _: hard.adjacent_nk(50, 2, rng, states=5)),
    Case("HIFF 128", lambda rng, _: hard.hiff(128, rng), budget=300_000),
    Case("spin glass 100, 200 evaluations", _glass(100), budget=200, needs_files=True),
    Case("NK 80, 200 evaluations", _nk, budget=200),
)


#: Cheap functions with no sparse structure, where a run's time is mostly the solver's own.
CHEAP = (
    Case("partition 70", lambda rng, _: unlike.partition(70, rng), budget=60_000),
    Case("partition 128", lambda rng, _: unlike.partition(128, rng), budget=60_000),
    Case("LABS 64", lambda rng, _: unlike.labs(64, rng), budget=60_000),
    Case("LABS 128", lambda rng, _: unlike.labs(128, rng), budget=60_000),
    Case("HIFF 128", lambda rng, _: hard.hiff(128, rng), budget=300_000),
    Case("subset sum 100", lambda rng, _: unlike.subset_sum(100, rng), budget=60_000),
    Case("vector partition 96", lambda rng, _: unlike.vector_partition(96, rng), budget=60_000),
    Case("dense glass 100", lambda rng, _: unlike.dense_glass(100, rng), budget=60_000),
)
#: Budgets, in sweeps.
RUNGS = (2, 5, 10, 20, 40)
IN_FLIGHT = 96


class Watched:
    """The function that every solver gets. It notes the call that first hits the optimum."""

    def __init__(self, function, rng):
        self.function, self.rng = function, rng
        self.goal = function.optimum - 1e-9 * abs(function.optimum)
        self.calls, self.hit, self.best = 0, math.inf, -math.inf

    def __call__(self, x):
        value, noise = self.function.value(x), self.function.noise
        self.calls += 1
        self.best = max(self.best, value)
        if value >= self.goal:
            self.hit = min(self.hit, self.calls)
            return FOUND
        return value + noise * self.rng.normal() if noise else value


def _gomea(watched, budget, seed):
    import gomea

    class Fitness(gomea.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, objective_index, x):
            return watched(x)

    function, linkage = watched.function, gomea.linkage.LinkageTree()
    fitness = Fitness(function.n, value_to_reach=FOUND / 2, alphabet_size=function.states)
    gomea.DiscreteGOMEA(
        fitness=fitness, linkage_model=linkage, random_seed=seed, max_number_of_evaluations=budget
    ).run()


def _has_converged(result):
    return result.history[-1]["variance"] < 1e-20


def run(case, solver, seed, instances, **keywords):
    rng = np.random.default_rng(seed)
    function = case.build(rng, instances)
    watched, start = Watched(function, rng), time.process_time()
    if solver == "GOMEA":
        _gomea(watched, case.budget, seed)
    else:
        space = ef.Categorical(function.states, size=function.n)
        # The papers' algorithms have no restarts: they end on convergence or after 250 generations.
        ends = {} if solver == "auto" else {"generations": 250, "callback": _has_converged}
        limits = {"target": FOUND / 2, "max_evaluations": case.budget}
        ef.maximize(watched, space, algorithm=solver, rng=seed, **limits, **ends, **keywords)
    return Run(watched.hit, watched.best, time.process_time() - start)


def runs(case, solver, settings, **keywords):
    first = FIRST_SEED + settings.seed
    seeds = range(first, first + settings.runs)
    return [run(case, solver, seed, settings.instances, **keywords) for seed in seeds]


def _cases(settings):
    usable = [case for case in CASES if settings.instances or not case.needs_files]
    return [case for case in usable if settings.wants(case.name)]


def _median(found, figure):
    return float(np.median([getattr(one, figure) for one in found]))


def summary(found):
    """The median and range of the evaluations or, where no run succeeded, of the best values."""
    counts = sorted(one.evaluations for one in found)
    if counts[0] == math.inf:
        values = [one.best for one in found]
        return f"best {np.median(values):.4g} ({min(values):.4g} to {max(values):.4g})"
    if np.median(counts) == math.inf:
        return f"{np.isfinite(counts).sum()} of {len(counts)} solved"
    figures = np.median(counts), counts[0], counts[-1]
    median, least, most = (f"{x:,.0f}" if x < math.inf else "failed" for x in figures)
    return f"{median} ({least} to {most})"


def rows(settings):
    for case in _cases(settings):
        if case.timed:
            run(case, "auto", 0, settings.instances)  # compiles
        sides = runs(case, "auto", settings), runs(case, "GOMEA", settings)
        quality = "{}, against {}".format(*map(summary, sides))
        counts = [_median(side, "evaluations") for side in sides]
        if min(counts) < math.inf:
            yield Row(
                case.name, *counts, "GOMEA", "evaluations", case.must, case.aim, False, quality
            )
        else:
            values = [_median(side, "best") for side in sides]
            yield Row(case.name, *values, "GOMEA", "value", case.must and 1, None, True, quality)
        if case.timed:
            seconds = [_median(side, "seconds") for side in sides]
            name, solved = f"{case.name}, whole run", counts[0] < math.inf
            yield Row(name, *seconds, "GOMEA", "s", 1, 2, False, "optimum reached", solved)


def _print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _print_head(*cells):
    _print_row(*cells)
    _print_row(*["---"] * len(cells))


def print_evaluations(settings, solvers=("auto", "GOMEA", "ebna-bic")):
    _print_head("function", *solvers)
    for case in _cases(settings):
        _print_row(case.name, *(summary(runs(case, solver, settings)) for solver in solvers))


def print_times(settings):
    _print_head("function", "auto", "GOMEA", "auto over GOMEA", "auto's result", "GOMEA's result")
    run(CHEAP[0], "auto", 0, None)  # compiles
    for case in CHEAP:
        sides = runs(case, "auto", settings), runs(case, "GOMEA", settings)
        ours, theirs = (_median(side, "seconds") for side in sides)
        results = (summary(side).partition(" (")[0] for side in sides)
        _print_row(case.name, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.1f}×", *results)


def _bests(build, seed, **keywords):
    """The best value at each rung. One run serves for all, as a longer run extends a shorter."""
    function, values = build(np.random.default_rng(seed)), []
    budgets = np.array(RUNGS) * function.n * (function.states - 1)

    def recorded(x):
        values.append(function.value(x))
        return values[-1]

    space = ef.Categorical(function.states, size=function.n)
    ef.maximize(recorded, space, max_evaluations=int(budgets[-1]), rng=seed, **keywords)
    return np.maximum.accumulate(values)[budgets - 1]


def print_ladder(settings):
    _print_head("function", *RUNGS, f"`tabu-walk` at {RUNGS[-1]}")
    seeds = FIRST_SEED + settings.seed + np.arange(settings.runs)
    for name, build in unlike.LADDER.items():
        ours = np.mean([_bests(build, seed) for seed in seeds], axis=0)
        walk = np.mean([_bests(build, seed, plugins="tabu-walk")[-1] for seed in seeds])
        _print_row(name, *(f"{value:.4g}" for value in (*ours, walk)))


def print_in_flight(settings):
    _print_head("function", "1 in flight", f"{IN_FLIGHT} in flight", "ratio")
    for case in (
        Case("trap-4 64", lambda rng, _: hard.trap(64, 4, rng)),
        Case("NK 64", lambda rng, _: hard.adjacent_nk(64, 4, rng)),
        Case("HIFF 64", lambda rng, _: hard.hiff(64, rng)),
        _pbo("LeadingOnes", 2),
        _pbo("N-Queens", 23),
    ):
        one, many = (
            _median(runs(case, "auto", settings, in_flight=count), "evaluations")
            for count in (1, IN_FLIGHT)
        )
        _print_row(case.name, f"{one:,.0f}", f"{many:,.0f}", f"{many / one:.2f}")


TABLES = {
    "evaluations": print_evaluations,
    "times": print_times,
    "ladder": print_ladder,
    "in-flight": print_in_flight,
}

if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        TABLES[table](Settings())
