"""`edaforge evaluations`: the table of a stored run, as CSV."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="DIR", help="A run's folder or checkpoint file.")
    parser.epilog = "example:\n  edaforge evaluations glass > glass.csv"


def main(args: argparse.Namespace) -> int:
    from edaforge.storage import load_run
    from edaforge.storage.tables import write_table

    evaluations = load_run(args.run).result.evaluations
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")  # as `--warm-start` reads it, on every system
    write_table(evaluations, sys.stdout)
    return 0
