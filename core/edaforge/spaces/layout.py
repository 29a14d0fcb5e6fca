"""Where each variable lies among the columns of a space, and when it applies."""

import graphlib
from collections.abc import Iterator, Mapping, Sized
from typing import Any, NamedTuple

import numpy as np

from edaforge.spaces.base import MAX_STATES, Categorical, Real
from edaforge.spaces.choice import Choice
from edaforge.spaces.conditions import Condition
from edaforge.spaces.descriptions import is_basic
from edaforge.spaces.mixed import Mixed, Relaxation
from edaforge.spaces.product import Product
from edaforge.spaces.space import Space
from edaforge.spaces.variables import Block, Variable
from edaforge.support.errors import InputError, suggest


class Given(NamedTuple):
    """A variable's values in those of some solutions that have one, and a mask of those."""

    values: np.ndarray
    present: np.ndarray


class Layout:
    """Variables side by side, those with a plugin's space last. The array of an unnamed space is
    one variable, with the empty name.

    Numbers and categories become a `Categorical` space if all of them can, a `Real` one if there
    is nothing but reals and evenly spaced numbers, and otherwise a `Mixed` one. With a plugin's
    space beside them, they are the first part of a `Product`.
    """

    def __init__(self, variables: Mapping[str, Variable], space: Space | None = None) -> None:
        """`space` is given where it is that of the one variable."""
        self.variables = dict(variables)
        foreign = {
            name: variable.space
            for name, variable in variables.items()
            if isinstance(variable, Block) and not is_basic(variable.space)
        }
        basic = [name for name in variables if name not in foreign]
        self.columns: dict[str, slice] = {}
        start = 0
        for name in [*basic, *foreign]:
            self.columns[name] = slice(start, start := start + variables[name].n)
        forms: list[Any] = [variables[name].discrete() for name in basic]
        self.discrete = all(form is not None for form in forms)
        #: For each variable, the levels that each of its parents must have. Parents come first.
        self.parents = self._resolved_conditions()
        if space is not None:
            self.space = space
            return
        parts = list(foreign.values())
        if basic:
            forms = forms if self.discrete else [variables[name].mixed() for name in basic]
            parts.insert(0, _side_by_side(forms, self._conditions(set(basic))))
        conditions = self._conditions(set(variables))
        self.space = parts[0] if len(parts) == 1 else Product(parts, conditions)

    def relaxation(self) -> Relaxation:
        """Of a `Mixed` space. Only a `Choice` gets a column for each value."""
        one_hot = np.zeros(self.space.n, bool)
        for name, columns in self.columns.items():
            one_hot[columns] = isinstance(self.variables[name], Choice)
        return Relaxation(Mixed.of(self.space), one_hot)

    def decode(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Each variable's values, whether or not it applies."""
        return {
            name: variable.decode(rows[:, self.columns[name]], self.discrete)
            for name, variable in self.variables.items()
        }

    def applies(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """For each conditional variable, a mask of the rows to which it applies."""
        if not self.space.conditions:
            return {}
        active = self.space.active(rows)
        conditional = (name for name, parents in self.parents.items() if parents)
        return {name: active[:, self.columns[name].start] for name in conditional}

    def canonical(self, rows: np.ndarray) -> np.ndarray:
        """What decoding and encoding would make of `rows`."""
        canonical = self.space.canonical(rows)
        for name, variable in self.variables.items():
            if (columns := variable.canonical(rows[:, self.columns[name]])) is not None:
                canonical = canonical.copy() if canonical is rows else canonical
                canonical[:, self.columns[name]] = columns
        return self.space.blanked(canonical)

    def encode(
        self, given: Mapping[str, Given], what: str | None, bounded: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows, and a mask of those in which each variable that applies has a valid value.

        With `what`, any other row is an error. Without, its faulty values are replaced.
        """
        count = len(next(iter(given.values())).present)
        rows = np.tile(self.space.blank, (count, 1))
        sound = {name: np.zeros(count, bool) for name in self.variables}
        for name, (values, present) in given.items():
            columns, valid = self.variables[name].encode(values, self.discrete, bounded)
            sound[name][present] = whole = valid.all(axis=1)
            rows[sound[name], self.columns[name]] = columns[whole]
        applies, inside = self.applies(rows), np.ones(count, bool)
        for name in self.parents:
            inside &= sound[name] | ~applies[name] if name in applies else sound[name]
            if what is not None and not inside.all():
                raise self._fault(name, given[name], int(inside.argmin()), what, bounded)
        return self.space.blanked(rows), inside

    def log_jacobian(self, rows: np.ndarray) -> np.ndarray:
        """What turns the log density of each row into that of the user's values."""
        applies, total = self.applies(rows), np.zeros(len(rows))
        for name, variable in self.variables.items():
            total += variable.log_jacobian(rows[:, self.columns[name]]) * applies.get(name, 1)
        return total

    def states(self) -> Iterator[tuple[int, list[Any]]]:
        """Each column that is a category, with the user's value of each of its states."""
        for name, columns in self.columns.items():
            variable = self.variables[name]
            if isinstance(variable, Block) and not is_basic(variable.space):
                continue
            form: Any = variable.discrete() if self.discrete else variable.mixed()
            grid = np.minimum(np.arange(form.states.max())[:, None], form.states - 1)
            values = variable.decode(grid, True) if len(grid) else grid
            for index in np.flatnonzero(form.states).tolist():
                yield columns.start + index, values[: form.states[index], index].tolist()

    def describe(self, name: str) -> dict[str, Any]:
        """A variable's description, with its condition."""
        when = {
            parent: self.variables[parent].values_at(levels, self.discrete)
            for parent, levels in self.parents[name].items()
        }
        return self.variables[name].describe() | ({"when": when} if when else {})

    def _fault(self, name: str, given: Given, row: int, what: str, bounded: bool) -> InputError:
        variable = self.variables[name]
        if not given.present[row]:
            why = ", which applies there" if self.parents[name] else ""
            named = f" for '{name}'{why}" if name else ""
            return InputError(f"Row {row} of {what} has a missing value{named}.")
        values = given.values[np.count_nonzero(given.present[:row])]
        column = int(variable.encode(values[None], self.discrete, bounded)[1].argmin())
        value, expected = variable.fault(values, column)
        whole = variable.is_scalar or isinstance(value, list)
        place = f"'{name}'" if whole else f"'{name}[{column}]'"
        named = f" for {place}" if name else "" if whole else f" for variable {column}"
        return InputError(
            f"Row {row} of {what} has {value!r:.200}{named}, which is not {expected}."
        )

    def _resolved_conditions(self) -> dict[str, dict[str, list[int]]]:
        parents = {name: self._parents_of(name) for name in self.variables}
        if len(parents) == 1 and not any(parents.values()):
            return parents
        try:
            order = list(graphlib.TopologicalSorter(parents).static_order())
        except graphlib.CycleError as error:
            cycle = " -> ".join(f"'{name}'" for name in error.args[1])
            raise InputError(f"The `when` conditions form a cycle: {cycle}.") from None
        return {name: parents[name] for name in order}

    def _parents_of(self, name: str) -> dict[str, list[int]]:
        when, what = self.variables[name].when, f"The `when` of '{name}'"
        if when is None:
            return {}
        if not name:
            raise InputError("`when` names other variables, so it needs a dict space.")
        if not isinstance(when, Mapping):
            raise InputError(f"{what} must be a dict such as {{'model': ['tree']}}, not {when!r}.")
        parents = {}
        for parent, values in when.items():
            if parent not in self.variables:
                hint = suggest(str(parent), self.variables.keys() - {name})
                raise InputError(f"{what} names an unknown variable {parent!r}. {hint}")
            variable = self.variables[parent]
            if not variable.is_scalar or not variable.mixed().axes.rounded[0]:
                raise InputError(
                    f"{what} names '{parent}', which is not a Choice, "
                    "or a single Integer or Real with a step."
                )
            if isinstance(values, Sized) and len(values) > MAX_STATES:
                raise InputError(f"{what} names more than {MAX_STATES:,} values of '{parent}'.")
            parents[parent] = variable.levels_of(values, self.discrete, f"{what}, for '{parent}',")
            if not parents[parent]:
                raise InputError(f"{what} names no value of '{parent}', so it would never apply.")
        return dict(sorted(parents.items()))

    def _conditions(self, names: set[str]) -> list[Condition]:
        at = self.columns
        return [
            Condition(at[name].start, at[name].stop, at[parent].start, tuple(levels))
            for name, parents in self.parents.items()
            if name in names
            for parent, levels in parents.items()
        ]


def _side_by_side(forms: list[Any], conditions: list[Condition]) -> Space:
    def joined(attribute: str) -> np.ndarray:
        return np.concatenate([getattr(form, attribute) for form in forms])

    if isinstance(forms[0], Categorical):
        return Categorical(joined("states"), ordered=joined("ordered"), conditions=conditions)
    low, high, states, log = map(joined, ("low", "high", "states", "log"))
    if conditions or states.any() or log.any():
        return Mixed(low, high, states, joined("rounded"), log, conditions)
    real = Real(low, high)
    real.steps = joined("steps")
    return real
