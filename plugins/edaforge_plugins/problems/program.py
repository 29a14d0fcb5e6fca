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
from edaforge_plugins.problems.directions import DirectionOptions
from edaforge_plugins.problems.space_text import SPACE_HELP, parse_space


class Program(ef.Problem):
    """An external program, run once for each solution, with no shell.

    It gets the solution as one line of JSON on standard input, and wherever an argument has
    `{name}`, or `{0}`, `{1}`, ... for an array. A variable that does not apply gives empty
    text. The last line that it prints is the value, or
    a JSON object with the fields of an `Outcome`. The values of several objectives have spaces or
    commas between them.
    """

    row_by_row = True

    @dataclass(frozen=True)
    class Options(DirectionOptions):
        command: str = ef.option(help="The program and its arguments, quoted as in a POSIX shell.")
        space: str = ef.option(help=SPACE_HELP)
        folder: Path = ef.option(Path(), "The folder to run it in.")
        timeout: float | None = ef.option(None, "Seconds after which a call fails.", above=0)
        failure: Literal["stop", "worst"] = ef.option(
            "stop", "Whether a failed call stops the run, or ranks worst."
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.space = parse_space(self.options.space)
        self.direction, self.objectives = self.options.direction, self.options.objectives
        self._folder = self.options.folder.absolute()
        self.timeout, self.failure = self.options.timeout, self.options.failure
        try:
            self._words = shlex.split(self.options.command)
        except ValueError as error:
            raise ef.InputError(f"Cannot read the command: {error}.") from None
        if not self._words:
            raise ef.InputError("The command is empty.")

    def evaluate(self, xs: Any) -> list[Any]:
        return [self.evaluate_one(x) for x in xs]

    def evaluate_one(self, x: Any) -> float | ef.Outcome:
        return self._value(self._output(x, self.timeout))

    def evaluate_within(self, x: Any, seconds: float) -> float | ef.Outcome:
        return self._value(self._output(x, seconds))

    def _output(self, x: Any, timeout: float | None) -> str:
        # In its own session, a timeout can end its children too.
        own_session = timeout is not None
        try:
            process = subprocess.Popen(
                self._arguments(x),
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=own_session,
            )
        except OSError as error:
            raise ef.InputError(f"Cannot run {self._words[0]}: {error}.") from None
        with process:
            try:
                output, errors = process.communicate(_as_json(x) + "\n", timeout)
            except subprocess.TimeoutExpired as late:
                raise ef.CallTimedOut.after(late.timeout, self._words[0]) from None
            finally:
                if process.returncode is None:
                    _end(process, own_session)
        if process.returncode == -signal.SIGINT:
            raise KeyboardInterrupt
        if (status := process.returncode) < 0:
            raise ef.CallCrashed.of(status, self._words[0])
        if status:
            said = _last_line(errors)
            raise ef.CallFailed(f"{self._words[0]} exited with status {status}: {said}")
        return output

    def _arguments(self, x: Any) -> list[str]:
        values = x if isinstance(x, dict) else {str(i): value for i, value in enumerate(x.tolist())}

        def filled(match: re.Match[str]) -> str:
            is_variable = isinstance(x, dict) and match[1] in self.space
            value = values.get(match[1], "" if is_variable else match[0])
            return value if isinstance(value, str) else _as_json(value)

        return [re.sub(r"\{([^{}]+)\}", filled, word) for word in self._words]

    def _value(self, output: str) -> float | ef.Outcome:
        line = output.strip().rpartition("\n")[2].strip()
        try:
            if line.startswith("{"):
                return ef.Outcome(**json.loads(line))
            if self.objectives != 1:
                return self._values(line)
            return int(line) if line.lstrip("+-").isdecimal() else float(line)
        except (ValueError, TypeError):
            wanted = "a number" if self.objectives == 1 else f"{self.objectives} numbers on a line"
            raise ef.CallFailed(
                f"{self._words[0]} must print {wanted} last, or a JSON object with a `value` and "
                f"any of `constraints`, `equalities` and `info`, not {_last_line(output)!r}."
            ) from None

    def _values(self, line: str) -> Any:
        values = [float(word) for word in re.split(r"\s*[,;]\s*|\s+", line.strip("[]() \t"))]
        if len(values) == 1 and not math.isfinite(values[0]):
            return values[0]
        if len(values) != self.objectives:
            raise ValueError(line)
        return values


def _end(process: subprocess.Popen[str], own_session: bool) -> None:
    if own_session and os.name == "posix":
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()


def _as_json(value: Any) -> str:
    return json.dumps(value, default=np.ndarray.tolist)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]
