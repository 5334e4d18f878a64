"""Our objects as arguments, results and constants of compiled host code."""

from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.extending import NativeValue, box, lower_cast, unbox
from numba.np.numpy_support import as_dtype

from .. import _core
from ..frontend import abi
from ..runtime.layout import address_of
from ..runtime.queue import as_queue
from ..types.arrays import USMArrayType
from ..types.handles import DeviceType, EventType, QueueType, queue_type
from ..types.kernels import KernelType
from ..types.params import ParamType
from .c_calls import RuntimeCalls
from .context import RTContext


def _unboxed(type_: types.Type, obj: Any, c: Any, from_python: Any, cleanup: Any = None) -> Any:
    struct = c.context.make_helper(c.builder, type_)
    failed = cgutils.is_neg_int(c.builder, from_python(c.pyapi, obj, struct._getpointer()))
    return NativeValue(struct._getvalue(), is_error=failed, cleanup=cleanup)


# Arrays


@unbox(USMArrayType)
def _unbox_array(type_: USMArrayType, obj: Any, c: Any) -> NativeValue:
    def publish() -> None:
        RuntimeCalls(c.context).call(c.pyapi.builder, "publish")

    return _unboxed(type_, obj, c, RTContext(c.context).arraystruct_from_python, publish)


@box(USMArrayType)
def _box_array(type_: USMArrayType, value: Any, c: Any) -> Any:
    dtype = c.pyapi.unserialize(c.pyapi.serialize_object(as_dtype(type_.dtype)))
    result = RTContext(c.context).usm_ndarray_to_python_acqref(c.pyapi, type_, value, dtype)
    c.pyapi.decref(dtype)
    c.context.nrt.decref(c.builder, type_, value)
    return result


@lower_cast(USMArrayType, USMArrayType)
def _cast_array(context: Any, builder: Any, from_: Any, to: Any, value: Any) -> Any:
    return value


@lower_constant(USMArrayType)
@lower_constant(EventType)
def _refuse_constant(context: Any, builder: Any, type_: types.Type, value: object) -> Any:
    raise TypingError(f"compiled code cannot capture this {type_}: pass it as an argument")


# Queues and devices

_kept_constants: list[object] = []  # compiled code holds only their addresses


@unbox(QueueType)
@unbox(DeviceType)
def _unbox_queue(type_: types.Type, obj: Any, c: Any) -> NativeValue:
    return _unboxed(type_, obj, c, RTContext(c.context).queuestruct_from_python)


@box(QueueType)
def _box_queue(type_: types.Type, value: Any, c: Any) -> Any:
    result = RTContext(c.context).queuestruct_to_python(c.pyapi, value)
    c.context.nrt.decref(c.builder, type_, value)
    return result


@box(DeviceType)
def _box_device(type_: DeviceType, value: Any, c: Any) -> Any:
    came_from_python = cgutils.is_not_null(
        c.builder, c.context.make_helper(c.builder, type_, value).parent
    )
    result = cgutils.alloca_once_value(c.builder, _box_queue(type_, value, c))
    queue = c.builder.load(result)
    is_queue = c.builder.and_(
        c.builder.not_(came_from_python), cgutils.is_not_null(c.builder, queue)
    )
    with c.builder.if_then(is_queue):
        c.builder.store(c.pyapi.object_getattr_string(queue, "device"), result)
        c.pyapi.decref(queue)
    return c.builder.load(result)


@lower_constant(QueueType)
@lower_constant(DeviceType)
def _constant_queue(context: Any, builder: Any, type_: types.Type, value: Any) -> Any:
    """It has no meminfo, and is never released."""
    queue = as_queue(value)
    _kept_constants.extend((value, queue))
    struct = context.make_helper(builder, queue_type)
    struct.parent = context.add_dynamic_addr(builder, id(value), info=str(type_))
    struct.handle = context.add_dynamic_addr(
        builder, _core.queue_address(queue._handle), info="queue"
    )
    RuntimeCalls(context).call(builder, "queuestruct_set_ref", struct=struct._getpointer())
    return struct._getvalue()


# Events


@unbox(EventType)
def _unbox_event(type_: EventType, obj: Any, c: Any) -> NativeValue:
    return _unboxed(type_, obj, c, RTContext(c.context).eventstruct_from_python)


@box(EventType)
def _box_event(type_: EventType, value: Any, c: Any) -> Any:
    result = RTContext(c.context).eventstruct_to_python(c.pyapi, value)
    c.context.nrt.decref(c.builder, type_, value)
    return result


# Scalar parameters


@unbox(ParamType)
def _unbox_param(type_: ParamType, obj: Any, c: Any) -> NativeValue:
    storage = c.pyapi.object_getattr_string(obj, "_storage")
    native = c.unbox(type_.storage, storage)
    c.pyapi.decref(storage)
    return native


@lower_constant(ParamType)
def _constant_param(context: Any, builder: Any, type_: ParamType, param: Any) -> Any:
    _kept_constants.append(param)
    data = context.add_dynamic_addr(builder, address_of(param._storage), info=str(type_))
    return abi.make_array(context, builder, type_.storage, data, [])


# Kernels


@unbox(KernelType)
def _unbox_kernel(type_: KernelType, obj: Any, c: Any) -> NativeValue:
    return NativeValue(c.context.get_dummy_value())


@box(KernelType)
def _box_kernel(type_: KernelType, value: Any, c: Any) -> Any:
    kernel = c.env_manager.read_const(c.env_manager.add_const(type_.kernel))
    c.pyapi.incref(kernel)
    return kernel


@lower_constant(KernelType)
def _constant_kernel(context: Any, builder: Any, type_: KernelType, kernel: object) -> Any:
    return context.get_dummy_value()
