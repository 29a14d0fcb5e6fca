"""The innermost steps of discrete scoring, in LLVM's portable vector instructions.

numba's own vectoriser cannot express them: it keeps running counts in memory, does not compact,
and turns table look-ups into gathers, which are slower than plain loads. Arrays are contiguous
and positions are flat and unchecked.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

#: The columns that are counted together. Their bits for some 10,000 rows fit the fastest cache.
LANES = 32
#: The 32-bit words that `list_words` looks at in one call.
CHUNK = 16

_INT32 = ir.IntType(32)


def _values(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each array as the address of its data."""
    return [
        context.make_array(kind)(context, builder, value).data
        if isinstance(kind, numba.types.Array)
        else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _vector_at(builder: Any, data: Any, position: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(data, [position]), vector.as_pointer())


def _in_every_lane(builder: Any, value: Any, vector: Any) -> Any:
    zeros = ir.Constant(vector, None)
    return builder.shuffle_vector(builder.insert_element(zeros, value, _INT32(0)), zeros, zeros)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def _count_tile(
    typing_context: Any, tile: Any, words: Any, masks: Any, start: Any, stop: Any, counts: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tile, words, masks, start, stop, counts = _values(context, builder, signature, arguments)
        vector = ir.VectorType(_INT32, LANES)
        rows = builder.bitcast(tile, vector.as_pointer())
        totals = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range_slice(builder, start, stop, start.type(1)) as (entry, _):
            word = builder.load(builder.gep(words, [entry]))
            mask = _in_every_lane(builder, builder.load(builder.gep(masks, [entry])), vector)
            matches = builder.and_(builder.load(builder.gep(rows, [word]), align=4), mask)
            found = _call(builder, f"llvm.ctpop.v{LANES}i32", vector, matches)
            builder.store(builder.add(builder.load(totals), found), totals)
        builder.store(builder.load(totals), builder.bitcast(counts, vector.as_pointer()), align=4)
        return context.get_dummy_value()

    return numba.void(tile, words, masks, numba.int64, numba.int64, counts), generate


@intrinsic
def _list_words(
    typing_context: Any, bits: Any, first: Any, count: Any, words: Any, masks: Any, listed: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, first, count, words, masks, listed = _values(context, builder, signature, arguments)
        vector = ir.VectorType(_INT32, CHUNK)
        halves = builder.bitcast(bits, _INT32.as_pointer())
        values = builder.load(_vector_at(builder, halves, first, vector), align=4)
        start, stop = (
            _in_every_lane(builder, builder.trunc(end, _INT32), vector) for end in (first, count)
        )
        numbers = builder.add(start, ir.Constant(vector, list(range(CHUNK))))
        keep = builder.and_(
            builder.icmp_signed("!=", values, ir.Constant(vector, None)),
            builder.icmp_signed("<", numbers, stop),
        )
        for source, target in ((numbers, words), (values, masks)):
            name, end = f"llvm.masked.compressstore.v{CHUNK}i32", builder.gep(target, [listed])
            _call(builder, name, ir.VoidType(), source, end, keep)
        kept = builder.ctpop(builder.bitcast(keep, ir.IntType(CHUNK)))
        return builder.add(listed, builder.zext(kept, listed.type))

    return numba.int64(bits, numba.int64, numba.int64, words, masks, numba.int64), generate


@intrinsic
def _look_up(typing_context: Any, table: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, position = _values(context, builder, signature, arguments)
        return builder.load_atomic(builder.gep(table, [position]), "unordered", 8)

    return numba.int64(table, numba.int64), generate


# count_tile(tile, words, masks, start, stop, counts), on uint32 arrays: for each of LANES lanes,
#   counts[lane] = sum(popcount(tile[words[i], lane] & masks[i]) for i in range(start, stop))
count_tile: Callable[..., None] = _count_tile
# list_words(bits, first, count, words, masks, listed) reads CHUNK 32-bit words of `bits` from
# `first` on. Those before `count` that are not 0 go into `masks`, and their numbers into `words`,
# from position `listed` on. It returns the new length of the list.
list_words: Callable[..., int] = _list_words
# look_up(table, position) is an int64 entry, by a load that is never made part of a gather.
look_up: Callable[..., int] = _look_up
