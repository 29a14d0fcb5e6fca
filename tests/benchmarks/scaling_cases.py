"""The rows of `scaling`: each kind of work, on a tiny input, a usual one and one ten times that."""

import functools
import gzip
import importlib.util
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import edaforge as ef
from edaforge.plugin.registry import registry
from tests.benchmarks.workloads import categorical_network, gaussian_network

#: These learn from rows alone. Other learners, and samplers but `pls`, are timed in short runs.
DATA_LEARNERS = ("bic", "k2", "bdeu", "pc", "ee", "univariate", "chain", "tree", "full-gaussian")
VARIABLES, RUN_VARIABLES = (10, 100, 1000), (10, 50, 500)
COMMAND = [sys.executable, "-m", "core.run"]


class Case(NamedTuple):
    name: str
    sizes: tuple[int, int, int]
    unit: str
    #: From a size and an empty folder, the call to time or the words of a command.
    prepare: Callable
    #: Whether the time is divided by the call's result, which is its number of evaluations.
    per_evaluation: bool = False


def cases():
    for section in (learning, sampling, parts_in_runs, problems, backends, storage, runs, overhead):
        yield from section()


def names(kind):
    return [item.entry.name for item in registry().all() if item.kind == kind]


@functools.cache
def data_set(states=None, rows=1000, n=100, converged=False):
    """Samples of a sparse network, Gaussian if there are no `states`, and their space."""
    rng = np.random.default_rng(7)
    if states is None:
        work = gaussian_network(rows, n, rng)
    elif isinstance(states, int) and states <= 4:
        work = categorical_network(rows, n, rng, states)
    else:  # a random table would be too large to learn, so odd columns are noisy copies
        space = ef.Categorical(np.resize(states, n))
        data = space.sample(rows, rng)
        copied = data[:, ::2] % space.states[1::2]
        data[:, 1::2] = np.where(rng.random(copied.shape) < 0.8, copied, data[:, 1::2])
        return data, space
    if not converged:
        return work.data, work.space
    # Three solutions and their copies, with one value in 500 from elsewhere.
    copies = work.data[rng.integers(3, size=rows)]
    return np.where(rng.random(copies.shape) < 0.002, work.data, copies), work.space


DATA = {
    "1,000 rows of bits": (VARIABLES, "n", {"states": 2}),
    "100 bits": ((50, 2500, 25_000), "rows", {"states": 2}),
    "1,000 converged rows of bits": (VARIABLES, "n", {"states": 2, "converged": True}),
    "20,000 rows of 50 categories": ((3, 10, 100), "states", {"rows": 20_000, "n": 50}),
    "20,000 rows of 2 to 21 states": ((4, 10, 100), "n", {"rows": 20_000, "states": range(2, 22)}),
    "1,000 rows of reals": (VARIABLES, "n", {}),
    "100 rows of reals": (VARIABLES, "n", {"rows": 100}),
    "1,000 converged rows of reals": (VARIABLES, "n", {"converged": True}),
}


def data_cases(title, domains, make_call):
    def prepare(varied, fixed, size, folder):
        return make_call(*data_set(**fixed, **{varied: size}))

    for label, (sizes, varied, fixed) in DATA.items():
        if ("discrete" if "states" in (varied, *fixed) else "real") in domains:
            unit = "variables" if varied == "n" else varied
            yield Case(f"{title}, {label}", sizes, unit, partial(prepare, varied, fixed))


def learning():
    for name in DATA_LEARNERS:
        learner = ef.plugin(name)
        yield from data_cases(f"learner `{name}`", learner.domains, partial(partial, learner.learn))

    def prepare(rows, folder):
        return partial(ef.plugin("pc").learn, *dense_bits(rows))

    yield Case("learner `pc`, 100 bits that all depend", (1000, 10_000, 100_000), "rows", prepare)


def dense_bits(rows, n=100):
    """Noisy signs of one hidden value, so that no set of variables separates any pair."""
    rng = np.random.default_rng(7)
    values = 0.8 * rng.standard_normal((rows, 1)) + rng.standard_normal((rows, n))
    return (values > 0).astype(np.uint8), ef.Binary(n)


