"""Between the space that a user writes and the space that searches and models see."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces import tables
from edaforge.spaces.base import Categorical, Real
from edaforge.spaces.choice import Choice, distinct
from edaforge.spaces.descriptions import UnknownSpace, description_of, imported_spaces, is_basic
from edaforge.spaces.layout import Given, Layout
from edaforge.spaces.mixed import Mixed
from edaforge.spaces.product import Product
from edaforge.spaces.space import Space, numeric_array
from edaforge.spaces.variables import Block, Categories, Integer, Number, Stepped, Variable
from edaforge.support.errors import InputError

SpaceClasses = Callable[[], Iterable[type[Space]]]


class Encoding:
    """Turns the rows of `space` into solutions, here arrays, and into tables, and back."""

    #: Whether samples of a model with this encoding are a DataFrame.
    is_tabular = False

    def __init__(self, space: Space | Variable) -> None:
        variable = _as_variable("", space)
        #: Whether solutions are the rows themselves, in the objective's type.
        self.is_identity = isinstance(variable, Block) or (
            isinstance(space, Real) and not space.log and not space.step
        )
        own = space if self.is_identity and isinstance(space, Space) else None
        self._set_layout(Layout({"": variable}, own))

    def _set_layout(self, layout: Layout) -> None:
        self._layout, self.space = layout, layout.space
        is_mixed = isinstance(layout.space, Mixed) and not self.is_identity
        self._relaxation = layout.relaxation() if is_mixed else None
        self._is_relaxed = False
        self._headers: list[str] | None = None

    @property
    def is_finite(self) -> bool:
        """Whether the solutions can be counted, as categories and rounded reals can."""
        return self._layout.space.is_finite

    @property
    def cardinality(self) -> float:
        """The number of solutions; inf if that is unknown, or far too many to try."""
        return self._layout.space.cardinality

    def relaxed(self) -> Self | None:
        """If `space` is `Mixed`, the same solutions as rows of reals: see `Relaxation`."""
        if self._relaxation is None or self._is_relaxed:
            return None
        relaxed = self._copy()
        relaxed.space, relaxed._is_relaxed = self._relaxation.space, True
        relaxed.space.names = relaxed.labels()
        return relaxed

    def decode(self, rows: ArrayLike) -> Any:
        """Fresh solutions, in the form that the objective gets.

        The rows of a mixed space may be relaxed or not: a worker need not know what the run chose.
        """
        if self.is_identity:
            return np.asarray(rows).astype(self.space.objective_dtype)
        return self._layout.decode(self._restored(np.asarray(rows)))[""]

    def encode(self, solutions: Any, what: str, *, bounded: bool = True) -> np.ndarray:
        """The rows of a batch of solutions, checked. A table is matched by its columns' names.

        With `bounded=False`, reals may be any finite numbers.
        """
        if tables.is_table(solutions):
            return self.encode_columns(solutions, what, bounded=bounded)
        if self.is_identity:
            return self.space.check(solutions, what, bounded=bounded)
        return self._relaxed(self._layout.encode(self._given(solutions, what), what, bounded)[0])

    def encode_columns(self, table: Any, what: str, *, bounded: bool = True) -> np.ndarray:
        """As `from_columns`, but a row outside the space is an error."""
        given = self._read(tables.columns_of(table, what), what, float)
        return self._relaxed(self._layout.encode(given, what, bounded)[0])

    def as_samples(self, rows: np.ndarray) -> Any:
        """`decode`, or a DataFrame for a model that was learned from one."""
        return tables.to_frame(self.to_columns(rows)) if self.is_tabular else self.decode(rows)

    def is_single(self, solutions: Any) -> bool:
        """Whether this is one solution, and not a batch. Numbers of one variable are a batch."""
        if tables.is_table(solutions):
            return False
        shape = (
            np.shape(solutions)
            if tables.is_series(solutions)
            else numeric_array(solutions, "the solutions").shape
        )
        return len(shape) < 2 and (self._layout.space.n > 1 or shape in ((), (1,)))

    def as_batch(self, solutions: Any, what: str) -> Any:
        """One solution or several, as several."""
        if tables.is_table(solutions):
            return solutions
        width = self._layout.space.n
        if tables.is_series(solutions):
            index = [str(label) for label in solutions.index]
            if tables.are_numbered(index) or set(self._headers or ()) & set(index):
                return solutions.to_frame().T
        array = numeric_array(solutions, what)
        if array.ndim == 1 and width == 1:
            return array[:, None]
        return array.reshape(0, width) if array.size == 0 else np.atleast_2d(array)

    def canonical(self, rows: np.ndarray) -> np.ndarray:
        """Rows that are equal whenever their solutions are: those that `encode` would give."""
        if self.is_identity:
            return self.space.canonical(rows)
        return self._relaxed(self._layout.canonical(self._restored(rows)))

    def log_jacobian(self, rows: np.ndarray) -> np.ndarray:
        """What turns the log density of each row into that of its solution."""
        return self._layout.log_jacobian(self._restored(rows))

    def describe(self) -> dict[str, Any]:
        """Plain data from which `from_description` makes the user's space again."""
        return self._layout.describe("")

    def stored(self) -> dict[str, Any]:
        """Plain data from which `stored_encoding` makes this encoding again."""
        headers = self.column_names() if self.is_tabular else None
        return {"space": self.describe(), "domain": self.space.domain, "headers": headers}

    def labels(self) -> list[str] | None:
        """The name of each column of `space`, if the user named the variables."""
        return self._headers

    @functools.cached_property
    def states(self) -> dict[Any, list[Any]]:
        """The user's values of each column that is a category, by its label or else its number."""
        if self._is_relaxed:
            return {}
        labels = self.labels() or range(self.space.n)
        return {labels[column]: values for column, values in self._layout.states()}

    def choices(self) -> list[Any]:
        """The values of all `Choice` variables."""
        chosen = (each for each in self._layout.variables.values() if isinstance(each, Choice))
        return [value for each in chosen for value in each.values]

    def column_names(self) -> list[str]:
        """The columns of a table of solutions: `x0`, `x1`, ..., or `depth`, `weights[0]`, ..."""
        return [label for labels in self._table_names().values() for label in labels]

    def to_columns(self, rows: np.ndarray, *, plain: bool = False) -> tables.Columns:
        """A table of the user's values. The column of a conditional variable is a masked array.

        With `plain`, a `Choice`'s values are JSON data, whose `str` `from_columns` reads back.
        """
        return tables.write_columns(self._layout, self._table_names(), self._restored(rows), plain)

    def from_columns(
        self, table: Any, what: str = "the table", number: tables.ReadNumber = float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of a DataFrame or a dict of columns, and a mask of those inside the space.

        Cells may be text, which `number` reads where it is to be a number. A row is outside if a
        variable that applies is empty or has a value that it cannot take.
        """
        given = self._read(tables.columns_of(table, what), what, number)
        rows, inside = self._layout.encode(given, None)
        return self._relaxed(rows), inside

    def tabular(self, headers: Sequence[str]) -> Self:
        """This encoding, for a model of a table with these columns."""
        headers = list(headers)
        numbered = tables.are_numbered(headers) or all(header.isdigit() for header in headers)
        if numbered or len(headers) != self._layout.space.n:
            return self
        named = self._copy()
        named._headers, named.is_tabular, named.space = headers, True, copy.copy(self.space)
        named.space.names = headers
        return named

    def _copy(self) -> Self:
        copied = copy.copy(self)
        vars(copied).pop("states", None)
        return copied

    def _table_names(self) -> dict[str, list[str]]:
        if self._headers:
            return {"": self._headers}
        return {name: tables.element_names(name, v) for name, v in self._layout.variables.items()}

    def _read(
        self, columns: tables.Columns, what: str, number: tables.ReadNumber
    ) -> dict[str, Given]:
        names, width = self._table_names(), self._layout.space.n
        if "" in names and not self._headers and not tables.are_numbered(columns):
            # Without names on either side there is nothing to match, but for pandas' 0, 1, ...
            counted = [str(index) for index in range(width)]
            if len(columns) == width:
                names = {"": counted if columns.keys() == set(counted) else list(columns)}
        return tables.read_columns(self._layout, names, columns, what, number)

    def _given(self, solutions: Any, what: str) -> dict[str, Given]:
        values = self._layout.variables[""].as_values(solutions, what)
        return {"": Given(values, np.ones(len(values), bool))}

    def _restored(self, rows: np.ndarray) -> np.ndarray:
        relaxation = self._relaxation
        # Where the two layouts have one width, restoring leaves a row that is not relaxed alone.
        if relaxation is None or rows.shape[1] != relaxation.space.n:
            return rows
        return relaxation.restore(rows)

    def _relaxed(self, rows: np.ndarray) -> np.ndarray:
        return self._relaxation.relax(rows) if self._relaxation and self._is_relaxed else rows


class NamedEncoding(Encoding):
    """A dict of variables. A solution is a dict of the values of those that apply."""

    is_identity = False

    def __init__(self, variables: Mapping[str, Any]) -> None:
        if not variables or not all(name and isinstance(name, str) for name in variables):
            raise InputError("A dict space needs at least one variable, and names that are text.")
        self._set_layout(Layout({name: _as_variable(name, v) for name, v in variables.items()}))
        if all(self.space is not value for value in variables.values()):
            self.space.names = self.labels()

    def decode(self, rows: ArrayLike) -> list[dict[str, Any]]:
        rows, variables = self._restored(np.asarray(rows)), self._layout.variables
        columns = [
            values[:, 0].tolist() if variables[name].is_scalar else values
            for name, values in self._layout.decode(rows).items()
        ]
        solutions = [dict(zip(variables, row, strict=True)) for row in zip(*columns, strict=True)]
        for name, applies in self._layout.applies(rows).items():
            for index in np.flatnonzero(~applies).tolist():
                del solutions[index][name]
        return solutions

    def _given(self, solutions: Any, what: str) -> dict[str, Given]:
        layout = self._layout
        required = {name for name, parents in layout.parents.items() if not parents}
        for solution in solutions:
            is_dict = isinstance(solution, Mapping)
            if not (is_dict and required <= solution.keys() <= layout.variables.keys()):
                names = list(layout.variables)
                raise InputError(f"Expected {what} as dicts of {names}, not {solution!r:.300}.")
        given = {}
        for name, variable in layout.variables.items():
            # None is a value only of a Choice.
            keeps_none = isinstance(variable, Choice)
            present = [name in x and (keeps_none or x[name] is not None) for x in solutions]
            values = [x[name] for x, has in zip(solutions, present, strict=True) if has]
            array = variable.as_values(values, f"'{name}' of {what}")
            given[name] = Given(array, np.array(present, bool))
        return given

    def is_single(self, solutions: Any) -> bool:
        return isinstance(solutions, Mapping) or tables.is_series(solutions)

    def as_batch(self, solutions: Any, what: str) -> Any:
        if tables.is_series(solutions):
            return solutions.to_frame().T
        if isinstance(solutions, Mapping):
            return [solutions]
        if tables.is_table(solutions) or isinstance(solutions, np.ndarray):
            return solutions
        return list(solutions) if isinstance(solutions, Iterable) else [solutions]

    def describe(self) -> dict[str, Any]:
        described = [{"name": name, **self._layout.describe(name)} for name in self._table_names()]
        return {"type": "dict", "variables": described}

    def labels(self) -> list[str]:
        names = self._table_names()
        labels = [label for name in self._layout.columns for label in names[name]]
        if self._relaxation is None or not self._is_relaxed:
            return labels
        spread = [labels[column] for column in self._relaxation.sources]
        for column, span in self._relaxation.spans.items():
            choice: Any = self._layout.variables[labels[column]]
            spread[span] = [f"{labels[column]}={value}" for value in choice.written]
        return spread

    def tabular(self, headers: Sequence[str]) -> Self:
        tabular = self._copy()
        tabular.is_tabular = True
        return tabular


def _as_variable(name: str, value: Any) -> Variable:
    if isinstance(value, Variable):
        return value
    if isinstance(value, Real) and is_basic(value):
        return Stepped(value) if value.step else Number(value)
    if isinstance(value, Space) and not (name and (value.conditions or isinstance(value, Mixed))):
        return Categories(value) if is_basic(value) and value.domain == "discrete" else Block(value)
    raise InputError(
        f"Variable '{name}' must be a Real, Integer, Choice, Binary, Categorical "
        f"or a plugin's space, not {value!r}."
    )


def encoding_of(space: Any, domain: str | None = None) -> Encoding:
    """The best encoding of a space, a dict of variables, SciPy's `Bounds` or (low, high) pairs."""
    return encodings_of(space, domain)[0]


def encodings_of(space: Any, domain: str | None = None) -> list[Encoding]:
    """The ways to write solutions as rows, best first: a mixed space can also be relaxed to reals.

    Where there are two, `domain` picks one.
    """
    best = _best_encoding(space)
    found = [best, *filter(None, [best.relaxed()])]
    return [each for each in found if each.space.domain == domain] or found


def _best_encoding(space: Any) -> Encoding:
    if isinstance(space, Mapping):
        return NamedEncoding(space)
    if isinstance(space, Choice):
        raise InputError("A Choice needs a name: use {'name': Choice(...)} as the space.")
    if isinstance(space, Space | Variable):
        return Encoding(space)
    if hasattr(space, "lb") and hasattr(space, "ub"):
        return Encoding(Real(np.atleast_1d(space.lb), np.atleast_1d(space.ub)))
    if isinstance(space, Sequence | np.ndarray) and not isinstance(space, str):
        pairs = numeric_array(space, "the bounds")
        if pairs.ndim == 2 and pairs.shape[1] == 2:
            return Encoding(Real(pairs[:, 0], pairs[:, 1]))
    raise InputError(
        "A space is Binary, Categorical, Real, Integer, a plugin's space, a dict of variables "
        f"or a list of (low, high) pairs, not {space!r}."
    )


def from_description(
    description: Mapping[str, Any], classes: SpaceClasses = imported_spaces, *, exact: bool = True
) -> Any:
    """The space or variable that gave this description. A plugin's is one of `classes()`.

    What cannot be made again is an error. With `exact=False` it gets a stand-in that is good for
    reading: an `UnknownSpace`, or a `Choice` of its objects' names.
    """
    inner = functools.partial(from_description, classes=classes, exact=exact)
    arguments = {key: value for key, value in description.items() if key not in ("type", "name")}
    match description["type"]:
        case "dict":
            return {item["name"]: inner(item) for item in description["variables"]}
        case "product":
            return Product(list(map(inner, arguments.pop("parts"))), **arguments)
        case "plugin":
            return _plugin_space(description, classes, exact)
        case "choice of objects" if exact:
            raise InputError("A file cannot hold the objects of a Choice. Pass the space again.")
        case "choice of objects":
            return Choice(distinct(arguments.pop("values")), **arguments)
        case "real":
            steps = arguments.pop("steps", 0)
            real = Real(**arguments)
            real.steps[:] = steps
            return real
    makers = {"categorical": Categorical, "integer": Integer, "choice": Choice, "mixed": Mixed}
    return makers[description["type"]](**arguments)


def _plugin_space(description: Mapping[str, Any], classes: SpaceClasses, exact: bool) -> Space:
    unknown = UnknownSpace(description)
    named = (kind for kind in classes() if kind.__name__ == description["plugin"])
    made = (_made(kind, description["arguments"]) for kind in named)
    same = (each for each in made if each is not None and description_of(each) == unknown.stored)
    space = next(same, unknown)
    if exact and space is unknown:
        raise unknown.error()
    space.when = description.get("when")
    return space


def _made(kind: type[Space], arguments: Mapping[str, Any]) -> Space | None:
    try:
        return kind.from_description(arguments)
    except (TypeError, ValueError, KeyError):  # another class of that name, or another version
        return None
