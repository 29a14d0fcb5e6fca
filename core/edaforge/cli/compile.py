"""`edaforge compile`: fill the kernel cache ahead of time, for an image or a cluster."""

import argparse
import logging
import time
import warnings

from edaforge.cli import common
from edaforge.support.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="Compile only for these plugins, or for `infer`. By default, for everything.",
    )
    common.add_plugin_flag(parser, "A file or module of further plugins.")
    parser.epilog = "examples:\n  edaforge compile\n  edaforge compile ebna-bic ising"


def main(args: argparse.Namespace) -> int:
    from edaforge.cli.rehearsals import rehearsals
    from edaforge.support import kernel_cache

    names = args.names + [name for name, _ in common.parse_plugins(args.plugin)]
    failed = []
    for name, rehearse in rehearsals(names).items():
        start = time.perf_counter()
        # What the runs have to say about their tiny budgets is of no interest.
        logging.disable(logging.WARNING)
        try:
            with warnings.catch_warnings(action="ignore"):
                outcome = "" if rehearse() else "skipped: it has no run without options"
        except Exception as error:  # One broken plugin must not keep the others from compiling.
            failed.append(name)
            outcome = f"failed: {error!r}"
        finally:
            logging.disable(logging.NOTSET)
        print(f"{name:24}{time.perf_counter() - start:5.1f} s  {outcome}".rstrip(), flush=True)
        if kernel_cache.failures:
            failure = kernel_cache.failures[0]
            raise InputError(
                f"Cannot write to {failure.filename}: {failure.strerror}. "
                "Set NUMBA_CACHE_DIR to another folder, here and for the runs."
            )
    print(f"Not compiled: {', '.join(failed)}." if failed else "The kernels are in the cache.")
    return 1 if failed else 0
