"""Cooperative groups: `this_grid().sync()`."""

import math
from typing import Any

from numba.core import types
from numba.core.datamodel import models
from numba.core.typing import templates
from numba.extending import intrinsic, register_model

from ..frontend.builtins.support import I32, VOID, call_builtin, method_type
from ..frontend.target.fault_codes import code_of_raising
from ..frontend.target.overrides import lowering_registry, typing_registry
from ..ir import builtins
from ..ir.fault_table import Raised
from .barriers import emit_barrier
from .configuration import extents_of
from .cudadrv.devices import current_queue
from .device_names import device_only

_REFUSAL = Raised.of(
    NotImplementedError,
    (
        "cuda.cg.this_grid().sync() needs a grid of one block on this device. Set "
        "NUMBA_RT_DEVICE=host, or put each step in a launch of its own",
    ),
)


class GridGroup:
    """All the threads of a launch."""

    def sync(self) -> None:
        """Wait for all of them, whose writes are then visible."""


class GridGroupType(types.Type):
    def __init__(self) -> None:
        super().__init__("GridGroup")


register_model(GridGroupType)(models.OpaqueModel)
grid_group = GridGroupType()


@typing_registry.register_attr
class _GridGroupAttributes(templates.AttributeTemplate):
    key = grid_group

    def resolve_sync(self, this: GridGroupType) -> types.Type:
        return method_type(this, GridGroup, "sync", lambda _: types.int32())


@lowering_registry.lower((GridGroupType, "sync"), GridGroupType)
def _sync(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    emit_barrier(builder)
    code = I32(code_of_raising(builder, _REFUSAL))
    call_builtin(builder, builtins.GRID_BARRIER, VOID, code, attribute="convergent")
    return I32(0)


@intrinsic
def _this_grid(typing_context: Any) -> Any:
    return grid_group(), lambda context, *_: context.get_dummy_value()


@device_only(_this_grid)
def this_grid() -> Any:
    """The `GridGroup`."""


class Overload:
    """numba's compile result for one signature, with what it says of cooperative launches."""

    def __init__(self, result: Any) -> None:
        self._result = result

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)

    @property
    def cooperative(self) -> bool:
        """Whether it waits for its whole grid."""
        return bool(self._result.library.locations_needing(builtins.GRID_BARRIER))

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        """How many blocks a launch should have at most, if it waits for its whole grid."""
        threads = current_queue().device._driver.max_cooperative_items
        return max(threads // math.prod(extents_of("blockdim", blockdim)), 1)
