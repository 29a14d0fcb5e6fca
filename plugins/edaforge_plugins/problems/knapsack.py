"""The 0-1 knapsack problem."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

import edaforge as ef
from edaforge.files import read_text
from edaforge_plugins.problems.cells import read_cells, spaced, without_comments
from edaforge_plugins.problems.number_lines import Numbers, file_error, last_line_of, line_at
from edaforge_plugins.problems.summed import MAX_GENERATED, MAX_VARIABLES, SummedProblem

MAX_TOTAL = 2**53
_DEFAULT_ITEMS, _HEAVIEST = 100, 1000
_HEADER = re.compile(r"^[ \t]*[-+]?\.?[0-9][.0-9]*(?:[eE][-+]?[0-9]+)?(?!\S).*", re.MULTILINE)
_COLUMN_NAMES = re.compile(r"\s*\n[ \t]*([^\W\d].*)")
_WEIGHT_FIRST = re.compile(r"weight.*(?:profit|value)", re.IGNORECASE)


class _Items(NamedTuple):
    profits: np.ndarray
    weights: np.ndarray
    capacity: float


class Knapsack(SummedProblem):
    """Maximise sum_i p_i x_i, subject to sum_i w_i x_i <= capacity.

    The terms are the profit alone. The capacity is a `LinearConstraint` in `constraints`.
    """

    direction = "maximize"

    @dataclass(frozen=True)
    class Options:
        file: Path | None = ef.option(None, "'n capacity', then n lines 'profit weight'.")
        n: int | None = ef.option(
            None,
            f"The number of random items; {_DEFAULT_ITEMS} if there is no file.",
            minimum=1,
            maximum=MAX_GENERATED,
        )
        correlation: Literal["uncorrelated", "weak", "strong"] = ef.option(
            "uncorrelated", "How closely a random item's profit follows its weight."
        )
        share: float = ef.option(
            0.5, "The capacity, as a share of the random items' weight.", above=0, maximum=1
        )
        seed: int = ef.option(0, "Chooses the random items.", minimum=0)

    def build(self) -> ef.Terms:
        from scipy.optimize import LinearConstraint

        options = self.options
        if options.file is None:
            items = self._random_items()
        elif options != self.Options(options.file):
            raise ef.InputError("With a file, 'knapsack' takes no option of the random items.")
        else:
            items = _read_items(options.file)
        self.profits, self.weights, self.capacity = items
        n = len(self.weights)
        # In floats 0.1 + 0.2 exceeds 0.3, and rounding must not make a full knapsack infeasible.
        rounding = n * np.finfo(np.float64).eps if (self.weights % 1).any() else 0.0
        limit = self.capacity * (1 + rounding)
        self.constraints = (LinearConstraint(self.weights[None], ub=limit),)
        costs = np.multiply.outer(self.profits, [0, -1])
        return ef.Terms.from_blocks(ef.Binary(n), [(np.arange(n)[:, None], costs)])

    def _random_items(self) -> _Items:
        rng, n = np.random.default_rng(self.options.seed), self.options.n or _DEFAULT_ITEMS
        weights, margin = rng.integers(1, _HEAVIEST + 1, n), _HEAVIEST // 10
        if self.options.correlation == "strong":
            profits = weights + margin
        elif self.options.correlation == "weak":
            profits = rng.integers(np.maximum(weights - margin, 1), weights + margin + 1)
        else:
            profits = rng.integers(1, _HEAVIEST + 1, n)
        capacity = np.floor(self.options.share * weights.sum())
        return _Items(profits.astype(np.float64), weights.astype(np.float64), float(capacity))


def _read_items(path: Path) -> _Items:
    text = without_comments(read_text(path))
    words = spaced(text)
    header = _HEADER.search(words)
    if header is None:
        raise file_error(path, 1, "found no header with the number of items and the capacity.")
    if names := _COLUMN_NAMES.match(words, header.end()):
        if _WEIGHT_FIRST.search(names[1]):
            raise file_error(path, line_at(text, names.end()), "the profit must come first.")
        text = text[: names.start(1)] + text[names.end(1) :]
    numbers = read_cells(path, text, header.start(), width=2)
    numbers.refuse(numbers.values < 0, lambda number: f"the number {number} is negative.")
    in_header = numbers.lines == numbers.lines[0]
    n, capacity = numbers.take(in_header).as_lines("items", "capacity").values[0]
    if not (1 <= n <= MAX_VARIABLES and n % 1 == 0):
        message = f"the header claims {n:.16g} items; the limits are 1 to {MAX_VARIABLES:,}."
        raise file_error(path, numbers.lines[0], message)
    items = _without_choice(numbers.take(~in_header), int(n)).as_lines("profit", "weight")
    items.check_count(int(n), "items", last_line_of(text))
    items.refuse(
        np.minimum(items.values, MAX_TOTAL).cumsum(axis=0) >= MAX_TOTAL,
        lambda _: "the profits or weights add up to 2^53 or more, so sums would not be exact.",
    )
    profits, weights = items.values.T.copy()
    return _Items(profits, weights, float(capacity))


def _without_choice(numbers: Numbers, n: int) -> Numbers:
    """A last line of n bits is a solution that came with the file. It is never read."""
    last = numbers.lines == numbers.lines.max(initial=0)
    bits = numbers.values[last]
    is_item = n == 2 and len(numbers.values) <= 2 * n
    is_choice = len(bits) == n and np.isin(bits, (0, 1)).all() and not is_item
    return numbers.take(~last) if is_choice else numbers
