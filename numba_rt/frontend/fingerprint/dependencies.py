"""All that numba can reach from a function, and so may freeze into its code."""

import dataclasses
import enum
import hashlib
import inspect
import linecache
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType, MappingProxyType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import Signature
from numba.core.typing.typeof import typeof_impl
from numba.np.ufunc.dufunc import DUFunc

from ... import config
from ...base import settings
from ...kernel_api import LocalAccessor, NdRange
from ...types.classes import (
    hiding_attribute,
    is_dataclass,
    is_value_class,
    tuple_class,
    users_class,
)
from ...types.device_values import DeviceValue
from ...types.kernels import KernelType
from ..dpnp_functions import equivalent_of
from .array_snapshots import as_first_read, snapshot_of
from .bytecode_names import names_in
from .class_members import CALLED_METHODS, REFUSED_METHODS, fields_of, namespaces, parts_of_member
from .dispatchers import closed_signatures, methods_of
from .extensions import UNBOUND, cell_value, closure_values, extensions
from .facts import Binding, Fact, Span
from .provenance import is_library, is_pure, is_written_in_library, library_name

_MAX_ARRAY_BYTES = 16 << 20
_SIMPLE = (
    type(None),
    type(...),
    type(NotImplemented),
    bool,
    str,
    bytes,
    range,
    NdRange,
    LocalAccessor,
)
_CODE_FIELDS = (
    "co_code co_exceptiontable co_linetable co_name co_qualname "
    "co_names co_varnames co_freevars co_cellvars co_argcount co_posonlyargcount "
    "co_kwonlyargcount co_flags"
).split()


