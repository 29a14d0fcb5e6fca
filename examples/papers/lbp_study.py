"""The open questions: when the LBP individual helps, and what it does to the learned graph."""

import argparse
import math
import statistics
from dataclasses import dataclass
from typing import Any

import numpy as np
from reproduction import panels, publish_table
from spin_glasses import ALGORITHMS, instances, size_of

import edaforge as ef
from edaforge import plots
from edaforge.comparison import Trial
from edaforge.comparison.significance import kruskal_wallis
from edaforge.plots import canvas

POPULATIONS = (250, 500, 1000, 2000, 5000)
POPULATIONS_IN_DETAIL = (500, 5000)
#: Stretches of generations, with both ends. A population has converged well before the last.
STAGES = ((1, 3), (4, 6), (7, 9), (10, 15), (16, 50))
GENERATIONS = STAGES[-1][1]
NEAR = 0.9


class LbpForAWhile(ef.Sampler):
    """LBP-MAP in some generations, and PLS alone in the others."""

    @dataclass(frozen=True)
    class Options:
        first: int = ef.option(1, "The first generation with an LBP individual.")
        last: int = ef.option(1, "The last one.")

    def draw(self, model: Any, count: int, rng: np.random.Generator, context: ef.Context) -> Any:
        active = self.options.first <= context.generation <= self.options.last
        return ef.plugin("lbp-map" if active else "pls").draw(model, count, rng, context)


def populations(args: argparse.Namespace) -> None:
    """Open question: at which population sizes LBP helps, and whether k > 1 does."""
    samplers = {f"k = {k}": ef.plugin("lbp-map", k=k) for k in (1, 3, 10)}
    sizes = (50, 100) if args.small else POPULATIONS
    rows = [row for size in sizes for row in _against_ebna(samplers, size, args)]
    publish_table(args.output / "populations.md", "LBP by population size and k", rows)


def generations(args: argparse.Namespace) -> None:
    """Open question: in which generations LBP helps."""
    sizes = (100,) if args.small else POPULATIONS_IN_DETAIL
    rows = []
    for size in sizes:
        histories = [run.history for run in _watched_runs("ebna-lbp", size, args)]
        rows += [_stage_row(histories, size, *stage) for stage in STAGES]
    publish_table(args.output / "individual.md", "The LBP individual, by generation", rows)
    samplers = {f"in {a} to {b}": LbpForAWhile(first=a, last=b) for a, b in STAGES}
    rows = [row for size in sizes for row in _against_ebna(samplers, size, args)]
    publish_table(args.output / "generations.md", "LBP in some generations only", rows)


def lattice(args: argparse.Namespace) -> None:
    """How well the learned graph matches the lattice, with and without LBP."""
    population, shown = size_of(args).population, (1, 2, 4, 6, 8, 10, 12, 15, 20, 30)
    rows = [{"generation": generation} for generation in shown]
    figure, (axes,) = panels(1, 2)
    for (name, algorithm), colour in zip(ALGORITHMS.items(), canvas.PALETTE, strict=False):
        runs = _watched_runs(algorithm, population, args, shown[-1])
        # Pooled over the runs, since a converged one may have no edges at all.
        found, extra, missed = np.sum([run.edge_counts for run in runs], axis=0).T
        shares = {"recall": found / (found + missed), "precision": found / (found + extra).clip(1)}
        for ax, (measure, share) in zip(axes, shares.items(), strict=True):
            canvas.prepared(ax, "generations", measure).set_ylim(0, 1.02)
            ax.plot(range(1, len(share) + 1), share, color=colour, label=name)
            canvas.legend_above(ax)
            for row in rows:
                row[f"{name} {measure}"] = f"{share[row['generation'] - 1]:.0%}"
    publish_table(args.output / "lattice.md", "The learned graph against the lattice", rows)
    figure.savefig(args.output / "lattice.png")
    _draw_overview(args)


@dataclass(frozen=True)
class Watched:
    history: ef.History
    #: The edges found, extra and missed, in each generation from 1.
    edge_counts: list[tuple[int, int, int]]


def _watch(settings: dict[str, Any], run: tuple[ef.Problem, int]) -> Watched:
    (problem, seed), counts = run, []
    truth = problem.interactions()

    def count_edges(result: ef.Result) -> None:
        if result.model is not None:
            match = plots.match_graph(result.model, truth)
            counts.append((len(match.found), len(match.extra), len(match.missed)))

    return Watched(ef.optimize(problem, rng=seed, callback=count_edges, **settings).history, counts)


