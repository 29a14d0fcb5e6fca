"""The one way that kernels are compiled. Importing this module imports numba."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic

from edaforge.support import clock

_kernels: set[Any] = set()


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function on first use, cached on disk and free of the interpreter lock.

    Use it bare or with `numba.njit` options. Division follows NumPy's rules and never raises,
    which lets loops vectorise.
    """
    if function is None:
        return functools.partial(kernel, **options)
    settings: Any = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**settings | options)(function)
    _kernels.add(compiled)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """A helper that only kernels call. It has no Python entry point, so it compiles faster."""
    return kernel(function, cache=False, no_cpython_wrapper=True, forceinline=True)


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
    """Stops the clock while a kernel compiles, and explains the wait once.

    numba sends no event for a cache hit.
    """

    said = False

    def on_start(self, happening: Any) -> None:
        if happening.data["dispatcher"] not in _kernels:
            return
        clock.pause()
        if not self.said:
            self.said = True
            logging.getLogger("edaforge").warning(
                "edaforge is compiling the kernels that this run uses; later runs reuse them."
            )

    def on_end(self, happening: Any) -> None:
        if happening.data["dispatcher"] in _kernels:
            clock.resume()


event.register("numba:compile", _CompileWatch())
