"""`edaforge report`: a stored run or comparison as one HTML page."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run",
        type=Path,
        metavar="DIR",
        help="A run's or a comparison's folder, or a checkpoint file.",
    )
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="The page to write (DIR/report.html)."
    )
    parser.epilog = "example:\n  edaforge --plugin ising --output glass\n  edaforge report glass"


def main(args: argparse.Namespace) -> int:
    from edaforge.report import write_report

    beside = args.run / "report.html" if args.run.is_dir() else args.run.with_suffix(".html")
    write_report(args.run, args.output or beside)
    print(args.output or beside)
    return 0
