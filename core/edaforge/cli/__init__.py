"""The `edaforge` command. Each subcommand is a module with `add_arguments` and `main`."""

import argparse
import contextlib
import importlib
import itertools
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from edaforge.cli.common import Mistake, is_mistake
from edaforge.support.errors import InputError, suggest

SUBCOMMANDS = {
    "run": "Optimise a problem. This is the default subcommand.",
    "plugins": "List the plugins, or show the options of one.",
    "infer": "Find the MAP, marginals or partition function of a UAI model.",
    "compare": "Run algorithms on problems over several seeds, and tabulate them.",
    "evaluations": "Print what a stored run evaluated, as CSV.",
    "report": "Write a stored run as one HTML page.",
    "compile": "Compile the kernels now, so that no later run waits for them.",
}
USER_ERROR, INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # Before Python 3.14, argparse takes `-1e-8` for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments: --"):
            flag = message.split()[2].partition("=")[0]
            message = f"Unknown flag {flag}. {suggest(flag, self._option_string_actions)}"
        raise InputError(message)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return the exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return _dispatch(words)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Keep Python from failing on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if not isinstance(error, Mistake) and not is_mistake(error):
            raise
        backend = error.backend if isinstance(error, Mistake) else _backend_named(words)
        backend.report_mistake(" ".join(str(error).split()))
        return USER_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED


def _backend_named(words: list[str]) -> Any:
    """Ranks that fail before their backend exists must still meet, to print one line and end."""
    from edaforge.parallel.backend import Backend
    from edaforge.plugin.registry import registry

    for flag, name in itertools.pairwise(words):
        with contextlib.suppress(InputError):
            if flag == "--plugin" and (found := registry().find(name)).kind == "backend":
                return found.create({})
    return Backend()


def _dispatch(words: list[str]) -> int:
    explicit = not words[0].startswith("-")
    name = words.pop(0).lower() if explicit else "run"
    if name not in SUBCOMMANDS:
        raise InputError(f"Unknown subcommand '{name}'. {suggest(name, SUBCOMMANDS)}")
    listing = "\n".join(f"  {key:13}{summary}" for key, summary in SUBCOMMANDS.items())
    parser = _Parser(
        prog=f"edaforge {name}" if explicit else "edaforge",
        description=SUBCOMMANDS[name] if explicit else f"subcommands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command = importlib.import_module(f"{__name__}.{name}")
    command.add_arguments(parser)
    return command.main(parser.parse_args(words))


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    print(f"edaforge: warning: {message}", file=sys.stderr)
