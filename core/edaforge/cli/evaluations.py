"""`edaforge evaluations`: the table of a stored run, as CSV."""

import argparse
import sys
from pathlib import Path

from edaforge.support.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="DIR", help="A run's folder or checkpoint file.")
    parser.add_argument(
        "--front", action="store_true", help="Only the front of several objectives."
    )
    parser.epilog = "example:\n  edaforge evaluations glass > glass.csv"


def main(args: argparse.Namespace) -> int:
    from edaforge.storage import load_run
    from edaforge.storage.tables import write_table

    result = load_run(args.run).result
    evaluations = result.front if args.front else result.evaluations
    if evaluations is None:
        raise InputError(f"The run at {args.run} has one objective, and so no front.")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")  # as `--warm-start` reads it, on every system
    write_table(evaluations, sys.stdout)
    return 0