def _watched_runs(
    algorithm: str, population: int, args: argparse.Namespace, generations: int = GENERATIONS
) -> list[Watched]:
    settings = {"algorithm": algorithm, "population": population, "generations": generations}
    seeds = range(1, size_of(args).runs + 1)
    runs = [(problem, seed) for problem in instances(args).values() for seed in seeds]
    with ef.choose_backend(workers=args.workers, compiled=False) as backend:
        return backend.map(_watch, settings, runs, interpreted=True)


def _stage_row(histories: list[ef.History], population: int, first: int, last: int) -> dict:
    def column(name: str) -> np.ndarray:
        return np.array([history[name][first : last + 1] for history in histories])

    improved, behind = column("lbp_improved") == 1, column("best") - column("lbp")
    return {
        "population": f"{population:,}",
        "generations": f"{first} to {last}",
        "beats the best so far": f"{improved.mean():.0%}",
        "and no sample beats it": f"{(improved & (behind == 0)).mean():.0%}",
        "mean distance below the best": f"{behind.mean():.1f}",
    }


def _against_ebna(
    samplers: dict[str, Any], population: int, args: argparse.Namespace
) -> list[dict]:
    """EBNA under each sampler and under PLS, pooled over the instances."""
    problems = instances(args)
    comparison = ef.compare(
        {name: ["bic", sampler] for name, sampler in ({"none": "pls"} | samplers).items()},
        {name: {"objective": part, "target": part.optimum} for name, part in problems.items()},
        size_of(args).runs,
        population=population,
        generations=GENERATIONS,
        workers=args.workers,
    )

    def generations_to(trial: Trial, share: float) -> float:
        evaluations = trial.evaluations_to(share * problems[trial.problem].optimum)
        return (evaluations - population) / (population - 1)

    rows, baseline = [], {}
    for name in comparison.algorithms:
        trials = [trial for trial in comparison.trials if trial.algorithm == name]
        gaps = [problems[trial.problem].optimum - trial.fun for trial in trials]
        near = [generations_to(trial, NEAR) for trial in trials]
        solved = [
            generations_to(trial, 1) for trial in trials if generations_to(trial, 1) < math.inf
        ]
        baseline = baseline or {"gaps": gaps, "near": near}
        rows.append(
            {
                "population": f"{population:,}",
                "LBP": name,
                "solved": f"{len(solved)}/{len(trials)}",
                "mean gap": f"{statistics.fmean(gaps):.2f}{_mark(gaps, baseline['gaps'])}",
                f"generations to {NEAR:.0%}": (
                    f"{statistics.median(near):g}{_mark(near, baseline['near'])}"
                ).replace("inf", "never"),
                "generations to the optimum": f"{statistics.fmean(solved):.1f}" if solved else "-",
            }
        )
    return rows


def _mark(sample: list[float], baseline: list[float]) -> str:
    """A star where Kruskal-Wallis tells the two apart at the paper's level."""
    p_value = kruskal_wallis({"sample": sample, "baseline": baseline})
    return "\\*" if p_value < 0.01 else ""


def _draw_overview(args: argparse.Namespace) -> None:
    """Convergence on the first instance, beside the graph that is closest to the lattice."""
    problem, size = instances(args)["1"], size_of(args)
    figure, ((left, right),) = panels(1, 2, height=4.2, width_ratios=(1.55, 1))
    truth, steps = problem.interactions(), []
    for name, algorithm in ALGORITHMS.items():
        steps.clear()
        settings = {"algorithm": algorithm, "population": size.population, "generations": 16}
        result = ef.optimize(problem, rng=1, callback=steps.append, **settings)
        plots.convergence(result, "generations", ax=left, label=name)
    left.axhline(problem.optimum, color=canvas.INK, ls=":", linewidth=1, label="ground state")
    canvas.legend_above(left)

    def mistakes(step: ef.Result) -> int:
        match = plots.match_graph(step.model, truth)
        return len(match.extra) + len(match.missed)

    closest = min(steps[1:], key=mistakes)
    plots.graph(closest, truth, ax=right)
    heading: dict[str, Any] = {"loc": "left", "pad": 26, "weight": "bold", "color": canvas.INK}
    left.set_title(f"A spin glass of {problem.space.n} spins", **heading)
    left.set_ylabel("best value")
    right.set_title(f"Its lattice, learned in {closest.nit} generations", **heading)
    figure.savefig(args.output / "spin-glass.png", dpi=130)
