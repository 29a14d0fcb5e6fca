from dataclasses import dataclass
from pathlib import Path
from typing import Any

import edaforge as ef
from edaforge_plugins.problems.directions import DirectionOptions
from edaforge_plugins.problems.space_text import SPACE_HELP, parse_space


class Function(ef.FunctionProblem):
    """A function from a Python file or module.

    That file may also define `space` and `constraints`, as `minimize` takes them.
    """

    @dataclass(frozen=True)
    class Options(DirectionOptions):
        file: Path | None = ef.option(None, "The Python file that defines the function.")
        module: str | None = ef.option(None, "Or the module that does.")
        name: str = ef.option("objective", "The function's name.")
        space: str | None = ef.option(None, f"{SPACE_HELP} By default, the file's own `space`.")
        vectorized: bool = ef.option(False, "The function takes many solutions, one per row.")

    options: Options

    def __init__(self, **options: Any) -> None:
        ef.Problem.__init__(self, **options)
        given = self.options
        if (given.file is None) == (given.module is None):
            raise ef.InputError("Problem 'function' needs either file=PATH.py or module=NAME.")
        if given.file is not None and given.file.suffix != ".py":
            raise ef.InputError(f"{given.file} is not a .py file.")
        source = str(given.file or given.module)
        module = _imported(source)
        function: Any = getattr(module, given.name, None)
        if not callable(function):
            raise ef.InputError(f"{source} has no function '{given.name}'. Give name=FUNCTION.")
        space = parse_space(given.space) if given.space else getattr(module, "space", None)
        if space is None:
            raise ef.InputError(f"Define `space` in {source}, or give space=... {SPACE_HELP}")
        self.constraints = getattr(module, "constraints", ())
        super().__init__(function, space, given.direction, given.vectorized, given.objectives)


def _imported(source: str) -> Any:
    try:
        return ef.import_source(source)
    except ef.InputError:
        raise
    except Exception as error:
        raise ef.InputError(f"Cannot import {source}: {error!r}") from error
