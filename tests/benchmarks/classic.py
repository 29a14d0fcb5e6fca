"""The classic algorithms: a generation beside pateda's, and what each one's paper claims.

`python -m tests.benchmarks.classic [generation] [growth] [claims]` prints Markdown tables.
"""

import contextlib
import sys
import time

import numpy as np

import edaforge as ef

SEEDS = 10
BITS, POPULATION, GENERATIONS = 50, 2000, 2


def table(*columns):
    print(f"\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")


def line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def time_ours(trap, plugins):
    """The CPU time of a generation with its evaluation, and the last offspring's mean value."""
    fastest = np.inf
    for _ in range(5):
        optimizer = ef.Optimizer(trap, plugins=plugins, population=POPULATION, rng=0)
        ends = []
        for _ in range(GENERATIONS + 1):
            values = trap.evaluate(xs := optimizer.ask())
            optimizer.tell(xs, values)
            ends.append(time.process_time())
        fastest = min(fastest, np.diff(ends).mean())
    return fastest, values.mean()


def time_pateda(trap, name, **options):
    """The same, less the evaluation: it calls the objective one row at a time."""
    with contextlib.redirect_stdout(sys.stderr):  # its notices would land in the table
        from pateda.algorithms import discrete

    values, starts, ends = [], [], []

    def objective(x):
        if len(values) % POPULATION == 0:
            starts.append(time.process_time())
        values.append(trap.evaluate(x[None])[0])
        if len(values) % POPULATION == 0:
            ends.append(time.process_time())
            if len(ends) > GENERATIONS:
                raise StopIteration  # before it learns a model that nothing would use
        return values[-1]

    settings = {"pop_size": POPULATION, "n_gen": GENERATIONS + 1, "random_seed": 0}
    with contextlib.suppress(StopIteration), contextlib.redirect_stdout(sys.stderr):
        getattr(discrete, name)(BITS, 2, objective, **settings, **options).run()
    return np.subtract(starts[1:], ends[:-1]).mean(), np.mean(values[-POPULATION:])


def generation():
    """Both sides select half and breed a whole population, with pateda's limits and window."""
    trap = ef.plugin("trap", n=BITS, shuffle=True)
    whole, window = (
        ef.plugin("generational", elites=1),
        ef.plugin("restricted-tournament", window=20),
    )
    cliques = np.array([[0, len(block), *block] for block in trap.blocks])
    table("algorithm", "edaforge", "pateda", "ratio", "mean offspring: edaforge", "pateda")
    for name, plugins, options in (
        ("BOA", [ef.plugin("boa", max_parents=3), whole], {}),
        ("HBOA", ["hboa", window], {"local_structure": "dt"}),
        ("BMDA", ["bmda", whole], {}),
        ("FDA", ["fda", "truncation"], {"cliques": cliques}),
    ):
        ours, our_mean = time_ours(trap, plugins)
        theirs, their_mean = time_pateda(trap, name, **options)
        times = f"{1000 * ours:.2f} ms", f"{1000 * theirs:,.0f} ms", f"{theirs / ours:,.0f}×"
        line(f"`{name.lower()}`", *times, f"{our_mean:.1f}", f"{their_mean:.1f}")


class Chain(ef.Problem):
    """Scattered neighbours should agree. No single bit says anything about the value."""

    direction = "maximize"

    def __init__(self, n):
        super().__init__()
        self.space, self.optimum = ef.Binary(n), n - 1
        self.order = np.random.default_rng(0).permutation(n)

    def evaluate(self, xs):
        return (np.diff(xs[:, self.order]) == 0).sum(axis=1)


def efforts(problem, algorithm, population, generations, allowed_failures=1):
    """The evaluations of each seed that reaches the optimum; None once too many have failed."""
    found, failures = [], 0
    for seed in range(SEEDS):
        settings = {"population": population, "generations": generations, "rng": seed}
        result = ef.optimize(problem, algorithm=algorithm, target=problem.optimum, **settings)
        if result.fun == problem.optimum:
            found.append(result.nfev)
        elif (failures := failures + 1) > allowed_failures:
            return None
    return found


def growth():
    """Each size gets the first population, in steps of √2, with which 9 of 10 seeds succeed."""

    def shuffled(name):
        return lambda n: ef.plugin(name, n=n, shuffle=True)

    table("algorithm", "problem", "n", "population", "median evaluations", "exponent")
    for algorithm, label, make, sizes in (
        ("hboa", "HIFF", shuffled("hiff"), (32, 64, 128, 256)),
        *((name, "trap", shuffled("trap"), (20, 40, 80)) for name in ("boa", "ecga", "fda")),
        ("bmda", "chain", Chain, (20, 40, 80)),
    ):
        population, populations, medians = 50.0, [], []
        for n in sizes:
            while not (found := efforts(make(n), algorithm, round(population), 10 * round(n**0.5))):
                population *= 2**0.5
            populations.append(round(population))
            medians.append(round(np.median(found)))
        exponent = np.polyfit(np.log(sizes), np.log(medians), 1)[0]
        columns = (" / ".join(f"{x:,}" for x in own) for own in (sizes, populations, medians))
        line(f"`{algorithm}`", label, *columns, f"{exponent:.2f}")


def claims():
    table("problem", "solved by `umda` with 4,000")
    trap = ef.plugin("trap", n=40, shuffle=True)
    for label, problem in (("trap 40", trap), ("chain 80", Chain(80))):
        line(label, f"{len(efforts(problem, 'umda', 4000, 100, SEEDS))} of {SEEDS}")
    onemax, populations = ef.plugin("onemax", n=100), (10, 20, 40, 60)
    learner, selection = ef.plugin("univariate", smoothing=0), ef.plugin("tournament", fraction=1)
    table("population", *map(str, populations))
    for label, plugins in (("`cga`", ["cga"]), ("real", [learner, selection, "generational"])):
        means = []
        for size in populations:
            settings = {"plugins": plugins, "population": size, "max_evaluations": 100 * size}
            means.append(
                np.mean([ef.optimize(onemax, rng=s, **settings).fun for s in range(SEEDS)])
            )
        line(label, *(f"{mean:.1f}" for mean in means))
    table("learner", "median cost at the worse of two optima")
    for learner in ("full-gaussian", "kernel-density", "gaussian-mixture"):
        line(
            f"`{learner}`", f"{np.median([two_bowls(learner, seed) for seed in range(SEEDS)]):.1g}"
        )


def two_bowls(learner, seed):
    """How near a run of 5 variables comes to both of two equal optima."""
    nearest = np.full(2, np.inf)

    def cost(xs):
        bowls = np.square(xs[:, None] - [[-3], [3]]).sum(axis=2)
        np.minimum(nearest, bowls.min(axis=0), out=nearest)
        return bowls.min(axis=1)

    settings = {"population": 1000, "generations": 20, "vectorized": True, "rng": seed}
    ef.minimize(cost, ef.Real(-6, 6, size=5), plugins=[learner], **settings)
    return nearest.max()


if __name__ == "__main__":
    for part in sys.argv[1:] or ("generation", "growth", "claims"):
        {"generation": generation, "growth": growth, "claims": claims}[part]()
