"""Which of numba-dpex's names appear in which module under `numba_rt`."""

import importlib
import sys
from types import ModuleType

from ..base.dpex_older_names import older_name_advice
from ..base.dpex_paths import is_old_path
from . import exceptions

_ROOT = "numba_rt"


def _from(module: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), module)


_TYPES = (
    _from(".compat.types", "USMNdArray usm_ndarray DpnpNdArray DpctlSyclQueue DpctlSyclEvent")
    | _from(".compat.types", "IntEnumLiteral KernelDispatcherType float_")
    | _from("numba.core.types", "none void boolean bool_ b1 int32 int64 uint32 uint64 i4 i8 u4 u8")
    | _from("numba.core.types", "float32 float64 f4 f8 double")
)

# A path after "numba_rt" -> each name in it -> the module that defines that name.
_ADDED_TO_OUR_MODULES = {
    "": _TYPES | _from(".types", "RangeType NdRangeType"),
    ".types": _TYPES,
}
_OLD_MODULES = {
    ".core.exceptions": dict.fromkeys(exceptions.__all__, ".compat.exceptions"),
    ".core.runtime.context": _from(".compat.context", "DpexRTContext"),
    ".core.targets.dpjit_target": _from(".compat.targets", "DPEX_TARGET_NAME"),
    ".core.types.kernel_api.index_space_ids": _from(".types", "ItemType NdItemType GroupType"),
    ".core.types.kernel_api.local_accessor": _from(".types", "LocalAccessorType"),
    ".kernel_api.flag_enum": _from(".kernel_api.memory", "FlagEnum"),
    ".kernel_api_impl.spirv.target": _from(".compat.targets", "SPIRV_TARGET_NAME"),
}
_SAME_AS = {".core.types": ".types"}


def _defined_in(module: str, name: str) -> object:
    return getattr(importlib.import_module(module, _ROOT), name)


def old_attribute(module: str, name: str) -> object:
    """An attribute that a module lacks: one of the old names, or an old module below it."""
    path = module.removeprefix(_ROOT)
    if source := _ADDED_TO_OUR_MODULES.get(path, {}).get(name):
        return _defined_in(source, name)
    old_path = next((old for old, new in _SAME_AS.items() if new == path), path)
    if is_old_path(f"{old_path}.{name}"):
        return importlib.import_module(f"{_ROOT}{old_path}.{name}")
    if not path and (advice := older_name_advice(name)):
        raise AttributeError(advice)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def fill(module: ModuleType) -> None:
    """Gives a new, empty module the contents of the old one of its name."""
    path = module.__name__.removeprefix(_ROOT)
    if path in _SAME_AS:
        sys.modules[module.__name__] = importlib.import_module(_SAME_AS[path], _ROOT)
        return
    names = _OLD_MODULES.get(path, {})
    vars(module).update(
        {name: _defined_in(source, name) for name, source in names.items()},
        __getattr__=lambda name: old_attribute(module.__name__, name),
    )
