"""`auto` beside Optuna's TPE on small budgets. It prints the tables of its page in the docs.

python -m tests.benchmarks.few_evaluations [--runs 10] [--only NAME] [--keep FILE]
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

import edaforge as ef
from tests.benchmarks.tuning_jobs import JOBS

#: Each of our budgets, and the larger one of TPE's that it is set against.
BUDGETS = {30: 60, 100: 300}


def suggested(trial, space):
    """A dict space, as an Optuna objective asks for it."""
    x = {}
    for name, variable in space.items():
        when = (variable.when or {}).items()
        if not all(x.get(key, ()) in (at if isinstance(at, list) else [at]) for key, at in when):
            continue
        if isinstance(variable, ef.Choice):
            x[name] = trial.suggest_categorical(name, variable.values)
        else:
            suggest = trial.suggest_int if isinstance(variable, ef.Integer) else trial.suggest_float
            x[name] = suggest(name, variable.low.item(), variable.high.item(), log=variable.log)
    return x


def study_values(sampler, space, function, trials):
    """The best value after each trial."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler)
    study.optimize(lambda trial: function(suggested(trial, space)), n_trials=trials)
    return np.minimum.accumulate([trial.value for trial in study.trials]).tolist()


def tpe_medians(name, seeds, file):
    """After each trial. Its runs are kept in `file`, as they take most of the time."""
    from optuna.samplers import TPESampler

    kept = json.loads(file.read_text()) if file and file.exists() else {}
    for seed in seeds:
        if (key := f"{name} {seed}") not in kept:
            kept[key] = study_values(TPESampler(seed=seed), *JOBS[name], max(BUDGETS.values()))
    if file:
        file.write_text(json.dumps(kept))
    return np.median([kept[f"{name} {seed}"] for seed in seeds], axis=0)


def our_median(name, seeds, budget, through_optuna):
    space, function = JOBS[name]
    if through_optuna:
        from edaforge.integrations.optuna import OptunaSampler

        ends = [study_values(OptunaSampler(seed), space, function, budget)[-1] for seed in seeds]
    else:
        ends = [ef.minimize(function, space, max_evaluations=budget, rng=s).fun for s in seeds]
    return np.median(ends)


def seconds_to_propose():
    """The mean and the longest of 25 proposals round the 200th, on 10 mixed variables."""
    space = {f"x{index}": ef.Real(-5, 5) for index in range(8)}
    space |= {"k": ef.Integer(1, 50), "c": ef.Choice(range(4))}
    optimizer, seconds = ef.Optimizer(space, plugins="bayesian-optimisation", rng=0), []
    for _ in range(212):
        start = time.process_time()
        xs = optimizer.ask(1)
        seconds.append(time.process_time() - start)
        optimizer.tell(xs, [np.abs(np.array(list(xs[0].values())) - 2).sum()])
    return np.mean(seconds[-25:]), np.max(seconds[-25:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="seeds behind each median")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--only", default="", help="only jobs whose name contains this")
    parser.add_argument("--keep", type=Path, help="a JSON file that keeps TPE's runs")
    parser.add_argument("--sampler", action="store_true", help="run auto as an Optuna sampler")
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.runs)
    sides = [f"auto {ours} | TPE {ours} | TPE {theirs}" for ours, theirs in BUDGETS.items()]
    print(f"| job | variables | {' | '.join(sides)} |\n{'| --- ' * 8}|")
    for name in (name for name in JOBS if args.only in name):
        tpe, cells = tpe_medians(name, seeds, args.keep), []
        for budget, larger in BUDGETS.items():
            ours = our_median(name, seeds, budget, args.sampler)
            bold = "**" * bool(ours <= tpe[larger - 1])
            cells += [f"{bold}{ours:.4g}{bold}", f"{tpe[budget - 1]:.4g}", f"{tpe[larger - 1]:.4g}"]
        space = JOBS[name][0]
        kind = ", conditional" * any(variable.when for variable in space.values())
        print(f"| {name} | {len(space)}{kind} | {' | '.join(cells)} |", flush=True)
    mean, longest = seconds_to_propose()
    print(f"\nA proposal takes {1000 * mean:.1f} ms, and at most {1000 * longest:.0f} ms.")


if __name__ == "__main__":
    main()
