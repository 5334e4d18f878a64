"""What users have added to numba's registries: overloads, intrinsics and lowerings."""

import functools
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CellType, FunctionType
from typing import Any

from numba.core import entrypoints, imputils, types
from numba.core.extending import _Intrinsic
from numba.core.rewrites import rewrite_registry
from numba.core.typing import templates

from .provenance import is_library, is_library_module

UNBOUND = NotImplemented
_TEMPLATE_FUNCTIONS = ("_overload_func", "_definition_func", "generic")
_TEMPLATE_SETTINGS = ("_attr", "_jit_options", "_strict", "prefer_literal", "metadata")


class Extensions:
    """Each extension is a tuple of the functions and settings that define it.

    numba's registries only grow, so each entry is read once.
    """

    def __init__(self) -> None:
        self._read: Counter[int] = Counter()
        self._rivals: Counter[int] = Counter()
        self._of_callable: dict[int, list[tuple]] = defaultdict(list)
        self._of_libraries: list[tuple] = []
        self._users_templates: list[Any] = []

    def of(self, function: object) -> list[tuple]:
        """Those that implement one of the user's own functions."""
        return self._of_callable.get(id(function), [])

    def of_libraries(self) -> list[tuple]:
        """Those of operators and of libraries' functions and types. Any kernel may use them."""
        rewrites = (rewrite for kind in rewrite_registry.rewrites.values() for rewrite in kind)
        return self._of_libraries + [(rewrite,) for rewrite in rewrites if not is_library(rewrite)]

    def forget_results(self, is_outdated: Callable[[tuple], bool]) -> list:
        """Make the user's overloads and intrinsics run again, and give what they had returned.

        `is_outdated` takes numba's key: the context, arguments, keywords and any flags.
        """
        caches = [getattr(template, "_impl_cache", {}) for template in self._users_templates]
        return [cache.pop(key) for cache in caches for key in list(cache) if is_outdated(key)]

    def refresh(self) -> None:
        _load_plugins()
        typing, lowering = templates.builtin_registry, imputils.builtin_registry
        for template in self._unread(typing.functions):
            key = getattr(template, "key", None)
            # @overload and @intrinsic list theirs among the globals too.
            if not (callable(key) and hasattr(template, "_impl_cache")):
                self._add_template(key, template)
        for value, type_ in self._unread(typing.globals):
            for template in getattr(type_, "templates", ()):
                self._add_template(value, template)
            if not is_library(type(type_)):
                self._add(value, (type_,), is_users=True)
        for template in self._unread(typing.attributes):
            if not _has_foreign_type([template.key]):
                self._add_template(template.key, template)
        for entries in (lowering.functions, lowering.getattrs, lowering.setattrs):
            for function, key, signature in self._unread(entries):
                self._add_lowering(key, function, signature)
        for entries in (lowering.casts, lowering.constants):
            for function, signature in self._unread(entries):
                self._add_lowering(None, function, signature)

    def _unread(self, entries: list) -> list:
        unread = entries[self._read[id(entries)] :]
        self._read[id(entries)] += len(unread)
        return unread

    def _add_template(self, key: object, template: Any) -> None:
        functions = [getattr(template, name, None) for name in _TEMPLATE_FUNCTIONS]
        classes = [base for base in template.__mro__[:2] if not is_library(base)]
        is_users = bool(classes) or any(map(_has_users_code, filter(None, functions)))
        settings = []
        if is_users:
            self._users_templates.append(template)
            settings = [getattr(template, name, None) for name in _TEMPLATE_SETTINGS]
            settings.append(getattr(getattr(template, "_inline", None), "value", None))
        self._add(key, (*functions, *classes, *settings), is_users=is_users)

    def _add_lowering(self, key: object, function: object, signature: tuple) -> None:
        if _has_users_code(function) and not _has_foreign_type(signature):
            self._add(key, (function, signature), is_users=True)

    def _add(self, key: object, parts: tuple, *, is_users: bool) -> None:
        if not is_users:
            self._rivals[id(key)] += 1
        elif isinstance(key, _Intrinsic) or not is_library(key):
            self._of_callable[id(key)].append(parts)  # the registry keeps `key` alive
        else:
            # numba registers its own lazily, and the order decides between two that both apply.
            self._of_libraries.append((key, self._rivals[id(key)], *parts))


def forget_users_subroutines(context: Any) -> list:
    """Drop, and give, what a target context has kept of the user's calls of `compile_internal`."""
    cache = context.cached_internal_func
    users = [key for key, result in cache.items() if not is_library_module(result.fndesc.modname)]
    return [cache.pop(key) for key in users]


def _has_users_code(function: object) -> bool:
    """numba wraps some of the functions that it is given in closures of its own."""
    if isinstance(function, functools.partial):
        return any(map(_has_users_code, (function.func, *function.args)))
    if not isinstance(function, FunctionType):
        return callable(function) and not is_library(function)
    inner = (value for value in closure_values(function) if isinstance(value, FunctionType))
    return not is_library(function) or not all(map(is_library, inner))


def closure_values(function: FunctionType) -> Iterator[object]:
    return map(cell_value, function.__closure__ or ())


def cell_value(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return UNBOUND


def _has_foreign_type(signature: Any) -> bool:
    """Such a type enters a kernel only through code that names it, which has no fingerprint."""
    classes = (type_ if isinstance(type_, type) else type(type_) for type_ in signature)
    return any(issubclass(cls, types.Type) and not is_library(cls) for cls in classes)


@functools.cache
def _load_plugins() -> None:
    """numba would do so at its first compilation. Its own search takes many milliseconds."""
    if any(map(_may_have_plugin, sys.path)):
        entrypoints.init_all()


def _may_have_plugin(folder: str) -> bool:
    try:
        names = os.listdir(folder or ".")
    except OSError as error:
        return isinstance(error, NotADirectoryError)  # an archive
    for name in names:
        if name.lower().endswith((".dist-info", "egg-info")):
            try:
                if b"numba_extensions" in Path(folder, name, "entry_points.txt").read_bytes():
                    return True
            except OSError:
                continue
    return False


extensions = Extensions()
