"""Neutral modules and device code, from the disk cache where it has them.

A module is kept under its function's fingerprint, and code under the module and the device.
So a kernel that moves to another device still skips the front end. No key holds a file's name or
a line's number.
"""

import base64
import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..backend_api.compiler import Code
from ..backend_api.driver import Driver
from ..base import disk_cache
from ..base.toolchain import toolchain_stamp
from ..frontend.fingerprint.digests import exception_classes, fingerprint_anywhere
from ..frontend.fingerprint.facts import Span
from ..ir.analysis.ranges.launches import Launch
from ..ir.neutral import NeutralModule
from ..ir.source_lines import SourceLocation
from .relocation import nowhere, relocated


def cached_module(
    function: Callable, extras: tuple, compile_module: Callable[[], NeutralModule]
) -> NeutralModule:
    """`extras` is all that `compile_module` depends on, besides `function`."""
    found = fingerprint_anywhere(function, *extras) if disk_cache.is_enabled() else None
    if found is None:
        return compile_module()
    key, spans = found
    if module := _load_module(key, function, spans):
        return module
    module = compile_module()
    if module.faults.is_exact and fingerprint_anywhere(function, *extras) == found:
        entry = {"description": module.describe(), "texts": module.texts(), "spans": spans}
        disk_cache.store(key, entry)
    return module


def _load_module(key: str, function: Callable, spans: list[Span]) -> NeutralModule | None:
    if (entry := disk_cache.load(key)) is None:
        return None
    description = entry["description"]
    classes = exception_classes(function) if description["exceptions"] else []
    module = NeutralModule.from_texts(description, classes, **entry["texts"])
    before = [Span(*span) for span in entry["spans"]]
    return relocated(module, before, spans) if module.faults.is_exact else None


def cached_fallback(
    module: NeutralModule, launches: Sequence[Launch], finish: Callable[[], NeutralModule]
) -> NeutralModule:
    """`finish` makes the form of `module` that suits those launches."""
    if not disk_cache.is_enabled():
        return finish()
    # Of a launch's arguments, only the integers can matter.
    integers = [
        (slot, 1 << 8 * parameter.dtype.itemsize)
        for slot, parameter in enumerate(module.parameters)
        if parameter.kind == "scalar" and parameter.dtype.kind in "iu"
    ]
    given = [([each.slots[n] % limit for n, limit in integers], *each[1:]) for each in launches]
    description = replace(nowhere(module), table=None).describe()
    key = json.dumps([toolchain_stamp(), description, module.source, given])
    if entry := disk_cache.load(key):
        loaded = NeutralModule.from_texts(entry["description"], [], **entry["texts"])
        before = map(SourceLocation.restore, entry["locations"])
        moved = dict(zip(before, module.locations(), strict=True))
        loaded = loaded.with_locations(moved.__getitem__)
        return replace(loaded, table=module.table, faults=module.faults)
    result = finish()
    description = replace(result, table=None).describe()
    locations = [location.describe() for location in module.locations()]
    entry = {"description": description, "texts": result.texts(), "locations": locations}
    disk_cache.store(key, entry)
    return result


def cached_code(module: NeutralModule, driver: Driver, level: int) -> Code:
    if not disk_cache.is_enabled():
        return driver.compile(module, level)
    contents = [nowhere(module).describe(), module.unoptimised, module.optimised]
    key = json.dumps([toolchain_stamp(), driver.compiler.cache_key(), level, *contents])
    if entry := disk_cache.load(key):
        binary = base64.b64decode(entry["binary"])
        return Code(binary, entry["llvm"], entry["options"])
    code = driver.compile(module, level)
    binary_text = base64.b64encode(code.binary).decode()
    disk_cache.store(key, {"binary": binary_text, "llvm": code.llvm, "options": code.options})
    return code
