"""Less LLVM code from the same kernels. The time to compile one follows the length of that code."""

from collections import Counter
from typing import Any, TypeVar

from numba.core import cgutils, ir, types
from numba.core.analysis import must_use_alloca
from numba.core.compiler_machinery import register_pass
from numba.core.datamodel import DataModelManager, models, register_default
from numba.core.ir_utils import find_callname, get_definition, guard
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.types.containers import BaseTuple, NamedTuple
from numba.np.arrayobj import load_item, store_item

TupleT = TypeVar("TupleT", bound=type)

_passed_whole: set[type] = set()


def passed_whole(kind: TupleT) -> TupleT:
    """For a NamedTuple of many arrays that only `inline` helpers take: those then compile sooner.

    A helper that is not inlined would run slower, since it would get all the arrays at each call.
    """
    _passed_whole.add(kind)
    return kind


class _WholeTupleModel(models.TupleModel):
    """Passed as one value, where numba would take each array apart and put it together again."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


@register_default(NamedTuple)
def _model_of(manager: DataModelManager, kind: NamedTuple) -> models.TupleModel:
    is_whole = kind.instance_class in _passed_whole
    return (_WholeTupleModel if is_whole else models.TupleModel)(manager, kind)


class _LeanLower(Lower):
    """For kernels that count no references, and so have nothing to do after a value's last use."""

    def _find_singly_assigned_variable(self) -> None:
        """What only the first block assigns, as it does the arguments, needs no place in memory."""
        super()._find_singly_assigned_variable()
        blocks = self.blocks
        counts = Counter(name for block in blocks.values() for name in _assigned_in(block))
        first = {name for name in _assigned_in(blocks[self.firstblk]) if counts[name] == 1}
        self._singly_assigned_vars |= first - must_use_alloca(blocks)

    def lower_expr(self, resty: types.Type, expr: ir.Expr) -> Any:
        """A loop that counts up by one needs no division to find its length."""
        if expr.op != "getiter" or not self._counts_up(expr.value):
            return super().lower_expr(resty, expr)
        builder, bounds = self.builder, self.loadvar(expr.value.name)
        start, stop, step = (builder.extract_value(bounds, field) for field in range(3))
        length, zero = builder.sub(stop, start), start.type(0)
        length = builder.select(builder.icmp_signed(">", length, zero), length, zero)
        position, left = (cgutils.alloca_once_value(builder, each) for each in (start, length))
        return cgutils.make_anonymous_struct(builder, [position, stop, step, left])

    def _counts_up(self, iterable: ir.Var) -> bool:
        call = guard(get_definition, self.func_ir, iterable)
        is_range = guard(find_callname, self.func_ir, call) == ("range", "builtins")
        return is_range and len(call.args) < 3 and call.vararg is None

    def lower_getitem(
        self, resty: types.Type, expr: ir.Expr, value: ir.Var, index: ir.Var, signature: Any
    ) -> Any:
        if (address := self._address(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        array = self.typeof(value.name)
        item = load_item(self.context, self.builder, array, address)
        return self.context.cast(self.builder, item, array.dtype, resty)

    def lower_setitem(
        self, target_var: ir.Var, index_var: ir.Var, value_var: ir.Var, signature: Any
    ) -> Any:
        if (address := self._address(target_var, index_var)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        array = self.typeof(target_var.name)
        item = self._cast_var(value_var, array.dtype)
        return store_item(self.context, self.builder, array, item, address)

    def _address(self, array: ir.Var, index: ir.Var | None) -> Any:
        """Of a single number of a C-ordered array. None for any other kind of indexing."""
        if index is None or self.context.enable_boundscheck:
            return None
        kind, index_kind, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        is_tuple = isinstance(index_kind, BaseTuple)
        axes = tuple(index_kind) if is_tuple else (index_kind,)
        if not _is_plain(kind, axes):
            return None
        model, offset = self.context.data_model_manager[kind], None
        value, indices = self.loadvar(array.name), self.loadvar(index.name)
        for axis, axis_kind in enumerate(axes):
            given = builder.extract_value(indices, axis) if is_tuple else indices
            place = self.context.cast(builder, given, axis_kind, types.intp)
            length = builder.extract_value(value, [model.get_field_position("shape"), axis])
            if axis_kind.signed:
                is_negative = builder.icmp_signed("<", place, place.type(0))
                place = builder.select(is_negative, builder.add(place, length), place)
            offset = place if offset is None else builder.add(builder.mul(offset, length), place)
        return builder.gep(model.get(builder, value, "data"), [offset])


def _is_plain(kind: types.Type, axes: tuple[types.Type, ...]) -> bool:
    return (
        type(kind) is types.Array
        and isinstance(kind.dtype, types.Number | types.Boolean)
        and (kind.layout, kind.ndim) == ("C", len(axes) or None)
        and all(isinstance(axis, types.Integer) for axis in axes)
    )


def _assigned_in(block: ir.Block) -> list[str]:
    return [assignment.target.name for assignment in block.find_insts(ir.Assign)]


@register_pass(mutates_CFG=True, analysis_only=False)
class LeanLowering(NativeLowering):
    """Takes the place of numba's pass that writes the LLVM code."""

    _name = "edaforge_lowering"

    @property
    def lowering_class(self) -> type[Lower]:
        return _LeanLower
