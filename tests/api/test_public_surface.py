"""The public names, which are permanent. Run this file to rewrite their list after adding one."""

import ast
import enum
import inspect
from pathlib import Path

import numba_rt as rt
from numba_rt import backend_api
from numba_rt.executable.comparison import Mismatch
from numba_rt.executable.profile import Timing
from numba_rt.frontend.target.device_function import DeviceFunction
from numba_rt.kernel_api.group_copies import CopyHandle
from numba_rt.offload.dispatcher import DpjitFunction
from numba_rt.runtime.memory_pool import PoolStatistics

LIST = Path(__file__).with_name("public_surface.txt")
MODULES = (rt, backend_api, rt.errors, rt.kernel_api, rt.types)
# Users get objects of these, but have no name for the classes.
RESULTS = (CopyHandle, DeviceFunction, DpjitFunction, Mismatch, PoolStatistics, Timing)
# Exported for annotations and isinstance. Only the package makes their objects.
NOT_CALLED = (
    *(rt.Batch, rt.CompiledKernel, rt.CopyPlan, rt.Event, rt.Executable, rt.Kernel, rt.MemoryPool),
    *(rt.MergeBuffer, rt.Profile, rt.ReplayReport, rt.SourceLine, rt.SpeedReport, rt.SubGroup),
    *(rt.USMArray, rt.VirtualDevice),
)


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("numba_rt")


def parameters(function):
    """Their names, kinds and order, and which of them have a default."""
    if not is_ours(function) or not callable(function):
        return ""
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
        if p.name not in ("self", "cls")
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def members(class_):
    """Those that our classes define, on the class or on its objects."""
    names = set()
    for base in filter(is_ours, class_.__mro__):
        names |= {*vars(base), *inspect.get_annotations(base)}
        names |= assigned_attributes(base)
    for name in sorted(name for name in names if not name.startswith("_")):
        value = getattr(class_, name, None)
        yield name + (f" = {value:d}" if isinstance(value, enum.IntEnum) else parameters(value))


def assigned_attributes(class_):
    if class_.__module__ == "numba_rt._core":
        return set()
    return {
        node.attr
        for node in ast.walk(ast.parse(inspect.getsource(class_)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if ast.unparse(node.value) == "self"
    }


def constructor(class_):
    own = class_.__init__, class_.__new__
    is_called = class_ not in NOT_CALLED and not issubclass(class_, BaseException | enum.Enum)
    return parameters(next(filter(is_ours, own), None)) if is_called else ""


def surface():
    lines, classes = [], dict.fromkeys(RESULTS)
    for module in MODULES:
        for name in sorted(module.__all__):
            value = getattr(module, name)
            is_class = isinstance(value, type) and is_ours(value)
            call = constructor(value) if is_class else parameters(value)
            lines.append(f"{module.__name__}.{name}{call}")
            classes |= {value: None} if is_class else {}
    for class_ in sorted(classes, key=lambda class_: class_.__name__):
        lines += [f"{class_.__name__}.{member}" for member in members(class_)]
        if issubclass(class_, BaseException):
            lines += [f"{class_.__name__} is a {base.__name__}" for base in class_.__bases__]
    return lines


def test_the_surface_is_the_listed_one():
    assert surface() == LIST.read_text().splitlines()


def test_the_packages_show_nothing_else():
    for module in (rt, rt.kernel_api, rt.types):
        others = {
            name
            for name, value in vars(module).items()
            if not name.startswith("_") and name not in module.__all__
            if not (inspect.ismodule(value) and value.__name__.startswith("numba_rt."))
        }
        assert not others, module.__name__


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in surface()))
