"""Work-items and their groups inside kernels, whose methods are queries of the back end."""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.typing import templates

from ...kernel_api import Group, Item, NdItem, SubGroup
from ...types.index_spaces import GroupType, ItemType, NdItemType, SubGroupType
from ..target.overrides import Lowering, lowering_registry, typing_registry
from .support import I32, method_type, query


def linear_id(builder: Any, position: str, extents: str, ndim: int) -> Any:
    """The row-major position of one query's answers within another's."""
    result = query(builder, position, 0)
    for dimension in range(1, ndim):
        start = builder.mul(result, query(builder, extents, dimension), flags=["nsw"])
        result = builder.add(start, query(builder, position, dimension), flags=["nsw"])
    return result


Typer = Callable[..., Any]
Method = tuple[Typer, Lowering]


def _returning(result: Callable[[Any], types.Type], compute: Callable[[Any, int], Any]) -> Method:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return compute(builder, signature.args[0].ndim)

    return (lambda this: result(this)()), lower


def _integer(compute: Callable[[Any, int], Any]) -> Method:
    return _returning(lambda _: types.int64, compute)


def _linear(position: str, extents: str) -> Method:
    return _integer(lambda builder, ndim: linear_id(builder, position, extents, ndim))


def _product(extents: str) -> Method:
    def multiply(builder: Any, ndim: int) -> Any:
        sizes = (query(builder, extents, dimension) for dimension in range(ndim))
        return functools.reduce(functools.partial(builder.mul, flags=["nsw"]), sizes)

    return _integer(multiply)


def _single(name: str) -> Method:
    return _integer(lambda builder, _: query(builder, name))


def _team(type_class: type) -> Method:
    return _returning(lambda this: type_class(this.ndim), lambda *_: I32(0))


def _by_dimension(name: str) -> Method:
    def type_call(this: Any, dimension: types.Type | None = None) -> Any:
        if dimension is None:
            return types.UniTuple(types.int64, this.ndim)()
        return types.int64(types.int64) if isinstance(dimension, types.Integer) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ndim = signature.args[0].ndim
        if len(args) == 1:
            return cgutils.pack_array(builder, [query(builder, name, i) for i in range(ndim)])
        given = args[1]
        from_the_end = builder.add(given, given.type(ndim))
        dimension = builder.select(cgutils.is_neg_int(builder, given), from_the_end, given)
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", dimension, given.type(ndim))):
            message = f"no such dimension: the range is {ndim}-D"
            context.call_conv.return_user_exc(builder, IndexError, (message,))
        result = query(builder, name, 0)
        for i in range(1, ndim):
            is_meant = builder.icmp_signed("==", dimension, given.type(i))
            result = builder.select(is_meant, query(builder, name, i), result)
        return result

    return type_call, lower


_METHODS: dict[tuple[type, type], dict[str, Method]] = {
    (ItemType, Item): {
        "get_id": _by_dimension("global_id"),
        "get_range": _by_dimension("global_size"),
        "get_linear_id": _linear("global_id", "global_size"),
        "get_linear_range": _product("global_size"),
    },
    (NdItemType, NdItem): {
        "get_global_id": _by_dimension("global_id"),
        "get_local_id": _by_dimension("local_id"),
        "get_global_range": _by_dimension("global_size"),
        "get_local_range": _by_dimension("local_size"),
        "get_global_linear_id": _linear("global_id", "global_size"),
        "get_local_linear_id": _linear("local_id", "local_size"),
        "get_global_linear_range": _product("global_size"),
        "get_local_linear_range": _product("local_size"),
        "get_group": _team(GroupType),
        "get_sub_group": _team(SubGroupType),
    },
    (GroupType, Group): {
        "get_group_id": _by_dimension("group_id"),
        "get_group_range": _by_dimension("group_count"),
        "get_local_range": _by_dimension("local_size"),
        "get_group_linear_id": _linear("group_id", "group_count"),
        "get_group_linear_range": _product("group_count"),
        "get_local_linear_range": _product("local_size"),
    },
    (SubGroupType, SubGroup): {
        **dict.fromkeys(("get_local_id", "get_local_linear_id"), _single("sub_group_local_id")),
        **dict.fromkeys(("get_local_range", "get_local_linear_range"), _single("sub_group_size")),
        **dict.fromkeys(("get_group_id", "get_group_linear_id"), _single("sub_group_id")),
        **dict.fromkeys(("get_group_range", "get_group_linear_range"), _single("sub_group_count")),
        "get_max_local_range": _single("sub_group_max_size"),
    },
}


def rank(builder: Any, team: Any) -> Any:
    """The work-item's position in its group or sub-group."""
    if isinstance(team, SubGroupType):
        return query(builder, "sub_group_local_id")
    return linear_id(builder, "local_id", "local_size", team.ndim)


def _register(type_class: type, python_class: type, methods: dict[str, Method]) -> None:
    @typing_registry.register_attr
    class Attributes(templates.AttributeTemplate):
        key = type_class

        def generic_resolve(self, this: Any, name: str) -> Any:
            if name in methods:
                return method_type(this, python_class, name, methods[name][0])
            properties = {"dimensions": types.int64, "leader": types.boolean}
            return properties.get(name) if hasattr(python_class, name) else None

    for name, (_, lower) in methods.items():
        lowering_registry.lower((type_class, name), type_class, types.VarArg(types.Any))(lower)

    @lowering_registry.lower_getattr(type_class, "dimensions")
    def dimensions(context: Any, builder: Any, this: Any, value: Any) -> Any:
        return context.get_constant(types.int64, this.ndim)

    @lowering_registry.lower_getattr(type_class, "leader")
    def leader(context: Any, builder: Any, this: Any, value: Any) -> Any:
        return cgutils.is_null(builder, rank(builder, this))


for _classes, _methods in _METHODS.items():
    _register(*_classes, _methods)
