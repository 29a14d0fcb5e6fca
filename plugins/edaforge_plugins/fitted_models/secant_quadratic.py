"""The fitted model `secant-quadratic`."""

from typing import Any

import numpy as np

import edaforge as ef

_MOST_SECANTS, _MOST_CORRECTIONS = 24, 12
#: Once a slope is this far from the expected one, only so many secants per variable are kept.
_SURPRISE, _SECANTS_PER_VARIABLE = 0.1, 0.7
_ROUNDING = 1e-14
#: A symmetric rank-one update is unstable if its vector is this near a right angle to the step.
_LEAST_COSINE = 0.05


class SecantQuadratic(ef.FittedModel):
    """A quadratic whose slope comes from differences, and its curvature from how slopes change.

    A call of `fit` with several rows measures the slope at the first, from the others beside it.
    A call with one row bends the model, as little as it can, to pass through that value too.
    Its trust is how well it foretold that value. So n + 1 rows start it, where a regression needs
    n² / 2, and an output that is linear in some variables stays exactly so.
    """

    name = "secant-quadratic"
    domains = ("real", "mixed", "discrete", "product")
    companions = ("constrained-descent",)
    remembers = (
        *("trust", "_scale", "_centre", "_value", "_slope", "_hessian"),
        *("_secants", "_misses", "_bend"),
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._scale: Any = 1.0
        self._centre = self._slope = np.empty(0)
        self._value = 0.0
        #: The curvature that the secants show, and what single rows add to it; None if it is 0.
        self._hessian: np.ndarray | None = None
        self._bend: np.ndarray | None = None
        #: Each is a way between two centres, and the change of the slope on it.
        self._secants: list[np.ndarray] = []
        #: The ways to the single rows since the last slope, each followed by the error there.
        self._misses: list[np.ndarray] = []

    def focus(self, centre: np.ndarray, scale: np.ndarray, pairs: np.ndarray | None = None) -> None:
        self._scale = scale

    def fit(self, rows: np.ndarray, values: np.ndarray, context: ef.Context) -> None:
        if len(rows) == 1 and len(self._centre):
            self._pass_through(rows[0] - self._centre, float(values[0]))
        else:
            self._measure(rows[0] + 0.0, float(values[0]), rows[1:] - rows[0], values[1:])

    def _measure(
        self, centre: np.ndarray, value: float, ways: np.ndarray, values: np.ndarray
    ) -> None:
        scale, has_begun = np.broadcast_to(self._scale, centre.shape), len(self._centre) > 0
        expected = self.derivatives(centre)[1] if has_begun else np.zeros(len(centre))
        lengths = np.linalg.norm(ways / scale, axis=1)
        ways, values, lengths = (part[lengths > 0] for part in (ways, values, lengths))
        rises = values - value - _bent(self._hessian, ways) - ways @ expected
        directions = ways / scale / lengths[:, None]
        slope = expected + np.linalg.lstsq(directions, rises / lengths, rcond=1e-4)[0] / scale
        if has_begun and len(ways):
            way = centre - self._centre
            spacing = np.abs(ways).max(axis=0)
            noise = _ROUNDING * (abs(value) + np.abs(slope) @ np.abs(centre))
            change = (slope - self._slope) * (np.abs(slope - self._slope) * spacing > noise)
            was_led_here = any(np.array_equal(miss[:-1], way) for miss in self._misses)
            surprise = np.linalg.norm((slope - expected) * scale)
            if not (was_led_here or surprise <= 0.01 * np.linalg.norm(change * scale)):
                self._secants = []  # they were of another place
            elif np.abs(way / scale).max() > 0.9 * (spacing / scale).max():
                is_quadratic = surprise <= _SURPRISE * np.linalg.norm(change * scale)
                few = min(int(_SECANTS_PER_VARIABLE * len(centre)) + 1, _MOST_SECANTS)
                kept = _MOST_SECANTS if is_quadratic else few
                self._secants = [*self._secants[-kept:], np.stack((way, change))]
        self._centre, self._value, self._slope = centre, value, slope
        self._hessian, self._bend, self._misses = _curvature(self._secants, scale), None, []
        is_long = (np.count_nonzero(ways, axis=1) == 1) & (np.abs(ways).max(axis=1, initial=0) == 1)
        if is_long.any():
            self._bend_axes(ways[is_long], values[is_long])

    def _bend_axes(self, ways: np.ndarray, values: np.ndarray) -> None:
        """Pass through the neighbours of a whole number, which are too far for a slope alone."""
        errors = values - self.predict(self._centre + ways)
        errors *= np.abs(errors) > _ROUNDING * 10 * np.abs(values).max()
        if errors.any():
            counts = np.maximum(np.abs(ways).sum(axis=0), 1)
            bend = np.diag(2 * errors @ np.abs(ways) / counts)
            self._hessian = bend if self._hessian is None else self._hessian + bend

    def _pass_through(self, way: np.ndarray, value: float) -> None:
        rise, plain = value - self._value, float(way @ self._slope + _bent(self._hessian, way))
        error = rise - plain - float(_bent(self._bend, way))
        size = np.abs(self._slope) @ np.abs(way) + abs(rise)
        noise = _ROUNDING * (abs(value) + np.abs(self._slope) @ np.abs(self._centre)) + 1e-8 * size
        self.trust = max(0.0, 1 - abs(error) / size) if size else 1.0
        miss = (rise - plain) * (abs(rise - plain) > noise)
        self._misses = [*self._misses[1 - _MOST_CORRECTIONS :], np.append(way, miss)]
        misses = np.array(self._misses)
        if not misses[:, -1].any():
            return
        steps = misses[:, :-1] / self._scale
        if self._hessian is not None:  # variables that have shown no curvature take little
            steps = steps * (weights := np.where(self._hessian.any(axis=0), 1.0, 0.1))
        else:
            weights = np.ones(len(way))
        squares = np.maximum(np.square(steps).sum(axis=1), 1e-100)
        directions = steps / np.sqrt(squares)[:, None]
        kernel = np.square(directions @ directions.T)
        # The newest rows are met exactly. Older ones give way where they disagree with those.
        kernel[np.diag_indices(len(steps))] += np.append(np.full(len(steps) - 1, 1e-5), 1e-14)
        amounts = np.linalg.solve(kernel, 2 * misses[:, -1] / squares)
        directions *= weights / self._scale
        self._bend = directions.T * amounts @ directions

    def predict(self, rows: np.ndarray) -> np.ndarray:
        ways = rows - self._centre
        return (
            self._value + ways @ self._slope + _bent(self._hessian, ways) + _bent(self._bend, ways)
        )

    def derivatives(self, row: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        hessian = np.zeros((len(row), len(row)))
        for part in (self._hessian, self._bend):
            hessian = hessian if part is None else hessian + part
        way = row - self._centre
        slope = self._slope + hessian @ way
        return self._value + float((slope + self._slope) @ way) / 2, slope, hessian


def _bent(hessian: np.ndarray | None, ways: np.ndarray) -> Any:
    return 0.0 if hessian is None else (ways @ hessian * ways).sum(axis=-1) / 2


def _curvature(secants: list[np.ndarray], scale: np.ndarray) -> np.ndarray | None:
    """A diagonal guess, then a symmetric rank-one update for each secant, or else Powell's."""
    if not secants or not (curved := np.any([change for _, change in secants], axis=0)).any():
        return None
    units = scale[curved]
    ways = np.array([way[curved] / units for way, _ in secants])
    changes = np.array([change[curved] * units for _, change in secants])
    lengths = np.linalg.norm(ways, axis=1)
    if not (used := lengths > 0).any():
        return None
    ways, changes = ways[used] / lengths[used, None], changes[used] / lengths[used, None]
    inner = np.diag(_diagonal(ways, changes))
    for way, change in zip(ways, changes, strict=True):
        lacking = change - inner @ way
        along, size = lacking @ way, np.sqrt(lacking @ lacking)
        if abs(along) > _LEAST_COSINE * size:
            inner += np.outer(lacking / along, lacking)
        else:
            half = np.outer(lacking - along / 2 * way, way)
            inner += half + half.T
    hessian = np.zeros((len(scale), len(scale)))
    hessian[np.ix_(curved, curved)] = inner / units / units[:, None]
    return hessian


def _diagonal(ways: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Each variable's own curvature, drawn towards a common one as far as they explain little."""
    weights = (0.5 ** np.arange(len(ways)))[::-1, None]
    products, squares = (weights * ways * changes).sum(axis=0), (weights * ways**2).sum(axis=0)
    missed = (weights * (changes - ways * products / (squares + 1e-100)) ** 2).sum()
    doubt = 1.0 if len(ways) == 1 else min(4 * missed / ((weights * changes**2).sum() + 1e-300), 1)
    pull = (doubt + 1e-6) * squares.mean()
    return (products + pull * products.sum() / squares.sum()) / (squares + pull)
