"""A method for `scipy.optimize.minimize`."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, OptimizeWarning

import edaforge as ef
from edaforge.run.api import Keywords

_SCIPY_NAMES = {
    "maxiter": "generations",
    "maxfev": "max_evaluations",
    "maxfun": "max_evaluations",
    "seed": "rng",
}
#: The first two are those of SciPy's Nelder-Mead and Powell.
_STATUS_AT_LIMIT = {"evaluations": 1, "generations": 2, "seconds": 3}
_NO_SOLUTION, _STOPPED = 4, 99


def scipy_method(
    fun: Callable[..., Any],
    x0: Any,
    args: tuple[Any, ...] = (),
    *,
    bounds: Any = None,
    callback: Callable[..., Any] | None = None,
    **options: Any,
) -> OptimizeResult:
    """Pass this as `method`. It needs finite `bounds`, and uses no derivatives.

    `options` are the keywords of `edaforge.minimize`, or SciPy's `maxiter`, `maxfev` and `disp`.
    As in SciPy, a run that a limit or the callback ends is no `success`.
    """
    if bounds is None:
        raise ef.InputError("edaforge searches a box, so it needs `bounds`.")
    box = _box(bounds, len(x0))
    display = options.pop("disp", False)
    watch = _Callback(callback) if callback else None
    start = np.clip(x0, box.low, box.high)
    result = ef.minimize(
        lambda x: fun(x, *args), box, x0=start, callback=watch, **_keywords(options)
    )
    converted = OptimizeResult(vars(result), status=_status(result))
    if watch and watch.has_stopped:
        converted.update(status=_STOPPED, message="`callback` raised `StopIteration`.")
    converted.success = converted.status == 0
    if display:
        print(f"{converted.message} Value {result.fun:g} after {result.nfev} evaluations.")
    return converted


def _box(bounds: Any, size: int) -> ef.Real:
    """As in SciPy, one pair of bounds stands for every variable."""
    pairs = np.column_stack((bounds.lb, bounds.ub)) if isinstance(bounds, Bounds) else list(bounds)
    if len(pairs) not in (1, size) or any(np.size(pair) != 2 for pair in pairs):
        raise ef.InputError(f"`bounds` must be one (low, high) pair, or {size} as `x0` has values.")
    low, high = np.array(pairs, float).reshape(-1, 2).T  # None becomes NaN, which Real refuses
    return ef.Real(np.broadcast_to(low, size), np.broadcast_to(high, size))


def _keywords(options: dict[str, Any]) -> dict[str, Any]:
    """The options in edaforge's names. SciPy's methods warn of any others, and go on."""
    keywords: dict[str, Any] = {}
    unknown = []
    for name, value in options.items():
        keyword = _SCIPY_NAMES.get(name, name)
        if value is None or (keyword in _SCIPY_NAMES.values() and value == np.inf):
            continue
        if name in ("jac", "hess", "hessp", "tol"):
            warnings.warn(f"edaforge does not use `{name}`.", OptimizeWarning, stacklevel=4)
        elif keyword not in Keywords.__annotations__:
            unknown.append(name)
        elif keyword in keywords:
            raise ef.InputError(f"The option '{name}' sets `{keyword}` a second time.")
        else:
            keywords[keyword] = value
    if unknown:
        message = f"Unknown solver options: {', '.join(unknown)}"
        warnings.warn(message, OptimizeWarning, stacklevel=4)
    return keywords


def _status(result: ef.Result) -> int:
    for limit, status in _STATUS_AT_LIMIT.items():
        if result.message.startswith(f"Reached the limit on {limit}"):
            return status
    return 0 if result.success else _NO_SOLUTION


class _Callback:
    """Either of SciPy's forms, which stop a run only by raising StopIteration."""

    def __init__(self, callback: Callable[..., Any]) -> None:
        self._callback = callback
        self._wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}
        self.has_stopped = False

    def __call__(self, result: ef.Result) -> bool:
        try:
            if self._wants_result:
                self._callback(intermediate_result=OptimizeResult(vars(result)))
            else:
                self._callback(result.x)
        except StopIteration:
            self.has_stopped = True
        return self.has_stopped
