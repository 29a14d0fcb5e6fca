"""`auto` from the command line on every public instance, held to a minute each."""

import csv
import json
import subprocess
import sys
import time

from tests.benchmarks.harness import Row

LIMIT = 60
LOG_ROUNDING = 1e-5  # the manifest gives UAI values to six decimals
#: Knapsacks and orders have benchmarks of their own.
FOLDERS = ("ising", "maxcut", "maxsat", "qubo", "uai")


def rows(settings):
    if settings.instances is None:
        return
    with (settings.instances / "manifest.csv").open(newline="") as manifest:
        entries = list(csv.DictReader(manifest))
    compiled = False
    for entry in entries:
        path = settings.instances / entry["path"]
        is_problem = path.parent.name != "uai" or path.suffix == ".uai"
        if is_problem and path.parent.name in FOLDERS and settings.wants(entry["path"]):
            if not compiled:
                compiled = solve("--plugin", "ising", "n=400", "--generations", "2")
            yield measure(entry, path, settings.seed)


def measure(entry, path, seed):
    name, best = path.parent.name, float(entry["best_known"])
    options, target = [f"file={path}"], best
    if name == "uai":
        beside = [path.with_suffix(".uai.evid"), path.with_suffix(".evid")]
        options += [f"evidence={file}" for file in beside if file.exists()][:1]
        target -= LOG_ROUNDING
    elif name == "maxcut" and entry["proven"] != "yes":
        target *= 0.99
    start = time.perf_counter()
    limits = f"--target={target!r}", f"--max-time={LIMIT}", f"--seed={seed}"
    result = solve("--plugin", name, *options, *limits)
    seconds = time.perf_counter() - start
    quality = f"{float(result['fun']):.10g}; best known {best:.10g}"
    return Row(
        entry["path"],
        seconds,
        LIMIT,
        "the limit",
        must=1,
        quality=quality,
        quality_holds=result["success"],
    )


def solve(*arguments):
    command = [sys.executable, "-m", "core.run", *arguments, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