class Dependencies:
    """The facts about everything that some values lead to.

    A module can be renamed, put in a tuple or passed to a callee, so no attempt is made to
    follow it. Every attribute name in the code is looked up in every owner instead.
    With `enters_kernels=False`, a kernel that host code launches is an unknown object.
    No facts are taken of the functions in `skipped`.
    """

    def __init__(self, *roots: object, enters_kernels: bool = True, skipped: Iterable = ()) -> None:
        extensions.refresh()
        self._enters_kernels = enters_kernels
        self.is_pure = True
        """False if a library's function was met that may read more than its arguments."""
        self.bindings: dict[tuple[int, str], Binding] = {}
        self.arrays: list[np.ndarray] = []
        self.assigned: set[tuple[int, str]] = set()
        """The places that the code itself binds, as an overload may while it types."""
        self.is_complete = True
        """False if something was met whose effect on a kernel cannot be told."""
        self.facts: list[Fact] = []
        self.owners: list[Any] = []
        self.compiled: list[Any] = []
        """The Python functions of the dispatchers and kernels."""
        self.implementations: list[tuple] = []
        """The extensions that were met. numba runs these as Python while it compiles."""
        self._numbers: dict[int, int] = {}
        self._names: set[str] = set()
        self._enclosing: set[int] = set()

        self._add_fact(extensions, None, self._implementations, extensions.of_libraries())
        self._add_fact(None, None, self._text, roots)
        looked_up: list[set[str]] = []
        left_out = set(map(id, skipped))
        while pending := [
            (number, owner)
            for number, owner in enumerate(self.owners)
            if number >= len(looked_up) or looked_up[number] != self._names
        ]:
            for number, owner in pending:
                if number == len(looked_up):
                    looked_up.append(set())
                    if id(owner) not in left_out:
                        self._add_fact(owner, None, self._owner, owner)
                    if signatures := closed_signatures(owner):
                        # Of no owner, since numba closes a function after it has compiled it.
                        self._add_fact(None, str(number), self._text, signatures)
                names = self._names - looked_up[number]
                looked_up[number] |= names
                if id(owner) not in left_out:
                    self._look_up(owner, names)

    def digest(self) -> str:
        """Equal in all processes in which the facts are the same."""
        return hashlib.sha256(ascii([self.digest_anywhere(), self.spans()]).encode()).hexdigest()

    def spans(self) -> list[Span]:
        return [span for fact in self.facts for span in fact.spans]

    def digest_anywhere(self) -> str:
        """Likewise, whatever their `spans`."""
        number = self._numbers.get
        rows = [
            (number(id(fact.owner)), fact.attribute, fact.text, [number(id(x)) for x in fact.links])
            for fact in self.facts
        ]
        return hashlib.sha256(ascii(rows).encode()).hexdigest()

    def exception_classes(self) -> list[type[BaseException]]:
        return [c for c in self.owners if isinstance(c, type) and issubclass(c, BaseException)]

    def _add_fact(self, owner: object, attribute: str | None, describe: Any, value: object) -> None:
        self.facts.append(fact := Fact(owner, attribute))
        try:
            fact.text = describe(value)
        except Exception:  # looking at a proxy or a lazy object runs its code
            fact.text = self._unknown(owner if attribute is None else value)
            self._enclosing.clear()

    def _unknown(self, value: object) -> str:
        self.facts[-1].unknowns.append(value)
        self.is_complete = False
        return "?"

    def _link(self, owner: object) -> str:
        if id(owner) not in self._numbers:
            self._numbers[id(owner)] = len(self.owners)
            self.owners.append(owner)
        self.facts[-1].links.append(owner)
        return "@"

    def _look_up(self, owner: Any, names: set[str]) -> None:
        if is_value_class(owner):
            return self._look_up_members(owner, names)
        attributes = _attributes(owner)
        is_users_module = isinstance(owner, ModuleType) and not is_library(owner)
        for name in sorted(names if is_users_module else names & attributes.keys()):
            value = attributes.get(name, UNBOUND)
            if isinstance(owner, ModuleType):
                self._read(vars(owner), name, value)
            self._add_fact(owner, name, self._text, value)

    def _look_up_members(self, cls: type, names: set[str]) -> None:
        for name in sorted(names - CALLED_METHODS - REFUSED_METHODS - {"__module__"}):
            if definitions := self._definitions(cls, name):
                self._add_fact(cls, name, self._members, definitions)

    def _definitions(self, cls: type, name: str) -> list[tuple]:
        """In the class and in each of its bases, since `super` reaches those too."""
        found = (self._read(scope, name, scope.get(name, UNBOUND)) for scope in namespaces(cls))
        return [
            (n, *parts_of_member(member)) for n, member in enumerate(found) if member is not UNBOUND
        ]

    def _members(self, definitions: list[tuple]) -> str:
        self.compiled += [p for parts in definitions for p in parts if isinstance(p, FunctionType)]
        return self._all("members", definitions)

    def _read(self, holder: Any, name: str, value: object) -> object:
        binding = Binding(holder, name, value)
        self.bindings.setdefault(binding.place, binding)
        return value

    def _global(self, function: Any, name: str) -> object:
        for scope in (function.__globals__, function.__builtins__):
            if (value := self._read(scope, name, scope.get(name, UNBOUND))) is not UNBOUND:
                break
        return value

    # Values

    def _text(self, value: Any) -> str:
        cls = type(value)
        if cls in _SIMPLE:
            return repr(value)
        if cls is int:
            return hex(value)
        if cls in (float, complex):  # NaNs differ in their bits
            return cls.__name__ + struct.pack("dd", value.real, value.imag).hex()
        if isinstance(value, ModuleType | Dispatcher | DUFunc):
            return self._link(value)
        if isinstance(value, DeviceValue):
            return value.name
        if is_library(cls) and isinstance(getattr(value, "_numba_type_", None), types.Dispatcher):
            return self._link(value._numba_type_.dispatcher)  # that of a `cuda.jit` function
        if is_kernel(value):
            return self._link(value) if self._enters_kernels else self._unknown(value)
        if methods := methods_of(value):
            return self._unknown(value) + self._all("methods", methods)
        if id(value) in self._enclosing:
            return self._unknown(value)
        self._enclosing.add(id(value))
        text = self._callable(value) or self._data(value) or self._unknown(value)
        self._enclosing.remove(id(value))
        return text

    def _all(self, label: str, values: Iterable) -> str:
        return f"{label}({','.join(map(self._text, values))})"

    def _callable(self, value: Any) -> str | None:
        if isinstance(value, _Intrinsic):
            return self._all("intrinsic", [value._defn]) + self._implemented(value)
        if not callable(value) or isinstance(value, types.Type):
            return None
        if name := library_name(equivalent_of(value)):
            self.is_pure &= is_pure(name, value)
            return name
        if isinstance(value, FunctionType) and is_written_in_library(value):
            place = (value.__globals__["__name__"], value.__code__.co_qualname)
            self.is_pure &= is_pure(".".join(place), value)
            state = (value.__code__.co_firstlineno, value.__defaults__, *closure_values(value))
            return self._all("inner", place + state)
        if is_value_class(value):
            return self._link(users_class(value))
        if isinstance(value, FunctionType) or _is_plain_class(value):
            return self._link(value)
        return None

    def _data(self, value: Any) -> str | None:
        cls = type(value)
        if isinstance(value, enum.Enum):
            public = {name: part for name, part in vars(value).items() if name[0] != "_"}
            return self._all("member", (cls, value.name, value.value, public))
        if cls in (tuple, list):
            return self._all(cls.__name__, value)
        if isinstance(value, tuple):
            return self._all("named", (cls, getattr(value, "__dict__", None), *value))
        if cls in (dict, MappingProxyType):
            return self._all("dict", value.items())
        if cls in (set, frozenset):
            members = sorted(map(self._text, value))
            return None if any("@" in member for member in members) else f"set{members}"
        if cls is slice:
            return self._all("slice", (value.start, value.stop, value.step))
        if cls is CodeType:
            self.facts[-1].spans.append(span_of(value))
            fields = [getattr(value, field) for field in _CODE_FIELDS]
            return f"{fields}{self._all('constants', value.co_consts)}"
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            text = _array_text(value) if cls is np.ndarray else None
            return text or self._unknown(snapshot_of(value) or value)
        if is_dataclass(cls):
            return self._all("object", (cls, hiding_attribute(value), *self._fields(value)))
        if not is_library(cls):
            return None
        if isinstance(value, np.generic):
            return _array_text(value)
        if isinstance(value, np.dtype):
            return repr(value)
        if isinstance(value, types.Type):
            return self._all(cls.__qualname__, (value.name, value.key))
        if isinstance(value, Signature):
            return self._all("signature", (value.return_type, value.args, value.recvr))
        if isinstance(value, ir.Type) and not isinstance(value, ir.IdentifiedStructType):
            return f"llvm({value})"
        if dataclasses.is_dataclass(value):
            return self._all("fields", (cls, vars(value)))
        return None

    def _fields(self, instance: Any) -> Iterator[object]:
        for name in tuple_class(type(instance))._fields:
            if isinstance(getattr(type(instance), name, None), MemberDescriptorType):
                yield self._read(instance, name, getattr(instance, name, UNBOUND))
            else:
                self._read(vars(instance), name, vars(instance).get(name, UNBOUND))
                yield getattr(instance, name, UNBOUND)

    def _implemented(self, function: object) -> str:
        return self._implementations(extensions.of(function))

    def _implementations(self, found: list[tuple]) -> str:
        self.implementations += found
        return self._all("extensions", found)

    # Owners

    def _owner(self, owner: Any) -> str:
        if isinstance(owner, ModuleType):
            is_dynamic = type(owner) is not ModuleType or "__getattr__" in vars(owner)
            reads_environment = owner is config or owner is settings
            is_settled = is_library(owner) and not reads_environment
            return self._unknown(owner) if is_dynamic and not is_settled else owner.__name__
        if is_kernel(owner):
            self.compiled.append(owner.py_func)
            return self._all("kernel", owner._numba_type_.definition.parts())
        if isinstance(owner, DUFunc):
            return self._dispatcher(owner._dispatcher)
        if isinstance(owner, Dispatcher):
            defaults = [p.default for p in owner._compiler.pysig.parameters.values()]
            defaults = [default for default in defaults if default is not inspect.Parameter.empty]
            return self._dispatcher(owner) + self._all("defaults", defaults)
        describe = self._class if isinstance(owner, type) else self._function
        names = (owner.__module__, owner.__qualname__, owner.__name__)
        return f"{names}{describe(owner)}{self._implemented(owner)}"

    def _dispatcher(self, compiled: Any) -> str:
        self.compiled.append(compiled.py_func)
        settings = (dict(compiled.locals), dict(compiled.targetoptions))
        return self._all("dispatcher", (type(compiled), compiled.py_func, *settings))

    def _class(self, cls: Any) -> str:
        if is_value_class(cls):
            return self._value_class(cls)
        parts = [cls.__bases__]
        if not issubclass(cls, BaseException):  # which is made only once a kernel has raised it
            operators = {
                name: method
                for name, method in vars(cls).items()
                if isinstance(method, FunctionType) and name[:2] == "__" and not is_library(method)
            }
            parts += [operators, typeof_impl.dispatch(cls)]
        if issubclass(cls, enum.Enum):
            parts.append(cls.__members__)
        return self._all("class", parts)

    def _value_class(self, cls: Any) -> str:
        fields = fields_of(cls)
        self.compiled += [field[-1] for field in fields]
        called = [
            (name, *found)
            for name in sorted(CALLED_METHODS)
            for found in self._definitions(cls, name)
        ]
        refused = [
            (name, *found[:2])
            for name in sorted(REFUSED_METHODS)
            for found in self._definitions(cls, name)
        ]
        bases = [(base.__module__, base.__qualname__) for base in cls.__mro__]
        parts = bases, fields, refused, typeof_impl.dispatch(cls)
        return self._all("class", parts) + self._members(called)

    def _function(self, function: Any) -> str:
        code, usage = function.__code__, names_in(function.__code__)
        self._names |= usage.attributes
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        self.assigned |= {(id(cells.get(n, function.__globals__)), n) for n in usage.assigned}
        self.is_complete &= not usage.is_opaque
        parts = (
            code,
            # Exceptions and inspect_types show the source, with its comments.
            _source(code, usage.line_count, function.__globals__),
            function.__defaults__,
            function.__kwdefaults__,
            [vars(function).get(name) for name in ("__wrapped__", "__signature__")],
            [self._read(cell, name, cell_value(cell)) for name, cell in cells.items()],
            [self._global(function, name) for name in usage.globals],
            [sys.modules.get(name) for name in usage.imports],
        )
        return self._all("function", parts)


