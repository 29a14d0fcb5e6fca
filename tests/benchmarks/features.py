"""`python -m tests.benchmarks.features [WORD ...]` times each feature at three sizes.

A case prepares its input and returns the call to time. The objectives cost next to nothing, so the
figures are edaforge's own CPU time. Words choose the cases whose names contain one of them.
"""

import contextlib
import io
import signal
import sys
import tempfile
import time
import warnings
from functools import partial

import numpy as np
import optuna
import pandas as pd
from scipy.optimize import LinearConstraint

import edaforge as ef
from edaforge import cli
from edaforge.integrations.optuna import OptunaSampler
from edaforge.support import clock

CAP = 8.0  # CPU-seconds
CASES = {}
REALS, BITS = ef.Real(-3, 4, size=12), ef.Binary(48)
TUNING = {
    "kind": ef.Choice(["a", "b", "c"]),
    "size": ef.Integer(2, 400, log=True, when={"kind": ["a", "b"]}),
    "rate": ef.Real(1e-4, 2, log=True, when={"kind": "b"}),
    "mix": ef.Real(0, 1),
}
ROOTS = np.sqrt(np.arange(2, 10_002))
minimize = partial(ef.minimize, rng=1)


def case(name, *sizes):
    return lambda prepare: CASES.setdefault(name, (prepare, sizes))[0]


def rugged(x):
    return float(np.abs(x[1:] - 0.6 * x[:-1] - 0.3).sum() + np.sin(x @ ROOTS[: len(x)]))


def tuned(x):
    size, rate = np.log(x.get("size", 9) / 40), np.log(x.get("rate", 0.5) / 0.03)
    return abs(size) + abs(rate) / 3 + np.sin(9 * x["mix"] + size)


def limited(x):
    limits = [x @ ROOTS[: len(x)] - len(x), len(x) / 5 - np.abs(x[::2]).sum()]
    return ef.Outcome(rugged(x), constraints=limits)


def opposed(x, count=2):
    return [rugged(np.roll(x, k) - k / 2) for k in range(count)]


def lateness(x):
    return float(np.maximum(np.cumsum(ROOTS[x] % 1) - x * 0.4, 0).sum())


def command(line):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert not cli.main(line.split())


def ask_and_tell(objective, space, total, batch, **settings):
    optimizer = ef.Optimizer(space, rng=1, max_evaluations=total, **settings)
    while not optimizer.done:
        for x in optimizer.ask(batch):
            optimizer.tell([x], [objective(x)])
    return optimizer


def earlier(rows, **settings):
    settings |= {"algorithm": "umda", "population": min(rows, 500), "max_evaluations": rows}
    return minimize(lambda xs: np.sin(xs * 40).sum(axis=1), REALS, vectorized=True, **settings)


# Whole runs of `auto`: by evaluations, one at a time, and by variables.
JOBS = {
    "reals": (rugged, REALS, {}),
    "bits": (rugged, BITS, {}),
    "conditions": (tuned, TUNING, {}),
    "constrained reals": (limited, REALS, {}),
    "constrained bits": (limited, BITS, {}),
    "constrained integers": (limited, ef.Integer(-5, 9, size=12), {}),
    "two objectives of reals": (opposed, REALS, {"objectives": 2}),
    "two objectives of bits": (opposed, BITS, {"objectives": 2}),
    "four objectives of reals": (partial(opposed, count=4), REALS, {"objectives": 4}),
    "orders": (lateness, ef.Permutation(30), {}),
}
WIDE = {
    "constrained reals": lambda n: (limited, ef.Real(-3, 4, size=n), {}),
    "constrained bits": lambda n: (limited, ef.Binary(n), {}),
    "two objectives of reals": lambda n: (opposed, ef.Real(-3, 4, size=n), {"objectives": 2}),
    "two objectives of bits": lambda n: (opposed, ef.Binary(n), {"objectives": 2}),
    "orders": lambda n: (lateness, ef.Permutation(n), {}),
    "reals with a kept sum": lambda n: (
        rugged,
        ef.Real(0, 1, size=n),
        {"constraints": LinearConstraint(np.ones(n), 1, 1, keep_feasible=True)},
    ),
}


def whole_run(job, evaluations, **settings):
    return partial(minimize, *job[:2], max_evaluations=evaluations, **job[2], **settings)


for title, job in JOBS.items():
    case(f"`minimize`, {title}: evaluations", 30, 2000, 20_000)(partial(whole_run, job))
for title in "reals", "bits", "constrained reals", "two objectives of reals", "orders":
    case(f"`ask(8)` and single tells, {title}: evaluations", 30, 1000, 10_000)(
        lambda total, job=JOBS[title]: partial(ask_and_tell, *job[:2], total, 8, **job[2])
    )
for title, sized in WIDE.items():
    case(f"2,000 evaluations, {title}: variables", 4, 30, 300)(
        lambda n, sized=sized: whole_run(sized(n), 2000)
    )
    case(f"`max_time=0.3`, {title}: variables", 4, 30, 300)(
        lambda n, sized=sized: whole_run(sized(n), None, max_time=0.3)
    )


@case("`ask(n)` and single tells, bits: n", 2, 500, 5000)
def many_pending(count):
    return partial(ask_and_tell, rugged, BITS, 2 * count, count)


@case("a small budget, conditions: evaluations", 5, 50, 500)
def small_budget(evaluations):
    return whole_run(JOBS["conditions"], evaluations)


