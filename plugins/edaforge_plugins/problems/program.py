import contextlib
import json
import math
import os
import re
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

import edaforge as ef
from edaforge_plugins.problems.space_text import SPACE_HELP, parse_space


class _Failure(ef.InputError):
    """The program ran, but gave no value for this solution."""


class Program(ef.Problem):
    """An external program, run once for each solution, with no shell.

    It gets the solution as one line of JSON on standard input, and wherever an argument has
    `{name}`, or `{0}`, `{1}`, ... for an array. A variable that does not apply gives empty
    text. The last line that it prints is the value.
    """

    row_by_row = True

    @dataclass(frozen=True)
    class Options:
        command: str = ef.option(help="The program and its arguments, quoted as in a POSIX shell.")
        space: str = ef.option(help=SPACE_HELP)
        direction: Literal["minimize", "maximize"] = ef.option("minimize", "Which way is better.")
        folder: Path = ef.option(Path(), "The folder to run it in.")
        timeout: float | None = ef.option(None, "Seconds after which a call fails.", above=0)
        failure: Literal["stop", "worst"] = ef.option(
            "stop", "Whether a failed call stops the run, or ranks worst."
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.space = parse_space(self.options.space)
        self.direction = self.options.direction
        self._folder = self.options.folder.absolute()
        # In its own session, a timeout can end its children too, and a Ctrl-C at the terminal
        # cannot make it fail and so rank a good solution worst.
        self._own_session = self.options.timeout is not None or self.options.failure == "worst"
        try:
            self._words = shlex.split(self.options.command)
        except ValueError as error:
            raise ef.InputError(f"Cannot read the command: {error}.") from None
        if not self._words:
            raise ef.InputError("The command is empty.")

    def evaluate(self, xs: Any) -> list[float]:
        return [self.evaluate_one(x) for x in xs]

    def evaluate_one(self, x: Any) -> float:
        try:
            return self._value(self._output(x))
        except _Failure:
            if self.options.failure == "stop":
                raise
            return math.nan

    def _output(self, x: Any) -> str:
        try:
            process = subprocess.Popen(
                self._arguments(x),
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=self._own_session,
            )
        except OSError as error:
            raise ef.InputError(f"Cannot run {self._words[0]}: {error}.") from None
        with process:
            try:
                output, errors = process.communicate(_as_json(x) + "\n", self.options.timeout)
            except subprocess.TimeoutExpired as late:
                raise _Failure(f"{self._words[0]} took more than {late.timeout:g} s.") from None
            finally:
                if process.returncode is None:
                    self._end(process)
        if process.returncode == -signal.SIGINT:
            raise KeyboardInterrupt
        if process.returncode:
            status = process.returncode
            raise _Failure(f"{self._words[0]} exited with status {status}: {_last_line(errors)}")
        return output

    def _end(self, process: subprocess.Popen[str]) -> None:
        if self._own_session and os.name == "posix":
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()

    def _arguments(self, x: Any) -> list[str]:
        values = x if isinstance(x, dict) else {str(i): value for i, value in enumerate(x.tolist())}

        def filled(match: re.Match[str]) -> str:
            is_variable = isinstance(x, dict) and match[1] in self.space
            value = values.get(match[1], "" if is_variable else match[0])
            return value if isinstance(value, str) else _as_json(value)

        return [re.sub(r"\{([^{}]+)\}", filled, word) for word in self._words]

    def _value(self, output: str) -> float:
        line = _last_line(output)
        try:
            return float(line)
        except ValueError:
            raise _Failure(f"{self._words[0]} must print a number last, not {line!r}.") from None


def _as_json(value: Any) -> str:
    return json.dumps(value, default=np.ndarray.tolist)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]