def span_of(code: CodeType) -> Span:
    return Span(code.co_filename, code.co_firstlineno, names_in(code).line_count)


def is_kernel(value: object) -> bool:
    return is_library(type(value)) and isinstance(getattr(value, "_numba_type_", None), KernelType)


def has_run_compiled(dependencies: Dependencies) -> bool:
    """Whether numba has CPU code, of an unknown age, for any of the functions."""
    return any(
        getattr(owner, "_dispatcher", owner).overloads
        for owner in dependencies.owners
        if isinstance(owner, CPUDispatcher | DUFunc)
    )


def _is_plain_class(value: object) -> bool:
    """numba knows no other classes, unless an extension teaches it."""
    return isinstance(value, type) and issubclass(value, BaseException | enum.Enum)


def _attributes(owner: Any) -> Mapping[str, object]:
    if is_kernel(owner):
        return {}
    if not isinstance(owner, type):
        return vars(owner)
    described = getattr(owner, "__members__", ())
    bases = [base for base in reversed(owner.__mro__) if not library_name(base)]
    return {k: v for base in bases for k, v in vars(base).items() if k not in described}


def _array_text(value: np.ndarray | np.generic) -> str | None:
    if value.dtype.hasobject or value.nbytes > _MAX_ARRAY_BYTES:
        return None
    flags = (value.flags.c_contiguous, value.flags.f_contiguous, value.flags.aligned)
    contents = hashlib.sha256(as_first_read(value).tobytes()).hexdigest()
    return f"{type(value).__name__}{value.dtype, value.shape, value.strides, flags, contents}"


def _source(code: CodeType, line_count: int, module_globals: dict) -> str:
    start = code.co_firstlineno - 1
    return "".join(linecache.getlines(code.co_filename, module_globals)[start : start + line_count])
