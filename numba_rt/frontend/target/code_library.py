"""A numba code library that only collects IR. The whole kernel is optimised at once, later."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils, codegen

from ...ir import llvm
from ...ir.source_lines import SourceLocation

# These stand among the symbols of a line that computes such a value.
FLOAT64, WEAK_FLOAT64 = "a float64", "a weak float64"
NEEDS_LINE = "needs_line"
"""The kind of mark of a library's function that checks an index."""
_MARK = "numba_rt.mark."


def mark(module: ir.Module, kind: str, number: int) -> None:
    """Note that a module uses an entry of some table, by a declaration that nothing calls."""
    cgutils.get_or_insert_function(
        module, ir.FunctionType(ir.VoidType(), []), f"{_MARK}{kind}.{number}"
    )


@dataclass(frozen=True)
class Origin:
    """The symbols, unusual constructs and libraries that one line of the user's code brought in."""

    location: SourceLocation
    symbols: list[str]
    libraries: list[KernelLibrary]


class KernelLibrary(codegen.CodeLibrary):
    def __init__(self, owner: KernelCodegen, name: str) -> None:
        super().__init__(owner, name)
        self.texts: list[str] = []
        self.symbols: set[str] = set()
        self.linked: list[KernelLibrary] = []
        self.origins: list[Origin] = []

    def add_linking_library(self, library: Any) -> None:
        # Code that is compiled for the CPU stays out, and so counts as a host-only symbol.
        if isinstance(library, KernelLibrary):
            self.linked.append(library)

    def add_ir_module(self, module: ir.Module) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.discard("noinline")
                function.attributes.discard("optnone")
                function.attributes.add("alwaysinline")
        self.symbols.update(module.globals)
        self.texts.append(cgutils.normalize_ir_text(str(module)))

    def finalize(self) -> None:
        self._finalized = True

    def get_function(self, name: str) -> Any:
        return self.link().get_function(name)

    def get_llvm_str(self) -> str:
        return "\n".join(self.texts)

    def get_asm_str(self) -> str:
        raise TypeError("a device function has no assembly of its own: inspect a kernel")

    def closure(self) -> Iterator[KernelLibrary]:
        """This library and all that it needs, once each."""
        seen, pending = {self}, [self]
        while pending:
            yield (library := pending.pop())
            for linked in library.linked:
                if linked not in seen:
                    seen.add(linked)
                    pending.append(linked)

    def marks(self, kind: str) -> set[int]:
        """The numbers that `mark` has left in this library and in all that it needs."""
        prefix = f"{_MARK}{kind}."
        symbols = (symbol for library in self.closure() for symbol in library.symbols)
        return {int(symbol.removeprefix(prefix)) for symbol in symbols if symbol.startswith(prefix)}

    def link(self) -> Any:
        module = llvm.parse("")
        for library in self.closure():
            for text in library.texts:
                module.link_in(llvm.llvm.parse_assembly(text))
        return module

    def locations_needing(self, symbol: str) -> list[SourceLocation]:
        """The user's lines that lead to a symbol, innermost first."""
        for origin in self.origins:
            for library in origin.libraries:
                inner = library.locations_needing(symbol)
                if inner or any(symbol in needed.symbols for needed in library.closure()):
                    return [*inner, origin.location]
            if symbol in origin.symbols:
                return [origin.location]
        return []

    def callers_of(self, location: SourceLocation) -> list[SourceLocation]:
        """The lines of this library's function whose calls lead to a helper's line."""

        def has_line(library: KernelLibrary) -> bool:
            return any(o.location == location for part in library.closure() for o in part.origins)

        callers = (o.location for o in self.origins if any(map(has_line, o.libraries)))
        return list(dict.fromkeys(callers))


class DeviceModule(ir.Module):
    """One that becomes part of a kernel, and so may call builtins."""


class KernelCodegen:
    @property
    def target_data(self) -> Any:
        return llvm.generic_machine().target_data

    def create_library(self, name: str) -> KernelLibrary:
        return KernelLibrary(self, name)

    def _create_empty_module(self, name: str) -> ir.Module:
        module = DeviceModule(cgutils.normalize_ir_text(name))
        module.triple = llvm.generic_machine().triple
        module.data_layout = str(self.target_data)
        return module
