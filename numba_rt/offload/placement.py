"""Putting the arrays that a dpjit function makes on the device of those that it is given."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic

from ..frontend.statements import Statements, assignments, definition_of, operation_of, value_of
from ..types.arrays import USMArrayType
from .dpnp_names import DPNP_PREFIX
from .dpnp_objects import CONSTRUCTORS
from .generated_kernels import arrays_in, value_at
from .library_creation import Creation, copied, creates, mgrid, ogrid
from .library_names import INDEXED_BY_ID, StandIn, name_of
from .loop_finding import body_labels, find_levels
from .target import is_dpjit_function

_PLAIN = (types.Number, types.Boolean, types.DTypeSpec, types.Opaque, types.Literal)


@intrinsic
def _first_array(typing_context: Any, members: types.BaseTuple) -> Any:
    """Of a tuple or an object, which may take no subscript."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return impl_ret_borrowed(context, builder, array, value_at(builder, args, path))

    array, path = next(arrays_in([members]))
    return array(members), lower


class Home:
    """The first array among a function's arguments, if all of them are USM arrays."""

    def __init__(self, function: Any, arguments: tuple) -> None:
        entry, arrays = function.blocks[min(function.blocks)], list(arrays_in(arguments))
        self.exists = bool(arrays) and all(isinstance(type_, USMArrayType) for type_, _ in arrays)
        self._function, self._statements = function, Statements(entry.scope, entry.loc)
        self._path, self._names = arrays[0][1] if arrays else (), function.arg_names

    def variable(self) -> ir.Var:
        if not (new := self._statements):
            position, *members = self._path
            argument = new.assign(ir.Arg(self._names[position], position, new.location))
            if members:
                new.call(_first_array, [argument])
        return new[-1].target

    def define(self) -> None:
        """Sets its variable at the function's start, if that has been asked for."""
        self._function.blocks[min(self._function.blocks)].body[:0] = self._statements


def place_array_calls(function: Any, arguments: tuple) -> None:
    """Those of `np.array` outside prange loops, before numba gives one of a list its own loop."""
    in_loops = {label for level in find_levels(function) for label in body_labels(function, level)}

    def is_array_call(label: int, value: Any) -> bool:
        is_call = label not in in_loops and operation_of(value) == "call"
        return is_call and value_of(function, value.func) is np.array

    place_creations(function, arguments, is_array_call)


def place_creations(
    function: Any, arguments: tuple, chosen: Callable[[int, Any], bool] = lambda *_: True
) -> None:
    """Makes calls of creation functions calls of a `Creation`, before types are known.

    `chosen` takes the label of a block and an expression in it.
    """
    home = Home(function, arguments)
    for label, block in function.blocks.items():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            if isinstance(statement, ir.Assign) and chosen(label, statement.value):
                _place_creation(function, new, statement, home)
            new.append(statement)
        block.body = list(new)
    home.define()


def _place_creation(function: Any, new: Statements, statement: ir.Assign, home: Home) -> None:
    value = statement.value
    created: Any
    if operation_of(value) in ("getitem", "static_getitem"):
        named, created = value.value, INDEXED_BY_ID.get(id(value_of(function, value.value)))
        if created is None:
            return
        index = value.index if value.op == "getitem" else value.index_var
        if created in (mgrid, ogrid):
            _unpack_slices(function, index)
        value = statement.value = ir.Expr.call(named, [index], (), statement.loc)
    elif operation_of(value) == "call":
        named, created = value.func, value_of(function, value.func)
    else:
        return
    keywords = dict(value.kws)
    if any(created is CONSTRUCTORS[name] for name in ("empty", "zeros", "ones", "full")):
        _make_tuple(function, next(iter(value.args), keywords.get("shape")))
        if home.exists and len(value.args) < 4 and not keywords.keys() & {"device", "sycl_queue"}:
            device = new.assign(ir.Expr.getattr(home.variable(), "device", new.location))
            value.kws = [*keywords.items(), ("device", device)]
    elif creates(created):
        origin = definition_of(function, named)
        is_dpnps = isinstance(origin, ir.Global) and origin.name.startswith(DPNP_PREFIX)
        if is_dpnps or "like" in keywords or (home.exists and "device" not in keywords):
            name = name_of(created, DPNP_PREFIX if is_dpnps else "np.")
            value.func = new.named(StandIn(Creation(created, is_dpnps), name))
            if home.exists and "like" not in keywords:
                value.kws = [*keywords.items(), ("like", home.variable())]


def _make_tuple(function: Any, shape: ir.Var | None) -> None:
    """Of a list that is written in the call, since its length is the array's rank."""
    for statement in assignments(function) if shape is not None and shape.is_temp else ():
        if statement.target == shape and operation_of(statement.value) == "build_list":
            statement.value = ir.Expr.build_tuple(statement.value.items, statement.loc)


def _unpack_slices(function: Any, index: ir.Var) -> None:
    """Makes those that are written in a subscript tuples, which may hold a step such as `9j`."""
    whole: Any = definition_of(function, index) if index.is_temp else None
    parts = whole.items if operation_of(whole) == "build_tuple" else [index]
    written = {part.name for part in parts if part.is_temp}
    for statement in assignments(function):
        call = statement.value
        is_call = statement.target.name in written and operation_of(call) == "call"
        if is_call and value_of(function, call.func) is slice:
            statement.value = ir.Expr.build_tuple(list(call.args), statement.loc)


def makes_host_arrays(function: Any, statement: Any, type_of: Callable) -> bool:
    """Whether it gets NumPy arrays from `np.random` or a dpjit helper, and gives that no array."""
    call = statement.value if isinstance(statement, ir.Assign) else None
    if call is None or operation_of(call) != "call":
        return False
    callee, lookup = type_of(call.func), definition_of(function, call.func)
    is_helper = isinstance(callee, types.Dispatcher) and is_dpjit_function(callee.dispatcher)
    is_random = operation_of(lookup) == "getattr" and value_of(function, lookup.value) is np.random
    given = [type_of(variable) for variable in call.list_vars() if variable is not call.func]
    result = type_of(statement.target)
    made = result if isinstance(result, types.BaseTuple) else [result]
    return (
        (is_helper or is_random)
        and all(map(_holds_no_array, given))
        and any(type(part) is types.Array for part in made)
        and all(type(part) is types.Array or isinstance(part, types.Number) for part in made)
    )


def _holds_no_array(type_: types.Type) -> bool:
    if isinstance(type_, types.BaseTuple):
        return all(map(_holds_no_array, type_))
    return isinstance(type_, _PLAIN)


def moved_home(new: Statements, value: ir.Var, home: Home) -> ir.Expr:
    """A copy of a value's arrays on the device."""
    mover = new.named(StandIn(Creation(copied, is_dpnps=False), "the result"))
    return ir.Expr.call(mover, [value], [("like", home.variable())], new.location)
