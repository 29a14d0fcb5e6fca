"""Between the space that a user writes and the space that models are learned on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edaforge.spaces.base import Categorical, Real, Space, numeric_array
from edaforge.spaces.variables import Categories, Choice, Integer, Number, Variable
from edaforge.support.errors import InputError


class Encoding:
    """Solutions are the rows of `space` themselves, in the objective's type."""

    #: Whether different rows may decode to one solution, or rounding may change a row.
    is_lossy = False

    def __init__(self, space: Space) -> None:
        self.space = space
        #: Whether the solutions can be counted, as categories and rounded reals can.
        self.is_finite = not isinstance(space, Real) or bool(
            np.all((space.steps > 0) | (space.low == space.high))
        )

    def decode(self, rows: np.ndarray) -> Any:
        """Fresh solutions, in the form that the objective gets."""
        return rows.astype(self.space.objective_dtype)

    def encode(self, solutions: Any, what: str) -> np.ndarray:
        """The rows of a batch of solutions, checked."""
        return self.space.check(solutions, what)

    def as_batch(self, solutions: Any, what: str) -> Any:
        """One solution or several, as several."""
        array = numeric_array(solutions, what)
        if array.ndim == 1 and self.space.n == 1:
            return array[:, None]
        return array.reshape(0, self.space.n) if array.size == 0 else np.atleast_2d(array)

    def canonical(self, rows: np.ndarray) -> np.ndarray:
        """Rows that are equal whenever their solutions are."""
        return self.encode(self.decode(rows), "the solutions") if self.is_lossy else rows

    def describe(self) -> dict[str, Any]:
        """Plain data from which `from_description` makes the space again."""
        return self.space.describe()

    def labels(self) -> list[str] | None:
        """The name of each column, if the user named the variables."""
        return None

    def choices(self) -> list[Any]:
        """The values of all `Choice` variables."""
        return []


class _Composite(Encoding):
    """Variables side by side: categories if all of them can be, and otherwise reals."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = variables
        parts = [variable.columns(discrete=True) for variable in variables]
        self._discrete = all(part is not None for part in parts)
        self.is_lossy = not self._discrete
        if self._discrete:
            super().__init__(Categorical(np.concatenate([part.states for part in parts])))
        else:
            parts = [variable.columns(discrete=False) for variable in variables]
            low, high, steps = np.hstack([(part.low, part.high, part.steps) for part in parts])
            real = Real(low, high)
            real.steps = steps
            super().__init__(real)
        ends = np.cumsum([part.n for part in parts])
        self._slices = [slice(end - part.n, end) for part, end in zip(parts, ends, strict=True)]

    def choices(self) -> list[Any]:
        chosen = (each for each in self._variables if isinstance(each, Choice))
        return [value for each in chosen for value in each.values]


class _Array(_Composite):
    """One `Integer` or log-scaled `Real`. A solution is an array of its values."""

    def decode(self, rows: np.ndarray) -> np.ndarray:
        values = self._variables[0].decode(rows)
        return values[:, None] if values.ndim == 1 else values

    def encode(self, solutions: Any, what: str) -> np.ndarray:
        return self.space.check(self._variables[0].encode(solutions, self._discrete, what))

    def describe(self) -> dict[str, Any]:
        return self._variables[0].describe()


class _Named(_Composite):
    """A dict of variables. A solution is a dict of their values."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        if not variables or not all(isinstance(name, str) for name in variables):
            raise InputError("A dict space needs at least one variable, and names that are text.")
        self._names = list(variables)
        super().__init__([_as_variable(name, value) for name, value in variables.items()])

    def decode(self, rows: np.ndarray) -> list[dict[str, Any]]:
        columns = []
        for variable, where in zip(self._variables, self._slices, strict=True):
            values = variable.decode(rows[:, where])
            scalars = isinstance(values, np.ndarray) and values.ndim == 1
            columns.append(values.tolist() if scalars else values)
        return [dict(zip(self._names, row, strict=True)) for row in zip(*columns, strict=True)]

    def encode(self, solutions: Any, what: str) -> np.ndarray:
        rows = np.empty((len(solutions), self.space.n), self.space.dtype)
        if not len(rows):
            return rows
        names = set(self._names)
        for solution in solutions:
            if not isinstance(solution, Mapping) or solution.keys() != names:
                raise InputError(f"Expected {what} as dicts of {self._names}, not {solution!r}.")
        for name, variable, where in zip(self._names, self._variables, self._slices, strict=True):
            values = [solution[name] for solution in solutions]
            rows[:, where] = variable.encode(values, self._discrete, f"'{name}' of {what}")
        return rows

    def as_batch(self, solutions: Any, what: str) -> Any:
        return [solutions] if isinstance(solutions, Mapping) else list(solutions)

    def describe(self) -> dict[str, Any]:
        described = zip(self._names, self._variables, strict=True)
        variables = [{"name": name, **variable.describe()} for name, variable in described]
        return {"type": "dict", "variables": variables}

    def labels(self) -> list[str]:
        return [
            name if where.stop - where.start == 1 else f"{name}[{index}]"
            for name, where in zip(self._names, self._slices, strict=True)
            for index in range(where.stop - where.start)
        ]


def _as_variable(name: str, value: Any) -> Variable:
    if isinstance(value, Variable):
        return value
    if isinstance(value, Real):
        return Number(value)
    if isinstance(value, Categorical):
        return Categories(value)
    raise InputError(
        f"Variable '{name}' must be a Real, Integer, Choice, Binary or Categorical, not {value!r}."
    )


def encoding_of(space: Any) -> Encoding:
    """The encoding of a space, a dict of variables, SciPy's `Bounds` or (low, high) pairs."""
    if isinstance(space, Mapping):
        return _Named(space)
    if isinstance(space, Choice):
        raise InputError("A Choice needs a name: use {'name': Choice(...)} as the space.")
    if isinstance(space, Variable):
        return _Array([space])
    if isinstance(space, Real) and space.log:
        return _Array([Number(space)])
    if isinstance(space, Space):
        return Encoding(space)
    if hasattr(space, "lb") and hasattr(space, "ub"):
        return Encoding(Real(np.atleast_1d(space.lb), np.atleast_1d(space.ub)))
    if isinstance(space, Sequence | np.ndarray) and not isinstance(space, str):
        pairs = numeric_array(space, "the bounds")
        if pairs.ndim == 2 and pairs.shape[1] == 2:
            return Encoding(Real(pairs[:, 0], pairs[:, 1]))
    raise InputError(
        "A space is Binary, Categorical, Real, Integer, a dict of variables "
        f"or a list of (low, high) pairs, not {space!r}."
    )


def as_space(space: Any) -> Space:
    """The space that models of `space` are learned on."""
    return space if isinstance(space, Space) else encoding_of(space).space


def from_description(description: Mapping[str, Any]) -> Any:
    """The space or variable that gave this description."""
    arguments = {key: value for key, value in description.items() if key not in ("type", "name")}
    if description["type"] == "dict":
        return {item["name"]: from_description(item) for item in description["variables"]}
    if description["type"] == "choice of objects":
        raise InputError("A file cannot hold the objects of a Choice. Pass the space again.")
    makers = {"categorical": Categorical, "real": Real, "integer": Integer, "choice": Choice}
    return makers[description["type"]](**arguments)