def sampling():
    def make_call(data, space):
        model = ef.plugin("pc").learn(data, space)
        return partial(ef.plugin("pls").sample, model, 2 * len(data), 1)

    title = "sampler `pls`, twice the rows that it learned from"
    yield from data_cases(title, ("discrete", "real"), make_call)


def problem_on(domain, n):
    return ef.plugin("nk" if domain == "discrete" else "rosenbrock", n=n)


def parts_in_runs():
    def prepare(name, n, folder):
        problem = problem_on(ef.plugin(name).domains[0], n)
        return partial(ef.optimize, problem, plugins=name, population=100, generations=5, rng=1)

    for kind in ("learner", "sampler"):
        for name in names(kind):
            if name not in (*DATA_LEARNERS, "pls"):
                title = f"{kind} `{name}`, 5 generations of 100"
                yield Case(title, RUN_VARIABLES, "variables", partial(prepare, name))


def lines(numbers):
    return "".join(" ".join(map(str, row)) + "\n" for row in numbers.tolist())


def edge_list(n, rng):
    first = np.arange(n).repeat(3)
    pairs = np.sort(np.column_stack((first, (first + np.tile([1, 2, 4], n)) % n)), axis=1)
    return f"{n} {3 * n}\n" + lines(np.column_stack((pairs + 1, rng.integers(1, 100, 3 * n))))


def clauses(n, rng):
    variables = (rng.integers(n, size=(4 * n, 1)) + np.array([0, 1, 3])) % n + 1
    literals = variables * rng.choice([-1, 1], variables.shape)
    return f"p cnf {n} {4 * n}\n" + lines(np.column_stack((literals, np.zeros(4 * n, int))))


def markov_chain(n, rng):
    scopes = np.column_stack((np.full(n - 1, 2), np.arange(n - 1), np.arange(1, n)))
    tables = "".join(f"4 {row}\n" for row in lines(rng.random((n - 1, 4)).round(5)).splitlines())
    return f"MARKOV\n{n}\n{'2 ' * n}\n{n - 1}\n{lines(scopes)}{tables}"


FORMATS = {
    "ising": edge_list,
    "maxcut": edge_list,
    "qubo": edge_list,
    "maxsat": clauses,
    "uai": markov_chain,
}


def reader(name, n, folder, suffix=""):
    file = folder / f"instance.txt{suffix}"
    with (gzip.open if suffix else open)(file, "wt") as stream:
        stream.write(FORMATS[name](n, np.random.default_rng(7)))
    return partial(ef.plugin, name, file=file)


def problems():
    def evaluation(name, n, folder):
        if name in FORMATS:
            problem = reader(name, n, folder)()
        else:
            problem = ef.plugin(name, n=n, **({"log": True} if name == "equal-products" else {}))
        return partial(problem.evaluate, problem.space.sample(2000, np.random.default_rng(7)))

    def own_code(name, population, folder):
        (folder / "own.py").write_text("def objective(x):\n    return x.sum()\n")
        source = {"file": folder / "own.py"} if name == "function" else {"command": "echo {0}"}
        problem = ef.plugin(name, space="Binary(100)", **source)
        return partial(ef.optimize, problem, algorithm="umda", population=population, generations=1)

    for name in names("problem"):
        if name in ("function", "program"):
            title = f"problem `{name}`, 2 populations"
            yield Case(title, (4, 20, 200), "individuals", partial(own_code, name))
        else:
            title = f"problem `{name}`, 2,000 solutions"
            yield Case(title, (10, 400, 4000), "variables", partial(evaluation, name))
    sizes = (10, 10_000, 100_000)
    for name in FORMATS:
        yield Case(f"reader `{name}`", sizes, "variables", partial(reader, name))
    yield Case("reader `maxsat`, gzip", sizes, "variables", partial(reader, "maxsat", suffix=".gz"))


