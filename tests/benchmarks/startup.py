"""Whole commands, from start to finish, against fixed limits."""

import json
import os
import subprocess
import sys
import tempfile
import time

import edaforge as ef
from tests.benchmarks.harness import Row, best_time

COMMAND = [sys.executable, "-m", "core.run"]
PYTHON = [sys.executable, "-c"]
SMALL = ["--generations", "5", "--population", "200", "--seed", "1"]
RUGGED = "-(x[1:] != x[:-1]).sum() - np.sin(x @ range(60))"
PAPER_OPTIMA = {"paper_1": 136, "paper_2": 142, "paper_3": 142, "paper_4": 138}
PAPER_RUN = "--plugin bic --plugin pls --population 5000 --generations 250 --seed 1 --json"


def long_run(value, space, evaluations=20_000):
    call = f"ef.minimize(lambda x: {value}, {space}, max_evaluations={evaluations}, rng=1)"
    return [*PYTHON, f"import edaforge as ef, numpy as np; {call}"]


RUNS = {
    "ebna-bic": [*COMMAND, "--plugin", "ising", "--algorithm", "ebna-bic", *SMALL],
    "ebna-lbp": [*COMMAND, "--plugin", "ising", "--algorithm", "ebna-lbp", *SMALL],
    "egna-ee": [*COMMAND, "--plugin", "sphere", "--algorithm", "egna-ee", *SMALL],
    "auto on a spin glass": [*COMMAND, "--plugin", "ising", *SMALL],
    "auto on a function of bits": [
        *PYTHON,
        "import edaforge as ef; "
        "ef.maximize(lambda x: (x[1:] != x[:-1]).sum(), ef.Binary(60), target=59, rng=1)",
    ],
    "auto, 20,000 evaluations of a rugged function of bits": long_run(RUGGED, "ef.Binary(60)"),
    "auto, 100,000 evaluations of a rugged function of bits": long_run(
        RUGGED, "ef.Binary(60)", 100_000
    ),
    "auto on a function of reals": [
        *PYTHON,
        "import edaforge as ef; ef.minimize(lambda x: x @ x, [(-5, 5)] * 10, target=1e-8, rng=1)",
    ],
    "auto, 20,000 evaluations of a tour": long_run(
        "abs(np.diff(np.sin(x))).sum()", "ef.Permutation(30)"
    ),
    "auto, 20,000 evaluations of constrained bits": long_run(
        "ef.Outcome(-(x[1:] != x[:-1]).sum(), constraints=[x @ range(60) - 500])", "ef.Binary(60)"
    ),
    "auto, 20,000 evaluations of two objectives of bits": long_run(
        "[(x[1:] != x[:-1]).sum(), x @ np.sin(range(60))]", "ef.Binary(60), objectives=2"
    ),
}


def run(command, **environment):
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return done.stdout


def rows(settings):
    if settings.wants("--help"):
        yield Row("`--help`", best_time(lambda: run([*COMMAND, "--help"]))[0], 0.3, "limit", must=1)
    for name, command in RUNS.items():
        if not settings.wants(name):
            continue
        with tempfile.TemporaryDirectory() as cache:
            start = time.perf_counter()
            run(command, NUMBA_CACHE_DIR=cache)
            yield Row(f"first run, {name}", time.perf_counter() - start, 20, "limit", must=1)
            seconds, _ = best_time(lambda c=command, d=cache: run(c, NUMBA_CACHE_DIR=d), budget=2)
            yield Row(f"small run, {name}", seconds, 1.5, "limit", must=1)
    if settings.instances:
        for name, optimum in PAPER_OPTIMA.items():
            if settings.wants(name):
                yield paper_instance(
                    settings.instances / "ising" / f"{name}.txt", optimum, settings
                )


def paper_instance(file, optimum, settings):
    words = ["--plugin", "ising", f"file={file}", "--target", str(optimum), *PAPER_RUN.split()]
    seconds, output = best_time(lambda: run([*COMMAND, *words]), budget=2)
    seeds = range(settings.seed, settings.seed + 10 * settings.runs)
    problem = ef.plugin("ising", file=file)
    solved = sum(
        ef.optimize(problem, plugins="bic", population=5000, target=optimum, rng=seed).success
        for seed in seeds
    )
    return Row(
        f"`ebna-bic` to the optimum of {file.stem}",
        seconds,
        2.0,
        "limit",
        must=1,
        quality=f"{solved} of {len(seeds)} seeds reach {optimum}",
        quality_holds=solved >= 0.95 * len(seeds) and json.loads(output)["success"],
    )
