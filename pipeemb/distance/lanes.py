"""Short SIMD vectors for numba. Left to itself, numba widens bytes to 64 bits and loses most lanes."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its annotations count the typing context as an argument


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # neither the install nor the home folder can be written
        return numba.njit(function, nogil=True)


class Lanes(types.Type):
    """`count` numbers of one type, held in registers."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Lanes({dtype} x {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _cell(context: Any, builder: Any, array_type: Any, array: Any, index: Any, lanes: Lanes) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    first = builder.gep(data, [builder.mul(index, index.type(lanes.count))])
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any, like: Any) -> Any:
    """Cell `index` of a flat array, whose cells have as many lanes as `like`."""
    lanes = Lanes(array.dtype, like.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_cell(context, builder, array, values[0], values[1], lanes), align=1)

    return lanes(array, types.intp, like), generate


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _cell(context, builder, array, values[0], values[1], lanes), align=1)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def splat(_: Any, number: Any, like: Any) -> Any:
    """`number` in every lane. `like`, a vector or a tuple, gives the type and the count."""
    lanes = Lanes(like.dtype, like.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        blank = context.get_value_type(lanes)(None)
        element = context.cast(builder, values[0], number, lanes.dtype)
        first = builder.insert_element(blank, element, ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), lanes.count)(None))

    return lanes(number, like), generate


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.fadd(*values) if a.is_float else builder.add(*values)

    return a(a, a), generate


@intrinsic
def least(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        compare = builder.fcmp_ordered if a.is_float else builder.icmp_unsigned
        return builder.select(compare("<", *values), *values)

    return a(a, a), generate


@intrinsic
def gap(_: Any, a: Any, b: Any) -> Any:
    """The absolute difference of floats."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        forward, backward = builder.fsub(*values), builder.fsub(*reversed(values))
        return builder.select(builder.fcmp_ordered(">", forward, backward), forward, backward)

    return a(a, a), generate


@intrinsic
def where_unequal(_: Any, a: Any, b: Any, value: Any) -> Any:
    """`value` in the lanes where the integers differ, and zero in the others."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(builder.icmp_signed("!=", *values[:2]), values[2], values[2].type(None))

    return value(a, a, value), generate


@intrinsic
def choose(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where the mask is negative, and `b` in the others."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(builder.icmp_signed("<", values[0], values[0].type(None)), *values[1:])

    return a(mask, a, a), generate
