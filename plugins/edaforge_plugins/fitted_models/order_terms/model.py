"""Chooses which of adjacency, precedence and position explain an order's value."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.terms import OrderTerms
from edaforge_plugins.fitted_models.order_terms.regression import EXACT, Fit, Form, Regression

MAX_ITEMS, MAX_ITEMS_FOR_PRECEDENCE = 300, 160
_TOURS = [Form(True, directed, depot) for directed in (False, True) for depot in (False, True)]
_PRECEDENCE, _POSITION, _BENT = Form(precedence=True), Form(position=True), Form(bent=True)
_FEWEST_ROWS, _HELD_OUT, _ROWS_PER_HELD_OUT = 12, 24, 40
#: A larger model must leave at most this share of the error.
_WORTHWHILE = 0.8
_HOPELESS, _NEARLY_STRAIGHT, _GOOD_ENOUGH = 0.9, 0.3, 1e-6  # shares of the variance left
_MOST_SKEW = 1.5
_MOST_CHANGES, _KNOTS = 4, 256


class OrderTermsModel(ef.FittedModel):
    """A sum over adjacent pairs, ordered pairs and places, or a rising function of such a sum.

    Adjacency may be directed or not, round a closed tour or from a depot. It keeps the tables that
    predict rows which it was not fitted to. Random orders teach it most.
    """

    name = "order-terms"
    domains = ("permutation",)
    remembers = ("trust", "is_learning", "_n", "_tables", "_levels", "_values")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.trust, self.is_learning, self._n = 0.0, True, 0
        self._tables: dict[str, np.ndarray] = {}
        #: Rising sums of the tables, with the value at each. Empty if the sum is the value.
        self._levels = self._values = np.empty(0)

    def check_space(self, space: Any) -> None:
        if not isinstance(space, ef.Permutation) or space.n > MAX_ITEMS:
            raise ef.InputError(
                f"'{self.name}' fits one Permutation of up to {MAX_ITEMS} items, not {space}."
            )

    def fit(self, rows: np.ndarray, values: np.ndarray, context: ef.Context) -> None:
        self._n, self._levels, self._values = rows.shape[1], np.empty(0), np.empty(0)
        if len(rows) < _FEWEST_ROWS or values.min() == values.max():
            self.trust, self.is_learning = 0.0, len(rows) < _FEWEST_ROWS
            self._tables = {"position": np.full((self._n,) * 2, values[:1].sum() / self._n)}
            return
        scores, spread = _scores(values)
        held_out = min(_HELD_OUT + len(rows) // _ROWS_PER_HELD_OUT, len(rows) // 4)
        regression = Regression(rows, scores, held_out)
        fit = self._best_fit(regression, context)
        self.trust = 1.0 if fit.error < 100 * EXACT else max(1 - fit.error, 0.0)
        is_unsettled = len(rows) < self._n**2
        self.is_learning = fit.error > _GOOD_ENOUGH and (is_unsettled or fit.error < _HOPELESS)
        if fit.form.bent or spread is None:
            levels = scores + regression.bends[:, : len(fit.bending)] @ fit.bending
            self._keep(fit.tables, rows, levels)
            knots = np.linspace(0, 1, _KNOTS)
            self._levels, self._values = np.quantile(levels, knots), np.quantile(values, knots)
        else:
            self._keep([spread * table for table in fit.tables], rows, values)

    def _best_fit(self, regression: Regression, context: ef.Context) -> Fit:
        """The best single table, and then whatever else is worth adding."""

        def better(best: Fit, forms: Iterable[Form], factor: float) -> Fit:
            for form in forms:
                if best.error < 100 * EXACT or context.out_of_time():
                    break
                fit = regression.fit(form, context)
                best = fit if fit.error < factor * best.error else best
            return best

        others = [_PRECEDENCE] * (self._n <= MAX_ITEMS_FOR_PRECEDENCE) + [_POSITION]
        best = better(regression.fit(_TOURS[0], context), [*_TOURS[1:], *others], 0.95)
        for _ in range(_MOST_CHANGES):
            if best.error > _HOPELESS:
                break
            additions = [*_TOURS, *others] + [_BENT] * (best.error < _NEARLY_STRAIGHT)
            forms = dict.fromkeys(best.form.with_part(addition) for addition in additions)
            smaller = best
            best = better(best, [form for form in forms if form != best.form], _WORTHWHILE)
            if best is smaller:
                break
        return best

    def _keep(self, tables: list[np.ndarray], rows: np.ndarray, levels: np.ndarray) -> None:
        """Store the tables, shifted so that their sum has the mean of `levels`."""
        links, leads, places = tables
        named = {"adjacency": links, "precedence": leads / 2, "position": places}
        self._tables = {name: table for name, table in named.items() if table.size}
        offset = levels.mean() - OrderTerms(self._n, **self._tables).evaluate(rows).mean()
        name, table = next(iter(self._tables.items()))
        entries_read = max(self._n * (self._n - 1) // 2, 1) if name == "precedence" else len(table)
        self._tables[name] = table + offset / entries_read

    def terms(self) -> Any:
        return OrderTerms(self._n, **self._tables) if self._tables else None

    def predict(self, rows: np.ndarray) -> np.ndarray:
        sums = self.terms().evaluate(rows) if self._tables else np.zeros(len(rows))
        return _extended(sums, self._levels, self._values)

    def level(self, value: float) -> float:
        return float(_extended(np.array(value), self._values, self._levels))


def _scores(values: np.ndarray) -> tuple[np.ndarray, float | None]:
    """Standard scores and their unit or, for very skewed values, the normal scores of the ranks."""
    from scipy.special import ndtri

    largest = np.abs(values).max()
    scaled = values / largest
    scores = (scaled - scaled.mean()) / scaled.std()
    if abs(np.mean(scores**3)) <= _MOST_SKEW and largest < 1e90:
        return scores, float(scaled.std() * largest)
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    scores = ndtri((counts.cumsum() - counts / 2) / len(values))[groups]
    return (scores - scores.mean()) / scores.std(), None


def _extended(at: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Interpolation that goes on rising beyond the knots. With none, it is the identity."""
    if not len(knots):
        return at
    slope = (heights[-1] - heights[0]) / (knots[-1] - knots[0] or 1.0)
    return np.interp(at, knots, heights) + slope * (at - np.clip(at, knots[0], knots[-1]))
