"""Work-item objects inside kernels: structs of ids that the entry point fills in."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, imputils, types, utils
from numba.core.errors import TypingError
from numba.core.typing import templates

from ..kernel_api import Item
from ..types.index_spaces import ItemType
from .ir import builtins

typing_registry = templates.Registry()
lowering_registry = imputils.Registry("numba_rt.items")

_PYTHON_CLASSES = {ItemType: Item}

# method -> the member that it indexes with a dimension
_BY_DIMENSION = {ItemType: {"get_id": "global_id", "get_range": "global_size"}}
# method -> the members of a position and of its extents; with no position, their product
_LINEAR: dict[Any, dict[str, tuple[str | None, str]]] = {
    ItemType: {
        "get_linear_id": ("global_id", "global_size"),
        "get_linear_range": (None, "global_size"),
    }
}


def query(builder: Any, name: str, ndim: int) -> list:
    """The results of an index-space builtin, for each dimension."""
    signature = ir.FunctionType(ir.IntType(64), [])
    names = (builtins.query_name(name, dimension) for dimension in range(ndim))
    callees = [cgutils.get_or_insert_function(builder.module, signature, name) for name in names]
    return [builder.call(callee, []) for callee in callees]


def current_item(context: Any, builder: Any, type_: Any) -> Any:
    item = context.make_helper(builder, type_)
    for member in type_.members:
        setattr(item, member, cgutils.pack_array(builder, query(builder, member, type_.ndim)))
    return item._getvalue()


def linear_id(builder: Any, position: list, extents: list) -> Any:
    result = position[0]
    for index, extent in zip(position[1:], extents[1:], strict=True):
        result = builder.add(builder.mul(result, extent, flags=["nsw"]), index, flags=["nsw"])
    return result


def _member(context: Any, builder: Any, type_: Any, value: Any, name: str) -> list:
    return cgutils.unpack_tuple(builder, getattr(context.make_helper(builder, type_, value), name))


def _lower_by_dimension(member: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    values = _member(context, builder, signature.args[0], args[0], member)
    dimension = builder.select(
        cgutils.is_neg_int(builder, args[1]),
        builder.add(args[1], args[1].type(len(values))),
        args[1],
    )
    with cgutils.if_unlikely(
        builder, builder.icmp_unsigned(">=", dimension, dimension.type(len(values)))
    ):
        message = f"no such dimension: the range is {len(values)}-D"
        context.call_conv.return_user_exc(builder, IndexError, (message,))
    result = values[0]
    for i, value in enumerate(values[1:], 1):
        result = builder.select(
            builder.icmp_signed("==", dimension, dimension.type(i)), value, result
        )
    return result


def _lower_linear(
    members: tuple[str | None, str], context: Any, builder: Any, signature: Any, args: Any
) -> Any:
    read = functools.partial(_member, context, builder, signature.args[0], args[0])
    position, extents = members
    if position is None:
        return functools.reduce(builder.mul, read(extents))
    return linear_id(builder, read(position), read(extents))


def _type_dimension(this: Any, dimension: Any) -> Any:
    return types.int64(types.int64) if isinstance(dimension, types.Integer) else None


def method_type(this: Any, python_class: type, name: str, typer: Callable) -> types.BoundFunction:
    """The type of a method whose parameters are those of its Python twin.

    `typer` takes `this` and the argument types, and gives a signature or None.
    """
    parameters = utils.pysignature(getattr(python_class, name))
    parameters = parameters.replace(parameters=list(parameters.parameters.values())[1:])

    class Method(templates.AbstractTemplate):
        key = (type(this), name)

        def generic(self, args: tuple, kws: dict) -> Any:
            try:
                bound = parameters.bind(*args, **kws)
            except TypeError as error:
                raise TypingError(f"{name}(): {error}") from None
            signature = typer(this, *bound.args)
            return signature and signature.replace(recvr=this, pysig=parameters)

    return types.BoundFunction(Method, this)


def _register(type_class: Any) -> None:
    @typing_registry.register_attr
    class Attributes(templates.AttributeTemplate):
        key = type_class

        def generic_resolve(self, this: Any, name: str) -> Any:
            python_class = _PYTHON_CLASSES[type_class]
            if name in _BY_DIMENSION[type_class]:
                return method_type(this, python_class, name, _type_dimension)
            if name in _LINEAR[type_class]:
                return method_type(this, python_class, name, lambda this: types.int64())
            return types.int64 if name == "dimensions" else None

    for name, member in _BY_DIMENSION[type_class].items():
        lowering = functools.partial(_lower_by_dimension, member)
        lowering_registry.lower((type_class, name), type_class, types.int64)(lowering)
    for name, members in _LINEAR[type_class].items():
        lowering_registry.lower((type_class, name), type_class)(
            functools.partial(_lower_linear, members)
        )

    @lowering_registry.lower_getattr(type_class, "dimensions")
    def dimensions(context: Any, builder: Any, this: Any, value: Any) -> Any:
        return context.get_constant(types.int64, this.ndim)


for _type_class in _PYTHON_CLASSES:
    _register(_type_class)
