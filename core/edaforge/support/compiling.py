"""The one way that kernels are compiled. Importing this module imports numba."""

import functools
import gc
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic

from edaforge.support import clock
from edaforge.support.kernel_cache import KernelCache
from edaforge.support.pipeline import KernelCompiler, ScalarCompiler, ShortLoopCompiler

_kernels: set[Any] = set()


def kernel(
    function: Callable[..., Any] | None = None,
    /,
    *,
    cache: bool = True,
    vectorise: bool = True,
    unroll: bool = True,
    **options: Any,
) -> Any:
    """Compile a function on first use, cached on disk and free of the interpreter lock.

    Use it bare or with `numba.njit` options. Division follows NumPy's rules and never raises,
    which lets loops vectorise. A kernel with no long, plain loop compiles sooner, and runs as fast,
    with `vectorise=False`. So does one whose plain loops are short, with `unroll=False`.
    """
    if function is None:
        return functools.partial(kernel, cache=cache, vectorise=vectorise, unroll=unroll, **options)
    settings: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    compiler = (KernelCompiler if unroll else ShortLoopCompiler) if vectorise else ScalarCompiler
    compiled = numba.njit(pipeline_class=compiler, **settings)(function)
    # A function with no Python entry point is cached as part of its callers.
    if cache and not settings.get("no_cpython_wrapper") and not numba.config.DISABLE_JIT:
        if numba.config.CACHE_LOCATOR_CLASSES:  # The user's own rules for where and how long.
            with suppress(RuntimeError):  # None of them applies.
                compiled.enable_caching()
        else:
            compiled._cache = KernelCache(compiled)
    _kernels.add(compiled)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """A helper that only kernels call. It has no Python entry point, so it compiles faster."""
    return kernel(function, no_cpython_wrapper=True, forceinline=True)


@intrinsic
def _popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


@intrinsic
def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


@intrinsic
def _load_word(typing_context: Any, data: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        word_pointer = context.get_value_type(numba.uint64).as_pointer()
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), word_pointer)
        return builder.load(address, align=1)

    return numba.uint64(data, numba.int64), generate


# Inside kernels: the eight bytes from a flat position of a C-ordered array, with no bounds check.
load_word: Any = _load_word
# Inside kernels: the number of set bits of a uint64, and the position of its lowest one.
popcount: Any = _popcount
trailing_zeros: Any = _trailing_zeros


class _CompileWatch(event.Listener):
    """While a kernel compiles, stops the clock and the garbage collector, and explains the wait.

    The compiler makes millions of objects, which the collector would go through again and again.
    numba sends no event for a cache hit, and compiles on one thread at a time.
    """

    def __init__(self) -> None:
        self._said = False
        self._was_collecting: list[bool] = []

    def on_start(self, happening: event.Event) -> None:
        if happening.data["dispatcher"] not in _kernels:
            return
        clock.pause()
        self._was_collecting.append(gc.isenabled())
        gc.disable()
        if not self._said:
            self._said = True
            logging.getLogger("edaforge").warning(
                "edaforge is compiling the kernels that this run uses; later runs reuse them."
            )

    def on_end(self, happening: event.Event) -> None:
        if happening.data["dispatcher"] not in _kernels:
            return
        if self._was_collecting.pop():
            gc.enable()
        clock.resume()


event.register("numba:compile", _CompileWatch())
