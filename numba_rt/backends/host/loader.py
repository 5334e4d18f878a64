"""Links object files into this process, and unloads them once no kernel needs them."""

import itertools
import weakref

import llvmlite.binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from .vectorise.vector_math import library_symbols


class _Trackers(list):
    """llvmlite's trackers of one library. To drop any of them unloads all of its code."""


class Loader:
    def __init__(self) -> None:
        self._jit = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
        self._numbers = itertools.count()
        self._libraries: weakref.WeakValueDictionary[bytes, _Trackers] = (
            weakref.WeakValueDictionary()
        )
        self.in_use: dict[int, _Trackers] = {}
        """For each entry of the kernel cache."""

    @global_compiler_lock
    def load(self, code: bytes, name: str, entry: int) -> int:
        if (trackers := self._libraries.get(code)) is None:
            library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
            for symbol, address in library_symbols().items():
                if symbol.encode() in code:
                    library.import_symbol(symbol, address)
            number = next(self._numbers)
            linked = library.export_symbol(name).link(self._jit, f"kernel{number}")
            trackers = self._libraries[code] = _Trackers([linked])
        trackers.append(found := self._jit.lookup(trackers[0].name, name))
        self.in_use[entry] = trackers
        return found[name]
