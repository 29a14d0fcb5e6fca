"""Short waits between threads that neither sleep nor hold the interpreter lock.

Waking a sleeping thread takes as long as a small block, so a crew spins between close jobs.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from edaforge.support.compiling import kernel

_TURNS = 5000  # about 2 ms on an idle core

_give_way = numba.types.ExternalFunction("sched_yield", numba.int32())


@intrinsic
def _atomic_load(typing_context: Any, counters: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        return builder.load_atomic(builder.gep(array.data, [arguments[1]]), "acquire", 8)

    return numba.int64(counters, numba.int64), generate


_read_anew: Any = _atomic_load


@kernel
def post_and_spin(counters: np.ndarray, own: int, value: int, other: int, awaited: int) -> None:
    """Set the `own` counter to `value`, then spin for a while unless `other` reaches `awaited`."""
    counters[own] = value
    for _ in range(_TURNS):
        if _read_anew(counters, other) >= awaited:
            return
        _give_way()