def ebna(population, plugins=(), **keywords):
    settings = {"algorithm": "ebna-bic", "generations": 5, "rng": 1} | keywords
    return ef.optimize(ef.plugin("nk", n=200), population=population, plugins=plugins, **settings)


def backends():
    def run(name, population):
        with ThreadPoolExecutor(2) as pool:
            options = {"serial": {}, "executor": {"executor": pool}}.get(name, {"workers": 2})
            with ef.plugin(name, **options) as backend:
                return ebna(population, [backend])

    def prepare(name, population, folder):
        if name != "mpi":
            return partial(run, name, population)
        words = f"--plugin nk n=200 --algorithm ebna-bic --generations 5 --population {population}"
        return [launcher, "-n", "2", *COMMAND, *words.split(), "--seed", "1", "--plugin", "mpi"]

    launcher = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
    for name in names("backend"):
        if name != "mpi" or (launcher and importlib.util.find_spec("mpi4py")):
            title = (
                f"backend `{name}`{' as a command' * (name == 'mpi')}, 5 generations of ebna-bic"
            )
            yield Case(title, (50, 2000, 20_000), "individuals", partial(prepare, name))


def storage():
    def prepare(step, n, folder):
        problem = problem_on("discrete", n)
        optimizer = ef.Optimizer(problem, algorithm="ebna-bic", generations=5, rng=1)
        while not optimizer.done:
            xs = optimizer.ask()
            optimizer.tell(xs, problem.evaluate(xs))
        optimizer.save(file := folder / "run.npz")
        return {
            "checkpoint, written": partial(optimizer.save, file),
            "checkpoint, read": partial(ef.load_run, file),
            "report": partial(ef.write_report, ef.load_run(file), folder / "report.html"),
        }[step]

    for step in ("checkpoint, written", "checkpoint, read", "report"):
        yield Case(f"{step}, 2,000 individuals", VARIABLES, "variables", partial(prepare, step))


def ask_and_tell(problem, **settings):
    optimizer = ef.Optimizer(problem, **settings)
    while not optimizer.done:
        xs = optimizer.ask()
        optimizer.tell(xs, problem.evaluate(xs))


def runs():
    def prepare(way, algorithm, domain, n, folder):
        problem = problem_on(domain, n)
        if way == "the command line":
            words = f"--plugin {problem.name} n={n} --algorithm {algorithm} --generations 5"
            return [*COMMAND, *words.split(), "--seed", "1"]
        call = ef.optimize if way == "`optimize`" else ask_and_tell
        return partial(call, problem, algorithm=algorithm, generations=5, rng=1)

    for algorithm, domain in (("ebna-bic", "discrete"), ("egna-ee", "real"), ("auto", "discrete")):
        for way in ("`optimize`", "ask/tell", "the command line"):
            title = f"run of 5 generations of `{algorithm}` through {way}"
            yield Case(title, RUN_VARIABLES, "variables", partial(prepare, way, algorithm, domain))


def cheap_function(x):
    """Under a microsecond, with no structure that would end a run early."""
    return hash(tuple(x[:16].tolist())) % 1009


def overhead():
    def prepare(algorithm, domain, n, folder):
        space = ef.Binary(n) if domain == "discrete" else ef.Real(-5, 5, size=n)
        if algorithm is None:
            xs = space.sample(5000, np.random.default_rng(7)).astype(space.objective_dtype)
            return lambda: len([cheap_function(x) for x in xs])
        settings = {"algorithm": algorithm, "max_evaluations": 5000, "rng": 1}
        return lambda: ef.minimize(cheap_function, space, **settings).nfev

    for domain, label, plain in (("discrete", "bits", "ebna-bic"), ("real", "reals", "egna-bic")):
        for algorithm in (None, plain, "auto"):
            title = f"each of 5,000 cheap calls on {label}, " + (
                f"under `{algorithm}`" if algorithm else "alone"
            )
            yield Case(title, RUN_VARIABLES, "variables", partial(prepare, algorithm, domain), True)