@case("no budget, a bowl of reals to 1e-8: variables", 2, 10, 100)
def no_budget(n):
    return partial(minimize, lambda x: np.cosh(x - 1).sum() - n, [(-5, 5)] * n, target=1e-8)


@case("no budget, bits to the optimum: variables", 6, 20, 200)
def no_budget_on_bits(n):
    return partial(minimize, lambda x: (x[1:] == x[:-1]).sum(), ef.Binary(n), target=0)


@case("the Optuna sampler: trials", 10, 100, 1000)
def optuna_study(trials):
    def objective(trial):
        x = {"mix": trial.suggest_float("mix", 0, 1)}
        if trial.suggest_categorical("kind", ["a", "b"]) == "b":
            x["size"] = trial.suggest_int("size", 2, 400, log=True)
        return tuned(x)

    return partial(optuna.create_study(sampler=OptunaSampler(seed=1)).optimize, objective, trials)


@case("`to_pandas`: rows", 20, 20_000, 200_000)
def table(rows):
    return earlier(rows).evaluations.to_pandas


@case("warm start from a result: rows", 20, 10_000, 100_000)
def warm_start(rows):
    return whole_run(JOBS["reals"], 1000, warm_start=earlier(rows))


@case("`--warm-start` from CSV: rows", 20, 10_000, 100_000)
def warm_start_from_file(rows):
    earlier(rows).evaluations.to_pandas().to_csv("rows.csv", float_format="%.6f")
    return partial(command, "--plugin rastrigin n=12 --max-evaluations 1000 --warm-start rows.csv")


@case("a run with `output`, bits: evaluations", 30, 2000, 20_000)
def stored(evaluations):
    return whole_run(JOBS["bits"], evaluations, output="run")


def on_stored_run(line, rows):
    command(f"--plugin rastrigin n=12 --algorithm umda --max-evaluations {rows} --output run")
    return partial(command, line.format(more=rows + 100))


for line in "evaluations run", "--resume run --max-evaluations {more}", "report run":
    case(f"`edaforge {line.split()[0]}`: evaluations", 20, 10_000, 100_000)(
        partial(on_stored_run, line)
    )


@case("`write_report`, two objectives: evaluations", 20, 2000, 20_000)
def report_of_front(evaluations):
    run = whole_run(JOBS["two objectives of reals"], evaluations, algorithm="umda", population=200)
    return partial(ef.write_report, run(), "front.html")


def on_built_in(words, n):
    return partial(command, f"--plugin {words.format(n=n)} --seed 1")


for problem in "tsp", "qap", "flow-shop", "knapsack":
    case(f"`--plugin {problem} --max-time 0.3`: n", 8, 100, 1000)(
        partial(on_built_in, problem + " n={n} --max-time 0.3")
    )
PUBLISHED = dict.fromkeys(["boa", "hboa", "ecga", "bmda", "fda", "cga"], "trap k=4")
PUBLISHED |= dict.fromkeys(["ehbsa", "nhbsa", "mallows-eda", "plackett-luce-eda"], "tsp")
for algorithm, problem in PUBLISHED.items():
    words = f"{problem} n={{n}} --algorithm {algorithm} --population 500 --generations 5"
    case(f"`--algorithm {algorithm}`, 5 generations of 500: n", 8, 60, 600)(
        partial(on_built_in, words)
    )


@case("`learn(frame)`, 12 columns of text and reals: rows", 50, 20_000, 200_000)
def learn_frame(rows):
    walk = np.random.default_rng(1).normal(size=(rows, 12)).cumsum(axis=1)
    frame = pd.DataFrame(walk, columns=list("abcdefghijkl"))
    for name in frame.columns[::2]:
        frame[name] = np.array(["low", "mid", "high"])[np.digitize(frame[name], [-1, 1])]
    return partial(ef.plugin("bic").learn, frame)


@case("`edaforge compare`, 2 algorithms on 2 problems: seeds", 2, 20, 200)
def comparison(seeds):
    words = "--problem onemax n=12 --problem trap n=10 --algorithm umda bmda --population 30"
    return partial(command, f"compare {words} --generations 2 --workers 1 --seeds {seeds}")


class OverCap(BaseException):
    pass


def stop(*_):
    raise OverCap


def seconds_of(prepare, size, cap=CAP):
    """CPU time, or infinity past the cap. A call that had to compile is made again."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        call, lag = prepare(size), clock.lag()
        signal.signal(signal.SIGPROF, stop)
        start = time.process_time()
        try:
            signal.setitimer(signal.ITIMER_PROF, cap)
            call()
            seconds = time.process_time() - start
        except OverCap:
            seconds = np.inf
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return seconds_of(prepare, size, 10 * CAP) if clock.lag() > lag + 0.3 else seconds


def main(words):
    warnings.simplefilter("ignore")
    optuna.logging.disable_default_handler()
    print("| work: size | sizes | tiny | usual | ten times |\n" + "| --- " * 5 + "|")
    for name, (prepare, sizes) in CASES.items():
        if not words or any(word in name for word in words):
            seconds_of(prepare, sizes[0])  # loads modules and kernels
            times = [seconds_of(prepare, size) for size in sizes]
            cells = [f"{each:.2f}" if each < np.inf else f"over {CAP:.0f}" for each in times]
            print("|", " | ".join([name, " / ".join(f"{n:,}" for n in sizes), *cells]), "|")


if __name__ == "__main__":
    main(sys.argv[1:])
