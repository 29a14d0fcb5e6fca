"""`python -m tests.benchmarks [SECTION ...]` prints every target beside its peer, as Markdown."""

import argparse
import importlib
import os

SECTIONS = [
    "learning",
    "independence",
    "generation",
    "propagation",
    "parallel",
    "workers",
    "search_discrete",
    "search_continuous",
    "constraints",
    "objectives",
    "instances",
    "startup",
]


def figure(value, unit):
    if unit == "s" and value < 1:
        return f"{value * 1000:.3g} ms"
    return f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{value:.3g} {unit}"


def ratio(value):
    if value is None:
        return ""
    return f"{value:,.0f}×" if value >= 100 else f"{value:.3g}×"


def main():
    # Both sides get one BLAS thread, which must be settled before NumPy loads.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    from tests.benchmarks.harness import Settings

    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=" ".join(SECTIONS))
    parser.add_argument("--seed", type=int, default=0, help="changes the data and the runs")
    parser.add_argument("--runs", type=int, default=10, help="seeds behind each median")
    parser.add_argument("--only", default="", help="only rows whose name contains this")
    args = parser.parse_args()
    settings = Settings(args.seed, args.runs, args.only)
    for section in args.sections:
        print(f"\n### {section}\n")
        print("| work | edaforge | against | theirs | ratio | must | aim | verdict | quality |")
        print("| --- " * 9 + "|")
        for row in importlib.import_module(f"tests.benchmarks.{section}").rows(settings):
            cells = [row.name, figure(row.ours, row.unit), row.peer, figure(row.theirs, row.unit)]
            cells += [ratio(row.ratio), ratio(row.must), ratio(row.aim), row.verdict, row.quality]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
