"""Times the same runs on several backends, each in a fresh process, after compilation.

As a program, it reads runs as JSON from its argument and prints their timings as JSON.
"""

import importlib.util
import itertools
import json
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from reproduction import panels, publish_table

import edaforge as ef
from edaforge.data.history import PHASES

REPEATS = 10


@dataclass(frozen=True)
class Case:
    algorithm: str
    problem: str
    options: dict[str, Any]
    population: int
    generations: int
    repeats: int = REPEATS


@dataclass(frozen=True)
class Timing:
    """Means over the seeds 1, 2, ..., apart from `values`, which has each seed's result."""

    label: str
    workers: int
    seconds: float
    learning_share: float
    busy: list[float]
    #: The time and the best value at the end of each generation.
    curve: list[list[float]]
    values: list[float]


def measure(case: Case, backend: ef.Backend, enough_seconds: float = np.inf) -> Timing:
    problem = ef.plugin(case.problem, **case.options)

    def run(seed: int, generations: int) -> ef.Result:
        settings = {"population": case.population, "generations": generations, "rng": seed}
        return ef.optimize(problem, algorithm=case.algorithm, plugins=[backend], **settings)

    run(1, min(case.generations, 50))  # compiles or loads the kernels
    results = [run(1, case.generations)]
    while len(results) < case.repeats and sum(done.seconds for done in results) < enough_seconds:
        results.append(run(len(results) + 1, case.generations))
    histories = [result.history for result in results]
    phases = {phase: sum(part[f"{phase}_seconds"].sum() for part in histories) for phase in PHASES}
    return Timing(
        label=f"{case.algorithm}, {case.problem} {problem.space.n}",
        workers=backend.workers,
        seconds=float(np.mean([result.seconds for result in results])),
        learning_share=phases["learn"] / sum(phases.values()),
        busy=np.mean([result.busy_seconds for result in results], axis=0).tolist(),
        curve=np.mean([(part["seconds"], part["best"]) for part in histories], axis=0).tolist(),
        values=[result.fun for result in results],
    )


def on_every_backend(cases: list[Case], workers: int, seconds: float) -> dict[str, list[Timing]]:
    """Serial, and then threads and MPI on 2, 4, 8, ... `workers`, with the same seeds."""
    serial = _in_new_process([], cases, "serial", {}, seconds)
    cases = [replace(c, repeats=len(t.values)) for c, t in zip(cases, serial, strict=True)]
    timings, launcher = {"serial": serial}, _mpi_launcher()
    for count in sorted({min(2**power, workers) for power in range(1, 13)} - {1}):
        timings[f"{count} threads"] = _in_new_process([], cases, "threads", {"workers": count})
        if launcher:
            timings[f"{count} ranks"] = _in_new_process([launcher, "-n", str(count)], cases, "mpi")
    for name, measured in timings.items():
        if [timing.values for timing in measured] != [timing.values for timing in serial]:
            raise RuntimeError(f"The results on {name} differ from the serial ones.")
    return timings


def _mpi_launcher() -> str | None:
    found = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if found and importlib.util.find_spec("mpi4py"):
        return found
    print('MPI is left out. `pip install ".[mpich]"` adds it.', file=sys.stderr)
    return None


def _in_new_process(
    launcher: list[str],
    cases: list[Case],
    backend: str,
    options: dict[str, int] | None = None,
    seconds: float = np.inf,
) -> list[Timing]:
    job = json.dumps([[asdict(case) for case in cases], backend, options or {}, seconds])
    command = [*launcher, sys.executable, __file__, job]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return [Timing(**fields) for fields in json.loads(output)]


def publish_timings(
    timings: dict[str, list[Timing]], papers: list[dict[str, str]], file: Path, title: str
) -> None:
    """Time, speed-up and efficiency beside the paper's figures, and each worker's time."""
    rows, loads = [], []
    for index, serial in enumerate(timings["serial"]):
        row = {"run": serial.label, "repeats": len(serial.values)}
        row["serial, s"], load = f"{serial.seconds:.3f}", {"run": serial.label}
        for name, measured in itertools.islice(timings.items(), 1, None):
            timing = measured[index]
            speed_up = serial.seconds / timing.seconds
            row[f"{name}, s"] = f"{timing.seconds:.3f}"
            row[f"{name}, speed-up (efficiency)"] = (
                f"{speed_up:.2f} ({speed_up / timing.workers:.2f})"
            )
            load[name] = ", ".join(f"{busy:.3f}" for busy in timing.busy)
        rows.append(row | papers[index])
        loads.append(load)
    publish_table(file, title, rows)
    if len(timings) > 1:
        about = "Seconds of each worker on shared-out work, the manager first"
        publish_table(file.with_stem(f"{file.stem}-workers"), about, loads)


def draw_speed_ups(timings: dict[str, list[Timing]], file: Path) -> None:
    serial = timings["serial"]
    figure, (axes,) = panels(1, 2, height=3.8)
    counts = sorted({measured[0].workers for measured in timings.values()})
    for ax, kind in zip(axes, ("threads", "ranks"), strict=True):
        series = [serial, *(measured for name, measured in timings.items() if name.endswith(kind))]
        ax.plot(counts, counts, ":", color="grey", label="ideal")
        for runs in zip(*series, strict=True):
            speed_ups = [runs[0].seconds / run.seconds for run in runs]
            ax.plot([run.workers for run in runs], speed_ups, "o-", label=runs[0].label)
        ax.set(xlabel=kind, ylabel="speed-up", xticks=counts)
    figure.legend(handles=list(axes[0].lines), loc="outside right center", frameon=False)
    figure.savefig(file)


def _main(job: str) -> None:
    cases, name, options, seconds = json.loads(job)
    backend = ef.plugin(name, **options)
    timings = [asdict(measure(Case(**case), backend, seconds)) for case in cases]
    if backend.is_manager:
        print(json.dumps(timings))


if __name__ == "__main__":
    _main(sys.argv[1])
